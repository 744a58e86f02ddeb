"""Anchors and pointwise coverage (Mullins, "Identifying the Most Explainable Classifier")."""
