"""Training and sampling networks."""
