"""The form in which fixtures record a recovered cluster."""

import hashlib
from pathlib import Path

from harness.compare import logged_bytes, logged_files
from harness.minors import GIST_TUPLES_DELETED
from harness.pages import first_block_of, pages_of, with_gist_tuples_deleted

from .fixture import Fixture


def _hash(page: bytes) -> str:
    return hashlib.sha256(page).hexdigest()[:16]


def page_hashes(data: Path, *, checksums: bool) -> dict[str, list[str]]:
    """For each logged file, a short hash of each of its pages."""
    return {name: [_hash(page) for page in pages_of(logged_bytes(data, name))]
            for name in logged_files(data, checksums=checksums)}


def differs_by_minor(golden: Fixture, data: Path, name: str, block: int) -> bool:
    """Whether a page lacks only the bit that the fixture's server set and newer minors do not."""
    pages = pages_of(logged_bytes(data, name))
    return (GIST_TUPLES_DELETED.affects(int(golden.major), golden.minor)
            and block < min(len(pages), len(golden.pages[name]))
            and _hash(with_gist_tuples_deleted(pages[block], first_block_of(name) + block))
            == golden.pages[name][block])
