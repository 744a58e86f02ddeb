"""What is found without being declared: relations, dummies and codes."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from loans import RATIO, loans

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.data.codes import likely_codes
from vsexplore.data.datasets import credit_default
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
    table = pd.DataFrame(np.hstack([*columns, np.ones((500, 1))])).add_prefix("x")
    assert declarations(table) == [{"x8": "x0"}]
    assert not declarations(table.drop(columns="x8"))


@pytest.mark.parametrize(
    ("formula", "decimals"),
    [
        ("x1", 0),
        ("x2 / 12", 0),
        ("x2 / 1000", 1),
        ("x1 // 12", 0),
        ("1.0837 * x2", 2),
        ("`side income` / 52", 2),
        ("term / 12", 0),
        ("-1 * x2 + 100000", 0),
        ("1.8 * x2 + 32", 1),
    ],
)
def test_a_copy_is_found_and_its_declaration_can_be_pasted(formula, decimals):
    table = wide()
    table["new"] = table.eval(formula).round(decimals)
    (found,) = declarations(table)
    assert table.eval(found["new"]).round(decimals).equals(table["new"])
    assert not declarations(table, derived=found)
    (backwards,) = declarations(table.iloc[:, ::-1])
    assert not declarations(table.iloc[:, ::-1], derived=backwards)


def test_a_cap_a_filled_gap_or_a_code_does_not_hide_a_copy():
    table = wide()
    capped = table.x2.clip(upper=table.x2.quantile(0.95))
    assert declarations(table.assign(new=capped / 4)) == [{"new": "x2 / 4"}]
    assert declarations(table.assign(new=table.x1.fillna(0))) == [{"new": "x1"}]
    coded = table.assign(new=(table.x1 / 4).fillna(-9), x1=table.x1.fillna(-9))
    assert declarations(coded) == [{"new": "x1 / 4"}]


def test_a_copy_is_named_only_where_a_lie_would_leave_it_behind():
    table = wide()[["x2", "x3"]].assign(monthly=lambda t: (t.x2 / 12).round())
    assert declarations(table, mutable=["x2"]) == [{"monthly": "x2 / 12"}]
    assert declarations(table, mutable=["monthly"]) == [{"x2": "12 * monthly"}]
    assert not declarations(table, mutable=["x3"])
    assert not declarations(table, ["x2", "x3"])
    assert not declarations(table, ["monthly", "x3"])
    assert not declarations(table, derived={"monthly": None})
    both = {"monthly": "x2 / 12", "weekly": "x2 / 52"}
    assert not declarations(table.assign(weekly=table.x2 / 52), derived=both)


def test_a_logarithm_and_a_second_name_for_a_category_are_copies():
    table = wide().assign(log=lambda t: np.log(t.x2))
    assert declarations(table) == [{"log": None}]
    assert not declarations(table, derived={"log": lambda t: np.log(t.x2)})
    table = wide().assign(length=lambda t: t.term.map({36: "short", 60: "long"}))
    assert declarations(table) == [{"length": None}]
    assert not declarations(table, derived={"length": None})
    assert not declarations(table, immutable=["term", "length"])


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_mostly_agree_are_no_copies(seed):
    rng = np.random.default_rng(seed)
    late, loan = rng.poisson(1.5, 1000), rng.lognormal(9, 1, 1000).round()
    is_secured = rng.random(1000) < 0.7
    table = pd.DataFrame(
        {
            "late": late,
            "late before": late - (rng.random(1000) < 0.03) * (late > 0),
            "age": (age := rng.integers(18, 80, 1000)),
            "age when first seen": age - rng.integers(0, 2, 1000),
            "ever late": late > 0,
            "loan": loan,
            "secured part": loan * is_secured,
            "owed": (loan * rng.uniform(0.97, 1, 1000)).round(),
            "secured": is_secured,
            "unsecured": 1 - is_secured,
            "bankrupt": np.arange(1000) < 3,
            "sued": np.arange(1000) < 3,
        }
    )
    assert not declarations(table.drop(columns=["secured", "unsecured"]))
    assert not declarations(table.drop(columns="secured part"))


def test_counts_that_differ_only_at_the_top_are_not_taken_for_a_rounded_copy():
    inquiries = np.array([*range(8)] * 12 + [19])
    assert not declarations(pd.DataFrame({"all": inquiries, "older": inquiries.clip(max=18)}))


def test_monthly_beside_annual_income_is_a_doubt_until_it_is_declared():
    table = loans()[["income", "debt"]].assign(monthly=lambda t: (t.income / 12).round())
    model = vs.LinearModel({"income": 1, "monthly": 12, "debt": -1}, -table.income.median())
    (doubt,) = bind(model, table, vs.FeatureSpace()).doubts
    assert "derived={'monthly': 'income / 12'}" in doubt
    assert not bind(model, table, vs.FeatureSpace(derived={"monthly": "income / 12"})).doubts


@pytest.mark.parametrize("name", ["hmeq", "heloc", "give_me_some_credit", "credit_raw"])
def test_real_tables_raise_no_alarm(name, shared):
    table = vs.read_table(shared(f"data/{name}.csv.gz"))
    for n_rows in (300, 10_000):
        assert not declarations(table[:n_rows])


def test_the_bundled_table_raises_no_alarm():
    assert not declarations(credit_default().X)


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
