"""Reading users' tables."""

from pathlib import Path

import pandas as pd


def read_table(path: str | Path) -> pd.DataFrame:
    if Path(path).suffix == ".parquet":
        return pd.read_parquet(path)
    frame = pd.read_csv(path, float_precision="round_trip")
    if frame.columns[0] == "Unnamed: 0":
        return frame.set_index("Unnamed: 0").rename_axis(None)
    return frame
