"""What each of some lies gains."""

from dataclasses import dataclass, fields

import numpy as np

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
