"""The PostgreSQL releases that walkit is tested on, and their programs."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .process import Result, as_server_user, run, temporary_directory

RELEASES = ("13.23", "14.23", "15.18", "16.14", "17.10", "18.4", "18.6")
DEBIAN = "debian"


@dataclass(frozen=True)
class Release:
    name: str  # One of RELEASES, or "debian".
    major: int
    minor: int
    bin: Path

    def run(self, program: str, *arguments: object, status: int | None = 0,
            input: str | bytes = b"", env: Mapping[str, str] | None = None) -> Result:
        """Runs one of the release's programs as the server's user."""
        return run(as_server_user([self.bin / program, *arguments]), status=status, input=input,
                   env=env, cwd=Path("/"))

    def waldump(self, *arguments: object, status: int | None = 0,
                env: Mapping[str, str] | None = None) -> Result:
        """Runs pg_waldump, which is shown only the written segments of the folder after -p."""
        words = list(arguments)
        with temporary_directory() as written:
            if "-p" in words:
                at = words.index("-p") + 1
                words[at] = link_written_segments(Path(str(words[at])), written)
            result = self.run("pg_waldump", *words, status=status, env=env)
        sys.stderr.write(result.stderr)  # pytest shows it if the test fails.
        return result

    def is_built_with(self, library: str) -> bool:
        """conda-forge builds some releases without lz4 or zstd."""
        return f"--with-{library}" in self.run("pg_config", "--configure").stdout

    def controldata(self, data: Path) -> dict[str, str]:
        """What pg_controldata prints, by label."""
        text = self.run("pg_controldata", data).stdout
        return dict(re.findall(r"^([^:\n]+): *(.*)$", text, re.MULTILINE))


def link_written_segments(source: Path, destination: Path) -> Path:
    """Links to the segments of a folder or data directory, without the blank ones.

    pg_waldump takes the segment size from whichever file is listed first, and gives up if that is
    one that the server has made ahead of need.
    """
    folder = source / "pg_wal" if (source / "pg_wal").is_dir() else source
    for segment in folder.glob("[0-9A-F]" * 24):
        with segment.open("rb") as file:
            if any(file.read(2)):
                (destination / segment.name).symlink_to(segment)
    return destination


def release_cache() -> Path:
    cache = Path(os.environ.get("WALKIT_POSTGRES", "/var/tmp/walkit-postgres"))
    # Anyone can create the default, and its programs are about to be run.
    if cache.exists() and cache.stat().st_uid not in (0, os.geteuid()):
        raise ValueError(f"{cache} belongs to another user: set WALKIT_POSTGRES to your own")
    return cache


def release_names(choice: str) -> list[str]:
    """Expands "all", or a list with commas, oldest first."""
    names = list(RELEASES) if choice == "all" else choice.split(",")
    known = [DEBIAN, *RELEASES]
    for name in names:
        if name not in known:
            raise ValueError(f"unknown release {name}: choose from all, {', '.join(known)}")
    return sorted(set(names), key=known.index)


def find_release(name: str) -> Release:
    if name == DEBIAN:
        servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    else:
        servers = sorted(release_cache().glob(f"{name}/bin/postgres"))
    if not servers:
        raise ValueError(f"PostgreSQL ({name}) is not installed: run ./dev setup --release {name}")
    # For example "postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)".
    major, minor = run([servers[-1], "--version"]).stdout.split()[2].split(".")
    return Release(name, int(major), int(minor), servers[-1].parent)
