"""Retraining for estimators that are neither linear nor networks: clones, fitted one by one."""

from typing import Any

import numpy as np

from vsexplore._rows import nearest_distances
from vsexplore._runtime import child_seed
from vsexplore._warnings import silenced
from vsexplore.core import Diagnostics, Draws, Evidence, Problem
from vsexplore.models.classes import CloneClass

_VARIED = (
    "C", "alpha", "gamma", "learning_rate", "max_depth", "max_leaf_nodes", "min_child_samples",
    "min_samples_leaf", "n_neighbors", "num_leaves", "reg_lambda",
)  # fmt: skip
_SHAKING = (1, 0.7, 0.4, 0.2, 0.1, 0)
_MAX_ROWS = 20_000
_LEAST_FIT_RATE = 0.25


def sample_clones(problem: Problem, n_models: int, vary: str, seed: int) -> Draws:
    """Many learners are deterministic, and identical clones would all put the boundary in one
    place. So each clone learns from its own weighted and shaken copy of the rows, and is then
    checked against the rows themselves.
    """
    model_class, evidence = problem.model_class, problem.evidence
    assert isinstance(model_class, CloneClass)
    n_tried = max(1, round(n_models * problem.effort))
    if len(np.unique(evidence.favourable)) < 2:
        return _constants(evidence, n_tried)

    learner, members, failure = _Learner(model_class, evidence), [], ""
    for member in range(n_tried):
        rng = np.random.default_rng(child_seed(seed, member))
        try:
            fitted = learner.fit(_fresh(model_class.estimator, vary, rng), rng)
        except Exception as error:  # a user's estimator may raise anything
            fitted, failure = None, f" A fit failed with {type(error).__name__}: {error}."
        members += [] if fitted is None else [fitted]
        if member == 19 and not members:
            n_tried = 20
            break

    def accepts(points: np.ndarray) -> np.ndarray:
        rows = model_class.to_input(points)
        votes = [np.asarray(member.predict(rows)) == 1 for member in members]
        return np.array(votes, dtype=bool).reshape(len(members), len(points)).T

    fit_rate = len(members) / n_tried
    problem_text = (
        f"Only {len(members)} of {n_tried} clones fitted the published decisions.{failure} "
        "Assume a more flexible class with model_class=mlp."
    )
    trouble = problem_text if fit_rate < _LEAST_FIT_RATE else ""
    return Draws(accepts, Diagnostics(len(members), len(members), None, fit_rate, trouble))


def _constants(evidence: Evidence, n: int) -> Draws:
    """All that a learner can make of one decision, or of none."""
    verdicts = np.resize(evidence.favourable if len(evidence.points) else [True, False], n)
    return Draws(lambda points: np.tile(verdicts, (len(points), 1)), Diagnostics(n, n))


def _fresh(estimator: Any, vary: str, rng: np.random.Generator) -> Any:
    from sklearn.base import clone

    fresh = clone(estimator)
    changes: dict[str, Any] = {}
    for name, value in fresh.get_params().items():
        own_name = name.rpartition("__")[2]
        if own_name == "random_state":
            changes[name] = int(rng.integers(2**31))
        elif own_name == "n_jobs" and value is not None:
            changes[name] = 1
        elif own_name in ("class_weight", "early_stopping_rounds", "scale_pos_weight"):
            changes[name] = None  # these belong to the outcomes, and clones learn decisions
        elif vary == "hyperparameters" and own_name in _VARIED and _is_positive(value):
            scaled = value * 2 ** rng.uniform(-1, 1)
            least = 2 if "leaves" in own_name or "nodes" in own_name else 1
            changes[name] = max(least, round(scaled)) if isinstance(value, int) else scaled
    if type(fresh).__name__.startswith("LGBM"):
        changes |= {"verbose": -1, "n_jobs": 1, "scale_pos_weight": 1.0}
    return fresh.set_params(**changes)


def _is_positive(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value > 0


class _Learner:
    def __init__(self, model_class: CloneClass, evidence: Evidence) -> None:
        self._to_input, self._evidence = model_class.to_input, evidence
        self._exact_input = model_class.to_input(evidence.points)
        points, gaps = evidence.points, np.empty(len(evidence.points))
        for side in (evidence.favourable, ~evidence.favourable):
            gaps[side] = nearest_distances(points[side], points[~side])
        # A row is shaken by about half its distance from the nearest row of the other decision.
        free = model_class.free(points)
        self._spread = free * gaps[:, None] / (2 * np.sqrt(free.sum(axis=1, keepdims=True).clip(1)))

    def fit(self, estimator: Any, rng: np.random.Generator) -> Any | None:
        """Refits with less shaking, and more copies of missed rows. None if it never fits."""
        evidence = self._evidence
        labels, n_rows = evidence.favourable.astype(int), len(evidence.points)
        n_exact = n_rows - evidence.n_tolerated
        copies = 1 + rng.poisson(1, n_rows)
        if n_rows > _MAX_ROWS:
            copies[n_exact:] = rng.poisson(_MAX_ROWS / n_rows, evidence.n_tolerated)
        shake = self._spread * rng.standard_normal(self._spread.shape)
        for strength in _SHAKING:
            rows = rng.permutation(np.repeat(np.arange(n_rows), copies))
            with silenced():
                estimator.fit(
                    self._to_input((evidence.points + strength * shake)[rows]), labels[rows]
                )
                missed = np.asarray(estimator.predict(self._exact_input)) != labels
            allowed = evidence.tolerance * evidence.n_tolerated
            if not missed[:n_exact].any() and missed[n_exact:].sum() <= allowed:
                return estimator
            copies[missed], shake[missed] = 3 * copies[missed] + 1, 0
        return None
