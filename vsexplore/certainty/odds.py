"""What each of some lies gains, and how many applicants a release newly tempts."""

from bisect import bisect_left
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from vsexplore.certainty.bounds import share_limits
from vsexplore.certainty.metrics import METRICS, top_count


@dataclass(frozen=True, eq=False)
class Odds:
    """Counts of draws. Every field has an entry for each lie."""

    counted: np.ndarray
    """The draws that the applicant thinks possible."""
    before: np.ndarray
    """Of those, the ones that accept the truth."""
    gained: np.ndarray
    """The ones that accept the lie alone."""
    lost: np.ndarray
    """The ones that accept the truth alone."""
    ess: np.ndarray
    """The number of independent draws that the counted ones are worth."""
    can_lose: np.ndarray
    """False for an applicant who knows that the truth is refused."""
    unsearched: np.ndarray
    """There were too few draws to search on, so a better lie may gain anything."""

    def __len__(self) -> int:
        return len(self.counted)

    def __getitem__(self, which: np.ndarray) -> "Odds":
        return Odds(**{name: values[which] for name, values in vars(self).items()})

    def padded(self) -> "Odds":
        """With a last lie that surely gains nothing, to stand for having none."""
        none = Odds(*np.array([[1], [0], [0], [0], [1 << 40]]), *np.zeros((2, 1), dtype=bool))
        return Odds(**{name: np.append(x, vars(none)[name]) for name, x in vars(self).items()})

    def replacing(self, place: int, one: "Odds") -> "Odds":
        arrays = {field.name: getattr(self, field.name).copy() for field in fields(self)}
        for name, values in arrays.items():
            values[place] = getattr(one, name)[0]
        return Odds(**arrays)

    @property
    def value(self) -> np.ndarray:
        """Each lie's certainty. With no draw to go by, it is taken to be 1."""
        return np.where(self.counted > 0, self._share(self.gained - self.lost), 1.0)

    @property
    def chances(self) -> np.ndarray:
        """(lies, 2): of acceptance without the lie, and with it."""
        before = self._share(self.before)
        return np.column_stack([before, before + self.value])

    def limits(self, risk: float) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper limits, each of which fails for any one lie with chance `risk`."""
        n_shares = 2 if self.can_lose.any() else 1
        least_gain, most_gain = self._share_limits(self.gained, risk / n_shares)
        least_loss, most_loss = self._share_limits(self.lost, risk / n_shares) * self.can_lose
        return least_gain - most_loss, np.where(self.unsearched, 1.0, most_gain - least_loss)

    def figures(self, risk: float) -> np.ndarray:
        """(lies, 3): value, lower and upper, with limits that hold for all the lies at once."""
        return np.column_stack([self.value, *self.limits(risk / max(len(self), 1))])

    def _share(self, counts: np.ndarray) -> np.ndarray:
        return counts / self.counted.clip(min=1)

    def _share_limits(self, counts: np.ndarray, tail: float) -> np.ndarray:
        # Limits are slow to compute, and among many lies most counts repeat.
        cases, case = np.unique(self._share(counts) + 1j * self.ess, return_inverse=True)
        return np.array(share_limits(cases.real, cases.imag, 1, 2 * tail))[:, case]


def metrics_of(figures: np.ndarray) -> np.ndarray:
    """(metrics, 3), from the figures (lies, 3) of single lies."""
    descending = -np.sort(-figures, axis=0)
    return np.array([descending[: top_count(name, len(figures))].mean(axis=0) for name in METRICS])


class Tempted(NamedTuple):
    """Per 1,000 refused applicants."""

    added: float
    """Tempted with the release, and not without it."""
    lower: float
    upper: float
    without: float
    """Tempted with no release."""


def newly_tempted(
    given: Odds, without: Odds | None, kappa: float, n_examined: int, n_refused: int, risk: float
) -> Tempted:
    """From the odds of the same applicants with the release and without it.

    They are those in reach among `n_examined` random ones of all `n_refused`. Where `without` is
    None, nobody is taken to have been tempted before. Each bound fails with chance `risk`.
    """
    risk /= 1 if n_examined == n_refused else 2  # the other half is for the sample of applicants
    n = len(given)

    def count(n_at_stake: int) -> tuple[int, int]:
        """How many are surely, and possibly, newly tempted. Each limit takes an equal risk."""
        each = risk / (max(n_at_stake, 1) * (1 if without is None else 2))
        least, most = given.limits(each)
        least_before, most_before = np.zeros((2, n)) if without is None else without.limits(each)
        surely = (least > kappa) & (most_before <= kappa)
        return int(surely.sum()), int(((most > kappa) & (least_before <= kappa)).sum())

    # The upper bound fails only by missing one of the truly tempted, so the risk need only be
    # divided among as many as there can be. This is Holm's step-down argument.
    (least, most), at_stake = count(n), n
    while 0 < most < at_stake:
        at_stake, most = most, count(most)[1]

    was_tempted = np.zeros(n, dtype=bool) if without is None else without.value > kappa
    added = int(((given.value > kappa) & ~was_tempted).sum())
    lower, upper = _among_all(least, most, n_examined, n_refused, risk)
    return Tempted(
        1000 * added / n_examined,
        1000 * lower / n_refused,
        1000 * upper / n_refused,
        1000 * int(was_tempted.sum()) / n_examined,
    )


def _among_all(least: int, most: int, n_examined: int, n: int, risk: float) -> tuple[int, int]:
    """Exact limits on a count among `n`, from limits on that among a random `n_examined`."""
    if n_examined == n:
        return least, most
    counts = range(n + 1)
    return (
        bisect_left(counts, True, key=lambda k: hypergeom.sf(least - 1, n, k, n_examined) > risk),
        bisect_left(counts, True, key=lambda k: hypergeom.cdf(most, n, k, n_examined) <= risk) - 1,
    )
