"""From a file to a DataFrame, and back. Nothing here knows of models."""
