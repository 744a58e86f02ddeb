"""The best lie, where a ratio follows two mutable columns, against a dense search."""

import numpy as np
import pytest
from loans import LINEAR, RATIO, STEPS, boosted, every_lie, loans

import vsexplore as vs
from vsexplore.applicants.kinds import applicant_of
from vsexplore.applicants.liars import Liars
from vsexplore.binding.population import bind

RADIUS = 0.2
SPACE = vs.FeatureSpace(steps=STEPS, derived=RATIO)


def audit(model, table, returning):
    applicants = vs.Applicants(returning=returning)
    options = {"space": SPACE, "applicants": applicants, "gaming": False}
    return vs.audit(model, table, table[:8], RADIUS, 1, **options)


def working_lies(model, table):
    for row in np.flatnonzero(model.margin(table) < 0):
        lies = every_lie(table, row, RADIUS)
        if len(lies := lies[model.margin(lies) >= 0]):
            yield row, lies


@pytest.mark.parametrize("returning", [False, True])
def test_linear_lies_match_rejection_sampling(returning):
    table = loans(200)

    def votes(rows, models):
        points = ((rows - table.mean()) / table.std(ddof=0)).to_numpy(np.float32)
        return points @ models[:, :-1].T >= -models[:, -1]

    models = np.random.default_rng(0).normal(size=(600_000, 4)).astype(np.float32)
    models = models[((LINEAR.margin(table[:8]) >= 0) == votes(table[:8], models).T).all(axis=1)]
    gains = []
    for row, lies in working_lies(LINEAR, table):
        before = votes(table[row : row + 1], models)[0]
        possible = ~before if returning else np.ones_like(before)
        gains.append(
            votes(lies, models[possible][:8000]).mean(axis=1).max() - before[possible][:8000].mean()
        )
    result = audit(LINEAR, table, returning)
    assert result.summary["distancing"]["n_could_flip"] == len(gains) > 10
    found = result.tables["lies"].set_index("metric")["value"][["max", "mean"]]
    print(returning, len(gains), found.tolist(), max(gains), np.mean(gains))
    np.testing.assert_allclose(found, [max(gains), np.mean(gains)], atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("returning", [False, True])
def test_a_forests_lies_match_a_dense_search_of_the_same_draws(returning, monkeypatch):
    searches, search = [], Liars.best_lies

    def recorded(liars, chance, *rest):
        searches.append((liars, chance, lies := search(liars, chance, *rest)))
        return lies

    monkeypatch.setattr(Liars, "best_lies", recorded)
    model = boosted(table := loans(200))
    result = audit(model, table, returning)
    liars, chance, best = searches[0]
    encoding, everyone = liars.rules.encoding, np.arange(len(liars))
    before = chance(everyone, liars.truths)
    dense = [
        chance(np.full(len(lies), who := liars.of_row[row]), encoding.points(lies)).max()
        - before[who]
        for row, lies in working_lies(model, table)
    ]
    found = chance(everyone, encoding.encode(best)) - before
    assert result.summary["model"]["assumed_class"] == "tree ensembles"
    assert result.summary["distancing"]["n_could_flip"] == len(dense) > 10
    print(returning, len(dense), found.max(), found.mean(), max(dense), np.mean(dense))
    assert found.max() > max(dense) - 0.02 and found.mean() > np.mean(dense) - 0.02


def test_the_sign_of_an_input_counts_what_follows_from_it():
    """The model's own weight on income is negative, and yet more income helps."""
    table = loans()
    applicants = vs.Applicants(signs={"income": "up", "debt": "down"})
    population = bind(LINEAR, table, SPACE)
    compared = applicant_of(applicants, population).signs.comparisons
    above, below = map(population.encoding.decode, (compared.above, compared.below))
    np.testing.assert_allclose(above["dti"], 100 * above["debt"] / above["income"])
    assert (LINEAR.margin(above) > LINEAR.margin(below)).mean() > 0.9


def test_a_copied_row_has_its_ratio_worked_out_again():
    table = loans(200)
    doctored = table[LINEAR.margin(table) < -2].head(3).assign(dti=1.0, debt=lambda t: t.debt - 1)
    result, plain = (
        vs.audit(LINEAR, table, rows, RADIUS, 1, space=SPACE, model_class="trees", gaming=False)
        for rows in (doctored, table[:3])
    )
    assert (
        result.summary["distancing"]["n_could_flip"] == plain.summary["distancing"]["n_could_flip"]
    )
    assert "to 1" not in " ".join(result.tables["riskiest_lies"]["sentence"])
