"""What differs between the minor releases of one major, as far as WAL and its redo go.

Neither the WAL nor pg_control names the minor, so walkit does as the newest tested one of each
major. Tests on an older minor allow for exactly what is listed here.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .process import run


@dataclass(frozen=True)
class MinorDifference:
    # For each major in which walkit has the new behaviour, the last minor known to have the old.
    old_until: Mapping[int, int]

    def affects(self, major: int, minor: int) -> bool:
        """Whether this server does otherwise than walkit."""
        return minor <= self.old_until.get(major, -1)


# Old: redo of Gist/PAGE_UPDATE and Gist/DELETE sets TUPLES_DELETED, bit 0x04 of byte 8188 of the
# page. New: it leaves the bit as it is. 15.19 has not been seen.
GIST_TUPLES_DELETED = MinorDifference({15: 19})

# New: a heap record that clears bits of the visibility map also has a block reference to the map's
# page. walreplay goes by each record; walload writes the reference, which old servers ignore.
MAP_REFERENCES = MinorDifference({18: 4})


@functools.cache
def _version_of(server: str) -> tuple[int, int]:
    major, minor = run([server, "--version"]).stdout.split()[2].split(".")
    return int(major), int(minor)


def version_that_ran_in(data: Path) -> tuple[int, int] | None:
    """The major and minor of the last server on a data directory, if one has run there."""
    options = data / "postmaster.opts"
    return _version_of(options.read_text().split(' "')[0].strip()) if options.exists() else None
