"""vsexplore against its peers, side by side: `python -m benchmarks.run`."""
