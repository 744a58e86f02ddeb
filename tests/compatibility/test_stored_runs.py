"""The folders under runs/ are as each release saved them, less the pictures and pages.

Never regenerate them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import linear_case
from pages import Page

import vsexplore as vs


@pytest.fixture(params=sorted((Path(__file__).parent / "runs").iterdir()), ids=lambda x: x.name)
def directory(request):
    return request.param


def frames(result):
    main = {"curve": result.curve, "release": result.release, "withheld": result.withheld}
    return main | result.tables


def test_it_opens_whole(directory):
    result = vs.load(directory)
    assert set(frames(result)) == {sheet.stem for sheet in directory.glob("*.csv")}
    for name, frame in frames(result).items():
        sheet = pd.read_csv(directory / f"{name}.csv", index_col=0 if name == "withheld" else None)
        numbers = frame.select_dtypes("number")
        assert list(sheet) == list(frame)
        np.testing.assert_allclose(sheet[list(numbers)].astype(float), numbers)
    stored = json.loads((directory / "summary.json").read_bytes())
    del stored["format_version"], stored["files"]
    assert stored.pop("data").items() <= result.summary["data"].items()
    assert stored.items() <= result.summary.items()
    assert result.verdict == "safe" and result.summary["judge_again"]
    assert len(result.judged) and result.judged.equals(result.release)


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("in_place", [False, True], ids=["elsewhere", "in place"])
def test_it_must_be_judged_again_however_often_it_is_saved(directory, in_place, tmp_path):
    stored = result = vs.load(directory)
    if in_place:
        shutil.copytree(directory, tmp_path, dirs_exist_ok=True)
    for _ in range(2):
        assert repr(result).startswith("JUDGE AGAIN: ") and "JUDGE AGAIN" in result._repr_html_()
        text = Page((result.save(tmp_path) / "report.html").read_text(encoding="utf-8")).text
        assert "must be judged again" in text and "Yes: safe" not in text
        assert stored.summary["reason"] in text
        assert not list(tmp_path.glob("release.*")) and not (tmp_path / "withheld.csv").exists()
        assert len(pd.read_csv(tmp_path / "private" / "judged.csv")) == len(stored.release)

        result = vs.load(tmp_path)
        assert result.summary == stored.summary and list(frames(result)) == list(frames(stored))
        for name, frame in frames(stored).items():
            pd.testing.assert_frame_equal(frames(result)[name], frame, check_exact=True)


def test_the_rows_that_its_report_points_to_can_be_audited(tmp_path):
    stored = vs.load(Path(__file__).parent / "runs" / "1624a0c")
    listed = vs.read_table(stored.save(tmp_path) / "private" / "judged.csv")
    again = vs.audit(*linear_case(300), listed, 0.3, budget=1000, allow_real_rows=True)
    assert (again.verdict, again.summary["doubts"]) == ("safe", [])
    assert list(again.release) == list(stored.release) and len(again.release) == len(stored.release)


def test_it_says_that_it_has_no_settings_to_judge_by(directory):
    with pytest.raises(vs.VsexploreError, match="saved by an earlier release"):
        _ = vs.load(directory).settings
