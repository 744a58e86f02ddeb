"""A file's content, whatever its compression and encoding. The extension plays no part."""

import bz2
import codecs
import gzip
import lzma
import re
import warnings
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from vsexplore._checks import listing
from vsexplore.data import limits
from vsexplore.errors import VsexploreError, VsexploreWarning

PARQUET = b"PAR1"
ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_BLOCK_BYTES = 1 << 23

# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# What other encodings look like through Windows-1252: whole words of accented letters, symbols
# inside words, UTF-8's two-byte letters, or bytes that it does not define.
_NOT_WESTERN = re.compile(
    rb"[\xa1-\xff]{4}|[A-Za-z][\x81-\x89\xa1-\xac\xb3\xb9\xbc-\xbf][a-z]|[\xc2\xc3][\x80-\xbf]"
    rb"|[\x81\x8d\x8f\x90\x9d]"
)


def unpacked(path: Path) -> bytes:
    """The bytes of the table: text, Parquet or an Excel workbook."""
    try:
        with ExitStack() as stack:
            content = _read_within_limits(_open(path, stack), path)
    except FileNotFoundError as error:
        raise VsexploreError(f"There is no file {path.absolute()}. Check the path.") from error
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise VsexploreError(
            f"{path} cannot be opened ({error.strerror}). Give the path of a readable file."
        ) from error
    except (
        OSError,
        EOFError,
        RuntimeError,  # zipfile's word for a password or an unknown method
        ValueError,
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise VsexploreError(
            f"{path} is damaged or cannot be unpacked ({error}). Copy or export it again."
        ) from error
    if content.startswith(_OLD_EXCEL):
        raise VsexploreError(
            f"{path} is an old .xls workbook, or has a password. "
            "Save it as .xlsx or CSV, without a password."
        )
    return content


def as_utf8(content: bytes, encoding: str | None, path: Path) -> bytes:
    """Text in UTF-8 without a byte-order mark."""
    marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
    known = encoding or marked or _unmarked_utf16(content)
    if known is None and re.search(rb"[\x01-\x08\x0e-\x19]", content[:256]):
        raise VsexploreError(f"{path} is not a CSV, TSV, Excel or Parquet file. Export it as one.")
    if known is None and content.isascii():
        return content
    try:
        return content.decode(known or "utf-8").removeprefix("\ufeff").encode()
    except LookupError as error:
        raise VsexploreError(
            f"encoding {encoding!r} is unknown. Try 'utf-8', 'utf-16' or 'cp1252'."
        ) from error
    except UnicodeError as error:
        position = getattr(error, "start", 0)
        if known is None and not _NOT_WESTERN.search(content):
            warnings.warn(
                f"{path} is not UTF-8, and was read as Western European Windows text. If "
                f"{_excerpt(content, position)} looks wrong, give encoding, such as 'cp1250'.",
                VsexploreWarning,
                stacklevel=2,
            )
            return content.decode("cp1252").encode()
        raise VsexploreError(
            f"{path} is not {known or 'UTF-8'} text: see {_excerpt(content, position)}. Save it as "
            "CSV UTF-8, or give its encoding, such as 'cp1250', 'cp1251' or 'cp932'."
        ) from error


def _open(path: Path, stack: ExitStack) -> Any:
    file = stack.enter_context(path.open("rb"))
    start = file.peek(8)
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if re.match(rb"BZh\d1AY", start):
        return bz2.BZ2File(file)
    if start.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(file)
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return pa.CompressedInputStream(file, "zstd")
    if start.startswith(ZIP):
        archive = stack.enter_context(zipfile.ZipFile(file))
        _check_bytes(sum(member.file_size for member in archive.infolist()), path)
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return stack.enter_context(archive.open(_only_member(archive, path)))
        file.seek(0)  # a workbook is a zip file too
    _check_bytes(path.stat().st_size, path)
    return file


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    # Folders and the hidden files that macOS adds do not count.
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]
    if len(names) != 1:
        raise VsexploreError(
            f"{path} holds {len(names)} files ({listing(names)}). Unpack it and give one of them."
        )
    return names[0]


def _read_within_limits(stream: Any, path: Path) -> bytes:
    blocks: list[bytes] = []
    size = lines = 0
    while block := stream.read(_BLOCK_BYTES):
        blocks.append(block)
        size += len(block)
        _check_bytes(size, path)
        if not blocks[0].startswith((PARQUET, ZIP)):
            lines += block.count(b"\n") or block.count(b"\r")
            # Rows are counted exactly later. This stops a far longer file from filling memory,
            # and leaves room for titles and a blank line after every row.
            limits.check_size(str(path), rows=lines // 2 - 100)
    return b"".join(blocks)


def _check_bytes(size: int, path: Path) -> None:
    if size > limits.MAX_BYTES:
        raise VsexploreError(
            f"{path} is larger than the limit of {limits.MAX_BYTES:,} bytes, unpacked. "
            "Keep only the columns that the model uses, or save it as Parquet."
        )


def _unmarked_utf16(content: bytes) -> str | None:
    start = content[:200]
    for name, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if start[high::2].count(0) > len(start) / 4 and 0 not in start[low::2]:
            return name
    return None


def _excerpt(content: bytes, position: int) -> str:
    before = content[:position]
    line = 1 + (before.count(b"\n") or before.count(b"\r"))
    text = content[max(position - 10, 0) : position + 10].decode("cp1252", errors="replace")
    return f"{text!r} on line {line:,}"
