import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from cases import linear_case, quick_explore

import vsexplore as vs
from vsexplore._cache import Cache

SAFE = {"budget": 1000, "allow_real_rows": True}


def with_every_table(**options):
    model, X = linear_case()
    return quick_explore(
        model, X, kappa=0.4, gaming=True, baseline=True, anchors=True, groups=X["a"], **options
    )


@pytest.fixture(scope="module")
def safe():
    return with_every_table(**SAFE)


def assert_same(loaded, result):
    assert loaded.summary == result.summary
    assert list(loaded.tables) == list(result.tables)
    for name in ("curve", "judged", "release", "withheld"):
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(result, name), check_exact=True
        )
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_exact=True)


def test_a_run_reopens_whole_and_can_be_saved_again(safe, tmp_path):
    loaded = vs.load(safe.save(tmp_path / "é, (1)"))
    assert_same(loaded, safe)
    assert (loaded.save(tmp_path / "copy") / "report.html").read_bytes() == (
        tmp_path / "é, (1)" / "report.html"
    ).read_bytes()
    summary = json.loads((tmp_path / "copy" / "summary.json").read_text())
    assert (summary["format_version"], summary["verdict"]) == (2, "safe")
    assert list(pd.read_csv(tmp_path / "copy" / "release.csv")) == ["a", "b", "c", "decision"]


def test_a_run_that_is_only_within_kappa_reopens_whole(tmp_path):
    result = with_every_table()
    assert result.summary["within_kappa"] and result.release.empty and len(result.judged)
    assert_same(vs.load(result.save(tmp_path)), result)


@pytest.mark.parametrize("form", ["array", "multi-index"])
def test_unusual_labels_survive(form, tmp_path):
    model, X = linear_case()
    index = pd.MultiIndex.from_arrays(
        [X.index.astype(str), list(pd.date_range("2020", periods=len(X)))], names=["who", None]
    )
    result = quick_explore(model, X.to_numpy() if form == "array" else X.set_axis(index), **SAFE)
    assert len(result.release)
    assert_same(vs.load(result.save(tmp_path)), result)


def test_an_earlier_release_never_outlives_its_verdict(safe, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    assert (safe.save(tmp_path) / "release.csv").exists()
    quick_explore(*linear_case(), budget=1000).save(tmp_path)
    assert not (tmp_path / "release.csv").exists() and not (tmp_path / "gaming.csv").exists()
    assert (tmp_path / "mine.txt").read_text() == "kept"


@pytest.mark.parametrize("name", ["release.csv", "summary.json"])
def test_a_users_own_file_is_not_overwritten(safe, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(vs.VsexploreError, match=name):
        safe.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_folders_that_cannot_be_opened(safe, tmp_path):
    with pytest.raises(vs.VsexploreError, match="not a finished run"):
        vs.load(tmp_path)
    (safe.save(tmp_path) / "tables" / "curve.parquet").write_text("damaged")
    with pytest.raises(vs.VsexploreError, match="damaged"):
        vs.load(tmp_path)
    (tmp_path / "summary.json").write_text('{"format_version": 99}')
    with pytest.raises(vs.VsexploreError, match="newer"):
        vs.load(tmp_path)


def test_a_damaged_cache_entry_is_recomputed_wherever_the_damage_is(tmp_path):
    cache, arrays = Cache(tmp_path), {"a": np.arange(5.0), "b": np.array("text")}
    cache.arrays("kind", (1,), lambda: arrays)
    assert cache.arrays("kind", (1,), dict).keys() == arrays.keys()
    (entry,) = tmp_path.rglob("*.npz")
    whole = entry.read_bytes()
    flipped = [
        whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :] for i in range(0, len(whole), 3)
    ]
    for damaged in [b"", whole[:-30], *flipped]:
        entry.write_bytes(damaged)
        np.testing.assert_equal(cache.arrays("kind", (1,), lambda: arrays), arrays)


def test_concurrent_writers_compute_once(tmp_path):
    calls = []

    def compute():
        calls.append(1)
        return {"a": np.sort(np.random.default_rng(0).random(500_000))}

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: Cache(tmp_path).arrays("kind", (1,), compute), range(4)))
    assert len(calls) == 1 and all(np.array_equal(each["a"], found[0]["a"]) for each in found)


@pytest.mark.slow
def test_the_cache_is_keyed_by_content(tmp_path):
    model, X = linear_case()
    changed = X.copy()
    changed.iloc[0, 0] += 0.5
    for table, options in [
        (X, {}),
        (X, {}),
        (changed, {}),
        (X, {"seed": 1}),
        (X, {"sampler": vs.Polytope(500)}),
        (X, {"radius": [0.2, 0.3]}),
    ]:
        options |= {"levels": [60], "kappa": 0.6}
        cached = quick_explore(model, table, cache=tmp_path, **options)
        fresh = quick_explore(model, table, **options)
        pd.testing.assert_frame_equal(cached.curve, fresh.curve, check_exact=True)
        pd.testing.assert_frame_equal(cached.tables["lies"], fresh.tables["lies"], check_exact=True)
