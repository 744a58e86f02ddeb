"""A run's folder holds one whole run, whatever stops a save."""

import itertools
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cases import linear_case

import vsexplore as vs
from vsexplore import _cache
from vsexplore.report import page


@pytest.fixture(autouse=True)
def plain_report(monkeypatch):
    monkeypatch.setattr(page, "report_files", lambda summary, _: {"report.html": summary["reason"]})


@pytest.fixture(scope="module")
def runs():
    model, X = linear_case()
    options = {"budget": 1000, "allow_real_rows": True, "gaming": False}
    found = {
        "safe": vs.audit(model, X, X[:10], **options),
        "also safe": vs.audit(model, X, X[:20], **options),
        "unsafe": vs.audit(model, X, X[:30], **options | {"budget": 1}),
    }
    found = {name: replace(result, tables={}) for name, result in found.items()}
    assert [run.verdict for run in found.values()] == ["safe", "safe", "unsafe"]
    return found


def content(folder):
    files = (path for path in folder.rglob("*") if ".vsexplore" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files if path.is_file()}


class Killed(BaseException):
    pass


def save_killed_at(step, result, folder):
    """From that file operation on, none has any effect: a killed process tidies nothing up."""
    count = itertools.count()

    def mortal(operation):
        def run(*arguments, **options):
            if next(count) >= step:
                raise Killed
            return operation(*arguments, **options)

        return run

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "mkdir", "rmdir"):
            patch.setattr(os, name, mortal(getattr(os, name)))
        patch.setattr(Path, "write_bytes", mortal(Path.write_bytes))
        try:
            result.save(folder)
        except Killed:
            return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("safe", "unsafe"),
        ("unsafe", "safe"),
        pytest.param("safe", "also safe", marks=pytest.mark.slow),
        pytest.param(None, "safe", marks=pytest.mark.slow),
    ],
)
def test_a_save_may_be_killed_at_any_file_operation(runs, tmp_path, old, new):
    whole = {name: content(runs[name].save(tmp_path / name)) for name in (old, new) if name}
    seen = set()
    for step in itertools.count():
        folder = tmp_path / str(step)
        if old:
            shutil.copytree(tmp_path / old, folder)
            if old == "unsafe":  # as the first release saved it
                shutil.rmtree(folder / ".vsexplore")
        was_killed = save_killed_at(step, runs[new], folder)
        state = next((name for name in whole if content(folder) == whole[name]), None)
        seen.add(state)
        if state is None:
            assert not (folder / "release.csv").exists()
            with pytest.raises(vs.VsexploreError, match="not a finished run"):
                vs.load(folder)
        else:
            assert vs.load(folder).summary == runs[state].summary
        again = (old or new) if step % 2 else new
        assert content(runs[again].save(folder)) == whole[again]
        if not was_killed:
            break
    assert seen == {old, new, None} and state == new


def test_of_two_saves_at_once_one_wins_whole(runs, tmp_path):
    rivals = [runs["safe"], runs["unsafe"]]
    whole = [content(run.save(tmp_path / run.verdict)) for run in rivals]

    def save(run, folder, delay):
        time.sleep(delay)
        run.save(folder)

    with ThreadPoolExecutor(2) as pool:
        for trial in range(12):
            folder = tmp_path / str(trial // 2)
            list(pool.map(save, rivals, [folder] * 2, [0, trial * 0.002]))
            assert content(folder) in whole


@pytest.mark.parametrize(
    ("name", "copied"), [("release.csv", False), ("release.csv", True), ("release.html", False)]
)
def test_an_edited_release_is_not_replaced(runs, tmp_path, monkeypatch, name, copied):
    monkeypatch.setattr(page, "report_files", lambda *_: {"release.html": "accepted"})
    release = runs["safe"].save(tmp_path) / name
    release.write_text(release.read_text().replace("accepted", "Accepted"))
    if copied:  # as by cp -r run/* copy
        shutil.rmtree(tmp_path / ".vsexplore")
    before = content(tmp_path)
    with pytest.raises(vs.VsexploreError, match=f"{name}, which was edited"):
        runs["unsafe"].save(tmp_path)
    assert content(tmp_path) == before


@pytest.mark.parametrize("name", ["release.csv", "release.html"])
def test_a_stray_release_never_stands_beside_an_unsafe_run(runs, tmp_path, name):
    (tmp_path / name).write_text("accepted")
    with pytest.raises(vs.VsexploreError, match=f"already holds {name}"):
        runs["unsafe"].save(tmp_path)


def test_a_released_runs_folder_is_replaced_whole(runs, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "compatibility/runs/957fd18", tmp_path / "old")
    expected = content(runs["unsafe"].save(tmp_path / "new"))
    assert content(runs["unsafe"].save(tmp_path / "old")) == expected


@pytest.mark.parametrize(("limit", "size"), [("MAX_BYTES", 7_000_000), ("MAX_ENTRIES", 3)])
def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch, limit, size):
    monkeypatch.setattr(_cache, limit, size)
    (tmp_path / "kind").mkdir()
    (tmp_path / "kind" / "mine.npz").write_text("kept")
    computed = []
    for key in (1, 2, 3, 1, 4, 1, 3, 4, 2):
        time.sleep(0.02)  # the clock of a file system is coarse
        _cache.Cache(tmp_path).arrays(
            "kind", (key,), lambda key=key: computed.append(key) or {"a": np.zeros(250_000)}
        )
    assert computed == [1, 2, 3, 4, 2]
    assert len(list(tmp_path.glob("kind/*.npz"))) == 4 and (tmp_path / "kind" / "mine.npz").exists()
