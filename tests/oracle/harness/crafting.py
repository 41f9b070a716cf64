"""Edits WAL and pages by hand, for records and states that SQL cannot make or not cheaply.

The server still judges the result: it replays the same bytes.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .compare import PAGE_SIZE
from .lsn import segment_name

RECORD_HEADER = struct.Struct("<IIQBBxxI")


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


@dataclass
class EditableRecord:
    rmgr: int
    info: int
    body: bytearray  # All that follows the fixed header. Its length must not change.


@contextmanager
def edit_record(wal: Path, lsn: int, segment_size: int) -> Iterator[EditableRecord]:
    """Rewrites a record that lies on one page of timeline 1, with a new CRC."""
    with (wal / segment_name(lsn, segment_size)).open("r+b") as segment:
        segment.seek(lsn % segment_size)
        length, xid, previous, info, rmgr, _ = RECORD_HEADER.unpack(
            segment.read(RECORD_HEADER.size))
        assert lsn % PAGE_SIZE + length <= PAGE_SIZE, "the record crosses a page"
        record = EditableRecord(rmgr, info, bytearray(segment.read(length - RECORD_HEADER.size)))
        yield record
        assert RECORD_HEADER.size + len(record.body) == length
        header = RECORD_HEADER.pack(length, xid, previous, record.info, record.rmgr, 0)[:-4]
        segment.seek(lsn % segment_size)
        segment.write(header + struct.pack("<I", crc32c(record.body + header)) + record.body)


@contextmanager
def edit_page(path: Path, block: int) -> Iterator[bytearray]:
    """Rewrites a page of a stopped cluster that has no checksums."""
    with path.open("r+b") as file:
        file.seek(block * PAGE_SIZE)
        page = bytearray(file.read(PAGE_SIZE))
        yield page
        assert len(page) == PAGE_SIZE
        file.seek(block * PAGE_SIZE)
        file.write(page)
