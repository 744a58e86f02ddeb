"""What would change the answer, as the record and the tables have it."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from vsexplore.recording.match import shares
from vsexplore.recording.sentences import lie_sizes
from vsexplore.recording.study import Study
from vsexplore.report.what_if_record import BestCheck, Fewest, Replay, ToWithdraw, WhatIf
from vsexplore.what_if.answers import Answers
from vsexplore.what_if.checks import Checked, Checks, Passing
from vsexplore.what_if.sensitivity import Cell
from vsexplore.what_if.withdrawals import Withdrawals


def what_if_entry(study: Study, answers: Answers) -> WhatIf:
    sensitivity, threat, lies = answers.sensitivity, study.game.threat, _largest_lies(answers)
    failing = [cell for cell in sensitivity.cells if cell.upper > threat.budget]
    largest = sensitivity.holds.radius if sensitivity.holds else 0
    below = [x for x in failing if x.kappa == threat.kappa and x.radius < largest]
    bolder = [x for x in failing if x.radius == threat.radius <= largest and x.kappa < threat.kappa]

    def at(cell: Cell | None) -> Replay | None:
        if cell is None:
            return None
        return {
            "radius": cell.radius,
            "kappa": cell.kappa,
            "lie": lies[cell.radius],
            "added": cell.added,
            "upper": cell.upper,
        }

    return {
        "holds": at(sensitivity.holds),
        "fails": at(sensitivity.fails),
        "fails_below": at(max(below, default=None)),
        "fails_if_bolder": at(max(bolder, default=None)),
        "n_open": len(answers.checks.columns),
        "checks": _fewest(study, answers.checks.for_release),
        "checks_for_best": _fewest(study, answers.checks.for_best),
        "best_check": _best_check(answers.checks),
        "withdraw": _to_withdraw(answers.withdrawals),
    }


def what_if_tables(answers: Answers) -> dict[str, pd.DataFrame]:
    cells = pd.DataFrame(answers.sensitivity.cells)
    tables = {
        "sensitivity": cells.assign(lie=cells["radius"].map(_largest_lies(answers))),
        "checks": _by_column(answers.checks),
    }
    if found := answers.withdrawals:
        is_needed = np.arange(len(found.order)) < found.n_needed
        columns = {"row": found.order + 1, "fall": found.falls, "withdraw": is_needed}
        tables["withdrawals"] = pd.DataFrame(columns)
    return tables


def _largest_lies(answers: Answers) -> dict[float, str]:
    """By radius, in one column: of those whose lies grow with it, the one that gains most."""
    games = answers.sensitivity.games
    sizes = {
        radius: lie_sizes(game.rules, game.background.reach.options)
        for radius, game in games.items()
    }

    def n_sizes(column: Hashable) -> int:
        return len({each.get(column) for each in sizes.values()})

    column = max(answers.checks.columns, key=n_sizes, default=None)
    return {radius: each.get(column, f"a radius of {radius:g}") for radius, each in sizes.items()}


def _by_column(checks: Checks) -> pd.DataFrame:
    unplayed = (np.nan,) * len(Checked._fields)
    rows = [(str(name), *checks.alone.get(name, unplayed)) for name in checks.columns]
    return pd.DataFrame(rows, columns=["column", *Checked._fields])


def _fewest(study: Study, passing: Passing | None) -> Fewest | None:
    if passing is None:
        return None
    judgement = passing.judgement
    return {
        "columns": list(map(str, passing.columns)),
        "n_rows": int(judgement.kept.sum()),
        "match": shares(study.judges.match(judgement.kept))["mean"],
        "added": judgement.value,
        "upper": judgement.upper,
    }


def _best_check(checks: Checks) -> BestCheck | None:
    wins = {name: each.without for name, each in checks.alone.items()}
    if not wins:
        return None
    column = min(wins, key=wins.__getitem__)
    return {"column": str(column), "without": wins[column]}


def _to_withdraw(found: Withdrawals | None) -> ToWithdraw | None:
    if found is None:
        return None
    rows = (found.order[: found.n_needed] + 1).tolist()
    return {"rows": rows, "added": found.rest.value, "upper": found.rest.upper}
