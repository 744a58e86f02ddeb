from itertools import pairwise

import joblib
import lightgbm
import numpy as np
import pytest
import skops.io
import torch
import xgboost
from safetensors.torch import save_file
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from torch import nn

import vsexplore as vs
from vsexplore.adapters.files import load_estimator
from vsexplore.binding.population import bind

X = np.random.default_rng(0).normal(size=(200, 3))
Y = (X[:, 0] > X[:, 1]).astype(int)


def assert_same(loaded, original):
    np.testing.assert_allclose(
        vs.wrap(loaded, 1).margin(X), vs.wrap(original, 1).margin(X), atol=1e-7
    )


def doubled(values):
    return 2 * values


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), MLPClassifier((3,), max_iter=3, random_state=0)]
)
def test_skops(tmp_path, estimator):
    skops.io.dump(estimator.fit(X, Y), tmp_path / "model.skops")
    assert_same(load_estimator(tmp_path / "model.skops"), estimator)


def test_what_can_run_code_needs_trust(tmp_path):
    custom = make_pipeline(
        FunctionTransformer(doubled), RandomForestClassifier(2, random_state=0)
    ).fit(X, Y)
    module = nn.Sequential(nn.Linear(3, 1))
    skops.io.dump(custom, tmp_path / "a.skops")
    joblib.dump(custom[-1], tmp_path / "a.pkl")
    torch.save(module, tmp_path / "a.pt")
    for name, original in {"a.skops": custom, "a.pkl": custom[-1], "a.pt": module}.items():
        with pytest.raises(vs.VsexploreError, match=r"model\.trusted=true"):
            load_estimator(tmp_path / name)
        assert_same(load_estimator(tmp_path / name, trusted=True), original)


@pytest.mark.parametrize(("name", "save"), [("a.pt", torch.save), ("a.safetensors", save_file)])
def test_weights_keep_their_order_past_ten_layers_and_need_their_activation(tmp_path, name, save):
    module = nn.Sequential(
        *[part for _ in range(6) for part in (nn.Linear(3, 3), nn.Tanh())], nn.Linear(3, 1)
    )
    save(module.state_dict(), tmp_path / name)
    assert_same(load_estimator(tmp_path / name, activation="tanh"), module)
    with pytest.raises(vs.VsexploreError, match=r"model\.activation"):
        load_estimator(tmp_path / name)


def test_boosters_own_formats(tmp_path):
    light = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1).fit(X, Y)
    light.booster_.save_model(tmp_path / "a.txt")
    assert_same(load_estimator(tmp_path / "a.txt"), light)
    extreme = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, Y)
    extreme.save_model(tmp_path / "a.ubj")
    assert_same(load_estimator(tmp_path / "a.ubj"), extreme)


def test_files_that_cannot_be_used(tmp_path):
    (tmp_path / "a.skops").write_text("not a model")
    for name in ("a.onnx", "a.cbm", "a.pmml"):
        (tmp_path / name).write_text("")
    torch.save(nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)).state_dict(), tmp_path / "a.pt")
    messages = {
        "a.skops": "could not be loaded",
        "a.onnx": "could not be loaded",
        "a.cbm": "could not be loaded",
        "a.pmml": "not a kind",
        "a.pt": "dense layers",
        "b.pt": "no model file",
    }
    for name, message in messages.items():
        with pytest.raises(vs.VsexploreError, match=message):
            load_estimator(tmp_path / name)


def test_an_xgboost_file_keeps_early_stopping_and_takes_its_missing_value(tmp_path):
    coded = np.where(X > 1, -999, X)
    fitted = xgboost.XGBClassifier(
        n_estimators=60, early_stopping_rounds=10, missing=-999, n_jobs=1
    )
    fitted.fit(coded, Y, eval_set=[(coded, np.roll(Y, 1))], verbose=False)
    fitted.save_model(tmp_path / "a.json")
    loaded = load_estimator(tmp_path / "a.json", missing=-999)
    np.testing.assert_array_equal(
        vs.wrap(loaded, 1).margin(coded), vs.wrap(fitted, 1).margin(coded)
    )


def test_named_layers_are_stacked_by_their_shapes_or_refused(tmp_path):
    def saved(*widths):
        layers = [nn.Linear(*pair) for pair in pairwise(widths)]
        save_file(
            nn.ModuleDict(zip(["input", "hidden", "output"], layers, strict=True)).state_dict(),
            tmp_path / "a.safetensors",
        )
        return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])

    module = saved(3, 8, 4, 1)
    assert_same(load_estimator(tmp_path / "a.safetensors", activation="relu"), module)
    saved(3, 3, 3, 1)
    with pytest.raises(vs.VsexploreError, match="more than one order"):
        load_estimator(tmp_path / "a.safetensors", activation="relu")


def test_checkpoints_and_doubtful_weights(tmp_path):
    module = nn.Sequential(nn.Linear(3, 1))
    module[0].load_state_dict({"weight": torch.tensor([[2.0, -2, 1]]), "bias": torch.zeros(1)})
    torch.save({"epoch": 3, "model_state_dict": module.state_dict()}, tmp_path / "a.pt")
    assert_same(load_estimator(tmp_path / "a.pt"), module)
    population = bind(vs.wrap(load_estimator(tmp_path / "a.pt"), 1), X, vs.FeatureSpace())
    assert "plain 3-1 stack" in " ".join(population.notes)
    shuffled = nn.ModuleDict({name: nn.Linear(3, 3) for name in ("fc1", "fc3", "fc2")})
    for content, message in [
        (shuffled.state_dict(), "more than one order"),
        (torch.ones(3), "no module's weights"),
    ]:
        torch.save(content, tmp_path / "a.pt")
        with pytest.raises(vs.VsexploreError, match=message):
            load_estimator(tmp_path / "a.pt", activation="relu")
