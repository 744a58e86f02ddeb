"""The jobs of a sweep as tidy tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.report.record import Record
from vsexplore.report.result import Result
from vsexplore.report.survey import Survey

JUDGE_AGAIN = "judge again"
_FIGURES = [
    *("certainty", "leak", "lower", "upper", "limit", "without", "ceiling"),
    *("match", "match_refused", "match_accepted"),
]
ANSWERS = ["within_kappa", "verdict"]
# Every row of these tables is about the release that was judged, at the radius of its verdict.
_OF_THE_JUDGED_RELEASE = (
    *("verdicts", "release", "judged", "anchors", "privacy"),
    *("attackers", "gaming", "groups", "match", "typical"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    results: Mapping[str, Result | Survey]
    settings: Mapping[str, Mapping[str, str]]
    """Both are by the job's name."""

    @cached_property
    def varied(self) -> pd.DataFrame:
        """The settings that differ between jobs."""
        settings = pd.DataFrame(list(self.settings.values()), index=list(self.settings)).fillna("")
        return settings.loc[:, settings.nunique() > 1]

    def __repr__(self) -> str:
        return "\n".join(["A sweep of:", *(f"  {job}: {self.label(job)}" for job in self.results)])

    def label(self, job: str, *, with_seed: bool = True) -> str:
        own = self.varied.loc[job].items()
        return " ".join(f"{key}={value}" for key, value in own if with_seed or key != "seed")

    def variant(self, job: str) -> str:
        """Jobs that differ only in their seed share it."""
        return self.label(job, with_seed=False) or "all jobs"

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each job that judged rows, by its name. docs/runs.md has the columns."""
        rows = {
            job: _verdict(x.summary) for job, x in self.results.items() if isinstance(x, Result)
        }
        table = pd.DataFrame(list(rows.values()), index=list(rows))
        return table.astype(dict.fromkeys(_FIGURES, float)) if rows else table

    def tables(self, name: str) -> dict[str, pd.DataFrame]:
        """Of the jobs that have a table of this name."""
        return {job: x._frames[name] for job, x in self.results.items() if name in x._frames}

    def gather(self, name: str) -> pd.DataFrame:
        """All the jobs' tables of this name, as one. A job's `verdict` and `within_kappa` stand
        only in the rows that they are about: in a curve, that of the level that was judged."""
        if not (tables := self.tables(name)):
            names = sorted({name for result in self.results.values() for name in result._frames})
            raise VsexploreError(
                f"No job of the sweep has a table {name!r}. Set task.table to one of "
                f"{listing(names, 30)}."
            )
        return self.stacked(name, tables)

    def stacked(self, name: str, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """The jobs' tables as one, behind columns that say whose each row is."""
        taken, parts = {column for table in tables.values() for column in table}, []
        for job, table in tables.items():
            own = {
                f"{key}_setting" if key in taken else key: _as_number(value)
                for key, value in self.varied.loc[job].items()
            }
            ours = {"job": job, "variant": self.variant(job), **own}
            rows = table.reset_index(drop=True)
            if isinstance(result := self.results[job], Result):
                is_judged = _is_judged(name, rows, result.summary)
                for key, answer in self.verdicts.loc[job, ANSWERS].items():
                    ours[str(key)] = pd.Series(answer, rows.index, dtype=object).where(is_judged)
            front = {f"vsexplore_{key}" if key in taken else key: x for key, x in ours.items()}
            parts.append(pd.DataFrame(front, index=rows.index).join(rows))
        return pd.concat(parts, ignore_index=True)


def judged_level(summary: Record) -> float | None:
    """The percentage withheld from the release that was judged, where that is known."""
    if leak := summary["distancing"] and summary["distancing"]["leak"]:
        return leak.get("omitted_pct", summary["omitted_pct"])
    return summary["omitted_pct"]


def as_judged(name: str, curve: pd.DataFrame, summary: Record) -> pd.Series:
    """Which rows of a curve have the radius and the metric that the job held to kappa."""
    metric = summary["lie_metric"] if name == "lies" else summary["metric"]
    return (curve["radius"] == summary["radius"]) & (curve["metric"] == metric)


def _is_judged(name: str, table: pd.DataFrame, summary: Record) -> pd.Series:
    """Which rows the verdict is about. The others are of other releases or other settings."""
    if name not in ("curve", "lies"):
        return pd.Series(name in _OF_THE_JUDGED_RELEASE, table.index)
    is_level = table["omitted_pct"] == judged_level(summary)
    return is_level & (table["n_released"] == summary["n_judged"]) & as_judged(name, table, summary)


def _as_number(setting: str) -> object:
    """A CSV file marks text that looks like a number, which would spoil the column."""
    try:
        return pd.to_numeric(setting) if setting.strip("-.")[:1].isdigit() else setting
    except ValueError:
        return setting


def _verdict(summary: Record) -> dict[str, Any]:
    certainty = summary["distancing"] and summary["distancing"]["leak"]
    row: dict[str, Any] = dict.fromkeys(["within_kappa", "verdict", "obstacle", *_FIGURES]) | {
        "within_kappa": summary["within_kappa"],
        "certainty": certainty["value"] if certainty else None,
        "n_released": summary["n_released"],
        "n_judged": summary["n_judged"],
        "match": summary["match"]["mean"],
        "match_refused": summary["match"]["refused"],
        "match_accepted": summary["match"]["accepted"],
    }
    if summary["judge_again"]:
        return row | {"verdict": JUDGE_AGAIN, "n_released": 0}
    counts: Mapping[str, Any] = summary["tempted"] or {}
    return row | {
        "verdict": summary["verdict"],
        "obstacle": summary["obstacle"],
        "leak": counts.get("added"),
        **{key: counts.get(key) for key in ("lower", "upper", "without", "ceiling")},
        "limit": summary["budget"],
    }
