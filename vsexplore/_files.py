"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path to write to, which replaces `path` once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def download_directory() -> Path:
    """Where downloads are kept: `$VSEXPLORE_CACHE`, or else the user's cache folder."""
    chosen = os.environ.get("VSEXPLORE_CACHE") or platformdirs.user_cache_dir("vsexplore")
    return Path(chosen).expanduser()
