import gc
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from vsexplore.api import steps

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"
gc.set_threshold(50_000)  # As the command does, since the libraries hold millions of objects.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = set()
    for item in items:
        test = item.nodeid.partition("[")[0]
        is_further_case = test in seen and item.get_closest_marker("slow_after_the_first")
        if is_further_case or "browser" in item.fixturenames:
            item.add_marker("slow")
        seen.add(test)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def same_initial_weights():
    """A torch layer draws its first weights from the global generator, and takes no other."""
    torch.default_generator.manual_seed(0)


@pytest.fixture(autouse=True)
def no_replays_where_nothing_reads_them(request, monkeypatch):
    """An audit plays its game ten times more, to say what would change the answer. Tests skip
    that, unless they are of it, of the report or of the command."""
    if request.path.parent.name not in ("what_if", "report", "cli"):
        monkeypatch.setattr(steps, "what_if", lambda *_: None)


@pytest.fixture(scope="session")
def shared():
    """Finds a file of the reference material beside the checkout, or skips the test."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"needs ../shared/{name}")
        return SHARED / name

    return find


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.device(request.param)
