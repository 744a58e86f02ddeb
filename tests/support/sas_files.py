"""A writer of .sas7bdat files, for which there is no library: 32-bit, with all rows on one page."""

import struct

from pandas.api.types import is_numeric_dtype
from pandas.io.sas.sas_constants import magic

_WIDTH = 8  # of every cell and name
_HEADER = 1024
_WINDOWS_1252 = 62


def write_sas7bdat(table, path):
    numeric = [is_numeric_dtype(dtype) for dtype in table.dtypes]
    rows = b"".join(
        struct.pack("<d", cell) if is_number else cell.encode("cp1252").ljust(_WIDTH)
        for row in table.itertuples(index=False)
        for cell, is_number in zip(row, numeric, strict=True)
    )
    size = 4096 + len(rows)
    parts = _subheaders(table, numeric)
    described, end = bytearray(size), size
    struct.pack_into("<3H", described, 16, 0, len(parts), len(parts))
    for place, part in enumerate(parts):
        end -= len(part)
        described[end : end + len(part)] = part
        struct.pack_into("<2I", described, 24 + 12 * place, end, len(part))
    data = struct.pack("<16x4H", 0x100, len(table), 0, 0) + rows

    header = bytearray(magic.ljust(_HEADER, b"\0"))
    header[37], header[39], header[70] = 1, ord("2"), _WINDOWS_1252
    struct.pack_into("<3I8x8s", header, 196, _HEADER, size, 2, b"9.0401M0")
    path.write_bytes(header + described + data.ljust(size, b"\0"))


def _subheaders(table, numeric):
    count, places = len(numeric), range(len(numeric))
    text = bytes(40) + b"".join(name.encode().ljust(_WIDTH) for name in table)
    names = [struct.pack("<4H", 0, 40 + _WIDTH * i, len(table.columns[i]), 0) for i in places]
    kinds = [struct.pack("<2IHBx", _WIDTH * i, _WIDTH, 0, 1 if numeric[i] else 2) for i in places]

    def counted(signature, body):
        return struct.pack("<iH6x", signature, len(body) + 8) + body + bytes(8)

    sizes = struct.pack("<16x2I8xI", _WIDTH * count, len(table), count)
    return [
        (b"\xf7" * 4 + sizes).ljust(480, b"\0"),
        b"\xf6" * 4 + struct.pack("<2I", count, 0),
        counted(-3, text[8:]),
        counted(-1, b"".join(names)),
        counted(-4, b"".join(kinds)),
        *[struct.pack("<i48x", -1026)] * count,
    ]
