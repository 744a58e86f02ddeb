"""A hash of some objects and of the code behind them, where that code is known for certain.

That holds for this package and for installed libraries. A user's own class or function may depend
on any notebook cell, global or file, so nothing that holds one has a fingerprint.
"""

import hashlib
import site
import sys
import sysconfig
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import torch
from joblib.hashing import NumpyHasher

_SOURCES = sorted(filter(Path.exists, Path(__file__).parent.rglob("*.py")))
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_EDIT_TIMES = {path: path.stat().st_mtime_ns for path in _SOURCES}


def fingerprint(objects: object) -> str | None:
    hasher = _Hasher()
    try:
        if any(path.stat().st_mtime_ns != time for path, time in _EDIT_TIMES.items()):
            return None  # either the old source or the new may be running
        content = hasher.hash(objects)
        code = [_version_of(module) for module in sorted(hasher.modules)]
        return joblib.hash((content, code, _environment()), hash_name="sha1")
    except Exception:  # pickling a user's object may raise anything
        return None


class _Hasher(NumpyHasher):
    """Hashes by content, and notes the module of everything that it meets."""

    def __init__(self) -> None:
        super().__init__("sha1")
        self.modules: set[str] = set()

    def save(self, obj: Any) -> None:
        self.modules.add(getattr(obj, "__module__", None) or "builtins")
        if type(obj) in (torch.Tensor, torch.nn.Parameter):  # their pickles hold an address
            obj = obj.numpy(force=True)
        elif is_dataclass(type(obj)) and obj.__module__.startswith("vsexplore."):
            # Cached properties come and go during a run, so only the fields count.
            obj = (type(obj), [getattr(obj, field.name) for field in fields(obj)])
        super().save(obj)


def _version_of(module: str) -> int:
    """When a library's module was last written. Raises `LookupError` for a user's own."""
    if module in sys.builtin_module_names or module.startswith("vsexplore."):
        return 0
    file = Path(sys.modules[module].__file__ or "")
    if module == "__main__" or not any(file.is_relative_to(folder) for folder in _LIBRARIES):
        raise LookupError(module)
    return file.stat().st_mtime_ns


@cache
def _environment() -> str:
    """Covers this package's source, and the version of everything that is installed."""
    installed = sorted(x.name for folder in _LIBRARIES for x in Path(folder).glob("*.dist-info"))
    sources = b"".join(path.read_bytes() for path in _SOURCES)
    return hashlib.sha256(f"{sys.version} {installed}".encode() + sources).hexdigest()
