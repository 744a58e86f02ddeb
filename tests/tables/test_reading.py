import bz2
import datetime
import decimal
import gzip
import io
import lzma
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.tables import limits
from vsexplore.tables.reading import Form, read_rows_like, read_table

CLEAN = "Income,ratio,city,code\n52000,0.25,Zürich,007\n-1250,1.234,NA,012\n8000,,None,120\n"
EXPECTED = pd.DataFrame(
    {
        "Income": [52000, -1250, 8000],
        "ratio": [0.25, 1.234, np.nan],
        "city": ["Zürich", "NA", "None"],
        "code": ["007", "012", "120"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [list(EXPECTED), *EXPECTED.astype(object).where(EXPECTED.notna(), None).to_numpy().tolist()]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "prêts, 2024 (final).CSV"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "DOS end of file": CLEAN + "\x1a",
    "padded with zero bytes": CLEAN + "\0" * 20,
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "cr": CLEAN.replace("\n", "\r"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("52000", "52.000"),
    "thousands spaces": EUROPEAN.replace("52000", "52\xa0000"),
    "thousands commas": CLEAN.replace("52000", '"52,000"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "declared separator": "sep=;\n" + EUROPEAN,
    "titles": "Applicants, 2024\nExported by,Ann\n\n" + CLEAN,
    "a title of three cells": "Applicants,First quarter,Confidential\n" + CLEAN,
    "a title with a number": "Applicants,2024,Confidential\n\n" + CLEAN,
    "a title wider than the table": "Applicants,Q1,Draft,Ann,Risk,Page one\n" + CLEAN,
    "amounts": CLEAN.replace("52000", '"$52,000"')
    .replace("-1250", "-$1250")
    .replace("8000", "$8000"),
    "excel with a wide title": workbook(data=[["Applicants", "Q1", "Draft"], *ROWS]),
    "padded titles": "Applicants;;;\n;;;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "rows of spaces": CLEAN.replace("\n", "\n  \n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace("Zürich", ' "Zürich"'),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after the data only": CLEAN.replace("\n", ",\n").replace("code,", "code"),
    "a word for missing": CLEAN.replace(",,", ",N/A,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped({"a.csv": CLEAN, "__MACOSX/._a.csv": "x"}),
    "parquet": EXPECTED.to_parquet(),
    "zipped parquet": zipped({"a.parquet": EXPECTED.to_parquet()}),
    "excel": workbook(data=ROWS),
    "gzipped excel": gzip.compress(workbook(data=ROWS)),
    "excel with notes": workbook(notes=[["Read me"]], data=[["Title"], [], *ROWS]),
    "excel from column B": workbook(data=[[None, *row] for row in ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file(read, form):
    pd.testing.assert_frame_equal(read(FORMS[form]), EXPECTED, check_exact=True)


def test_windows_text_is_read_with_a_warning(read):
    with pytest.warns(VsexploreWarning, match="Zürich.*line 2"):
        pd.testing.assert_frame_equal(read(EUROPEAN.encode("cp1252")), EXPECTED)


def test_another_code_page_is_warned_of_and_can_be_named(read):
    content = "a\nЖилищ\n".encode("cp1251")
    with pytest.warns(VsexploreWarning, match="line 2.*encoding"):
        read(content)
    assert read(content, encoding="cp1251")["a"].tolist() == ["Жилищ"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
@pytest.mark.parametrize("city", ["Bern", "Жилищ"])
def test_the_tables_code_page_settles_only_a_list_that_is_not_unicode(tmp_path, encoding, city):
    (path := tmp_path / "list.csv").write_bytes(f"city,age\n{city},30\n".encode(encoding))
    rows = read_rows_like(path, EXPECTED, Form(encoding="cp1251"))
    assert rows.to_dict("list") == {"city": [city], "age": [30]}


def test_windows_text_that_starts_as_a_bitmap_does_asks_for_its_encoding(read):
    content = "BMI,city\n21,Zürich\n".encode("cp1252")
    with pytest.raises(VsexploreError, match="give its encoding"):
        read(content)
    assert read(content, encoding="cp1252")["city"].tolist() == ["Zürich"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.filterwarnings("ignore:.*Western European")
def test_a_first_accent_far_down_is_read_right(read, encoding):
    content = ("a,b\n" + "plain,2\n" * 40_000 + "Zürich,3\n").encode(encoding)
    assert read(content)["a"].iloc[-1] == "Zürich"


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_an_unnamed_first_column_is_the_index(read, name):
    expected = pd.DataFrame({"AGE": [30, 40]}, index=[7, 3])
    pd.testing.assert_frame_equal(read(f"{name},AGE\n7,30\n3,40\n"), expected)
    pd.testing.assert_frame_equal(read(expected.to_parquet()), expected)


@pytest.mark.parametrize(
    ("content", "message", "options", "values"),
    [
        ("a;b\n5;x\n1.234;y\n", r"line 3, column 'a' has '1\.234'", {"decimal": ","}, [5, 1234]),
        ("a\tb\n1,234\tx\n", "line 2.*'1,234'.*decimal=", {"decimal": ","}, [1.234]),
        ('a,b\n"1,234",x\n', "line 2.*'1,234'.*decimal=", {"decimal": "."}, [1234]),
        ("a,b\n1,x\n\n2,y\nx,z\n", r"line 5.*'x'.*text=", {"text": ["A"]}, ["1", "2", "x"]),
        ("Loans,May\na,b\n1,x\n2,y\n", "line 1 is a title", {"header_line": 2}, [1, 2]),
        ('a,b\n"1,2",0.5\n', "one decimal mark", {"text": ["a"]}, ["1,2"]),
        ("a,b\nx,1\nTotal,1\n", "line 3.*totals", {"text": ["a"]}, ["x", "Total"]),
        ("a,2021\nx,1\n", "header_line=1", {"header_line": 1}, ["x"]),
        ("a\n0,5\n0,7\n", "separator", {"separator": ";"}, [0.5, 0.7]),
        (workbook(p=ROWS, q=[["a", "b"], [1, 2]]), "sheets 'p', 'q'", {"sheet": "q"}, [1]),
        (workbook(p=[["a"], [0.5], ["1,234"]]), "line 3.*'1,234'", {"decimal": ","}, [0.5, 1.234]),
    ],
    ids=range(11),
)
def test_ambiguity_is_named_and_its_remedy_works(read, content, message, options, values):
    with pytest.raises(VsexploreError, match=message):
        read(content)
    assert read(content, **options)["a"].tolist() == values


FAULTS = {
    "line 4, column 'Income' has 'unknown'": CLEAN.replace("8000", "unknown"),
    "line 2.*'#DIV/0!'": CLEAN.replace("52000", "#DIV/0!"),
    "line 2 .'EUR'.*correct line 2": "pay,age\nEUR,years\n5,6\n7,8\n",
    "line 4 has a quote": 'a,b\n1,"x\ny"\n2,"y\n3,"z\n',
    "line 3.*'0x1F'": "a\n1\n0x1F\n",
    "line 3.*'1,5'": "a;b\n0.5;x\n1,5;y\n",
    "line 5 has 2 of 4 values": CLEAN + "1,2",
    "line 5 has 'e' past the last": CLEAN + "1,2,c,d,e\n",
    "line 2 has a quote": 'a,b\n1,"x\n2,y\n3,"z\n',
    "column 3 no name": CLEAN.replace("city", ""),
    "more than one column named 'ratio'": CLEAN.replace("city", "ratio"),
    "no line that names every column": "1,2\n3,4\n",
    "is empty": "\n",
    "no rows": "a,b\n",
    "damaged or cannot be unpacked": FORMS["gzip"][:-12],
    "damaged Parquet": FORMS["parquet"][:200],
    "holds 2 files": zipped({"a.csv": CLEAN, "b.csv": CLEAN}),
    "not a readable .xlsx": zipped({"[Content_Types].xml": "<"}),
    "old .xls": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "not a CSV": (Path(__file__).parents[2] / "docs" / "images" / "decision.png").read_bytes(),
    "line 2 has a formula": workbook(p=[["a", "b"], [1, "=A2*2"]]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named(read, message):
    with pytest.raises(VsexploreError, match=message):
        read(FAULTS[message])


@pytest.mark.parametrize(
    "option",
    [
        {"separator": ";;"},
        {"decimal": ";"},
        {"encoding": "klingon"},
        {"sheet": "a"},
        {"header_line": 9},
        {"percent": "yes"},
        {"text": ["town"]},
    ],
    ids=str,
)
def test_bad_options_are_named(read, option):
    with pytest.raises(VsexploreError, match=next(iter(option))):
        read(CLEAN, **option)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(VsexploreError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(VsexploreError, match="cannot be opened"):
        read_table(tmp_path)


def test_values_keep_their_meaning(read):
    table = read(
        "id,long,flag,note\n"
        '9007199254740993,12345678901234567890,TRUE,"two\nlines"\n'
        ",12345678901234567891,,'s-Hertogenbosch\n"
    )
    assert table["id"].tolist() == [9007199254740993, pd.NA]
    assert table["long"].tolist() == ["12345678901234567890", "12345678901234567891"]
    assert table["flag"].tolist() == [True, pd.NA]
    assert table["note"].tolist() == ["two\nlines", "'s-Hertogenbosch"]
    assert list(read("BMI,âge\n21,30\n")) == ["BMI", "âge"]
    assert list(read("0,1,2\n5,6,7\n")) == ["0", "1", "2"]
    assert read(workbook(p=[["a"], [datetime.date(2024, 1, 31)]]))["a"][0] == "2024-01-31"
    assert read(pd.DataFrame({"a": [decimal.Decimal("0.1")]}).to_parquet())["a"][0] == 0.1


def test_a_stray_word_is_found_far_down(read):
    with pytest.raises(VsexploreError, match=r"line 5,002.*'none yet'"):
        read("a,b\n" + "1,2\n" * 5000 + "none yet,2\n")


@pytest.mark.parametrize("form", ["clean", "empty rows", "rows of spaces", "parquet", "excel"])
@pytest.mark.parametrize(("limit", "size"), [("MAX_ROWS", 3), ("MAX_COLUMNS", 4)])
def test_limits_are_exact(read, monkeypatch, form, limit, size):
    monkeypatch.setattr(limits, limit, size)
    assert read(FORMS[form]).shape == (3, 4)
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(VsexploreError, match="limit"):
        read(FORMS[form])


def test_size_is_limited_after_unpacking(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(VsexploreError, match="limit of 1,000 bytes"):
        read(gzip.compress(CLEAN.encode() * 100))
