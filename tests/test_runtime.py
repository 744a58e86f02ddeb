import threading

import pytest
import torch

from vsexplore._runtime import prefetching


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


def test_one_thread_prefetches_nothing(threads):
    threads(1)
    done = []
    with prefetching(done.append, range(1000)):
        threading.Event().wait(0.05)
    assert done == []
