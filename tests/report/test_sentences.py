"""Labels and the names of codes, wherever a reader meets a column."""

import re

import numpy as np
from loans import LINEAR, RATIO, STEPS, loans

import vsexplore as vs
from vsexplore.data.space import fit_space
from vsexplore.recording.sentences import changes, lie_sentence

LABELS = {"income": "Pay <a year>", "dti": "Debt to income (%)", "sex": "Gender"}
CODES = {"bureau": {-9: "no record"}}
SPACE = vs.FeatureSpace(steps=STEPS, derived=RATIO, labels=LABELS, special=CODES)


def lender():
    table = loans(300, decimals=1)
    bureau = np.where(table.index % 3, np.float32(24.4), np.float32(-9)) + (table.index % 3 == 1)
    return table.assign(bureau=bureau.astype("float32"), sex=np.resize(["f", "m"], 300))


def test_a_lie_is_what_is_typed_and_what_follows():
    table = lender().drop(columns="sex")
    encoding = fit_space(
        vs.FeatureSpace(derived=RATIO, labels={"dti": "DTI"}, special=CODES), table, list(table)
    )
    before = table[:1].assign(income=40_000, debt=10_000, dti=25.0)
    (lie,) = changes(encoding, before, before.assign(income=50_000, dti=20.0, bureau=25))
    assert lie_sentence(lie) == (
        "reports bureau as 25 instead of “no record” and income as 50,000 instead of 40,000, "
        "which takes DTI from 25 to 20"
    )


def test_pages_use_labels_and_files_do_not(tmp_path):
    table, weights = lender(), dict(zip(LINEAR.columns, LINEAR.weights, strict=True))
    model = vs.LinearModel(weights | {"bureau": 0.01}, LINEAR.bias)
    options = {"space": SPACE, "groups": "sex", "applicants": vs.Applicants(signs={"income": "up"})}
    options |= {"budget": 1000, "allow_real_rows": True}
    result = vs.audit(model, table, table[:9].drop(columns="sex"), 0.3, **options)
    folder = vs.load(result.save(tmp_path / "first")).save(tmp_path / "again")
    report, page = ((folder / f"{x}.html").read_text("utf-8") for x in ("report", "release"))
    # A note tells the analyst which of the table's columns to act on, so it quotes their names.
    for text in (report.split("<h3>Record")[0].replace("&#39;sex&#39;", ""), page):
        words = re.sub(r"<[^>]*>", " ", text).replace("Debt to income (%)", "")
        assert "Pay &lt;a year&gt;" in words and "no record" in words
        assert not re.search(r"\b(dti|income|sex)\b", words)
    assert "Gender" in report and ">24.4<" in page and ">-9<" not in page
    release = vs.read_table(folder / "release.csv")
    assert "dti" in release and (release["bureau"] == -9).any()
