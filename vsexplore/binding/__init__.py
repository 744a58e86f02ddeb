"""Where one model meets one table: the schema, the checks, the decisions and the population."""
