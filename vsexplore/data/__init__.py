"""Tables, the named data sets and the feature space."""
