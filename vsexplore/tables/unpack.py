"""A file's content, whatever its compression and encoding. The extension plays no part."""

import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import IO

import chardet
from xopen import xopen

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.tables import limits

# Given a free choice, detectors misread most short Western European tables.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = "cp1252"


def unpacked(path: Path) -> bytes:
    """The bytes of the table: text, an Excel workbook or another binary format."""
    try:
        with path.open("rb") as file:
            content = _read_within_limit(file, path)
        content = _read_within_limit(xopen(io.BytesIO(content), "rb", threads=0), path)
        return _only_member(content, path) if zipfile.is_zipfile(io.BytesIO(content)) else content
    except FileNotFoundError as error:
        raise VsexploreError(f"There is no file {path.absolute()}. Check the path.") from error
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise VsexploreError(
            f"{path} cannot be opened ({error.strerror}). Give the path of a readable file."
        ) from error
    except VsexploreError:
        raise
    except Exception as error:  # each compression has its own errors
        raise VsexploreError(
            f"{path} is damaged or cannot be unpacked ({error}). Copy or export it again."
        ) from error


def as_utf8(
    content: bytes, path: Path, encoding: str | None = None, code_page: str | None = None
) -> bytes:
    """Text in UTF-8 without a byte-order mark. `code_page` is for text that is not Unicode."""
    try:
        found = chardet.detect(
            content,
            max_bytes=len(content) + 1,
            compat_names=False,
            include_encodings=(*_UNICODE, code_page or _WESTERN),
            no_match_encoding=code_page or _WESTERN,
        )["encoding"]
        # chardet finds none where it sees a binary format, as it sees a bitmap in a header BMI.
        text = content.decode(encoding or found or "utf-8")
    except (LookupError, ValueError) as error:
        raise VsexploreError(
            f"{path} is not a CSV, TSV, Excel, Parquet, SAS, Stata or SPSS file, or has another "
            f"encoding ({error}). Save it as CSV UTF-8, or give its encoding, such as 'cp1250'. "
            "Save an old .xls workbook, or one with a password, as .xlsx without one."
        ) from error
    is_assumed = found == _WESTERN and not (encoding or code_page)
    if is_assumed and (odd := re.search(r"\w{0,9}[^\0-\x7f]\w{0,9}", text)):
        warnings.warn(
            f"{path} is not UTF-8, and was read as Western European Windows text. If {odd[0]!r} on "
            f"line {len(text[: odd.end()].splitlines()):,} looks wrong, give encoding, "
            "such as 'cp1250'.",
            VsexploreWarning,
            stacklevel=2,
        )
    return text.removeprefix("\ufeff").encode()


def _only_member(content: bytes, path: Path) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(content))
    limits.check_size(str(path), size=sum(member.file_size for member in archive.infolist()))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return content  # a workbook is a zip file too
    # Folders and the hidden files that macOS adds do not count.
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]
    if len(names) != 1:
        raise VsexploreError(
            f"{path} holds {len(names)} files ({listing(names)}). Unpack it and give one of them."
        )
    return archive.read(names[0])


def _read_within_limit(stream: IO[bytes], path: Path) -> bytes:
    content = io.BytesIO()
    while content.write(stream.read(1 << 23)):
        limits.check_size(str(path), size=content.tell())
    return content.getvalue()
