"""The Hydra app."""
