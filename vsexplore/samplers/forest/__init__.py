"""The version space of tree ensembles and scorecards."""
