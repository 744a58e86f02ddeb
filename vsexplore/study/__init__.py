"""Holds only a `_target_` path that users' configs may name."""
