"""Configs of earlier releases run again. Never edit their files."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from cases import linear_case

import vsexplore as vs
from vsexplore.cli.schema import CONFIG_DIRECTORY

RELEASED = Path(__file__).parents[1] / "compatibility"
SAVED = vs.load(RELEASED / "runs" / "1662e13")
RUN = ["data=file", "data.path=table.csv", "model=scores", "model.column=score", "model.cutoff=0"]
RUN += ["model.favourable=above", "model_class=linear", "explainer.k=10", "radius=0.5", "kappa=0.8"]
RUN += ["levels=[0,50]", "cache=null", "device=cpu"]


@pytest.fixture(autouse=True)
def table(tmp_path):
    model, X = linear_case(300)
    X.assign(score=model.margin(X)).to_csv(tmp_path / "table.csv", index=False)


def keys(node):
    if not isinstance(node, dict):
        return set()
    return {(key, *rest) for key, value in node.items() for rest in {(), *keys(value)}}


@pytest.mark.parametrize(
    ("kind", "overrides"), [("saved", []), ("conf", RUN)], ids=["saved", "conf"]
)
@pytest.mark.parametrize("release", ["957fd18", "1662e13"])
def test_it_gives_the_figures_columns_and_keys_of_the_saved_run(release, kind, overrides, command):
    shutil.copytree(RELEASED / "configs" / release / kind, "mine")
    status, _, err = command("--config-path", "mine", *overrides, "hydra.run.dir=again")
    assert status == 0, err
    result = vs.load("again")
    assert result.summary["within_kappa"] and result.summary["lies"] == "any"
    pd.testing.assert_frame_equal(result.curve, SAVED.curve, atol=0.05)
    for name, earlier in SAVED.tables.items():
        kept = [column for column in earlier if column != "pairs_ranked_right"]
        assert list(result.tables[name])[: len(kept)] == kept
    in_both = {path for path in keys(SAVED.summary) if path[:2] != ("record", "config")}
    assert in_both <= keys(result.summary)


def test_every_absent_key_takes_its_default_and_is_saved_with_the_run(command):
    old = yaml.safe_load((RELEASED / "configs/957fd18/saved/config.yaml").read_text())
    groups = ("task", "data", "model", "explainer", "augmentation", "sampler")
    given = {key: old[key] for key in groups} | {"levels": [75], "space": {"scale": "minmax"}}
    Path("config.yaml").write_text(yaml.safe_dump(given | {"model_class": "linear"}))
    status, _, err = command("--config-path=.", "+kappa=0.9", "hydra.run.dir=again")
    assert status == 0, err

    expected = yaml.safe_load((CONFIG_DIRECTORY / "config.yaml").read_text())
    del expected["defaults"], expected["hydra"]
    given["space"] = expected["space"] | given["space"]
    expected |= given | {"model_class": "linear", "kappa": 0.9}
    assert yaml.safe_load(Path("again/.hydra/config.yaml").read_text()) == expected


@pytest.mark.slow
def test_a_sweep_runs_on_an_old_copy_of_conf(command):
    folder = RELEASED / "configs/957fd18/conf"
    status, out, err = command("-m", "-cp", folder, *RUN, "gaming=false", "seed=0,1")
    assert status == 0 and "All 2 jobs finished" in out, err
