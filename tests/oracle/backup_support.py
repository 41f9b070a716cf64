"""A server under load that the real backup tools copy, and the checks of what comes back."""

import functools
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import (Clusters, Release, Result, Server, Tools, assert_same_logged_files,
                     copy_tree, make_directory, parse_lsn, recover, run)
from harness.process import as_server_user, environment

Environment = Mapping[str, str] | None
TABLES = ("invoices", "notes")
SCHEMA = """
    CREATE TABLE invoices (id int PRIMARY KEY, amount int, remark text) WITH (fillfactor = 90);
    INSERT INTO invoices SELECT n, n % 97, md5(n::text) FROM generate_series(1, 12000) n;
    CREATE TABLE notes (id int, body text) TABLESPACE :space;
    INSERT INTO notes SELECT n, repeat(md5(n::text), 5) FROM generate_series(1, 3000) n;
    CREATE TABLE still AS SELECT n, md5(n::text) FROM generate_series(1, 5000) n;
    SELECT count(*) FROM still;  -- This sets its hint bits, so no later reading changes its file.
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
COUNT_ALL_ROWS = """
    SELECT 'SELECT ' || string_agg(format('(SELECT count(*) FROM %s)', oid::regclass), '+')
      FROM pg_class WHERE relkind IN ('r', 't') AND relpersistence = 'p' \\gexec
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
    files: dict[str, str] = field(default_factory=dict)  # Of the tables that last, by name.
    live_rows: int = 0  # In all logged tables and catalogs, at the end of the last round.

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
        self.live_rows = int(sql(COUNT_ALL_ROWS))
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
        files = {table: server.sql(f"SELECT pg_relation_filepath('{table}')")
                 for table in (*TABLES, "still")}
        yield Shop(release, folder, server, tablespace, files=files)


def tar_options(release: Release) -> dict[str, list[str]]:
    """By name. A release has only the compressions that it was built with."""
    formats = {"gzip": ["-Z1"], "fetch": ["-Xfetch", "--manifest-checksums=SHA256"]}
    built = release.run("pg_config", "--configure").stdout
    for method in ("lz4", "zstd"):
        if release.major >= 15 and f"--with-{method}" in built:
            formats[method] = [f"--compress={method}"]
    return formats


@functools.cache
def record_shop(clusters: Clusters, folder: Path) -> Shop:
    """Three rounds, each after a backup in `chain`. Before 17 all three are full ones."""
    chain = make_directory(make_directory(folder) / "chain")

    def on_top_of(name: str) -> list[object]:
        return ["-i", chain / name / "backup_manifest"] if clusters.release.major >= 17 else []

    with running_shop(clusters, folder) as running:
        with running.under_load():
            for name, options in tar_options(clusters.release).items():
                running.basebackup(folder / name, "-Ft", *options)
            running.plain_basebackup(chain / "sunday")
        running.next_round()
        with running.under_load():
            running.basebackup(chain / "monday", "-Ft", "-Z1", *on_top_of("sunday"))
        running.next_round()
        with running.under_load():
            running.plain_basebackup(chain / "friday", *on_top_of("monday"))
        running.next_round()
        running.archive_all()
    return running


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


def assert_proved(shop: Shop, tools: Tools, source: object, *options: object,
                  env: Environment = None) -> None:
    """Up to the last round, where the check must read as many rows as the server had."""
    moment = shop.moments[-1]
    output = tools.walreplay("--prove", "--json", "-D", source, "--target-name", moment.name,
                             *options, env=env).stdout
    proof, summary, *_ = map(json.loads, output.splitlines())
    assert [proof[step]["outcome"] for step in ("manifest", "wal", "check")] == ["passed"] * 3
    assert parse_lsn(proof["recoverable"]["last_lsn"]) > parse_lsn(moment.lsn)
    assert summary["rows"] == shop.live_rows


def copy_of_primary(shop: Shop, data: Path) -> Path:
    """With a copy of the tablespace."""
    link, = (copy_tree(shop.folder / "primary", data) / "pg_tblspc").iterdir()
    space = copy_tree(link.readlink(), space_of(data))
    link.unlink()
    link.symlink_to(space)
    return data


def assert_rows_at_end(shop: Shop, data: Path) -> None:
    with Server(shop.release, data) as server:
        for table, condition in [("notes", "true"), ("invoices", "id <> 2")]:
            rows = server.sql(f"COPY (SELECT * FROM {table} WHERE {condition}) TO STDOUT")
            assert sorted(rows.splitlines()) == [
                row for row in shop.moments[-1].rows[table]
                if table == "notes" or not row.startswith("2\t")]
        assert server.sql("SELECT count(*) FROM still") == "5000"
        server.crash()


def assert_mended(shop: Shop, tools: Tools, source: object, data: Path, *options: object,
                  env: Environment = None) -> None:
    """Of a damaged page, a table that is cut short, and a lost file in the tablespace."""
    copy_of_primary(shop, data)
    flip_bit(data / shop.files["invoices"], 13)
    os.truncate(data / shop.files["still"], 100)
    (data / shop.files["notes"]).unlink()
    output = tools.pagediff("--mend", "-N", "--json", data, "--from", source, *options, env=env)
    assert {line["path"] for line in map(json.loads, output.stdout.splitlines())
            if line["type"] == "mended"} == set(shop.files.values())
    assert_rows_at_end(shop, data)
    discard(data)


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
    at = len(content) // 2 if at is None else at
    content[at] ^= 0x10
    path.write_bytes(content)
    # In repetitive data, a changed distance can lead to the very same bytes.
    if path.suffix == ".gz" and run(["gzip", "-t", path], status=None).returncode == 0:
        flip_bit(path, at + 1)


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
