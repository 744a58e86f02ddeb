"""A saved run gives its release again, and its record has hashes that a reader can check."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from cases import linear_case
from pages import Page
from sklearn.linear_model import LogisticRegression

import vsexplore as vs
from vsexplore.report import page

LINEAR, X = linear_case(300)
X = X.reset_index(drop=True)
ESTIMATOR = LogisticRegression().fit(X, LINEAR.margin(X) > 0)
MODEL = vs.wrap(ESTIMATOR, True)
FILES = ["data=file", "data.path=table.csv", "model=file", "model.path=model.skops"]
FILES += ["model.favourable=true"]
ROWS = pd.DataFrame({"a": [2, -2, 2, -2, 0, 0], "b": [1, 1, -1, -1, 2, -2], "c": 0}, dtype=float)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(page, "_figures", lambda *_: {})
    X.to_csv("table.csv", index=False)
    skops.io.dump(ESTIMATOR, "model.skops")


def sha256sum(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.mark.slow
def test_a_search_from_python_reruns_after_a_move_and_so_does_its_rerun(command):
    labels = {"a": "Cost in ${currency}", "b": "1e3", "c": r"\${c}"}
    first = vs.explore(
        *(MODEL, X, 0.2, 0.4, 3),
        profiles=vs.Profiles(5, {"a": 0.5}),
        explainer=vs.KMedoids(12, per_class=True),
        levels=[50],
        gaming=False,
        budget=1000,
        space=vs.FeatureSpace(labels=labels, special={"a": {-9: "none"}}, limits={"b": (None, 9)}),
        reasons=vs.Reasons(1, reference=X.mean()),
        groups=np.where(X["c"] > 0, "high", "low"),
        published=ROWS,
    )
    first.save("saved").rename("moved")
    status, _, err = command("--config-path", "moved/.hydra", "hydra.run.dir=again")
    assert status == 2 and "You must specify" in err

    status, _, err = command("--config-path", "moved/.hydra", *FILES, "hydra.run.dir=again")
    assert status == 0, err
    assert sha256sum("again/release.csv") == sha256sum("moved/release.csv")
    shutil.rmtree("moved")
    status, _, err = command("--config-path", "again/.hydra", "hydra.run.dir=third")
    assert status == 0, err
    record, third = first.summary["record"], vs.load("third").summary["record"]
    assert third["id"] != record["id"]
    for key in ("settings", "choice", "release_sha256", "data_sha256", "decisions_sha256"):
        assert third[key] == record[key]


def test_an_audit_from_python_reruns_with_the_columns_that_cast_doubt(command):
    scored = ROWS.assign(score=MODEL.margin(ROWS))
    assert vs.audit(MODEL, X, scored, budget=1000, gaming=False).save("saved").exists()
    status, _, err = command("--config-path", "saved/.hydra", *FILES, "hydra.run.dir=again")
    assert status == 0, err
    assert vs.load("again").summary["obstacle"] == vs.load("saved").summary["obstacle"] == "doubt"


def test_a_run_of_the_command_names_its_files_and_judges_again_from_python(command):
    ROWS[:4].to_csv("list.csv", index=False)
    ROWS[4:].to_csv("earlier.csv", index=False)
    lists = ["task=audit", "release=list.csv", "published=earlier.csv", "experiment=smoke"]
    status, _, err = command(
        *FILES, *lists, "budget=1000", "seed=2", "gaming=false", "hydra.run.dir=run"
    )
    assert status == 0, err
    result, shown = vs.load("run"), Page(Path("run/report.html").read_text(encoding="utf-8")).text
    record = result.summary["record"]
    names = ("table.csv", "model.skops", "list.csv", "earlier.csv")
    assert record["files"] == {
        role: {"name": name, "sha256": sha256sum(name)}
        for role, name in zip(("table", "model", "release", "published"), names, strict=True)
    }
    assert record["release_sha256"] == sha256sum("run/release.csv") == vs.sha256("run/release.csv")
    assert record["data_sha256"] == vs.sha256(vs.read_table("table.csv")) == vs.sha256(X)
    assert record["decisions_sha256"] == vs.sha256(ESTIMATOR.predict(X))
    assert all(sha256sum(name) in shown for name in (*names, "run/release.csv"))
    assert record["id"] in shown

    again = vs.audit(MODEL, X, ROWS[:4], **result.settings)
    assert again.summary["tempted"] == result.summary["tempted"]
    result.save("copy")
    assert command("--config-path", "copy/.hydra", "hydra.run.dir=rerun")[0] == 0
    assert vs.load("rerun").summary["tempted"] == result.summary["tempted"]


def test_the_config_of_a_users_own_hydra_program_stays():
    own = Path("run/.hydra/config.yaml")
    own.parent.mkdir(parents=True)
    own.write_text("mine: 1")
    result = vs.audit(MODEL, X, ROWS, budget=1, gaming=False)
    for _ in range(2):
        result.save("run")
        assert own.read_text() == "mine: 1"
    assert result.summary["record"]["release_sha256"] is None


TABLE = pd.DataFrame({"age": [30, 41, 41], "home": ["own", None, "rent"], "debt": [0.1, np.nan, 0]})


@pytest.mark.parametrize(
    "other",
    [
        TABLE[::-1],
        TABLE[:2],
        TABLE.rename(columns={"age": "years"}),
        TABLE.assign(debt=[np.nextafter(0.1, 1), np.nan, 0]),
        TABLE.assign(debt=[0.1, 0, 0]),
        TABLE.assign(home=["own", "rent", "rent"]),
        TABLE.assign(home=["rent", None, "own"]),
    ],
)
def test_any_change_to_a_table_changes_its_hash_and_saving_it_does_not(other):
    other.to_csv("other.csv", index=False)
    assert vs.sha256(TABLE) != vs.sha256(other) == vs.sha256(vs.read_table("other.csv"))
