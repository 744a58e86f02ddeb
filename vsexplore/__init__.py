"""Measure what published example decisions leak about a classifier."""
