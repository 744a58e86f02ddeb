"""Finished work, kept on disk under a hash of all that it depends on.

An entry is an `.npz` file: it holds no pickles, and the zip format's checksums expose damage.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import torch
from filelock import FileLock

from vsexplore._files import atomic_path

Arrays = dict[str, np.ndarray]

_MAX_ENTRY_BYTES = 1 << 30


@dataclass(frozen=True)
class Cache:
    directory: Path | None = None

    def arrays(self, kind: str, key: tuple[object, ...], compute: Callable[[], Arrays]) -> Arrays:
        """The arrays stored for `key`; if there are none, it computes and stores them."""
        if self.directory is None:
            return compute()
        try:
            path = self.directory / kind / f"{_digest(key)}.npz"
            path.parent.mkdir(parents=True, exist_ok=True)
            # One job computes while the others wait. The system frees a killed job's lock.
            lock = FileLock(path.with_suffix(".lock")).acquire()
        except (OSError, pickle.PicklingError, TypeError, AttributeError, NotImplementedError):
            return compute()  # a key that cannot be hashed, or a folder that cannot be written
        with lock:
            arrays = _read(path)
            if arrays is None:
                arrays = compute()
                _write(path, arrays)
            return arrays


NO_CACHE = Cache()


def _write(path: Path, arrays: Arrays) -> None:
    if sum(array.nbytes for array in arrays.values()) <= _MAX_ENTRY_BYTES:
        with contextlib.suppress(OSError), atomic_path(path) as scratch:
            np.savez(scratch, _names=list(arrays), **arrays)  # type: ignore[arg-type]


def _read(path: Path) -> Arrays | None:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                return None
        with np.load(path) as stored:
            arrays = dict(stored)
        return arrays if sorted(arrays.pop("_names").tolist()) == sorted(arrays) else None
    except Exception:  # damage can surface as almost any error
        return None


def _digest(key: tuple[object, ...]) -> str:
    """Covers the code too, so that editing a sampler or upgrading never brings back old results."""
    sources = [_source_of(type(part).__module__) for part in key]
    return joblib.hash((key, sources, _package_digest()), hash_name="sha1")


@functools.cache
def _source_of(module: str) -> str:
    try:
        return Path(inspect.getfile(sys.modules[module])).read_text(encoding="utf-8")
    except (KeyError, OSError, TypeError, UnicodeError):
        return ""


@functools.cache
def _package_digest() -> str:
    digest = hashlib.sha256(f"{torch.__version__} {np.__version__}".encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
