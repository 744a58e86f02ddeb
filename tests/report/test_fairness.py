"""The match by group, and the examples against the people whom they stand for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from games import MODEL, SPACE, applicants, game_of, judged
from pages import Page, first_screen
from scipy.spatial.distance import cdist
from statsmodels.stats.proportion import proportion_confint

import vsexplore as vs
from vsexplore.design import designer
from vsexplore.design.stand_ins import designs
from vsexplore.explain.match import readers
from vsexplore.recording.match import clear_gaps
from vsexplore.report.figures.people import groups_figure

TABLE = applicants(3000)
IS_ACCEPTED = MODEL.margin(TABLE) >= 0


def report_of(result, directory):
    return (result.save(directory) / "report.html").read_text(encoding="utf-8")


def test_a_group_without_examples_like_it_is_raised_to_the_first_screen(tmp_path):
    bands = pd.Series(np.where(TABLE.income > 55_000, "high", "low"), name="band")
    rows = TABLE[IS_ACCEPTED | (bands == "low")][:40]
    result = judged(rows, TABLE, groups=bands, budget=1000)
    match = result.tables["match"].set_index("group")
    high = match.loc["high"]
    ends = proportion_confint(round(high.refused * high.n_refused), high.n_refused, method="wilson")
    assert (high.refused_lower, high.refused_upper) == pytest.approx(ends)

    gap = result.summary["match_gaps"][0]
    assert (gap["group"], gap["decision"]) == ("high", "refused")
    assert gap["others"] == pytest.approx(match.loc["low", "refused"])
    html = report_of(result, tmp_path)
    assert f"band is “high”, the match is {high.refused:.0%}" in first_screen(html)["Whom it fails"]
    assert f"▼ {high.refused:.0%} ({ends[0]:.0%} to {ends[1]:.0%})" in Page(html).text


def test_groups_that_differ_by_chance_alone_seldom_raise_an_alarm():
    rng, n_alarms = np.random.default_rng(0), 0
    for _ in range(200):
        sizes = rng.integers(10, 200, (2, 8))
        matched = rng.binomial(sizes, 0.8)
        sizes, matched = (np.column_stack([x.sum(axis=1), x]) for x in (sizes, matched))
        columns = {"n_refused": sizes[0], "n_accepted": sizes[1], "group": range(9)}
        shares = dict(zip(("refused", "accepted"), matched / sizes, strict=True))
        n_alarms += bool(clear_gaps(pd.DataFrame(columns | shares).assign(attribute="a")))
    assert n_alarms <= 0.05 * 200


def test_a_low_match_is_raised_and_a_good_one_is_not():
    one_sided = pd.concat([TABLE[IS_ACCEPTED][:30], TABLE[~IS_ACCEPTED][:1]])
    assert "of refused applicants would find" in repr(judged(one_sided, TABLE))
    assert "The match is low" not in repr(judged(TABLE[:200], TABLE))


def test_examples_that_nearly_all_own_a_home_are_set_against_the_accepted(tmp_path):
    owns = np.random.default_rng(0).random(len(TABLE)) < 0.5
    table = TABLE.assign(home=np.where(owns, "owns", "rents"))
    model = vs.wrap(lambda rows: MODEL.margin(rows) + 0.1 * (rows["home"] == "owns"), favourable=1)
    accepted = table[model.margin(table) >= 0]
    rows = pd.concat([accepted.query("home == 'owns'")[:24], accepted.query("home == 'rents'")[:1]])
    result = judged(rows, table, model, space=replace(SPACE, labels={"home": "Housing"}))
    share = (accepted["home"] == "owns").mean()
    assert first_screen(report_of(result, tmp_path))["Least typical"] == (
        f"Housing is “owns” in 24 of the 25 accepted examples, and for {share:.0%} of accepted "
        "applicants."
    )
    income = result.tables["typical"].query("column == 'income'").iloc[0]
    median = float(income["value"].removeprefix("above ").replace(",", ""))
    assert median == pytest.approx(accepted["income"].median(), abs=5000)
    assert income["examples"] == (rows["income"] > median).sum()


@pytest.mark.slow
def test_designs_prefer_typical_rows_at_little_cost_to_the_match(monkeypatch):
    rng = np.random.default_rng(0)
    table = TABLE.assign(**{name: rng.integers(2, size=len(TABLE)) for name in "uvwxyz"})
    model = vs.wrap(lambda rows: MODEL.margin(rows) + 0.01 * rows[[*"uvwxyz"]].sum(axis=1), 1)
    game = game_of(table[:400], table, model, known=vs.Applicants(signs={"income": "up"}))
    candidates = game.publication.candidates
    choosers, judges = readers(game.publication.population, candidates, 0)

    def widest_gap_and_match():
        found = []
        for _, kept in designs(game, choosers, 24):
            shares = candidates.rows[kept].groupby(candidates.favourable[kept])[[*"uvwxyz"]].mean()
            found.append([(shares - 0.5).abs().max(axis=None), judges.match(kept).mean])
        return np.mean(found, axis=0)

    gap, match = widest_gap_and_match()
    monkeypatch.setattr(designer.Designer, "more_typical", lambda self, kept, *_: kept)
    plain_gap, plain_match = widest_gap_and_match()
    assert gap < plain_gap - 0.01 and match > plain_match - 0.01


def test_an_audit_counts_rows_that_are_nobodys_for_the_nearest_applicants_group(tmp_path):
    names = [f"{'Applicants from the northern and coastal districts, ' * 2}{x}" for x in "AB"]
    groups, rows = np.where(TABLE.score > 650, *names), applicants(30, 1)
    result = judged(rows, TABLE, groups=groups)
    nearest = cdist(rows / TABLE.std(), TABLE / TABLE.std()).argmin(axis=1)
    table = result.tables["groups"]
    assert result.verdict == "unsafe" and table["distance_to_judged"].notna().all()
    assert table["judged"].tolist() == [30, *((groups[nearest] == name).sum() for name in names)]
    ticks = groups_figure(table, has_reach=False).axes[0].get_yticklabels()
    assert [tick.get_text().replace("\n", " ") for tick in ticks] == [f"group: {x}" for x in names]


def test_the_table_of_typical_rows_points_to_nobody():
    table = TABLE[:600].assign(person=np.arange(600), job="clerk", limit=5000.0)
    refused = table.index[~IS_ACCEPTED[:600]]
    table.loc[refused[0], "limit"] = 1370
    often = table.loc[[refused[1]] * 12].assign(job="bishop")
    table = pd.concat([table.drop(refused[1]), often], ignore_index=True)

    def margin(rows):
        return MODEL.margin(rows) + 1e-6 * rows["limit"] + 0.01 * (rows["job"] == "clerk")

    features = [*TABLE, "job", "limit"]
    options = {"space": replace(SPACE, features=features, identifiers="person")}
    accepted = table.loc[margin(table) >= 0, features]
    rows = pd.concat([accepted[:20], table.loc[margin(table) < 0, features][5:6]])
    typical = judged(rows, table, vs.wrap(margin, 1), **options).tables["typical"]
    assert set(typical["column"]) == set(TABLE) and set(typical["decision"]) == {
        "refused",
        "accepted",
    }
    assert typical["value"].str.fullmatch(r"above [\d,]+0").all()
    private = judged(rows, table, vs.wrap(margin, 1), allow_real_rows=False, **options)
    assert set(private.tables["typical"]["decision"]) == {"accepted"}


def test_a_runs_settings_never_put_its_labels_on_other_people(tmp_path):
    table = TABLE[:300]
    result = judged(table[:10], table, groups=np.where(table.score > 650, "high", "low"))
    settings = vs.load(result.save(tmp_path)).settings
    assert (
        vs.audit(MODEL, table, table[:10], **settings)
        .tables["match"]
        .equals(result.tables["match"])
    )
    with pytest.raises(vs.VsexploreError, match="labels for the rows of another table"):
        vs.audit(MODEL, applicants(300, 1), table[:10], **settings)
