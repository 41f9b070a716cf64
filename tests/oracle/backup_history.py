"""A stopped cluster, a backup of it and the archive in between, and ways to harm their files."""

import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path
from random import Random

from harness import Clusters, Release, Server, copy_tree, give_to_server, make_directory
from harness.incident import archive_everything, archive_settings
from pagediff_support import PAGE, overwrite, read_page

SCHEMA = """
CREATE EXTENSION amcheck;
CREATE TABLE accounts (id serial PRIMARY KEY, owner text, balance int, scan text);
CREATE INDEX accounts_owner ON accounts (owner);
CREATE TABLE cold (id int PRIMARY KEY, note text);
CREATE TABLE diary (entry text);
CREATE TABLE vacant (id int);
CREATE UNLOGGED TABLE fleeting (id int);
INSERT INTO accounts (owner, balance) SELECT md5(g::text), 0 FROM generate_series(1, 3000) g;
INSERT INTO cold SELECT g, md5(g::text) FROM generate_series(1, 1000) g;
INSERT INTO diary SELECT md5(g::text) FROM generate_series(1, 1000) g;
VACUUM accounts;
"""

WORK = """
UPDATE accounts SET balance = balance + :round, owner = owner || :round WHERE id % 7 = :round;
DELETE FROM accounts WHERE id % 50 = :round;
INSERT INTO accounts (owner, scan) SELECT 'new ' || g, (SELECT string_agg(md5(n || ' ' || g), '')
    FROM generate_series(1, 200) n) FROM generate_series(1, 5) g;
BEGIN; SELECT FROM accounts WHERE id < 9 FOR KEY SHARE;
SAVEPOINT s; UPDATE accounts SET balance = -1 WHERE id < 9; COMMIT;
INSERT INTO diary VALUES ('round ' || :round);
CREATE TABLE :made AS SELECT generate_series(1, 500) n;
"""

HARMS = ("removed", "cut", "zeroed", "older page", "older file")


def dumped_rows(server: Server) -> str | None:
    """Everything that pg_dump reads. None if that fails, or if amcheck finds a fault."""
    dump = server.client("pg_dump", "--no-unlogged-table-data", status=None)
    if server.release.major >= 14:
        check = server.client("pg_amcheck", "--heapallindexed", status=None)
    else:
        check = server.client("psql", "-Xc", "SELECT bt_index_check(oid, true) FROM pg_class"
                              " WHERE relam = 403 AND relkind = 'i'", status=None)
    if dump.returncode != 0 or check.returncode != 0:
        return None
    # A sequence that comes out of the WAL is up to 32 ahead, as after any crash.
    return re.sub(r"^(\\(un)?restrict|SELECT pg_catalog.setval).*\n", "", dump.stdout, flags=re.M)


@dataclass(frozen=True)
class BackupHistory:
    """Shared between tests: copy before changing anything."""

    release: Release
    folder: Path
    rows: str
    paths: dict[str, str]  # Of the relations that were there before the backup.
    middle_time: str  # Between two commits after the backup.

    @property
    def older(self) -> Path:
        """The cluster some work before the backup."""
        return self.folder / "older"

    @property
    def backup(self) -> Path:
        """Plain, with a manifest and without WAL."""
        return self.folder / "backup"

    @property
    def archive(self) -> Path:
        """It lacks the last segment, as that of a stopped server may."""
        return self.folder / "archive"

    @property
    def cluster(self) -> Path:
        """Its pg_wal has only the last two segments."""
        return self.folder / "cluster"

    def harm(self, data: Path, path: str, how: str, chooser: Random) -> None:
        """Where there is no older state of the file, a page is zeroed instead."""
        file, old = data / path, self.older / path
        blocks = max(1, file.stat().st_size // PAGE)
        changed = [block for block in range(min(blocks, old.stat().st_size // PAGE))
                   if read_page(old, block) != read_page(file, block)] if old.exists() else []
        if how == "removed" or file.stat().st_size < PAGE:
            file.unlink()
        elif how == "cut":
            file.write_bytes(file.read_bytes()[:chooser.randrange(2 * blocks) * PAGE // 2])
        elif how == "older page" and changed:
            block = chooser.choice(changed)
            overwrite(file, block * PAGE, read_page(old, block))
        elif how == "older file" and changed:
            file.write_bytes(old.read_bytes())
        else:
            overwrite(file, chooser.randrange(blocks) * PAGE, bytes(PAGE))

    def random_path(self, chooser: Random) -> str:
        folder = Path(self.paths["accounts"]).parent
        return chooser.choice([*self.paths.values(), "pg_xact/0000", "pg_multixact/members/0000",
                               f"{folder}/pg_filenode.map"])


@functools.cache
def record_backup_history(clusters: Clusters, folder: Path, checksums: bool) -> BackupHistory:
    release = clusters.release
    archive = make_directory(folder / "archive")
    cluster = clusters.create(folder / "cluster", checksums=checksums)

    def work(server: Server, number: int) -> None:
        server.sql(WORK, variables={"round": number, "made": f"made_{number}"})

    with Server(release, cluster) as server:
        server.sql(SCHEMA)
    copy_tree(cluster, folder / "older")
    with Server(release, cluster, archive_settings(archive)) as server:
        work(server, 1)
        server.sql("UPDATE cold SET note = 'later' WHERE id % 9 = 0")
        paths = json.loads(server.sql("""
            SELECT json_object_agg(relname, pg_relation_filepath(oid)) FROM pg_class
             WHERE relpersistence = 'p' AND relkind <> 'v' AND (oid >= 16384 OR relname IN
                   ('pg_class', 'pg_attribute', 'pg_type_oid_index', 'pg_database'))"""))
        server.client("pg_basebackup", "-D", folder / "backup", "--checkpoint=fast", "--no-sync",
                      "--wal-method=none")
        work(server, 2)
        middle_time = server.sql("SELECT clock_timestamp()")
        for number in (3, 4):
            server.sql("SELECT pg_switch_wal(); CHECKPOINT; VACUUM accounts")
            work(server, number)
        archive_everything(server)
    with Server(release, cluster) as server:
        server.sql("UPDATE accounts SET balance = 99 WHERE id % 200 = 0")
        rows = dumped_rows(server)
    assert rows is not None
    last = release.controldata(cluster)["Latest checkpoint's REDO WAL file"]
    segments = sorted(path for path in (cluster / "pg_wal").glob("?" * 24) if path.name <= last)
    for segment in segments[:-2]:
        segment.unlink()
    (archive / last).unlink(missing_ok=True)
    give_to_server(folder)
    return BackupHistory(release, folder, rows, dict(sorted(paths.items())), middle_time)
