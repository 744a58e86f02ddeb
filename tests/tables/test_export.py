import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vsexplore.tables.export import write_csv
from vsexplore.tables.reading import read_table

pieces = st.sampled_from([*"=+-@'\",;|\t\r\n é0a1.%", "NA", "nan", "true", "007", "inf", "1,234"])
texts = st.lists(pieces, min_size=1, max_size=4).map("".join).filter(lambda s: s == s.rstrip())


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("export") / "new folder" / "table.csv"


@settings(max_examples=200)
@given(texts, st.lists(texts, min_size=1, max_size=4))
def test_text_is_never_a_formula_and_reads_back(path, name, cells):
    write_csv(pd.DataFrame({name: cells, "x": -1.5}), path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        written, numbers = zip(*csv.reader(file), strict=True)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in written)
    assert set(numbers[1:]) == {"-1.5"}
    table = read_table(path)
    assert list(table) == [name, "x"]
    assert [str(value) for value in table[name]] == cells


@given(st.lists(st.floats(), min_size=1), st.sampled_from(["float64", "float32"]))
def test_floats_read_back_exactly(path, values, dtype):
    with np.errstate(over="ignore"):
        frame = pd.DataFrame({"a": np.array(values).astype(dtype), "b": 1})
    write_csv(frame, path)
    np.testing.assert_array_equal(read_table(path)["a"], frame["a"].astype("float64"))


def test_every_kind_of_column_and_the_index(path):
    frame = pd.DataFrame(
        {
            "=name": pd.Categorical(["@a", None]),
            "count": pd.array([-3, None], "Int64"),
            "mixed": ["+b", -2.5],
            "grade": ["1", "2"],
        },
        index=["-x", "y"],
    )
    write_csv(frame, path, index=True)
    assert path.read_text() == ",'=name,count,mixed,grade\n'-x,'@a,-3,'+b,1\ny,,,-2.5,2\n"
    assert read_table(path).index.tolist() == ["-x", "y"]
    assert list(path.parent.iterdir()) == [path]
    write_csv(frame[:0], path)
    assert path.read_text() == "'=name,count,mixed,grade\n"
