"""Which rows give a person away, and which do not."""

import numpy as np
import pandas as pd
import pytest
from borrowers import AMOUNTS, LINEAR, borrowers, findings, people_of, reading
from scipy.spatial.distance import cdist

import vsexplore as vs
from vsexplore.privacy.exposure import RARE_VALUE, REAL, SINGLED_OUT, Examiner
from vsexplore.privacy.precision import grid_of

TABLE = borrowers()
COARSE = {"income": 20_000, "debt": 10_000, "score": 100}


def rounded(rows, multiples):
    return rows.assign(**{name: x * (rows[name] / x).round() for name, x in multiples.items()})


def means_of_ten(table, centres):
    """Blends as an analyst would make them by hand."""
    scaled = (table / table.std()).to_numpy()
    nearest = cdist(scaled[centres], scaled).argsort(axis=1)[:, :10]
    return pd.DataFrame(table.to_numpy()[nearest].mean(axis=1), columns=table.columns)


def crowded_cells(table):
    sizes = rounded(table, COARSE).value_counts()
    return sizes[sizes >= 30].index.to_frame(index=False)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 30])
def test_real_rows_are_real_however_short_the_list(n_rows):
    examiner = Examiner(people_of(TABLE))
    for first in range(20):
        assert examiner.findings(TABLE[first : first + n_rows]).tolist() == [REAL] * n_rows


@pytest.mark.parametrize("decimals", [3, 2, 1])
def test_real_rows_are_still_real_when_all_their_columns_are_rounded(decimals):
    table = pd.DataFrame(np.random.default_rng(0).normal([50, 20], [10, 5], (1500, 2)))
    found = findings(table, table[:181].round(decimals), vs.LinearModel([0.1, -0.2]))
    assert found == [REAL] * 181


@pytest.mark.parametrize("multiples", [{"income": 1000}, {"income": 5000}, {"score": 10}], ids=str)
def test_real_rows_are_still_real_when_one_column_is_rounded(multiples):
    assert findings(TABLE, rounded(TABLE[:16], multiples)) == [REAL] * 16


def test_real_rows_are_still_real_in_single_precision():
    table = TABLE * 1.0371
    assert findings(table, table[:16].astype("float32")) == [REAL] * 16


@pytest.mark.parametrize("column", AMOUNTS)
def test_real_rows_with_one_column_edited_single_their_people_out(column):
    edited = TABLE[:16].assign(**{column: TABLE[column][:16] + 70})
    assert findings(TABLE, edited) == [SINGLED_OUT] * 16


def test_a_few_exact_columns_single_someone_out_among_invented_ones():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 10)).round(4))
    listed = means_of_ten(table, range(20)).round(4)
    listed.loc[7, [1, 4, 8]] = table.loc[300, [1, 4, 8]]
    found = findings(table, listed, vs.LinearModel(np.ones(10)))
    assert found == [""] * 7 + [SINGLED_OUT] + [""] * 12


def test_a_real_row_that_is_pasted_among_coarse_ones_is_judged_at_its_own_precision():
    cells = crowded_cells(TABLE)
    usual = TABLE[(TABLE - TABLE.mean()).abs().le(TABLE.std() / 2).all(axis=1)][:1]
    assert findings(TABLE, pd.concat([cells, usual])) == [""] * len(cells) + [REAL]


@pytest.mark.parametrize("multiples", [{}, dict.fromkeys(AMOUNTS, 1)], ids=["exact", "whole"])
def test_blends_made_by_hand_pass(multiples):
    examiner = Examiner(people_of(TABLE))
    blends = rounded(means_of_ten(TABLE, range(600)), multiples)
    assert {x for first in range(0, 600, 30) for x in examiner.findings(blends[first:][:30])} == {
        ""
    }


def test_blends_made_by_hand_pass_where_columns_go_together():
    table = vs.credit_default().X
    examiner = Examiner(people_of(table, vs.LinearModel(np.ones(11), -1000)))
    blends = means_of_ten(table, range(300)).round(1)
    lists = [examiner.findings(blends[first:][:30]) for first in range(0, 300, 30)]
    assert not any(SINGLED_OUT in found for found in lists)


def test_coarse_rows_that_many_people_share_pass():
    cells = crowded_cells(TABLE)
    assert len(cells) == 8 and findings(TABLE, cells) == [""] * len(cells)


@pytest.mark.parametrize(("n_sharing", "finding"), [(1, REAL), (9, REAL), (10, ""), (200, "")])
def test_a_row_of_a_coarse_table_is_real_unless_ten_people_share_it(n_sharing, finding):
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 5, (2000, 3)))
    others, row = table[(table != 2).any(axis=1)], pd.DataFrame([[2, 2, 2]])
    table = pd.concat([others, *[row] * n_sharing], ignore_index=True)
    assert findings(table, row, vs.LinearModel([1, 1, -1], -2)) == [finding]


@pytest.mark.parametrize("identifiers", [[], ["id"]])
def test_twelve_rows_of_one_person_are_no_crowd(identifiers):
    table = pd.concat([TABLE[:300].assign(id=[f"A{n}" for n in range(300)])] * 12)
    table = table[AMOUNTS + identifiers].reset_index(drop=True)
    assert findings(table, TABLE[:11], identifiers=identifiers) == [REAL] * 11


@pytest.mark.parametrize(("n_holders", "finding"), [(1, RARE_VALUE), (9, RARE_VALUE), (10, "")])
@pytest.mark.parametrize("kind", ["category", "code"])
def test_a_category_or_a_code_needs_ten_people(kind, n_holders, finding):
    is_holder, listed = TABLE.index < n_holders, means_of_ten(TABLE, [0])
    if kind == "category":
        table = TABLE.assign(job=np.where(is_holder, "judge", "clerk"))
        found = findings(table, listed.assign(job="judge"), reading("job"))
    else:
        table = TABLE.assign(score=TABLE["score"].mask(is_holder, -9))
        found = findings(table, listed.assign(score=-9), special={"score": [-9]})
    assert found == [finding]


def test_an_empty_list_has_no_findings():
    assert findings(TABLE, TABLE[:0], LINEAR) == []


@pytest.mark.parametrize(
    ("amounts", "finest", "grid"),
    [
        ([41_000, 53_000, 60_000], 10, 1000),
        ([45_000, 55_000, 60_000, 35_000, 20_000, 70_000], 10, 5000),
        ([0.125, 0.377], 1e-7, 0.001),
        ([52_340], 10, 10),
        ([52_340, 0, 0], 10, 10),
        ([20, 30], 1, 1),
        ([np.pi, np.e], 1e-7, 1e-7),
        ([], 10, 10),
    ],
)
def test_a_precision_is_taken_only_where_chance_would_not_give_it(amounts, finest, grid):
    assert grid_of(np.array(amounts, dtype=float), finest) == pytest.approx(grid)
