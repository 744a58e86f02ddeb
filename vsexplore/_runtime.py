"""Devices, seeds and threads."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from threading import Lock
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

from vsexplore._cache import Cache
from vsexplore._checks import check_choice
from vsexplore._warnings import restoring_filters
from vsexplore.errors import VsexploreError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CPU = torch.device("cpu")
_LONG_COLUMN = 300_000

_limit, _limiting, _n_limiting = ExitStack(), Lock(), 0


@dataclass(frozen=True)
class Runtime:
    seed: int
    device: torch.device
    cache: Cache
    is_automatic: bool = False
    """The device is the best that was found, and not the user's choice."""

    def device_for(self, model_class: object) -> torch.device:
        """Where to sample. The compiled kernels are quicker than a GPU, so left to ourselves we
        use one only for a module that is on it already."""
        return getattr(model_class, "device", CPU) if self.is_automatic else self.device


def resolve_device(device: str | torch.device) -> torch.device:
    """The torch device for `"auto"`, `"cpu"` or `"cuda"`."""
    if not isinstance(device, torch.device):
        check_choice("device", device, ("auto", "cpu", "cuda"))
    if device == "auto":
        return torch.device("cuda") if torch.cuda.is_available() else CPU
    if torch.device(device).type == "cuda" and not torch.cuda.is_available():
        raise VsexploreError(
            "device is 'cuda', but torch finds no GPU. Use device=cpu, or install a CUDA build."
        )
    return torch.device(device)


def child_seed(seed: int, *purpose: object) -> int:
    """An independent seed for one purpose, whatever else a run does and in whichever order."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


def torch_generator(seed: int, device: torch.device = CPU) -> torch.Generator:
    return torch.Generator(device).manual_seed(seed)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Run torch on one thread: loops of small operations crawl when threads wait on each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps NumPy's and SciPy's products on one thread, as their idle ones would spin on the cores
    that ours need. The limit is the process's, so the last of several threads to leave lifts it."""
    global _n_limiting
    with _limiting:
        if (_n_limiting := _n_limiting + 1) == 1:
            _limit.enter_context(threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _limiting:
            if (_n_limiting := _n_limiting - 1) == 0:
                _limit.close()


def in_parallel(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Map over items with one single-threaded worker per torch thread.

    A nested call runs in its caller's worker, so the cores are never oversubscribed.
    """
    work = list(items)
    workers = min(torch.get_num_threads(), len(work))
    if workers <= 1:
        return [function(item) for item in work]
    with single_threaded():
        pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,))
        try:
            return list(pool.map(function, work))
        finally:
            pool.shutdown(cancel_futures=True)


def over_columns(
    function: Callable[[Item], Outcome], columns: Iterable[Item], n_rows: int
) -> list[Outcome]:
    """Map over a table's columns, in parallel if they are long. On short ones, threads would spend
    their time waiting for the interpreter."""
    return in_parallel(function, columns) if n_rows >= _LONG_COLUMN else [*map(function, columns)]


@contextmanager
def prefetching(function: Callable[[Item], object], items: Iterable[Item]) -> Iterator[None]:
    """While the block runs, one more thread starts on items that will be needed after it, on cores
    that the block leaves idle. `function` must remember its results, and its errors can wait."""
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,))
    # Libraries in the two threads can restore each other's filters, and so leave theirs behind.
    with restoring_filters():
        try:
            for item in items if threads > 1 else ():
                pool.submit(copy_context().run, function, item)
            yield
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)  # the worker also set the default for new threads
