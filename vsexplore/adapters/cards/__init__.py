"""The parts of a points table: its cells, its rows, and the bins of each column."""
