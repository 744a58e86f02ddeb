"""The guide's walk-through, run as it is written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

import vsexplore as vs

GUIDE = (Path(__file__).parents[2] / "docs" / "guide.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_the_walk_through(command):
    names = {}
    exec("\n".join(blocks("python")), names)
    release = pd.read_csv("review/release.csv")
    assert list(release) == ["income", "debt_ratio", "housing", "region", "decision"]
    default = names["pipeline"].predict_proba(release.reindex(columns=names["table"].columns))[:, 0]
    assert (release["decision"] == np.where(default < 0.08, "repaid", "default")).all()
    assert 100 < len(release) < 300 and names["audit"].summary["n_published_earlier"] == 3
    assert f"{len(release)} of 300 explanations" in Path("review/report.html").read_text(
        encoding="utf-8"
    )

    for block in blocks("sh"):
        arguments = shlex.split(block.replace("\\\n", " "))[1:]
        status, _, err = command(*arguments)
        assert status == 0, err
        run = vs.load(arguments[-1].partition("=")[2])
        assert run.release.index.equals(names["result"].release.index)
        pd.testing.assert_frame_equal(run.curve, names["result"].curve)
