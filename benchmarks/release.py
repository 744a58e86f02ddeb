"""The source of an earlier release, to time against in the same run."""

import io
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

from benchmarks.harness import ROOT, Unavailable

PAIRS_ONLY, WITH_LIES, WITH_DESIGNS = "957fd18", "1662e13", "1624a0c"
"""The release that judges table pairs only, the first that judges invented lies, and the first
that designs releases."""


def source(release: str | None) -> Path:
    """The folder that holds the package: the release's, taken from git, or else ours."""
    if release is None:
        return ROOT
    folder = ROOT / "build" / f"release_{release}"
    if not folder.exists():
        command = ["git", "archive", release, "vsexplore", "conf"]
        try:
            archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            raise Unavailable(f"git has no release {release} here") from None
        folder.parent.mkdir(exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder.parent))
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(scratch)
        scratch.rename(folder)
    return folder


def environment(release: str | None) -> dict[str, str]:
    """For a Python process, started in an empty folder, that imports that package."""
    kept = {name: x for name, x in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return kept | {"PYTHONPATH": str(source(release))}
