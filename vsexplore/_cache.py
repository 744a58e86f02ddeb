"""Finished work, kept on disk under a hash of all that it depends on.

An entry is an `.npz` file: it holds no pickles, and the zip format's checksums expose damage.
"""

import contextlib
import os
import re
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from vsexplore._files import atomic_path
from vsexplore._fingerprint import fingerprint

Arrays = dict[str, np.ndarray]

MAX_BYTES = 4 * 10**9
MAX_ENTRIES = 10_000
_MAX_ENTRY_BYTES = 1 << 30
# An entry, or the scratch file of a job that was killed. The folder may hold a user's files too.
_OURS = re.compile(r"([0-9a-f]{40}|\.[0-9a-f]{32})\.npz")


@dataclass(frozen=True)
class Cache:
    directory: Path | None = None

    def arrays(self, kind: str, key: tuple[object, ...], compute: Callable[[], Arrays]) -> Arrays:
        """The arrays stored for `key`; if there are none, it computes and stores them."""
        if self.directory is None or (name := fingerprint(key)) is None:
            return compute()
        try:
            path = self.directory.expanduser() / kind / f"{name}.npz"
            path.parent.mkdir(parents=True, exist_ok=True)
            # One job computes while the others wait. The system frees a killed job's lock.
            lock = FileLock(path.with_suffix(".lock")).acquire()
        except (OSError, NotImplementedError):  # the folder cannot be written or locked
            return compute()
        with lock:
            arrays = _read(path)
            if arrays is None:
                arrays = compute()
                _write(path, arrays)
                # Pruning looks at every entry, so after a small one it is done one time in 16.
                if path.name.startswith("0") or sum(x.nbytes for x in arrays.values()) > 1 << 20:
                    _prune(path.parents[1])
            else:
                with contextlib.suppress(OSError):  # many systems do not record reads themselves
                    os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
            return arrays


NO_CACHE = Cache()


def _write(path: Path, arrays: Arrays) -> None:
    if sum(array.nbytes for array in arrays.values()) <= _MAX_ENTRY_BYTES:
        with contextlib.suppress(OSError), atomic_path(path) as scratch:
            np.savez(scratch, _names=list(arrays), **arrays)  # type: ignore[arg-type]


def _prune(directory: Path) -> None:
    """Delete the entries that were used longest ago, until the rest are within the limits."""
    entries = []
    for path in directory.glob("*/*.npz"):
        with contextlib.suppress(OSError):  # another job may be pruning too
            if _OURS.fullmatch(path.name):
                status = path.stat()
                entries.append((max(status.st_atime_ns, status.st_mtime_ns), status.st_size, path))
    total = 0
    for count, (_, size, path) in enumerate(sorted(entries, reverse=True), 1):
        total += size
        if total > MAX_BYTES or count > MAX_ENTRIES:
            with contextlib.suppress(OSError):
                path.unlink()
                path.with_suffix(".lock").unlink()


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
