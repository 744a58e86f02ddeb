"""The guide's walk-through, run as it is written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vsexplore as vs
from vsexplore.design import stand_ins, strategies

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
GUIDE = (Path(__file__).parents[2] / "docs" / "lenders.md").read_text(encoding="utf-8")
REASONS = re.search(r"## Reason codes\n.*?\n(?=## )", GUIDE, re.DOTALL)[0]
WALK = GUIDE.replace(REASONS, "")


def blocks(language, text=WALK):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.slow
def test_the_readmes_example_ends_safe_although_it_could_have_failed(command):
    names = {}
    exec("\n".join([blocks("python")[0], blocks("python", README)[0]]), names)
    summary = names["result"].summary
    assert summary["verdict"] == "safe" and summary["tempted"]["ceiling"] > summary["budget"]
    assert summary["data"]["verified"] == ["housing", "region"]
    assert "No example is a real person" in Path("review/release.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_walk_through(command):
    names = {}
    exec("\n".join(blocks("python")), names)
    release = pd.read_csv("review/release.csv")
    assert list(release) == ["income", "debt", "housing", "region", "debt_ratio", "decision"]
    assert release["debt_ratio"].equals((release["debt"] / release["income"]).round(2))
    default = names["pipeline"].predict_proba(release.reindex(columns=names["table"].columns))[:, 0]
    assert (release["decision"] == np.where(default < 0.08, "accepted", "refused")).all()
    assert 6 <= len(release) <= 30 and len(names["audit"].judged) == len(release) - 1
    assert names["second"].summary["n_published_earlier"] == len(release) - 1
    assert names["audit"].summary["radius"] == names["second"].summary["radius"] == 0.05
    assert f"{len(release)} to publish" in Path("review/report.html").read_text(encoding="utf-8")
    assert (release["income"] % 1000 == 0).all() and Path("review/release.html").exists()

    summary = names["result"].summary
    assert summary["verdict"] == "safe" and summary["tempted"]["upper"] <= 20
    assert summary["applicants"]["signs"] == {"income": "up", "debt": "down"}
    assert summary["match"]["mean"] > 0.8

    boosted, binned = names["boosted"], names["binned"]
    assert boosted.summary["model"]["assumed_class"] == "tree ensembles"
    assert boosted.summary["model"]["decisions_checked"]
    typed = boosted.judged[names["features"]].astype(names["typed"].dtypes)
    rows = boosted.judged
    approved = names["trees"].predict_proba(typed)[:, 1] < 0.08
    approved &= (rows["debt"] <= 25_000) & (rows["income"] >= 35_000)
    assert (approved == (rows["decision"] == "accepted")).all()
    assert (approved == (rows["reason_1"] == "")).all()
    assert ((rows["reason_1"] == "Debt too high") == (rows["debt"] > 25_000)).all()
    assert set(rows["reason_1"]) & set(names["rules"])
    assert binned.verdict == "unsafe" and "scorecards" in binned.summary["model"]["assumed_class"]

    for block in blocks("sh"):
        status, _, err = command(*shlex.split(block.replace("\\\n", " "))[1:])
        assert status == 0, err
    pd.testing.assert_frame_equal(vs.load("from_file").release, names["result"].release)
    assert vs.load("from_file").summary["tempted"] == summary["tempted"]
    exported = vs.load("from_scores")
    assert exported.verdict == "safe" and "inferred" in " ".join(exported.summary["notes"])


@pytest.mark.slow
def test_the_section_on_reason_codes(command):
    names = {}
    exec("\n".join(blocks("python", GUIDE.partition("## 4. ")[0] + REASONS)), names)
    result = names["explained"]
    tempted, refused = result.summary["tempted"], result.release["decision"] == "refused"
    assert result.verdict == "safe" and tempted["upper"] <= 20
    assert ((result.release["reason_1"] != "") == refused).all()
    assert "Debt to income" in set(result.release["reason_1"])
    assert "their notice" in set(result.tables["disclosures"]["disclosure"])
    page = (result.save("explained") / "release.html").read_text(encoding="utf-8")
    assert "<li>Debt to income: <strong" in page


@pytest.mark.slow
def test_the_guide_of_1624a0c_runs_but_its_release_is_no_longer_called_safe(command, monkeypatch):
    # Fewer stand-ins, and no search for a smaller radius, spare most of its eight minutes.
    monkeypatch.setattr(stand_ins, "N_DECISIONS", (0, 12, None))
    monkeypatch.setattr(strategies, "largest_passing_radius", lambda *_: None)
    guide = (Path(__file__).parents[1] / "compatibility" / "1624a0c.md").read_text(encoding="utf-8")
    # It lets applicants misreport their housing, and goes on to audit the file that it published.
    program, names = "\n".join(blocks("python", guide)), {}
    exec(program.replace("review/release.csv", "review/private/judged.csv"), names)
    assert names["result"].verdict == "unsafe" and not Path("review/release.csv").exists()
    assert names["audit"].summary["n_judged"] == len(names["result"].judged) - 1
    assert names["boosted"].summary["model"]["decisions_checked"]
    assert names["binned"].verdict == "unsafe"
    for block in blocks("sh", guide):
        status, _, err = command(*shlex.split(block.replace("\\\n", " "))[1:])
        assert status == 0, err
    pd.testing.assert_frame_equal(vs.load("from_file").judged, names["result"].judged)
