"""What a real server left in fixtures/, unpacked."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness import run

FIXTURES = Path(__file__).parents[2] / "fixtures"
EXPRESSION_TREES = FIXTURES / "expression-trees.txt.xz"


@dataclass(frozen=True)
class Fixture:
    folder: Path  # Holds base, wal and primary.
    major: str
    minor: int
    start_lsn: str
    end_lsn: str
    checksums: bool
    tablespace: str
    copy_files: dict[str, str]
    pages: dict[str, list[str]]


def unpack_fixture(release: str, folder: Path) -> Fixture:
    run(["tar", "--extract", "--zstd", "--no-same-owner", "--directory", folder,
         "--file", FIXTURES / f"{release}.tar.zst"])
    facts = json.loads((folder / "expected.json").read_text())
    major, minor = release.split(".")
    return Fixture(folder, major, int(minor), **facts)
