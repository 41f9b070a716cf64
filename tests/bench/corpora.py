"""The benchmark's inputs, made by a real server with checksums on and kept for later runs."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from harness import Clusters, Release, Server, Workload, copy_tree, make_directory, record_workload
from harness.workload import load_workload

Step = Callable[[Server], object]
LOAD_TABLE = "CREATE TABLE loaded (id int, name text, code varchar(20))"


def copy_command(csv: Path, *, freeze: bool) -> str:
    path = str(csv).replace("'", "''")
    return (f"BEGIN; TRUNCATE loaded; COPY loaded FROM '{path}' (FORMAT csv, FREEZE {freeze});"
            " COMMIT;")


def _sql(script: str) -> Step:
    return lambda server: server.sql(script)


def _pgbench(*options: str) -> Step:
    return lambda server: server.client("pgbench", *options)


class Corpora:
    def __init__(self, release: Release, cache: Path, scale: float) -> None:
        self.release = release
        self.folder = make_directory(cache / f"scale-{scale:g}")
        self._scale = scale
        self._clusters = Clusters(release, cache / "templates")

    def wal(self, name: str) -> Workload:
        """A recorded workload whose folder also has `crashed`: the base, needing recovery."""
        folder = self._cached(name, lambda home: self._record(name, home))
        return load_workload(self.release, folder)

    def csv(self) -> Path:
        def make(home: Path) -> None:
            with Server(self.release, self._cluster(home / "cluster", _sql(""))) as server:
                server.sql("COPY (SELECT g, 'customer ' || g, left(md5(g::text), 16) FROM"
                           f" generate_series(1, {self._count(10_000_000)}) g)"
                           " TO :'file' (FORMAT csv)", variables={"file": home / "rows.csv"})
            shutil.rmtree(home / "cluster")

        return self._cached("csv", make) / "rows.csv"

    def empty_table(self) -> Path:
        """A stopped cluster with the table that the CSV file fits."""
        setup = _sql(f"{LOAD_TABLE}; CREATE EXTENSION pg_visibility")
        return self._cached("empty", lambda home: self._cluster(home / "data", setup)) / "data"

    def twins(self) -> tuple[Path, Path]:
        """Two equal clusters of 1 GB."""
        def make(home: Path) -> None:
            fill = _pgbench("--initialize", "--quiet", f"--scale={self._count(67)}")
            copy_tree(self._cluster(home / "a", fill), home / "b")

        home = self._cached("twins", make)
        return home / "a", home / "b"

    def zstd_archive(self, name: str) -> Path:
        def make(home: Path) -> None:
            for segment in self.wal(name).wal.iterdir():
                self.release.run("zstd", "-q", segment, "-o", home / f"{segment.name}.zst")

        return self._cached(f"{name}-zstd", make)

    def _count(self, full: int) -> int:
        return max(1, round(full * self._scale))

    def _cached(self, name: str, make: Callable[[Path], object]) -> Path:
        home = self.folder / name
        if not (home / "complete").exists():
            print(f"bench: making {home}", file=sys.stderr)
            shutil.rmtree(make_directory(home))
            make(make_directory(home))
            (home / "complete").touch()
        return home

    def _cluster(self, data: Path, setup: Step) -> Path:
        self._clusters.create(data, checksums=True, segment_mb=16, settings={
            "shared_buffers": "1GB", "max_locks_per_transaction": 256})
        with Server(self.release, data, {"wal_keep_size": 0, "wal_recycle": "off"}) as server:
            setup(server)
        return data

    def _steps(self, name: str) -> tuple[Step, Step]:
        """What runs before the base is copied, and what runs after."""
        kind, _, variant = name.partition("-")
        if kind == "oltp":
            return (_pgbench("--initialize", "--quiet", f"--scale={self._count(10)}"),
                    _pgbench("--no-vacuum", "--client=2", "--jobs=2", "--protocol=prepared",
                             "--random-seed=1", f"--transactions={self._count(250_000)}"))
        if kind == "large":
            return (_pgbench("--initialize", "--quiet", f"--scale={self._count(67)}"),
                    _pgbench("--no-vacuum", "--client=2", "--jobs=2", "--protocol=prepared",
                             "--random-seed=1", f"--transactions={self._count(25_000)}"))
        if kind == "freeze":
            return _sql(LOAD_TABLE), _sql(copy_command(self.csv(), freeze=True))
        if kind == "matview":
            rows = self._count(1_000_000 if variant == "tenth" else 10_000_000)
            return (_sql(f"CREATE MATERIALIZED VIEW numbers AS SELECT generate_series(1, {rows})"
                         " WITH NO DATA"), _sql("REFRESH MATERIALIZED VIEW numbers"))
        if kind == "indexed":
            return (_sql("CREATE TABLE keyed (id int PRIMARY KEY, key int);"
                         " CREATE INDEX ON keyed (key)"),
                    _sql("INSERT INTO keyed SELECT g, hashint4(g)"
                         f" FROM generate_series(1, {self._count(3_000_000)}) g"))
        assert kind == "drops", name
        tables = [f"t{number}" for number in range(self._count(10_000))]
        batch = 100 if variant == "batched" else 1
        return (_sql("".join(f"CREATE TABLE {table} AS SELECT 1 n;\n" for table in tables)),
                _sql("".join(f"DROP TABLE {', '.join(tables[at:at + batch])};\n"
                             for at in range(0, len(tables), batch))))

    def _record(self, name: str, home: Path) -> None:
        setup, work = self._steps(name)
        workload = record_workload(self.release, self._cluster(home / "new", setup), home,
                                   lambda server, _: work(server))
        shutil.rmtree(workload.primary)
        # A server that dies at once leaves the base as it was, but marked as in production.
        crashed = workload.copy_base(home / "crashed")
        with Server(self.release, workload.copy_base(home / "dying")) as server:
            server.crash()
        shutil.copyfile(server.data / "global/pg_control", crashed / "global/pg_control")
        shutil.rmtree(server.data)
        for segment in (crashed / "pg_wal").glob("?" * 24):
            if segment.is_file():
                segment.unlink()
