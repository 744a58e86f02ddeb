import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsexplore.tables.spelling import loose, spellings


@pytest.mark.parametrize(
    "alike",
    [(20, "20.0", " 020", "2e1"), ("Own", "own ", "OWN\xa0"), (True, "TRUE", 1), (1.5, "1,5")],
)
def test_the_spellings_of_a_value_are_equal(alike):
    assert len(set(map(loose, alike))) == 1


def test_different_values_stay_apart():
    values = [1, "1,000", 1000, "1_0", 10, 2**63 + 1, 2**63 + 2, "1-5", "a b", "ab"]
    assert len(set(map(loose, values))) == len(values)


@given(st.integers(-(10**6), 10**12) | st.from_regex(r"[A-Za-z][A-Za-z ]{0,12}", fullmatch=True))
def test_every_spelling_that_is_tried_means_the_same(value):
    assert {loose(text) for text in spellings(value)} == {loose(value)}
