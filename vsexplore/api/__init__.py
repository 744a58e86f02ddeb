"""The entry points, each a short list of steps."""
