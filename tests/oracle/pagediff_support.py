"""Reading pagediff's JSON, and changing pages as a fault would."""

import copy
import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Result, Tools, run
from harness.tools import Program

PAGE = 8192
ALL_VISIBLE, ALL_FROZEN = 1, 2

Line = dict[str, Any]


@dataclass
class Report:
    summary: Line
    relations: list[Line]
    findings: list[Line]

    def blocks(self, problem: str) -> set[int]:
        """The blocks of the main fork that have this problem."""
        return {finding["block"] if finding["heap_block"] is None else finding["heap_block"]
                for finding in self.findings if finding["problem"] == problem}

    @property
    def messages(self) -> list[str]:
        return [finding["message"] for finding in self.findings]


def report(tools: Tools, *arguments: object, status: int = 1) -> Report:
    output = tools.pagediff("--json", *arguments, status=status).stdout
    summary, *lines = (json.loads(line) for line in output.split("\n") if line)
    return Report(summary, [line for line in lines if line["type"] == "relation"],
                  [line for line in lines if line["type"] == "finding"])


def with_little_space(tools: Tools, size: int) -> Tools:
    """The same tools, which fail if their file in $TMPDIR grows beyond this many bytes."""
    class Limited(Program):
        def __call__(self, *arguments: object, **options: Any) -> Result:
            return run(["prlimit", f"--fsize={size}", self.path, *arguments], **options)

    limited = copy.copy(tools)
    limited.pagediff, limited.walreplay = (Limited(program.path)
                                           for program in (tools.pagediff, tools.walreplay))
    return limited


def read_page(path: Path, block: int) -> bytes:
    with path.open("rb") as file:
        file.seek(block * PAGE)
        return file.read(PAGE)


def overwrite(path: Path, position: int, content: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(position)
        file.write(content)


def flip(path: Path, position: int, bits: int) -> None:
    byte = read_page(path, position // PAGE)[position % PAGE]
    overwrite(path, position, bytes([byte ^ bits]))


def line_pointer(page: bytes, item: int) -> tuple[int, int, int]:
    """Its offset, state and length."""
    (bits,) = struct.unpack_from("<I", page, 20 + 4 * item)
    return bits & 0x7FFF, bits >> 15 & 3, bits >> 17


def item_position(path: Path, block: int, item: int) -> int:
    return block * PAGE + line_pointer(read_page(path, block), item)[0]


def forget_commit(data: Path, xid: int) -> None:
    """Makes pg_xact say that a transaction which committed has never ended."""
    flip(data / "pg_xact/0000", xid // 4, 1 << xid % 4 * 2)


def flip_map_bits(path: Path, heap_block: int, bits: int) -> None:
    page, slot = divmod(heap_block, (PAGE - 24) * 4)
    flip(path, page * PAGE + 24 + slot // 4, bits << slot % 4 * 2)


def map_page(content: bytes) -> bytes:
    """A page of a visibility map, without a checksum."""
    return struct.pack("<12xHHHH4x", 24, PAGE, PAGE, 0x2004) + content.ljust(PAGE - 24, b"\0")


def snapshot(directory: Path) -> dict[Path, bytes]:
    return {path.relative_to(directory): path.read_bytes()
            for path in directory.rglob("*") if path.is_file()}
