"""Sampling linear version spaces."""
