"""Retraining for estimators that are neither linear nor networks: clones, fitted one by one."""

from typing import Any

import numpy as np
from scipy import sparse

from vsexplore._rows import nearest_distances
from vsexplore._runtime import child_seed
from vsexplore.adapters.base import adapter_for
from vsexplore.core import Diagnostics, Draws, Evidence, Problem
from vsexplore.errors import cause_of
from vsexplore.models.classes import CloneClass
from vsexplore.models.clones import fit_clone, fresh_clone, labels_by
from vsexplore.samplers.diagnostics import no_draws

_SHAKING = (1, 0.7, 0.4, 0.2, 0.1, 0)
_MAX_ROWS = 20_000
_LEAST_FIT_RATE = 0.25
_ONE_CLASS = (
    "Every published row has the same decision, and clones can learn nothing from that. Publish "
    "both decisions, or assume another class, such as model_class=mlp."
)


def sample_clones(problem: Problem, n_models: int, vary: str, seed: int) -> Draws:
    """Many learners are deterministic, and identical clones would all put the boundary in one
    place. So each clone learns from its own weighted and shaken copy of the rows, and is then
    checked against the rows themselves.
    """
    model_class, evidence = problem.model_class, problem.evidence
    assert isinstance(model_class, CloneClass)
    n_tried = max(1, round(n_models * problem.effort))
    if len(np.unique(evidence.favourable)) < 2:
        return _without_both_decisions(evidence, n_tried)

    learner, members, failure = _Learner(model_class, evidence), [], ""
    for member in range(n_tried):
        rng = np.random.default_rng(child_seed(seed, member))
        try:
            fitted = learner.fit(
                fresh_clone(model_class.estimator, rng, vary == "hyperparameters"), rng
            )
        except Exception as error:  # a user's estimator may raise anything
            fitted, failure = None, f" A fit failed with {cause_of(error.__cause__ or error)}."
        members += [] if fitted is None else [fitted]
        if member == 19 and not members:
            n_tried = 20
            break

    def accepts(points: np.ndarray) -> np.ndarray:
        labels = _predictions(members, model_class.to_input(points))
        votes = [each == model_class.favourable for each in labels]
        return np.array(votes, dtype=bool).reshape(len(members), len(points)).T

    fit_rate = len(members) / n_tried
    problem_text = (
        f"Only {len(members)} of {n_tried} clones fitted the published decisions.{failure} "
        "Assume a more flexible class with model_class=mlp."
    )
    trouble = problem_text if fit_rate < _LEAST_FIT_RATE else ""
    return Draws(accepts, Diagnostics(len(members), len(members), None, fit_rate, trouble))


def _predictions(members: list[Any], rows: Any) -> list[np.ndarray]:
    if members and adapter_for(members[0]).tree is not None and not sparse.issparse(rows):
        # For a lone tree, checking the input takes far longer than predicting.
        values, trees = np.ascontiguousarray(rows, np.float32), [x.tree_ for x in members]
        return [tree.value[:, 0].argmax(axis=1)[tree.apply(values)] for tree in trees]
    return [labels_by(member, rows) for member in members]


def _without_both_decisions(evidence: Evidence, n: int) -> Draws:
    """With no rows, all points are alike. With one decision, every clone would be a constant,
    and would show no leak whatever the rows teach."""
    if len(evidence.points):
        return no_draws(_ONE_CLASS)
    verdicts = np.resize([True, False], n)
    return Draws(lambda points: np.tile(verdicts, (len(points), 1)), Diagnostics(n, n))


class _Learner:
    def __init__(self, model_class: CloneClass, evidence: Evidence) -> None:
        self._to_input, self._evidence = model_class.to_input, evidence
        self._labels = (evidence.favourable == model_class.favourable).astype(int)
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
        labels, n_rows = self._labels, len(evidence.points)
        n_exact = n_rows - evidence.n_tolerated
        copies = 1 + rng.poisson(1, n_rows)
        if n_rows > _MAX_ROWS:
            copies[n_exact:] = rng.poisson(_MAX_ROWS / n_rows, evidence.n_tolerated)
        shake = self._spread * rng.standard_normal(self._spread.shape)
        for strength in _SHAKING:
            rows = rng.permutation(np.repeat(np.arange(n_rows), copies))
            shaken = self._to_input((evidence.points + strength * shake)[rows])
            fit_clone(estimator, shaken, labels[rows])
            missed = labels_by(estimator, self._exact_input) != labels
            allowed = evidence.tolerance * evidence.n_tolerated
            if not missed[:n_exact].any() and missed[n_exact:].sum() <= allowed:
                return estimator
            copies[missed], shake[missed] = 3 * copies[missed] + 1, 0
        return None
