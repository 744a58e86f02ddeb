from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.tree import DecisionTreeClassifier

from vsexplore.core import Evidence, Problem, Sampler
from vsexplore.data.datasets import credit_default
from vsexplore.errors import VsexploreError
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.models import reference
from vsexplore.models.classes import CloneClass, LinearClass, NetworkClass
from vsexplore.samplers.retrain import Retrain

POINTS = np.random.default_rng(0).normal(size=(80, 3))
LABELS = POINTS[:, 0] + POINTS[:, 1] > 0
ELSEWHERE = np.random.default_rng(1).normal(size=(2000, 3))
NETWORKS = NetworkClass()


def problem(points=POINTS, labels=LABELS, model_class=NETWORKS, **evidence):
    probes = np.zeros((0, 2, points.shape[1]))
    return Problem(Evidence(points, labels, **evidence), model_class, probes)


def assert_all_fit(draws, points, labels, at_least):
    votes = draws.accepts(points)
    assert votes.shape[1] == draws.diagnostics.n_draws == draws.diagnostics.ess >= at_least
    assert (votes == labels[:, None]).all()


@pytest.mark.parametrize("vary", ["init", "hyperparameters"])
@pytest.mark.parametrize(
    "model_class",
    [NETWORKS, NetworkClass((8, 8), "tanh"), NetworkClass((8,), "sigmoid"), LinearClass()],
    ids=str,
)
def test_members_fit_the_labels(model_class, vary, device):
    posed = replace(problem(model_class=model_class), device=device)
    draws = Retrain(10, vary).sample(posed, 0)
    assert_all_fit(draws, POINTS, LABELS, at_least=9)
    assert draws.diagnostics.problem == "" and draws.diagnostics.rhat is None


@pytest.mark.parametrize("vary", ["init", "hyperparameters"])
def test_networks_differ_away_from_the_evidence(vary):
    votes = Retrain(10, vary).sample(problem(), 0).accepts(ELSEWHERE)
    assert np.unique(votes, axis=1).shape[1] == 10


def test_other_estimators_are_refitted_as_clones():
    trees = CloneClass(DecisionTreeClassifier(), to_input=np.asarray, free=np.isfinite)
    assert_all_fit(Retrain(4, "init").sample(problem(model_class=trees), 0), POINTS, LABELS, 4)


def test_models_without_a_bias_pass_through_the_origin():
    points = POINTS * [1, 100, 0.01] + [0, 0, 5]
    draws = Retrain(10).sample(problem(points, LABELS, LinearClass(bias=False)), 0)
    assert_all_fit(draws, points, LABELS, at_least=9)
    assert (draws.accepts(ELSEWHERE) != draws.accepts(-ELSEWHERE)).all()


@pytest.mark.parametrize(("unit", "origin"), [(1e-4, 0), (1e5, 0), (1, 1e9), ([1e-3, 1e3, 0], 0.1)])
def test_features_may_have_any_scale(unit, origin):
    points = POINTS * unit + origin
    assert_all_fit(Retrain(10).sample(problem(points), 0), points, LABELS, at_least=9)


@pytest.mark.parametrize(
    "labels",
    [np.ones(80, bool), np.zeros(80, bool), np.arange(80) != 5, np.array([False])],
    ids=["all accepted", "all refused", "one refused", "one row"],
)
def test_lopsided_evidence_is_fitted(labels):
    points = POINTS[: len(labels)]
    assert_all_fit(Retrain(10).sample(problem(points, labels), 0), points, labels, at_least=9)


def test_no_evidence_favours_neither_label():
    votes = Retrain(1000).sample(problem(POINTS[:0], LABELS[:0]), 0).accepts(POINTS)
    assert votes.shape == (80, 1000)
    assert np.abs(votes.mean(1) - 0.5).max() < 0.07


def test_stragglers_train_on_and_only_members_that_fit_vote():
    hasty = Retrain(40, steps=30, max_steps=30).sample(problem(), 0)
    assert_all_fit(hasty, POINTS, LABELS, at_least=1)
    assert hasty.diagnostics.fit_rate == hasty.diagnostics.n_draws / 40 < 0.5
    assert "max_steps" in hasty.diagnostics.problem
    assert_all_fit(Retrain(40, steps=30).sample(problem(), 0), POINTS, LABELS, at_least=40)


def test_impossible_labels_give_no_draws_and_a_remedy():
    posed = problem(np.zeros((2, 3)), np.array([True, False]))
    draws = Retrain(5, steps=10, max_steps=100).sample(posed, 0)
    assert draws.accepts(POINTS).shape == (80, 0)
    assert draws.diagnostics.ess == draws.diagnostics.fit_rate == 0
    assert "0 of 5" in draws.diagnostics.problem


def test_diverged_members_never_pass():
    # A score of NaN refuses, which is just what these labels ask.
    sampler = Retrain(5, learning_rate=(1e6, 1e6), l2=(1, 1))
    assert sampler.sample(problem(labels=np.zeros(80, bool)), 0).diagnostics.n_draws == 0


@pytest.mark.parametrize(
    ("n_tolerated", "tolerance", "n_draws"),
    [(20, 0.1, 5), (20, 0.09, 0), (100, 0.02, 5), (100, 0.019, 0), (1, 1.0, 0), (2, 1.0, 5)],
)
def test_tolerance_is_a_share_of_the_trailing_rows(n_tolerated, tolerance, n_draws):
    points = np.tile([[-1.0], [1.0]], (50, 1))
    labels = (points[:, 0] > 0) ^ (np.arange(100) >= 98)
    posed = problem(points, labels, n_tolerated=n_tolerated, tolerance=tolerance)
    diagnostics = Retrain(5, steps=200, max_steps=300).sample(posed, 0).diagnostics
    assert diagnostics.n_draws == n_draws
    assert ("tolerance" in diagnostics.problem) == (n_draws == 0)


def test_tolerance_cannot_swallow_a_rare_class():
    posed = problem(np.zeros((200, 1)), np.arange(200) > 0, n_tolerated=200, tolerance=0.01)
    assert Retrain(5, steps=100, max_steps=100).sample(posed, 0).diagnostics.n_draws == 0


@pytest.mark.parametrize(("n_wrong", "n_draws"), [(400, 3), (401, 0)])
def test_a_long_table_is_checked_to_its_end(n_wrong, n_draws):
    points = np.tile([[-1.0], [1.0]], (20_000, 1))
    labels = (points[:, 0] > 0) ^ (np.arange(40_000) >= 40_000 - n_wrong)
    posed = problem(points, labels, n_tolerated=40_000, tolerance=0.01)
    assert Retrain(3, max_steps=1000).sample(posed, 0).diagnostics.n_draws == n_draws


def test_effort_multiplies_the_models():
    for effort, n_draws in [(0.01, 1), (0.5, 5), (3, 30)]:
        draws = Retrain(10).sample(replace(problem(), effort=effort), 0)
        assert draws.diagnostics.n_draws == n_draws


def test_the_seed_decides_the_draws_and_threads_do_not():
    def votes(seed, threads):
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            return Retrain(10, steps=20).sample(problem(), seed).accepts(ELSEWHERE)
        finally:
            torch.set_num_threads(before)

    assert np.array_equal(votes(0, 1), votes(0, 3))
    assert not np.array_equal(votes(0, 1), votes(1, 1))


def test_the_ranges_hold_the_reference_recipe_and_init_ignores_them():
    recipe = {
        "learning_rate": reference.LEARNING_RATE,
        "momentum": reference.MOMENTUM,
        "l2": reference.L2,
        "batch_size": reference.BATCH_SIZE,
    }
    for name, value in recipe.items():
        low, high = getattr(Retrain(), name)
        assert low < value < high

    def votes(**settings):
        return Retrain(8, **settings).sample(problem(), 0).accepts(ELSEWHERE)

    for name in recipe:
        low, _ = getattr(Retrain(), name)
        assert np.array_equal(votes(vary="init", **{name: (low, low)}), votes(vary="init"))
        assert not np.array_equal(votes(**{name: (low, low)}), votes())


@pytest.mark.parametrize(
    "settings",
    [
        {"n_models": 0},
        {"vary": "seed"},
        {"steps": 1.5},
        {"max_steps": 999},
        {"learning_rate": 0.1},
        {"learning_rate": (0, 0.1)},
        {"momentum": (0.5, 1)},
        {"l2": (0.1, 0)},
        {"batch_size": (8, 16.5)},
        {"epochs": 0},
        {"keep_misfits": "no"},
    ],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(VsexploreError, match=next(iter(settings))):
        Retrain(**settings)


def test_it_is_a_sampler_that_states_its_prior():
    assert isinstance(Retrain(), Sampler)
    assert Retrain(l2=[0, 1]) == Retrain(l2=(0.0, 1.0))
    assert "learning rate" in Retrain().prior(NETWORKS)
    assert "learning rate" not in Retrain(vary="init").prior(NETWORKS)


@pytest.mark.slow
@pytest.mark.parametrize("vary", ["init", "hyperparameters"])
def test_nearly_all_members_fit_every_credit_medoid(vary):
    dataset = credit_default()
    model, _ = reference.fit_reference(reference.MLP(), dataset)
    points = ((dataset.X - dataset.X.mean()) / dataset.X.std()).to_numpy()
    medoids = KMedoids(300).select(points)
    points, labels = points[medoids], model.margin(dataset.X.iloc[medoids]) >= 0
    assert_all_fit(Retrain(400, vary).sample(problem(points, labels), 0), points, labels, 380)


@pytest.mark.parametrize("training", [{"steps": 30, "max_steps": 30}, {"epochs": 30}], ids=str)
def test_misfits_vote_only_when_they_are_kept(training):
    kept = Retrain(40, keep_misfits=True, **training).sample(problem(), 0)
    fits = (kept.accepts(POINTS) == LABELS[:, None]).all(axis=0)
    assert kept.diagnostics.n_draws == len(fits) == 40 and kept.diagnostics.problem == ""
    assert 0 < kept.diagnostics.fit_rate == fits.mean() < 1
    filtered = Retrain(40, **training).sample(problem(), 0)
    assert np.array_equal(filtered.accepts(ELSEWHERE), kept.accepts(ELSEWHERE)[:, fits])


def test_too_few_epochs_are_named():
    assert "sampler's epochs" in Retrain(5, epochs=1).sample(problem(), 0).diagnostics.problem


@pytest.mark.parametrize("epochs", [None, 50])
def test_diverged_members_are_not_kept_as_misfits(epochs):
    sampler = Retrain(5, learning_rate=(1e6, 1e6), l2=(1, 1), epochs=epochs, keep_misfits=True)
    diagnostics = sampler.sample(problem(), 0).diagnostics
    assert diagnostics.n_draws == 0 and "5 of 5 retrained models diverged" in diagnostics.problem


@pytest.mark.parametrize("settings", [{"epochs": 5}, {"keep_misfits": True}], ids=str)
def test_clones_refuse_the_settings_of_networks(settings):
    trees = CloneClass(DecisionTreeClassifier(), to_input=np.asarray, free=np.isfinite)
    with pytest.raises(VsexploreError, match="model_class=mlp"):
        Retrain(**settings).prior(trees)
