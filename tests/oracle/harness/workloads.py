"""The workloads that all tests share, each made at most once for a release."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from .process import locked, make_directory
from .random_sql import run_random_sql
from .server import Clusters, Server, Settings
from .workload import Script, Workload, load_workload, record_workload

SQL_FOLDER = Path(__file__).parent.parent / "workloads"


@dataclass(frozen=True)
class Recipe:
    script: Script
    checksums: bool
    segment_mb: int = 1
    settings: Settings = field(default_factory=dict)
    # Start just below the xid at which pg_xact gets its second file.
    late_xid: bool = False


def _everything(server: Server, tablespace: Path) -> None:
    server.sql((SQL_FOLDER / "everything.sql").read_text(), variables={"tsdir": tablespace})


def _random(server: Server, _: Path) -> None:
    run_random_sql(server, seed=int(os.environ.get("WALKIT_SEED", server.release.major)))


def _pgbench(server: Server, _: Path) -> None:
    server.client("pgbench", "--initialize", "--scale=1", "--quiet")
    server.sql("CHECKPOINT")
    server.client("pgbench", "--client=3", "--transactions=500", "--protocol=prepared",
                  "--random-seed=1")


RECIPES = {
    "everything": Recipe(_everything, checksums=True, late_xid=True,
                         settings={"wal_level": "logical", "track_commit_timestamp": "on"}),
    "random": Recipe(_random, checksums=False, settings={"deadlock_timeout": "5ms"}),
    "pgbench": Recipe(_pgbench, checksums=False, segment_mb=16),
}
WORKLOADS = tuple(RECIPES)


class Workloads:
    def __init__(self, clusters: Clusters, folder: Path) -> None:
        self._clusters = clusters
        self._folder = make_directory(folder)

    def __call__(self, name: str, *, checksums: bool | None = None) -> Workload:
        """A shared workload. Changing `checksums` from its usual setting makes a second one."""
        recipe = RECIPES[name]
        if checksums is None:
            checksums = recipe.checksums
        if checksums != recipe.checksums:
            name += "-checksums" if checksums else "-no-checksums"
        home = make_directory(self._folder / name)
        # The lock is on a directory of its own, so that other workloads need not wait.
        with locked(make_directory(self._folder / ".locks" / name)):
            if not (home / "complete").exists():
                shutil.rmtree(home)
                self._record(recipe, checksums, make_directory(home))
                (home / "complete").touch()
        return load_workload(self._clusters.release, home)

    def _record(self, recipe: Recipe, checksums: bool, home: Path) -> None:
        release = self._clusters.release
        cluster = self._clusters.create(home / "new", checksums=checksums,
                                        segment_mb=recipe.segment_mb, settings=recipe.settings)
        if recipe.late_xid:
            release.run("pg_resetwal", "-x", 1040000, cluster)
            os.truncate(cluster / "pg_xact" / "0000", 256 * 1024)
        record_workload(release, cluster, home, recipe.script)
