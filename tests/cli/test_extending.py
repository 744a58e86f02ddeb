"""The sampler and the strategy of docs/extending.md, run as they are written."""

import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import vsexplore as vs

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def mine():
    module = sys.modules["my_parts"] = ModuleType("my_parts")
    exec("\n".join(blocks("python")), vars(module))
    yield module
    del sys.modules["my_parts"]


def test_from_python(mine):
    result = mine.result
    assert result.summary["within_kappa"] and 2 < len(result.judged) < 10
    assert [figure["sampler"] for figure in result.summary["certainty"]] == ["rejection"]
    nearest = abs(mine.model.margin(result.judged[[0, 1]])).min()
    assert nearest > abs(result.withheld["margin"]).max()
    assert isinstance(mine.Furthest(), vs.Strategy) and isinstance(mine.Rejection(), vs.Sampler)


@pytest.mark.slow
def test_through_a_config_folder(mine, command):
    for block in blocks("yaml"):
        path = Path(block.split()[1])
        path.parent.mkdir(parents=True)
        path.write_text(block)
    arguments = shlex.split(blocks("sh")[0])[1:]
    status, _, err = command(
        *arguments, "strategy.at_least=3", "data.rows=3000", "hydra.run.dir=run"
    )
    assert status == 0, err
    record = vs.load("run").summary["record"]
    assert record["choice"]["strategy"] == {"_own_": "Furthest", "at_least": 3}
    assert record["settings"]["sampler"] == {"_own_": "Rejection", "n_tries": 200000}


@pytest.mark.slow
def test_an_exact_sampler_of_your_own_serves_the_targeted_search(mine):
    result = vs.explore(
        mine.model,
        mine.X,
        explainer=vs.KMedoids(10),
        sampler=mine.Rejection(),
        strategy="targeted",
        levels=[75],
    )
    assert (result.summary["within_kappa"], result.summary["strategy"]) == (True, "targeted")
    assert len(result.judged) > result.summary["n_released_by_margin"]


def test_evidence_that_a_sampler_cannot_honour_is_refused(mine):
    class RowsOnly(mine.Rejection):
        honours = ()

    with pytest.raises(vs.VsexploreError, match=r"GaussianBall adds .* the rejection sampler"):
        vs.explore(mine.model, mine.X, sampler=RowsOnly(), augmentation="gaussian_ball")


@pytest.mark.parametrize(
    ("search", "message"),
    [
        (lambda verify, kept: replace(verify(kept), verdict="safe"), "verifier.verify"),
        (lambda verify, kept: kept, "verifier.verify"),
        (lambda verify, kept: verify(np.flatnonzero(kept)), "a mask of the 100"),
    ],
)
def test_a_strategy_cannot_go_round_the_verifier(mine, search, message):
    class Hasty:
        def search(self, candidates, estimator, verifier):
            return search(verifier.verify, np.ones(len(candidates), dtype=bool))

    with pytest.raises(vs.VsexploreError, match=message):
        vs.explore(mine.model, mine.X, explainer=vs.KMedoids(100), strategy=Hasty())
