"""The feature space, its encoding of a table, and the named data sets."""
