"""docs/researchers.md, run as it is written."""

import re
import shlex
from pathlib import Path

import pytest

import vsexplore as vs

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "researchers.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_readme_shows_its_first_example():
    assert blocks("python")[0] in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.filterwarnings("error::vsexplore.VsexploreWarning")
def test_it_runs(command):
    names = {}
    exec("\n".join(blocks("python")), names)
    found, ambiguity = names["found"], names["ambiguity"]
    assert Path("version_space.png").exists()
    assert found["linear"]["ambiguity"] < found["trees"]["ambiguity"]
    at_random = vs.version_space(names["model"], names["X"][:16], table=names["X"])
    assert ambiguity[-1] < at_random.multiplicity(names["X"])["ambiguity"] / 2
    assert ((names["drawn"].margin(names["X"][:6]) >= 0) == names["accepted"][:6]).all()
    status, out, err = command(*shlex.split(blocks("sh")[0])[1:], "hydra.run.dir=run")
    assert status == 0 and "75% withheld" in out, err
