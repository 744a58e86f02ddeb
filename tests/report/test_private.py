"""What may hold a real person is kept apart, and marked."""

import re

import numpy as np
import pandas as pd
import pytest
from cases import linear_case
from pages import Page

import vsexplore as vs
from vsexplore.report import page

MODEL, X = linear_case(400)
X.index = [f"Jane Doe {row}" for row in range(len(X))]
PAPER = {"kappa": 0.7, "explainer": vs.KMedoids(20), "levels": [0, 50], "anchors": True}
PAPER |= {"sampler": vs.Polytope(1000), "groups": np.where(X["c"] > 0, "high", "low")}
WRONG = X[:12].assign(decision="accepted")
STUDIES = {
    "the paper's": lambda: vs.explore(MODEL, X, 0.5, **PAPER),
    "the paper's, blended": lambda: vs.explore(MODEL, X, 0.5, profiles=vs.Profiles(), **PAPER),
    "designed": lambda: vs.explore(
        MODEL, X, 0.3, strategy="designed", budget=1000, max_shown=6, baseline=False
    ),
    "wrong decisions": lambda: vs.audit(MODEL, X, WRONG, 0.3, published=WRONG[:6], budget=1000),
}


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr(page, "_figures", lambda *_: {})


def text_of(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_csv()
    return path.read_text(encoding="utf-8-sig")


def amounts_in(text):
    """The table's own amounts, to six decimals or more."""
    found = np.array(re.findall(r"-?\d\.\d{6,}", text), dtype=float)
    return found[np.isin(found.round(8), X.to_numpy().round(8))].tolist()


@pytest.mark.parametrize("study", STUDIES)
def test_only_the_private_folder_names_or_shows_anyone(study, tmp_path):
    result = STUDIES[study]()
    files = [path for path in result.save(tmp_path).rglob("*") if path.is_file()]
    texts = {path.relative_to(tmp_path).as_posix(): text_of(path) for path in files}
    shared = {name: text for name, text in texts.items() if not name.startswith("private/")}
    shared["repr"] = repr(result) + result._repr_html_()
    assert [name for name, text in shared.items() if "Jane Doe" in text or amounts_in(text)] == []
    assert (result.verdict == "safe") == ("release.csv" in shared) == (study == "designed")
    assert texts["private/README.txt"].startswith("PERSONAL DATA")
    assert "private may hold real people's rows" in Page(texts["report.html"]).text
    if result.summary["privacy"]["n_real"]:
        assert "Jane Doe" in texts["private/judged.csv"] and amounts_in(texts["private/judged.csv"])
    if study.startswith("the paper's"):
        assert all("Jane Doe" in texts[f"private/{x}.csv"] for x in ("pairs", "riskiest_lies"))


def test_real_rows_that_are_allowed_are_published_without_their_labels(tmp_path):
    result = vs.audit(MODEL, X, X[:12], 0.3, budget=1000, allow_real_rows=True)
    result.save(tmp_path)
    assert len(amounts_in(text_of(tmp_path / "release.csv"))) == X[:12].size
    for name in ("release.csv", "release.html", "summary.json"):
        assert "Jane Doe" not in text_of(tmp_path / name)


@pytest.mark.parametrize(
    ("options", "path"),
    [({"anchors": True}, "private/anchors.csv"), ({"augmentation": "anchors"}, "anchors.csv")],
    ids=["shown", "judged"],
)
def test_anchors_are_public_only_if_the_verdict_covers_them(options, path, tmp_path):
    result = vs.audit(MODEL, X, X[:6], 0.3, budget=1000, allow_real_rows=True, **options)
    assert result.verdict == "safe"
    assert list(result.save(tmp_path).rglob("anchors.csv")) == [tmp_path / path]
