"""Boundary pairs, certainty metrics, their bounds and the search over levels."""
