"""From probabilities or logits to margins, under a threshold or a cut-off."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax

from vsexplore.core import signed


@dataclass(frozen=True)
class Rule:
    """A threshold or a cut-off, as in `wrap`. With neither, the likeliest label decides."""

    threshold: float | None
    cutoff: float | None

    @property
    def is_stated(self) -> bool:
        return self.threshold is not None or self.cutoff is not None

    @property
    def probability(self) -> float:
        """The P(favourable) at which the decision between two labels changes."""
        if self.cutoff is not None:
            return 1 - self.cutoff
        return 0.5 if self.threshold is None else self.threshold

    def margin(self, values: np.ndarray, output: str, side: int) -> np.ndarray:
        """`side` is the favourable label's position. A single score is that of label 1."""
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
        if output == "logit":
            logits = np.column_stack([0 * values, values]) if values.ndim == 1 else values
            exact, scores = softmax(logits.astype(np.float64), axis=1), torch.tensor(values)
            if not self.is_stated:
                return signed(lead(exact, side) / 2, lead(logits, side) >= 0)
            values = (scores.sigmoid() if scores.ndim == 1 else scores.softmax(1)).numpy()
        chances = values if values.ndim == 2 else np.column_stack([1 - values, values])
        exact = exact if output == "logit" else chances.astype(np.float64)

        # In the probabilities' own precision, as `p >= 0.92` is in production.
        if self.cutoff is not None:
            accepted = np.delete(chances, side, 1).sum(axis=1) < chances.dtype.type(self.cutoff)
            return signed(self.cutoff - np.delete(exact, side, 1).sum(axis=1), accepted)
        if self.is_stated:
            accepted = chances[:, side] >= chances.dtype.type(self.probability)
            return signed(exact[:, side] - self.probability, accepted)
        # Two sigmoids need not sum to 1, so even two labels are compared. Even odds accept.
        is_even = (chances == 0.5).all(axis=1)
        return signed(lead(exact, side) / 2, (chances.argmax(axis=1) == side) | is_even)


def lead(scores: np.ndarray, side: int) -> np.ndarray:
    """How far one label's score is above the best of the others."""
    return scores[:, side] - np.delete(scores, side, axis=1).max(axis=1)
