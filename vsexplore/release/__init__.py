"""Estimating a release's leak, verifying it, and the strategies that choose it."""
