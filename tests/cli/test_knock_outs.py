"""Knock-outs on the command line."""

from pathlib import Path

import hydra
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression

from vsexplore.cli.arguments import tidied
from vsexplore.cli.build import build
from vsexplore.cli.schema import CONFIG_DIRECTORY
from vsexplore.cli.sources import ModelFile

TABLE = pd.DataFrame(
    {"age": [20, 50, 50, 50], "dti": [10, 10, 44, 10], "home": ["own", "own", "own", "other"]}
)
MODELS = {
    "file": ["model.path=model.skops", "model.favourable=1"],
    "points": ["model.path=card.csv", "model.cutoff=5"],
}


@pytest.mark.parametrize("kind", MODELS)
def test_the_config_gives_a_model_its_rules(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skops.io.dump(LogisticRegression().fit(TABLE[["age"]], [0, 1, 1, 1]), "model.skops")
    Path("card.csv").write_text('column,bin,points\nage,"[0, 30)",0\nage,"[30, inf)",10\n')
    rules = "model.knock_outs={Debt too high:dti > 43,No address:home == 'other'}"
    with hydra.initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
        job = build(hydra.compose("config", tidied([f"model={kind}", *MODELS[kind], rules])))
    model = job.model.load() if isinstance(job.model, ModelFile) else job.model
    np.testing.assert_array_equal(model.margin(TABLE) >= 0, [False, True, False, False])
    assert model.knock_outs.names == ["Debt too high", "No address"]
