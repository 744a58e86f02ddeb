"""The jobs of a sweep as one tidy table."""

from collections.abc import Mapping

import pandas as pd

from vsexplore.errors import VsexploreError
from vsexplore.results.result import Result

KINDS = ("curve", "agreement", "groups")


def gather(jobs: Mapping[str, tuple[Mapping[str, str], Result]], kind: str) -> pd.DataFrame:
    """Stack one table of each job, with a column for each setting that differs between jobs.

    Args:
        jobs: by job name, its settings and its result.
    """
    settings = pd.DataFrame([given for given, _ in jobs.values()], index=list(jobs)).fillna("")
    varied = settings.loc[:, settings.nunique() > 1]
    parts = []
    for name, (_, result) in jobs.items():
        table = result.curve if kind == "curve" else result.tables.get(kind)
        if table is not None:
            own = varied.loc[name].to_dict()
            variant = " ".join(f"{key}={value}" for key, value in own.items() if key != "seed")
            front = {"job": name, "variant": variant or "all jobs"}
            front |= {f"{key}_setting" if key in table else key: x for key, x in own.items()}
            front["verdict"] = result.verdict
            parts.append(table.assign(**front)[[*front, *table.columns]])
    if not parts:
        raise VsexploreError(f"No job of the sweep has a table of {kind}. Gather task.table=curve.")
    return pd.concat(parts, ignore_index=True)
