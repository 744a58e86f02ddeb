"""Whether what is published gives a person away. None of it is differential privacy."""
