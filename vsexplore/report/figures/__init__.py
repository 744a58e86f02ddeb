"""Figures, built without pyplot."""
