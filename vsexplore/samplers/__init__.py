"""Samplers of version spaces."""
