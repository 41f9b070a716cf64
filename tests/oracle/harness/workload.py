"""One recorded run of a server: its files before and after, its WAL, and the reference replay."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .compare import assert_same_logged_files
from .lsn import parse_lsn, segment_name
from .process import copy_tree, locked, make_directory
from .recovery import recover
from .release import Release
from .server import Server, Settings, move_tablespace

Script = Callable[[Server, Path], object]


@dataclass(frozen=True)
class Workload:
    """Shared between tests: copy a directory before changing it or starting a server on it."""

    release: Release
    folder: Path
    start_lsn: str  # The checkpoint of `base`.
    end_lsn: str  # The start of the last record, the primary's shutdown checkpoint.
    checksums: bool
    segment_size: int

    @property
    def base(self) -> Path:
        """The cluster, cleanly stopped, before the workload."""
        return self.folder / "base"

    @property
    def wal(self) -> Path:
        """The segments from `start_lsn` to `end_lsn`, and nothing else."""
        return self.folder / "wal"

    @property
    def primary(self) -> Path:
        """The cluster, cleanly stopped, after the workload."""
        return self.folder / "primary"

    @property
    def recovered(self) -> Path:
        """`base` after the server's own recovery up to `end_lsn`."""
        return self.folder / "recovered"

    @property
    def tablespace(self) -> Path:
        """The tablespace path that the WAL may name. Nothing is there."""
        return self.folder / "tablespace"

    def copy_base(self, data: Path) -> Path:
        return copy_tree(self.base, data)

    def copy_primary(self, data: Path) -> Path:
        """A copy with a tablespace of its own, so that a server may start on it."""
        copy_tree(self.primary, data)
        for link in (data / "pg_tblspc").iterdir():
            if link.is_symlink():
                own = copy_tree(link.readlink(), tablespace_of(data))
                link.unlink()
                link.symlink_to(own)
        return data

    def replay_arguments(self, data: Path) -> list[object]:
        """What walreplay needs to replay this WAL onto `data`, a copy of `base`."""
        mapping = f"{self.tablespace}={make_directory(tablespace_of(data))}"
        return ["-D", data, "-p", self.wal, "-T", mapping, "--no-sync"]

    def assert_recovered(self, data: Path) -> None:
        assert_same_logged_files(self.recovered, data, checksums=self.checksums)

    def recover(self, data: Path, target: Settings, *, flushed: bool = True) -> str:
        """The server's recovery of `data`, a copy of `base`, to any target. Returns its log."""
        # The server can only put the tablespace where the WAL says, so runs take turns there.
        with locked(self.folder):
            own = tablespace_of(data)
            move_tablespace(data, make_directory(own), self.tablespace)
            try:
                return recover(self.release, data, self.wal, target, flushed=flushed)
            finally:
                move_tablespace(data, self.tablespace, own)


def tablespace_of(data: Path) -> Path:
    return data.with_name(data.name + "-tablespace")


def load_workload(release: Release, folder: Path) -> Workload:
    return Workload(release, folder, **json.loads((folder / "workload.json").read_text()))


def record_workload(release: Release, cluster: Path, folder: Path, script: Script) -> Workload:
    """Moves a stopped cluster into `folder` and records `script(server, tablespace path)` on it."""
    primary = Path(shutil.move(cluster, make_directory(folder) / "primary"))
    # A start and a stop bring the settings into pg_control.
    with Server(release, primary):
        pass
    before = release.controldata(primary)
    segment_size = int(before["Bytes per WAL segment"])
    for segment in (primary / "pg_wal").glob("0*"):
        if segment.name < before["Latest checkpoint's REDO WAL file"]:
            segment.unlink()
    copy_tree(primary, folder / "base")

    tablespace = make_directory(folder / "tablespace")
    with Server(release, primary) as server:
        script(server, tablespace)
    move_tablespace(primary, tablespace, tablespace_of(primary))

    facts = {
        "start_lsn": before["Latest checkpoint location"],
        "end_lsn": release.controldata(primary)["Latest checkpoint location"],
        "checksums": before["Data page checksum version"] != "0",
        "segment_size": segment_size,
    }
    # Far enough past the checkpoint's start to reach a segment that it spills into.
    last = segment_name(parse_lsn(str(facts["end_lsn"])) + 113, segment_size)
    wal = make_directory(folder / "wal")
    for segment in (primary / "pg_wal").glob("?" * 24):
        if segment.name <= last:
            os.link(segment, wal / segment.name)

    (folder / "workload.json").write_text(json.dumps(facts, indent=2) + "\n")
    workload = load_workload(release, folder)
    workload.recover(workload.copy_base(workload.recovered),
                     {"recovery_target_lsn": workload.end_lsn})
    return workload
