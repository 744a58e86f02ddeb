"""Reading a CSV file of 1.2 million rows and 12 columns: `python -m benchmarks.reading`."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import vsexplore as vs

ROWS = 1_200_000


def main() -> None:
    rng = np.random.default_rng(0)
    columns = {f"ratio{i}": rng.normal(size=ROWS).round(4) for i in range(6)}
    columns |= {f"amount{i}": rng.integers(100_000, size=ROWS) for i in range(4)}
    columns |= {"housing": rng.choice(["own", "rent"], ROWS)}
    columns |= {"region": rng.choice(["Bern", "Zürich"], ROWS)}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        pd.DataFrame(columns).to_csv(path, index=False)
        seconds = []
        for _ in range(3):
            started = time.process_time()
            vs.read_table(path)
            seconds.append(time.process_time() - started)
    print(f"{np.median(seconds):.1f} s of one core's time")


if __name__ == "__main__":
    main()
