import threading
import warnings

import pandas as pd
import pytest
import torch
from cases import linear_case
from threadpoolctl import threadpool_info, threadpool_limits

import vsexplore as vs
from vsexplore import _runtime
from vsexplore._runtime import one_blas_thread, prefetching
from vsexplore._warnings import restoring_filters, silenced


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_prefetching_works_beside_the_block_and_its_errors_wait(threads):
    threads(2)
    done, reached_the_last = [], threading.Event()

    def work(item):
        done.append(1 / item)
        if item == 4:
            reached_the_last.set()

    with prefetching(work, [1, 0, 2, 4]):
        assert reached_the_last.wait(60)
    assert done == [1, 0.5, 0.25] and torch.get_num_threads() == 2


def test_prefetching_leaves_no_filter_behind(threads):
    threads(2)
    before, is_set = list(warnings.filters), threading.Event()
    with prefetching(lambda text: (warnings.filterwarnings("ignore", text), is_set.set()), ["x"]):
        assert is_set.wait(60)
    assert warnings.filters == before


def test_no_thread_asks_the_model_while_a_users_own_sampler_may(threads):
    threads(2)
    (linear, X), askers = linear_case(200), set()

    class Own(vs.Polytope):
        pass

    def score(rows):
        askers.add(threading.current_thread())
        return linear.margin(rows)

    options = {"model_class": "linear", "lies": "table", "gaming": False}
    vs.audit(vs.wrap(score, 1, output="logit"), X, X[:10], sampler=Own(), **options)
    assert askers == {threading.current_thread()}


def test_one_thread_prefetches_nothing(threads):
    threads(1)
    done = []
    with prefetching(done.append, range(1000)):
        threading.Event().wait(0.05)
    assert done == []


def test_blas_gets_its_threads_back_once_the_last_of_two_studies_ends():
    def n_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        before = n_threads()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert n_threads() <= {1}
        second.__exit__(None, None, None)
        assert n_threads() == before


def test_a_thread_stays_silenced_when_another_leaves_a_users_model():
    silence = silenced()
    with warnings.catch_warnings(record=True, action="always") as shown:
        with restoring_filters():
            silence.__enter__()
        warnings.warn("unheard", stacklevel=1)
        silence.__exit__(None, None, None)
        warnings.warn("heard", stacklevel=1)
    assert [str(each.message) for each in shown] == ["heard"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"levels": [0, 50]}, {"strategy": "designed", "budget": 1000, "baseline": False}],
    ids=["margin", "designed"],
)
def test_a_study_gives_the_same_on_one_thread_and_on_two(options, threads, monkeypatch):
    monkeypatch.setattr(_runtime, "_LONG_COLUMN", 0)
    results = []
    for count in (1, 2):
        threads(count)
        results.append(vs.explore(*linear_case(400), explainer=vs.KMedoids(30), **options))
    one, two = ({"judged": each.judged, **each.tables} for each in results)
    assert {"disclosures", "gaming"} <= one.keys() == two.keys()
    for name, table in one.items():
        pd.testing.assert_frame_equal(table, two[name], obj=name)
