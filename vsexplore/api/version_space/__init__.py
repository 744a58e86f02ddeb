"""The public version space: making one, asking it, and its draws as models."""
