"""Choosing explanations, withholding some, and what the rest imply."""
