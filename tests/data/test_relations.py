"""What is found without being declared: relations, dummies and codes."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from loans import RATIO, loans

import vsexplore as vs
from vsexplore.data.codes import likely_codes
from vsexplore.data.relations import undeclared_relations
from vsexplore.data.space import fit_space


def declarations(table, features=None, **options):
    space = vs.FeatureSpace(**options)
    doubts = undeclared_relations(table, fit_space(space, table, features or list(table)), space)
    return [ast.literal_eval(re.search(r"derived=(\{.*?\})", doubt)[1]) for doubt in doubts]


def wide(n=800):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(8, 1, (n, 12)).round(-1) + 10).add_prefix("x")
    table["side income"] = table.pop("x0") * (rng.random(n) < 0.3)
    return table.assign(term=rng.choice([36, 60], n), x1=table.x1.mask(rng.random(n) < 0.2))


@pytest.mark.parametrize("position", [0, 13])
@pytest.mark.parametrize(
    ("formula", "decimals"),
    [("100 * x1 / x2", 1), ("x3 / term", 2), ("1200 * x4 / x3", 0), ("0.01 * x3 * term", 0)],
)
def test_a_ratio_is_found_and_its_declaration_can_be_pasted(formula, decimals, position):
    table = wide()
    table.insert(position, "new", table.eval(formula).round(decimals))
    (found,) = declarations(table)
    assert not declarations(table, derived=found)
    assert found == {"new": formula} or position == 0


@pytest.mark.parametrize("formula", ["x5 + `side income`", "x2 - x1"])
def test_a_sum_or_difference_is_found_among_zeros_and_gaps(formula):
    assert declarations(wide().eval(f"new = {formula}")) == [{"new": formula}]


def test_a_few_overridden_rows_do_not_hide_it():
    table = loans(decimals=1)
    assert declarations(table.assign(dti=table.dti.clip(upper=table.dti.quantile(0.97)))) == [RATIO]


def test_it_is_named_only_where_a_lie_could_move_it():
    table = loans(decimals=1)
    assert declarations(table, mutable=["income"]) == [RATIO]
    assert declarations(table, ["income", "dti"]) == [RATIO]
    assert declarations(loans().iloc[:, ::-1], ["income", "dti"]) == [RATIO]
    assert declarations(table, ["dti"], mutable=["income", "dti"]) == [RATIO]
    assert not declarations(table, mutable=["dti"])
    assert not declarations(table, ["dti"])
    assert not declarations(table, ["income", "debt"])
    assert not declarations(table, derived={"dti": None})


def test_one_declaration_covers_what_it_implies_and_no_more():
    table = wide().eval("total = x2 + x3 + x4").eval("part = x2 + x3")
    assert not declarations(table, derived={"total": "x2 + x3 + x4", "part": "x2 + x3"})
    assert declarations(table, derived={"part": "x2 + x3"}) == [{"total": "x4 + part"}]


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_columns_raise_no_alarm(seed):
    rng = np.random.default_rng(seed)
    alike = (rng.normal(50, 10, (500, 1)) + rng.normal(0, 0.6, (500, 8))).round()
    columns = [alike, alike[:, :1], rng.poisson(0.3, (500, 20)), rng.integers(1, 3, (500, 10))]
    assert not declarations(pd.DataFrame(np.hstack([*columns, np.ones((500, 1))])))


@pytest.mark.parametrize("name", ["hmeq", "heloc", "give_me_some_credit", "credit_raw"])
def test_real_tables_raise_no_alarm(name, shared):
    assert not declarations(vs.read_table(shared(f"data/{name}.csv.gz"))[:10_000])


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_are_grouped_by_category_and_chance_flags_are_not(drop_first):
    rng = np.random.default_rng(0)
    plain = {
        "job": rng.choice(list("abcd"), 400, p=[0.5, 0.3, 0.19, 0.01]),
        "old": rng.random(400) < 0.5,
    }
    table = pd.get_dummies(pd.DataFrame(plain), drop_first=drop_first)
    table = table.assign(has_boat=table.index == 3, has_plane=table.index == 4)
    (group,) = fit_space(vs.FeatureSpace(), table, list(table)).dummies
    assert group.names == tuple(table.filter(like="job")) and group.is_complete != drop_first


@pytest.mark.parametrize(
    ("extra", "codes"),
    [
        ([999_999], [999_999]),
        ([99_999.99, -9999], [-9999, 99_999.99]),
        ([999.99, 999.99], [999.99]),
        ([999_999, 3e6], [999_999]),
        ([9999, 9000], []),
        ([99.99], []),
    ],
)
def test_the_family_of_nines_is_noticed_when_rare_or_with_a_fraction(extra, codes):
    assert likely_codes(np.array([*range(60)] * 15 + extra, dtype=float)) == codes
