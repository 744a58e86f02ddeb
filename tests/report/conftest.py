"""A browser, and three releases to open in it."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import vsexplore as vs

AXE = Path(sys.prefix) / "node_modules" / "axe-core" / "axe.min.js"


def _missing(what):
    """CI must not pass by skipping."""
    (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if (program := next(filter(None, map(shutil.which, names)), None)) is None:
        _missing("Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if that page reports an error, or asks for anything else."""
    pages, complaints = [], []

    def visit(path, width=360, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        pages.append(page)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("request", lambda asked: asked.url == path.as_uri() or complaints.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture
def violations():
    """Gives what axe finds wrong with a page's accessibility."""
    if not AXE.exists():
        _missing("axe-core, which `make browser` installs")

    def violations(page):
        page.evaluate(AXE.read_text(encoding="utf-8") + ";0")
        found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
        return [(each["id"], each["nodes"][0]["html"][:200]) for each in found["violations"]]

    return violations


class Published(NamedTuple):
    model: object
    table: pd.DataFrame
    space: vs.FeatureSpace
    result: vs.Result
    directory: Path


def _published(table, model, space, directory, **options):
    rows = table[list(space.features)][:16]
    options |= {"space": space, "model_class": "linear", "allow_real_rows": True}
    result = vs.audit(model, table, rows, 0.3, budget=1000, **options)
    assert result.verdict == "safe"
    return Published(model, table, space, result, result.save(directory))


@pytest.fixture(scope="session")
def narrow(tmp_path_factory):
    """4 columns, with a category, reasons, and a model whose labels are "Bad" and "Good"."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": rng.normal(50_000, 12_000, 200).round(),
            "ratio": rng.uniform(0, 1, 200),
            "since": rng.integers(1990, 2020, 200),
            "home": rng.choice(["owns", "rents <b>", "lives with family or friends"], 200),
        }
    )
    risk = table["ratio"] * 3 - table["income"] / 12_000 + rng.logistic(size=200) / 2
    encoder = make_column_transformer((OneHotEncoder(), ["home"]), remainder=StandardScaler())
    fitted = make_pipeline(encoder, LogisticRegression())
    fitted.fit(table, np.where(risk > risk.median(), "Bad", "Good"))
    labels = {"income": "Yearly income (£)", "ratio": "Debt <script>alert(1)</script>"}
    space = vs.FeatureSpace(features=list(table), labels=labels, steps={"income": 3000})
    directory = tmp_path_factory.mktemp("narrow")
    options = {"reasons": vs.Reasons(2), "groups": "home"}
    return _published(table, vs.wrap(fitted, "Good"), space, directory, **options)


@pytest.fixture(scope="session")
def wide(tmp_path_factory):
    """23 columns with long names, as a credit bureau has them, and with codes and gaps."""
    rng = np.random.default_rng(0)
    names = [
        f"Number{letter}OfRevolvingTradesWithHighBalance" for letter in "ABCDEFGHIJKLMNOPQRSTUVW"
    ]
    table = pd.DataFrame(rng.poisson(np.geomspace(3, 3000, 23), (200, 23)) * 1.0, columns=names)
    weights = rng.normal(size=23) / table.std()
    for name, code in zip(names[1::4], [-7, -9, np.nan, -7, -9, np.nan], strict=True):
        table.loc[rng.random(200) < 0.3, name] = code
    centre = table[table >= 0].mean()
    model = vs.wrap(lambda rows: (rows[rows >= 0] - centre).fillna(0) @ weights, favourable=1)
    codes = {name: {-9: "no record"} if name in names[5::12] else [-7] for name in names[1::4]}
    space = vs.FeatureSpace(features=names, special=codes)
    return _published(table, model, space, tmp_path_factory.mktemp("wide"), gaming=False)


@pytest.fixture(params=["narrow", "wide"])
def published(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def lender(tmp_path_factory):
    """A lender's own page: 11 columns, of which two are coded, two share a label, three are dummies
    and one is derived and has gaps. A knock-out reads two of them."""
    rng, n = np.random.default_rng(0), 300
    table = pd.DataFrame(
        {
            "score": rng.integers(56, 87, n),
            "value": rng.uniform(1e9, 9e9, n).round(2),
            "edu": rng.integers(1, 4, n),
            "job": rng.choice([10, 20, 30], n),
            "card": rng.integers(0, 9000, n),
            "loan": rng.integers(0, 9000, n),
            "pay": np.where(np.arange(n) % 7 == 0, np.nan, rng.integers(20_000, 90_000, n)),
        }
    )
    table[["own", "rent", "kin"]] = np.eye(3, dtype=int)[np.arange(n) % 3]
    table["dti"] = 100 * (table["card"] + table["loan"]) / table["pay"]
    table.loc[:15, "job"] = [10, 20] * 8
    table.loc[1, ["card", "loan", "dti"]] = 8999, 8888, 100 * 17_887 / table.loc[1, "pay"]

    def points(rows):
        debts = (rows["card"] + rows["loan"]) / 900 + rows["dti"].fillna(150) / 4
        plus = rows["value"] / 1e9 + rows["edu"] + rows["job"] / 10 + rows["pay"].fillna(0) / 1e4
        return rows["score"] - 68 + plus - debts + 5 * rows["own"] - 9 * rows["rent"] - rows["kin"]

    model = vs.wrap(points, 1, knock_outs={"Owes too much": "card + loan > 17654"})
    labels = {"score": "Bureau score", "value": "Assets (£)", "edu": "Education"}
    labels |= {"job": "Occupation", "card": "Debts", "loan": "Debts", "pay": "Yearly pay (£)"}
    labels |= {"own": "Owns", "rent": "Rents", "kin": "With family", "dti": "Debt to income (%)"}
    names = {"edu": {1: "school", 2.0: "college", "3": "university", 4: "doctorate"}}
    names["JOB"] = {10: "clerk", 20: "nurse <i>", 30: "judge"}
    space = vs.FeatureSpace(
        features=list(table),
        categorical="job",
        derived={"dti": "100 * (card + loan) / pay"},
        special={"score": {-9: "no record"}},
        labels=labels,
        value_names=names | {name: {0: "no", 1: "yes"} for name in ("own", "rent", "kin")},
    )
    options = {"publisher": "North & South <Bank>", "subject": "applications for a home loan"}
    options |= {"decision_words": {"accepted": "approved", "refused": "declined"}}
    directory = tmp_path_factory.mktemp("lender")
    return _published(
        table, model, space, directory, reasons=vs.Reasons(3), gaming=False, **options
    )
