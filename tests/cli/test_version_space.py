from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vsexplore as vs
from vsexplore.cli.sources import ModelFile

RUN = ["task=version_space", "experiment=smoke", "model=logistic", "task.rows=500"]


@pytest.mark.slow
def test_the_task_writes_its_table_picture_and_page_and_a_sweep_gathers_and_loads(command):
    status, _, err = command("-m", *RUN, "seed=0,1", "task.levels=[0,75]", "hydra.sweep.dir=sweep")
    assert status == 0, err
    table = pd.read_csv("sweep/0/multiplicity.csv")
    assert list(table.omitted_pct) == [0, 75] and table.n_released[0] == 40
    assert (table.discrepancy <= table.ambiguity).all() and table.ambiguity.is_monotonic_increasing
    page = Path("sweep/0/version_space.html").read_text(encoding="utf-8")
    assert f"{table.ambiguity[1]:.1%}" in page and Path("sweep/0/slice.png").exists()

    status, out, err = command("task=gather", "task.path=sweep", "hydra.run.dir=all")
    assert status == 0 and "ambiguity" in out, err
    gathered, sweep = pd.read_csv("all/comparison.csv"), vs.load("sweep")
    assert list(gathered.seed) == [0, 0, 1, 1] and list(sweep.results) == ["0", "1"]
    np.testing.assert_allclose(sweep.gather("multiplicity").ambiguity, gathered.ambiguity)
    np.testing.assert_allclose(gathered.ambiguity[:2], table.ambiguity)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "name"), [("mlp", "model.pt"), ("logistic", "model.pt"), ("tree", "model.skops")]
)
def test_a_run_saves_the_reference_model_that_it_trained(command, model, name):
    quick = ["budget=1000", "levels=[0]", "gaming=false", "data.rows=600"]
    status, _, err = command("experiment=smoke", f"model={model}", *quick, "hydra.run.dir=run")
    assert status == 0, err
    result = vs.load("run")
    saved = result.save("again") / "private" / name
    reloaded = ModelFile(path=str(saved), favourable=1, activation="relu", trusted=True).load()
    X = vs.credit_default().X.loc[result.judged.index]
    accepted = result.judged["decision"] == "accepted"
    assert accepted.nunique() == 2 and (accepted == (reloaded.margin(X) >= 0)).all()
