"""An online backup, its archive, and a DELETE that someone regrets: what restores are tested on."""

import shlex
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .process import copy_tree, give_to_server, make_directory
from .release import Release
from .server import Clusters, Server, Settings
from .workload import tablespace_of

# Everything that the tables hold, in one line.
CONTENT = """
SELECT (SELECT count(*) || ' ' || md5(string_agg(o::text, '' ORDER BY id)) FROM orders o),
       (SELECT count(*) || ' ' || md5(string_agg(s::text, '' ORDER BY id)) FROM stock s),
       (SELECT string_agg(gid, ',' ORDER BY gid) FROM pg_prepared_xacts)
"""

BEFORE_BACKUP = """
CREATE EXTENSION amcheck;
CREATE TABLESPACE attic LOCATION :'attic';
CREATE TABLE orders (id int PRIMARY KEY, note text);
CREATE TABLE stock (id int PRIMARY KEY, count int) TABLESPACE attic;
CREATE TABLE doomed AS SELECT generate_series(1, 500) n;
CREATE UNLOGGED TABLE fleeting (id int PRIMARY KEY);
INSERT INTO orders SELECT g, md5(g::text) FROM generate_series(1, 3000) g;
INSERT INTO stock SELECT g, 10 FROM generate_series(1, 1000) g;
INSERT INTO fleeting VALUES (1);
BEGIN; SELECT FROM stock WHERE id < 5 FOR KEY SHARE; PREPARE TRANSACTION 'ended';
"""

BEFORE_RESTORE_POINT = """
UPDATE stock SET count = count - 1 WHERE id % 3 = 1;
COMMIT PREPARED 'ended';
DROP TABLE doomed;
DELETE FROM orders WHERE id > 2000;
VACUUM orders;
VACUUM FULL pg_database;
CREATE UNLOGGED TABLE newer (id int PRIMARY KEY);
SELECT pg_replication_origin_create('afar'), pg_replication_origin_advance('afar', '7/70');
CHECKPOINT;
INSERT INTO orders SELECT g, repeat(md5(g::text), 20) FROM generate_series(5001, 6500) g;
SELECT pg_create_restore_point('calm');
"""

BEFORE_MISTAKE = """
BEGIN; SELECT FROM stock WHERE id < 5 FOR KEY SHARE;
SAVEPOINT s; INSERT INTO orders VALUES (-1, 'prepared'); PREPARE TRANSACTION 'open';
SELECT FROM stock WHERE id < 5 FOR SHARE;
BEGIN; INSERT INTO orders VALUES (-2, 'never'); ROLLBACK;
UPDATE orders SET note = 'last good' WHERE id % 100 = 0;
"""


def archive_settings(archive: Path) -> Settings:
    return {"archive_mode": "on", "archive_command": f"cp %p {shlex.quote(str(archive))}/%f"}


def archive_everything(server: Server) -> None:
    """Waits until all WAL written so far is in the archive."""
    segment = server.sql("SELECT pg_walfile_name(pg_switch_wal())")
    done = f"pg_wal/archive_status/{segment}.done"
    server.wait_for(f"SELECT (pg_stat_file('{done}', true)).size IS NOT NULL")


def check_indexes(server: Server) -> None:
    """Raises if amcheck finds a fault in a table's B-tree, or a row that it lacks."""
    assert server.sql("""SELECT count(bt_index_check(oid, true)) FROM pg_class
                          WHERE relname IN ('orders_pkey', 'stock_pkey')""") == "2"


@dataclass(frozen=True)
class Incident:
    """Shared between tests: use copy_backup, and copy the archive before adding to it."""

    release: Release
    folder: Path
    bad_xid: str
    bad_time: str  # When that transaction committed.
    bad_lsn: str  # Between its changes and its commit.
    content_before: str  # CONTENT, just before it.
    content_at_end: str

    @property
    def backup(self) -> Path:
        """Unpacked from tar, so with a tablespace_map and no WAL."""
        return self.folder / "backup"

    @property
    def archive(self) -> Path:
        return self.folder / "archive"

    @property
    def attic(self) -> Path:
        """The primary's tablespace, which no restore may touch."""
        return self.folder / "attic"

    def copy_backup(self, data: Path) -> Path:
        copy_tree(tablespace_of(self.backup), tablespace_of(data))
        return copy_tree(self.backup, data)

    def arguments(self, data: Path, wal: Path | None = None) -> list[object]:
        """What walreplay needs for a copy of the backup."""
        return ["-D", data, "-p", wal or self.archive, "-T", f"{self.attic}={tablespace_of(data)}"]

    def point_map_at_copy(self, data: Path) -> Path:
        """The server has no -T: its recovery needs the tablespace_map edited instead."""
        tablespace_map = data / "tablespace_map"
        if tablespace_map.exists():
            text = tablespace_map.read_text()
            tablespace_map.write_text(text.replace(str(self.attic), str(tablespace_of(data))))
        return data

    @contextmanager
    def recovering_server(self, data: Path, settings: Settings,
                          wal: Path | None = None) -> Iterator[Server]:
        """A server that has recovered `data` and, unless told to pause, been promoted."""
        self.point_map_at_copy(data)
        (data / "recovery.signal").touch()
        give_to_server(data / "recovery.signal")
        settings = {"restore_command": f"cp {shlex.quote(str(wal or self.archive))}/%f %p",
                    "recovery_target_action": "promote", "hot_standby": "off", **settings}
        with Server(self.release, data, settings) as server:
            deadline = time.monotonic() + 60
            while "database system is ready to accept" not in server.log:
                assert time.monotonic() < deadline and "is shut down" not in server.log, server.log
                time.sleep(0.005)
            yield server


def _unpack(tar: Path, destination: Path) -> None:
    with tarfile.open(tar) as members:
        members.extractall(destination)
    give_to_server(destination).chmod(0o700)


def record_incident(clusters: Clusters, folder: Path) -> Incident:
    archive = make_directory(folder / "archive")
    primary = clusters.create(folder / "primary", checksums=True,
                              settings={"track_commit_timestamp": "on"})
    with Server(clusters.release, primary, archive_settings(archive)) as server:
        server.sql(BEFORE_BACKUP, variables={"attic": make_directory(folder / "attic")})
        server.client("pg_basebackup", "-D", folder / "tar", "--format=tar", "--checkpoint=fast",
                      "--wal-method=fetch", "--no-sync", "--no-manifest")
        server.sql(BEFORE_RESTORE_POINT + BEFORE_MISTAKE)
        content_before = server.sql(CONTENT)
        xid, lsn = server.sql("""BEGIN; DELETE FROM orders WHERE id > 10;
                                 SELECT pg_current_xact_id(), pg_current_wal_insert_lsn();
                                 COMMIT""").split("|")
        moment = server.sql(f"SELECT pg_xact_commit_timestamp('{xid}')")
        server.sql("UPDATE stock SET count = 0 WHERE id > 500; ROLLBACK PREPARED 'open'")
        incident = Incident(clusters.release, folder, xid, moment, lsn, content_before,
                            server.sql(CONTENT))
        archive_everything(server)
    for tar in (folder / "tar").iterdir():
        _unpack(tar, incident.backup if tar.stem == "base" else tablespace_of(incident.backup))
        tar.unlink()
    for segment in (incident.backup / "pg_wal").rglob("0*"):
        segment.unlink()
    return incident
