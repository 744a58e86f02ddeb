"""Reason codes: which columns a refusal is put down to, and what that tells applicants."""
