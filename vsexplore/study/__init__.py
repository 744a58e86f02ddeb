"""Whole jobs and their results."""
