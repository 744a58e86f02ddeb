"""The presets that read the paper a second way."""

import hydra
import pytest
from scipy.stats import spearmanr

import vsexplore as vs
from vsexplore.cli.build import build
from vsexplore.cli.schema import CONFIG_DIRECTORY
from vsexplore.samplers.choice import SAMPLERS


def test_the_unfiltered_sampler_is_the_same_from_python():
    with hydra.initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
        job = build(hydra.compose("config", ["sampler=unfiltered"]))
    assert job.settings.sampler == SAMPLERS["unfiltered"]()


def test_the_reading_without_a_bias_samples_models_through_the_origin(command, tmp_path):
    quick = ["data.rows=2000", "explainer.k=20", "levels=[50]", "repeats=1", "radius=0.6"]
    assert command("experiment=paper_linear_no_bias", *quick, "hydra.run.dir=run")[0] == 0
    model = vs.load(tmp_path / "run").summary["model"]
    assert model["assumed_class"] == "linear models through the origin"
    assert "without a bias" in model["description"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_unfiltered_curves_fall_with_the_level(seed, shared, command, tmp_path):
    """With half of the preset's levels, and a quarter of its networks."""
    table = f"data.path={shared('data/give_me_some_credit.csv.gz')}"
    quick = ["radius=0.3", "repeats=1", "levels=[0,10,20,30,40,50,60,70]", "hydra.run.dir=run"]
    assert command("experiment=paper_mlp_unfiltered", table, f"seed={seed}", *quick)[0] == 0
    result = vs.load(tmp_path / "run")
    assert not result.summary["within_kappa"]
    for metric in ("top5", "mean"):
        curve = result.curve[result.curve["metric"] == metric]
        assert spearmanr(curve["omitted_pct"], curve["value"]).statistic < -0.8
