"""How a lender makes its reasons."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from vsexplore._checks import check_choice, check_count, check_flag
from vsexplore.errors import VsexploreError

MOST_REASONS = 20


@dataclass(frozen=True)
class Reasons:
    """The principal reasons for a refusal: any knock-outs that the row fails, and then, if the
    score refuses it, the columns with the largest positive shortfalls.

    Where the score is a sum, a column's shortfall is how far its points are below its average
    points. Otherwise it is how far the score rises when that column alone takes its value in the
    reference profile. Columns that share a label are one reason.

    Args:
        count: the most reasons for one refusal.
        reference: the average of `"all"` applicants; that of those who are just `"passing"`; or a
            row of your own, as a mapping or a Series.
        ordered: whether the most important comes first. If not, they are in the columns' order.
        rule: your own function, in place of the shortfalls. It takes a table of refused rows, and
            returns a list of columns or labels for each, the most important first.

    >>> import numpy as np, pandas as pd, vsexplore as vs
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["pay", "debt"])
    >>> model = vs.LinearModel({"pay": 1.0, "debt": -0.5}, bias=0.0)
    >>> rows = pd.DataFrame({"pay": [-1.0, 2.0], "debt": [3.0, 0.0]})
    >>> result = vs.audit(model, X, rows, kappa=0.9, reasons=vs.Reasons(2), gaming=False)
    >>> result.judged.to_numpy().tolist()
    [[2.0, 0.0, 'accepted', '', ''], [-1.0, 3.0, 'refused', 'debt', 'pay']]
    """

    count: int = 4
    reference: Any = "all"
    ordered: bool = True
    rule: Callable[[pd.DataFrame], Any] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", check_count("The count of reasons", self.count))
        object.__setattr__(self, "ordered", check_flag("ordered", self.ordered))
        object.__setattr__(self, "reference", _check_reference(self.reference))
        if self.count > MOST_REASONS:
            raise VsexploreError(f"{self.count} reasons are too many. Give {MOST_REASONS} at most.")
        if not (self.rule is None or callable(self.rule)):
            raise VsexploreError(
                f"rule must be a function from rows to their reasons, not {self.rule!r:.60}."
            )


def check_reasons(name: str, reasons: object) -> Reasons | None:
    if not isinstance(reasons, Reasons | None):
        raise VsexploreError(f"{name} must be like vs.Reasons(4), not {reasons!r:.60}.")
    return reasons


def _check_reference(reference: Any) -> str | dict[Hashable, Any]:
    if isinstance(reference, pd.DataFrame) and len(reference) == 1:
        return {name: column.iloc[0] for name, column in reference.items()}
    if isinstance(reference, Mapping | pd.Series):
        return dict(reference.items())
    return check_choice("reference (unless it is a row)", reference, ("all", "passing"))
