"""The cache answers only for the same code and the same model."""

import copy
import functools
import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
import torch
from cases import linear_case
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import vsexplore as vs
from vsexplore import _fingerprint
from vsexplore._fingerprint import fingerprint
from vsexplore.applicants.liars import Liars

MODEL, X = linear_case(300)
QUICK = {"radius": 0.3, "model_class": "linear", "gaming": False}
CELL = """
import vsexplore as vs

class First:
    def select(self, X, seed=0):
        return list(range(N_ROWS))

class Forgetful:
    exact = True

    def prior(self, model_class):
        return "Gaussian"

    def sample(self, problem, seed):
        known = problem.evidence
        known = vs.Evidence(known.points[:N_ROWS], known.favourable[:N_ROWS])
        return vs.Polytope(500).sample(vs.Problem(known, problem.model_class, problem.probes), seed)
"""


@pytest.fixture(params=["__main__", "cells", "a_file"])
def notebook(request, monkeypatch, tmp_path):
    """Classes whose source stays the same while a global changes what they do."""
    module = ModuleType(request.param)
    if request.param != "cells":
        module.__file__ = str(tmp_path / "parts.py")
        (tmp_path / "parts.py").write_text(CELL)
    monkeypatch.setitem(sys.modules, request.param, module)
    exec(CELL, vars(module))
    return module


def test_an_edited_sampler_is_run_again(notebook, tmp_path):
    def within(n_rows):
        notebook.N_ROWS = n_rows
        options = QUICK | {"sampler": notebook.Forgetful(), "cache": tmp_path}
        return vs.audit(MODEL, X, X[:60], **options).summary["within_kappa"]

    assert (within(0), within(60)) == (True, False)


def test_an_edited_explainer_is_run_again(notebook, tmp_path):
    def n_chosen(n_rows):
        notebook.N_ROWS = n_rows
        options = {"explainer": notebook.First(), "levels": [0], "kappa": 1, "lies": "table"}
        return vs.explore(MODEL, X, cache=tmp_path, **options, **QUICK).summary["n_explanations"]

    assert (n_chosen(3), n_chosen(5)) == (3, 5)


@pytest.mark.slow
def test_the_search_for_lies_is_not_shared_by_models_that_agree_on_the_table(tmp_path):
    """Both give the same margins on the table and on the first accepted lie of each applicant."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"a": rng.normal(size=300), "b": rng.integers(-4, 5, 300) * 0.5})
    rows = pd.DataFrame({"a": [-0.6, -0.1, 0.1, 0.6], "b": [1.0, -1.0, 1.0, -1.0]})

    def lenient(t):
        return (t["a"] + 0.01 * np.sign(t["b"] + 0.25)).to_numpy()

    def strict(t):
        return np.where(t["b"] % 0.5 == 0, lenient(t), -9.0)

    def worst_lie(function, cache):
        model = vs.wrap(function, 1, output="logit")
        result = vs.audit(model, table, rows, kappa=1, cache=cache, **QUICK)
        return result.summary["lie_certainty"][0]["value"]

    assert worst_lie(strict, tmp_path) < worst_lie(lenient, tmp_path) == worst_lie(lenient, None)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["linear", "scikit-learn", "torch"])
def test_the_search_for_lies_is_reused_for_the_same_model_only(kind, tmp_path, monkeypatch):
    def model(sign):
        if kind == "linear":
            return vs.LinearModel([sign, -0.5, 0.25], 0.2)
        if kind == "scikit-learn":
            return vs.wrap(LogisticRegression().fit(X, MODEL.margin(X * [sign, 1, 1]) > 0), True)
        layer = torch.nn.Linear(3, 1)
        weights = {"weight": torch.tensor([[sign, -0.5, 0.25]]), "bias": torch.tensor([0.2])}
        layer.load_state_dict(weights)
        return vs.wrap(layer, 1, output="logit")

    searches, search = [], Liars.best_lies
    monkeypatch.setattr(Liars, "best_lies", lambda *all_: searches.append(1) or search(*all_))

    def n_searches(sign):
        searches.clear()
        vs.audit(model(sign), X, X[:4], kappa=1, sampler=vs.Polytope(500), cache=tmp_path, **QUICK)
        return len(searches)

    first, again, of_another_model = map(n_searches, (1.0, 1.0, -1.0))
    assert again == 0 and of_another_model == first > 0


def doubled(values):
    return 2 * values


@pytest.mark.parametrize(
    "hidden",
    [
        doubled,
        lambda values: values,
        functools.partial(doubled),
        functools.cache(doubled),
        make_pipeline(FunctionTransformer(doubled), LogisticRegression()),
        np.array([{"deep": doubled}]),
        type("Mine", (vs.KMedoids,), {"__module__": __name__})(3),
    ],
    ids=lambda hidden: type(hidden).__name__,
)
def test_a_users_code_has_no_fingerprint_wherever_it_hides(hidden):
    assert fingerprint((1, [hidden])) is None


def test_equal_contents_have_one_fingerprint_and_others_another():
    def parts(x):
        return [vs.Polytope(100 + x), X + x, torch.full((2,), x), LogisticRegression(C=1 + x)]

    prints = [fingerprint(part) for part in parts(0) + parts(1)]
    assert None not in prints and len(set(prints)) == len(prints)
    assert [fingerprint(part) for part in copy.deepcopy(parts(0))] == prints[:4]


def test_nothing_has_a_fingerprint_once_the_packages_source_is_edited(tmp_path, monkeypatch):
    (source := tmp_path / "sampler.py").touch()
    monkeypatch.setattr(_fingerprint, "_EDIT_TIMES", {source: source.stat().st_mtime_ns})
    assert fingerprint(1) is not None
    _fingerprint._EDIT_TIMES[source] -= 1
    assert fingerprint(1) is None
