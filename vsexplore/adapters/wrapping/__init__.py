"""A model under the decision rule that production applies to it, whatever its library."""
