"""Refitting a user's own estimator."""
