"""Reasons from the command line, and a sweep that compares a lender's choices."""

from pathlib import Path

import pandas as pd
import pytest
from cases import linear_case

import vsexplore as vs

MODEL, X = linear_case(120)
FAR = X[abs(MODEL.margin(X)) > 1.5][:8]
AUDIT = (
    "task=audit release=list.csv data=file data.path=table.csv model=scores model.column=score "
    "model.cutoff=0 model.favourable=above model_class=linear radius=0.3 gaming=false"
)


def by_shortfall(rows):
    shortfalls = (X.mean() - rows) * [1.0, -0.5, 0.25]
    return [list(row[row > 0].nlargest(3).index) for _, row in shortfalls.iterrows()]


@pytest.fixture
def audit(command):
    reasons = pd.DataFrame([[*row, "", "", ""][:3] for row in by_shortfall(X)], X.index)
    logged = reasons.set_axis(["reason_1", "reason_2", "reason_3"], axis=1)
    X.assign(score=MODEL.margin(X)).join(logged).to_csv("table.csv", index=False)
    FAR.to_csv("list.csv", index=False)
    return lambda *arguments: command(*AUDIT.split(), *arguments)


@pytest.mark.slow
def test_one_table_compares_counts_and_orders(audit, command):
    status, _, err = audit(
        "reasons.count=1,3",
        "reasons.ordered=true,false",
        "kappa=0.9",
        "sampler.n_samples=400",
        "-m",
    )
    assert status == 0, err
    status, out, err = command("task=gather")
    assert status == 0, err
    table = pd.read_csv(next(Path("outputs").rglob("verdicts.csv")))
    leaks = table.set_index(["reasons.count", "reasons.ordered"])["certainty"]
    assert leaks[1, True] == leaks[1, False] and leaks.nunique() == 3
    assert "reasons.count=3" in out


def test_a_notice_a_rule_and_a_reference_row_have_keys(audit, monkeypatch):
    monkeypatch.setattr(vs, "by_shortfall", by_shortfall, raising=False)
    row = ",".join(f"{name}:{value}" for name, value in X.mean().items())
    status, _, err = audit(
        *("applicants.notice.count=2", "applicants.notice.ordered=false", "budget=1000"),
        *("reasons.count=1", "reasons.rule=vsexplore.by_shortfall", f"reasons.reference={{{row}}}"),
        *("allow_real_rows=true", "hydra.run.dir=run"),
    )
    assert status == 0, err
    summary = vs.load("run").summary
    assert summary["applicants"]["notice"] == {"count": 2, "reference": "all", "ordered": False}
    assert summary["reasons"] == {"count": 1, "reference": "given", "ordered": True}
    assert list(pd.read_csv("run/release.csv")) == [*X, "decision", "reason_1"]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("reasons.ordered=false", "reasons.count=4"),
        ("applicants.notice=4", "applicants.notice.count=4"),
        ("reasons.count=0", "count of reasons"),
        ("reasons={count:2,rule:no.such}", "In the settings of reasons"),
    ],
)
def test_bad_keys_stop_the_run_before_any_work(command, argument, message):
    status, _, err = command(argument)
    assert status == 2 and message in err
