"""The form in which fixtures record a recovered cluster."""

import hashlib
from pathlib import Path

from harness.compare import PAGE_SIZE, logged_bytes, logged_files


def page_hashes(data: Path, *, checksums: bool) -> dict[str, list[str]]:
    """For each logged file, a short hash of each of its pages."""
    hashes = {}
    for name in logged_files(data, checksums=checksums):
        content = logged_bytes(data, name)
        hashes[name] = [hashlib.sha256(content[at:at + PAGE_SIZE]).hexdigest()[:16]
                        for at in range(0, len(content), PAGE_SIZE)]
    return hashes
