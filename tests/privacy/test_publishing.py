"""Privacy in whole runs: the verdict, and what the saved files hold."""

import re

import numpy as np
import pandas as pd
import pytest
from borrowers import AMOUNTS, ANY_LEAK, LINEAR, borrowers, explore, reading
from scipy.spatial.distance import cdist

import vsexplore as vs

TABLE = borrowers(600)
COUNTS = ("n_rows", "n_exposed", "n_real", "n_rare")


def counts(result):
    return [result.summary["privacy"][key] for key in COUNTS]


def test_real_prototypes_are_unsafe_and_the_verdict_says_how_to_mend_it(tmp_path):
    result = explore(LINEAR, TABLE)
    assert (result.verdict, result.summary["obstacle"]) == ("unsafe", "real people")
    assert counts(result) == [40, 40, 40, 0] and len(result.judged.merge(TABLE)) == 40
    assert "profiles=vs.Profiles()" in repr(result) and "allow_real_rows=True" in repr(result)
    assert result.release.empty and not list(result.save(tmp_path).glob("release.*"))


def test_real_rows_may_be_allowed_and_both_pages_then_say_so(tmp_path):
    result = explore(LINEAR, TABLE, allow_real_rows=True)
    assert result.verdict == "safe" and len(result.release.merge(TABLE)) == 40
    page = (result.save(tmp_path) / "release.html").read_text()
    assert "These are real cases." in page and "No example is a real person" not in page
    assert "public, or used with consent" in (tmp_path / "report.html").read_text()
    saved = vs.read_table(tmp_path / "release.csv")
    again = vs.audit(LINEAR, TABLE, saved, **ANY_LEAK)
    assert again.verdict == "unsafe" and counts(again) == counts(result)


def test_a_designed_release_blends_ten_unless_told_otherwise():
    design = ANY_LEAK | {"strategy": "designed", "baseline": False, "max_shown": 8}
    result = vs.explore(LINEAR, TABLE, **design)
    assert result.verdict == "safe" and result.summary["privacy"]["blend"] == 10
    assert len(result.release) >= 6 and result.release.merge(TABLE).empty
    rounded = vs.explore(LINEAR, TABLE, profiles=vs.Profiles(1, {"income": 1000}), **design)
    assert rounded.verdict == "unsafe" and counts(rounded) == [len(rounded.judged)] * 3 + [0]


@pytest.fixture(scope="module")
def blended(tmp_path_factory):
    """A run whose model is given a street and savings, and reads neither."""
    rng = np.random.default_rng(1)
    table = TABLE.assign(
        job=rng.choice(["clerk", "nurse"], 600),
        street=rng.choice(["High Street", "Mill Lane"], 600),
        savings=rng.lognormal(8, 1, 600).round(2),
    )
    table.loc[5, ["job", "income"]] = "judge", 940_000
    result = explore(reading("job"), table, 20, profiles=vs.Profiles(), groups="job")
    return table, result, result.save(tmp_path_factory.mktemp("run"))


def test_the_public_files_hold_only_the_columns_that_the_model_reads(blended):
    _, result, folder = blended
    assert result.verdict == "safe" and result.summary["data"]["unpublished"] == [
        "street",
        "savings",
    ]
    assert list(vs.read_table(folder / "release.csv")) == [*AMOUNTS, "job", "decision"]
    page = (folder / "release.html").read_text()
    assert "No example is a real person." in page and "real cases" not in page
    assert not re.search("street|savings|judge", page, re.IGNORECASE)


def test_the_spread_on_the_page_is_that_of_the_others(blended):
    table, _, folder = blended
    spread = float(re.search(r'data-spread="([^"]+)"', (folder / "release.html").read_text())[1])
    assert spread == pytest.approx(table["income"].drop(5).std(), rel=0.1)


def test_a_group_of_one_is_pooled_in_the_tables_and_the_report(blended):
    table, result, folder = blended
    largest = table["job"].mode().item()
    assert set(result.tables["groups"]["group"]) == {"everyone", largest, "(smaller groups)"}
    assert not re.search(r"\bjudge\b", (folder / "groups.csv").read_text())


def test_an_input_of_a_derived_column_is_published_though_the_model_does_not_read_it():
    table = TABLE.assign(dti=(100 * TABLE["debt"] / TABLE["income"]).round(1))
    space = vs.FeatureSpace(derived={"dti": "100 * debt / income"})
    model = vs.LinearModel({"income": 1e-5, "dti": -0.12}, 3)
    result = explore(model, table, 10, space=space, profiles=vs.Profiles())
    assert result.verdict == "safe" and list(result.release) == [
        "income",
        "debt",
        "dti",
        "decision",
    ]


def test_an_audit_of_the_saved_release_reaches_the_same_finding_and_sees_edits(blended):
    table, result, folder = blended
    saved = vs.read_table(folder / "release.csv")

    def audit(rows):
        return vs.audit(reading("job"), table, rows, **ANY_LEAK)

    again = audit(saved)
    assert again.verdict == "safe" and counts(again) == counts(result) == [len(saved), 0, 0, 0]
    edited = saved.drop(columns="decision").round({"income": -2})[:1:-1]
    again = audit(edited)
    assert again.verdict == "safe" and counts(again) == [len(edited), 0, 0, 0]
    edited.iloc[0], edited.iloc[1, -1] = table.loc[17, edited.columns], "judge"
    again = audit(edited)
    assert again.verdict == "unsafe" and counts(again) == [len(edited), 2, 1, 1]


def test_the_riskiest_lies_are_told_without_anybodys_amounts():
    model, options = LINEAR, {"sampler": vs.Polytope(200), "gaming": False}
    result = vs.audit(model, TABLE, TABLE[:10] + 3, 0.3, **options)
    for name in ("pairs", "riskiest_lies"):
        told = " ".join(result.tables[name]["sentence"]).replace(",", "")
        incomes = [float(x) for x in re.findall(r"income as \d+ instead of (\d+)", told)]
        assert incomes and all(income % 10_000 == 0 for income in incomes)


def random_lender(seed):
    """A table with outliers, repeats and rare categories, and each person's first row."""
    rng = np.random.default_rng(seed)
    people = borrowers(int(rng.integers(150, 400)), seed)
    people["debt"] += rng.integers(0, 100, len(people)) / 100 * (seed % 2)
    shares = 1 / np.arange(1, 41) ** 1.5
    people["job"] = rng.choice(
        [f"job{n:02}" for n in range(40)], len(people), p=shares / sum(shares)
    )
    people["id"] = [f"ID{n:04}" for n in people.index]
    outliers = rng.choice(len(people), rng.integers(1, 3), replace=False)
    people.loc[outliers, "income"] = rng.uniform(5e5, 5e6, len(outliers)).round()
    repeats = np.where(rng.random(len(people)) < 0.2, rng.integers(2, 15, len(people)), 1)
    repeats[outliers[0]] = rng.choice([1, 12])
    table = people.loc[people.index.repeat(repeats)].sample(frac=1, random_state=seed)
    return table.reset_index(drop=True), people


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("seed", range(6))
def test_no_public_file_of_a_random_table_holds_a_person(seed, tmp_path):
    table, people = random_lender(seed)
    identifiers = ["id"] * (seed % 4 < 2)
    steps = {"income": 12_000, "debt": 4000, "score": 50}
    result = explore(
        reading("job"),
        table[[*AMOUNTS, "job", *identifiers]],
        space=vs.FeatureSpace(identifiers=identifiers, steps=steps, special={"income": []}),
        profiles=vs.Profiles(),
    )
    assert result.verdict == "safe"
    folder = result.save(tmp_path)
    rows, page = pd.read_csv(folder / "release.csv"), (folder / "release.html").read_text()
    assert len(rows) >= 20 and list(rows) == [*AMOUNTS, "job", "decision"]
    stored = pd.read_parquet(folder / "tables" / "release.parquet")
    assert "ID0" not in page + stored.to_csv() and len(stored) == len(rows)

    n_equal = 3 * (1 - cdist(rows[AMOUNTS], people[AMOUNTS], "hamming"))
    assert n_equal.max() < 1.5
    n_holders = people["job"].value_counts()
    assert n_holders[[*rows["job"], *re.findall(r"job\d\d", page)]].min() >= 10
    highest_usual = people["income"][people["income"] < 5e5].max()
    spread = float(re.search(r'data-spread="([^"]+)"', page)[1])
    assert rows["income"].max() <= highest_usual and spread < 1.3 * steps["income"]
