"""A wrapped model's log-odds, which still move where its probability has reached 0 or 1."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from vsexplore.adapters.wrapping.wrapped import Wrapped

SATURATED = 36.0  # Beyond these log-odds, a float64 probability is 1.


@dataclass(frozen=True)
class LogOdds:
    """The log-odds of the favourable label against all others, by one of the model's methods."""

    model: Wrapped
    method: str
    is_raw: bool
    """Whether the method gives logits. If not, they are worked back from probabilities."""

    @classmethod
    def each_of(cls, model: Wrapped) -> Iterator["LogOdds"]:
        """Every way to ask the model for them, the most exact first."""
        facts = model.adapter.facts
        gives_logits = "logit" in (model.output, facts.output)
        if "decision_function" in facts.methods:
            yield cls(model, "decision_function", True)
        if "predict_proba" in facts.methods:
            yield cls(model, "predict_proba", gives_logits)
        if not facts.gives_labels and model.output != "label":
            yield cls(model, "", gives_logits)

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        model = self.model
        values = model.adapter.outputs(model.input(rows), self.method).astype(np.float64)
        values = values.reshape(len(rows), -1)
        if values.shape[1] == 1:
            values = np.hstack([np.zeros_like(values) if self.is_raw else 1 - values, values])
        side = model.classes.index(model.favourable)
        with np.errstate(all="ignore"):
            logits = values if self.is_raw else np.log(values.clip(0, 1))
            found = logits[:, side] - logsumexp(np.delete(logits, side, axis=1), axis=1)
        most = 1e100 if self.is_raw else SATURATED
        return found.clip(-most, most)
