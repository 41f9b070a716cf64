"""A server under load that the real backup tools copy, and the checks of what comes back."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import (Clusters, Release, Result, Server, Tools, assert_same_logged_files,
                     make_directory, recover, run)
from harness.process import as_server_user, environment

Environment = Mapping[str, str] | None
TABLES = ("invoices", "notes")
SCHEMA = """
    CREATE TABLE invoices (id int PRIMARY KEY, amount int, remark text) WITH (fillfactor = 90);
    INSERT INTO invoices SELECT n, n % 97, md5(n::text) FROM generate_series(1, 12000) n;
    CREATE TABLE notes (id int, body text) TABLESPACE :space;
    INSERT INTO notes SELECT n, repeat(md5(n::text), 5) FROM generate_series(1, 3000) n;
    CREATE TABLE still AS SELECT n, md5(n::text) FROM generate_series(1, 5000) n;
    CREATE UNLOGGED TABLE scribbles AS SELECT generate_series(1, 100);
    CREATE TABLE round_0 AS SELECT generate_series(1, 500);
"""
# Between two backups files grow, shrink, appear and go.
ROUND = """
    UPDATE invoices SET remark = 'round {n}' WHERE id % 1500 = {n};
    INSERT INTO invoices SELECT {n} * 100000 + n, n, 'new' FROM generate_series(1, 700) n;
    DELETE FROM notes WHERE id > 3000 - 600 * {n};
    VACUUM notes;
    INSERT INTO notes SELECT n, 'round {n}' FROM generate_series(1, 300 * {n}) n;
    DROP TABLE round_{before};
    CREATE TABLE round_{n} AS SELECT generate_series(1, 500);
    CHECKPOINT;
"""
LOAD = r"""\set id random(1, 600)
UPDATE invoices SET amount = amount + 1 WHERE id = :id;
"""


@dataclass(frozen=True)
class Moment:
    """The end of a round, with the tables as the server printed them."""

    name: str
    xid: str
    time: str
    lsn: str
    rows: dict[str, list[str]]


@dataclass
class Shop:
    release: Release
    folder: Path
    server: Server
    tablespace: Path | None
    moments: list[Moment] = field(default_factory=list)

    @property
    def wal(self) -> Path:
        """Every segment, as the server wrote it."""
        return self.folder / "wal"

    @contextmanager
    def under_load(self) -> Iterator[None]:
        script = self.folder / "load.sql"
        script.write_text(LOAD)
        before = self.server.sql("SELECT sum(amount) FROM invoices")
        command = [self.release.bin / "pgbench", "-n", "-R", 150, "-T", 900, "-f", script]
        with subprocess.Popen(as_server_user(command), env=environment(self.server.client_env),
                              stdout=subprocess.DEVNULL, cwd="/") as load:
            try:
                self.server.wait_for(f"SELECT sum(amount) > {before} FROM invoices")
                yield
            finally:
                load.kill()
        self.server.wait_for(
            "SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'")

    def next_round(self) -> None:
        number = len(self.moments) + 1
        sql = self.server.sql
        sql(ROUND.format(n=number, before=number - 1))
        xid = sql("UPDATE invoices SET amount = 0 WHERE id = 1 RETURNING txid_current()")
        name = f"round {number}"
        time = sql("SELECT clock_timestamp()")
        lsn = sql("SELECT pg_current_wal_insert_lsn()")
        sql(f"SELECT pg_create_restore_point('{name}')")
        rows = {table: sorted(sql(f"COPY {table} TO STDOUT").splitlines()) for table in TABLES}
        self.moments.append(Moment(name, xid, time, lsn, rows))
        sql("UPDATE invoices SET remark = 'too late' WHERE id = 2")

    def archive_all(self) -> None:
        last = self.server.sql("SELECT pg_walfile_name(pg_switch_wal())")
        self.server.wait_for(f"SELECT last_archived_wal >= '{last}' FROM pg_stat_archiver")

    def basebackup(self, path: Path, *options: object) -> None:
        self.server.client("pg_basebackup", "-N", "-c", "fast", "-D", path, *options)

    def plain_basebackup(self, path: Path, *options: object) -> None:
        self.basebackup(path, "-T", f"{self.tablespace}={space_of(path)}", *options)


def space_of(data: Path) -> Path:
    """Where the tests put the tablespace of a data directory."""
    return data.with_name(f"{data.name}.space")


@contextmanager
def running_shop(clusters: Clusters, folder: Path, *, also_archive: str = "true",
                 has_tablespace: bool = True) -> Iterator[Shop]:
    """Checksums are off, so that nothing but a manifest can tell that a page has changed."""
    release = clusters.release
    wal = make_directory(folder / "wal")
    data = clusters.create(folder / "primary")
    settings = {"archive_mode": "on", "wal_init_zero": "on",
                "archive_command": f"cp %p {shlex.quote(str(wal))}/%f && {also_archive}"}
    if release.major >= 17:
        settings["summarize_wal"] = "on"
    tablespace = make_directory(space_of(data)) if has_tablespace else None
    with Server(release, data, settings) as server:
        # Each holds 300 files that every copy would have to make.
        server.sql("ALTER DATABASE template0 IS_TEMPLATE false; DROP DATABASE template0;"
                   "ALTER DATABASE template1 IS_TEMPLATE false; DROP DATABASE template1")
        if tablespace:
            server.sql(f"CREATE TABLESPACE far LOCATION '{tablespace}'")
        server.sql(SCHEMA, variables={"space": "far" if tablespace else "pg_default"})
        yield Shop(release, folder, server, tablespace)


def restore(tools: Tools, source: object, output: Path, old_space: Path | None, *options: object,
            status: int = 0, env: Environment = None) -> Result:
    mapping = ["-T", f"{old_space}={space_of(output)}"] if old_space else []
    return tools.walreplay("-D", source, "-o", output, "-N", *mapping, *options, status=status,
                           env=env)


def restored_name(tools: Tools, source: object, output: Path, old_space: Path | None,
                  *options: object, env: Environment = None) -> str:
    """Restores, and returns the name of the backup that was chosen."""
    summary = json.loads(restore(tools, source, output, old_space, "--json", *options,
                                 env=env).stdout)
    return str(summary["backup"])


def let_server_recover(shop: Shop, data: Path, moment: Moment) -> Path:
    recover(shop.release, data, shop.wal, {"recovery_target_name": moment.name})
    return data


def assert_same_cluster(expected: Path, actual: Path) -> None:
    """All that recovery determines, and the files at the top, which it leaves alone."""
    assert_same_logged_files(expected, actual, checksums=False)
    for name in ("PG_VERSION", "pg_hba.conf", "pg_ident.conf", "backup_label.old"):
        assert (actual / name).read_bytes() == (expected / name).read_bytes(), name
    folders = [sorted(path.name for path in data.iterdir() if path.is_dir())
               for data in (expected, actual)]
    assert folders[0] == folders[1]


def assert_rows(tools: Tools, source: object, moment: Moment, *options: object,
                env: Environment = None) -> None:
    for table in TABLES:
        printed = tools["walrows"]("-D", source, "-t", table, "--target-name", moment.name,
                                   *options, env=env).stdout
        assert sorted(printed.splitlines()) == moment.rows[table]


def untar(backup: Path, data: Path) -> Path:
    """What the manual tells a user to do with a backup in tar format."""
    for tar in sorted(backup.glob("*.tar*"), key=lambda path: not path.name.startswith("base")):
        stem = tar.name.partition(".")[0]
        place = make_directory({"base": data, "pg_wal": data / "pg_wal"}.get(stem, space_of(data)))
        run(["tar", *(["-I", "lz4"] if tar.suffix == ".lz4" else []), "-xf", tar, "-C", place])
        if stem.isdigit():
            (data / "tablespace_map").write_text(f"{stem} {place}\n")
    data.chmod(0o700)
    return data


def flip_bit(path: Path, at: int | None = None) -> None:
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if at is None else at] ^= 0x10
    path.write_bytes(content)


@contextmanager
def harmed(path: Path, harm: Callable[[Path], object], scratch: Path) -> Iterator[None]:
    """Changes a file or folder of a shared backup for the length of the block."""
    saved = scratch / "saved"
    run(["cp", "-a", "-T", path, saved])
    try:
        harm(path)
        yield
    finally:
        run(["rm", "-rf", path])
        shutil.move(saved, path)


def discard(*directories: Path) -> None:
    run(["rm", "-rf", *directories, *map(space_of, directories)])
