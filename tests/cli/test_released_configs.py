"""The settings that release 1624a0c saved run again. Never edit their files."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from cases import linear_case

import vsexplore as vs
from vsexplore.cli.schema import CONFIG_DIRECTORY

SAVED = Path(__file__).parents[1] / "compatibility" / "settings" / "1624a0c"


@pytest.fixture(autouse=True)
def table(tmp_path):
    model, X = linear_case(300)
    X.assign(score=model.margin(X)).to_csv(tmp_path / "table.csv", index=False)


def test_they_give_the_curve_that_they_gave(command):
    shutil.copytree(SAVED, "mine")
    status, _, err = command("--config-path", "mine", "hydra.run.dir=again")
    assert status == 0, err
    assert vs.load("again").summary["within_kappa"]
    curves = (pd.read_csv(Path(folder) / "curve.csv") for folder in ("again", "mine"))
    pd.testing.assert_frame_equal(*curves, atol=0.05)


def test_every_absent_key_takes_its_default_and_is_saved_with_the_run(command):
    old = yaml.safe_load((SAVED / "config.yaml").read_text())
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
