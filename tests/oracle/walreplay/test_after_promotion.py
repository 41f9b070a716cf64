"""What the server and its programs go on to do with a cluster that walreplay has promoted."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import Server, copy_tree, format_lsn, give_to_server, make_directory, parse_lsn
from harness.compare import snapshot
from harness.incident import archive_everything, archive_settings

pytestmark = pytest.mark.one_release

ROWS = 25000
COUNT = "SELECT count(*) FROM t"


@dataclass(frozen=True)
class Origin:
    stopped: Path  # A cold copy, with a logical slot.
    backup: Path  # With its own WAL, as pg_basebackup makes it by default.
    primary: Path
    archive: Path
    amid_rows: int  # A segment boundary among small records.

    def restore(self, tools, source, data, *target):
        return json.loads(tools.walreplay(
            "-D", data if data.exists() else copy_tree(source, data), "-p", self.archive,
            *(target or ["--target-name", "good"]), "--promote", "--json", "-N").stdout)


@pytest.fixture(scope="module")
def origin(release, clusters, release_scratch):
    folder = make_directory(release_scratch / "after-promotion")
    archive = make_directory(folder / "archive")
    primary = clusters.create(folder / "primary", checksums=True, settings={
        "wal_level": "logical", "shared_preload_libraries": "pg_stat_statements"})
    with Server(release, primary, archive_settings(archive)) as server:
        server.sql("""CREATE EXTENSION pg_stat_statements; CREATE TABLE t (n int);
                      CREATE PUBLICATION everything FOR ALL TABLES;
                      SELECT pg_create_logical_replication_slot('feed', 'pgoutput')""")
    stopped = copy_tree(primary, folder / "stopped")
    with Server(release, primary, archive_settings(archive)) as server:
        server.client("pg_basebackup", "-D", folder / "backup", "--checkpoint=fast", "--no-sync")
        start = parse_lsn(server.sql("SELECT pg_current_wal_insert_lsn()"))
        server.sql(f"""INSERT INTO t SELECT generate_series(1, {ROWS});
                       SELECT pg_create_restore_point('good'); TRUNCATE t""")
        archive_everything(server)
    return Origin(stopped, folder / "backup", primary, archive, (start // 2**20 + 1) * 2**20)


def test_pg_rewind_takes_it_as_a_source_before_any_start(origin, release, tools, scratch):
    new, old = scratch / "new", copy_tree(origin.primary, scratch / "old")
    origin.restore(tools, origin.backup, new)
    release.run("pg_rewind", "-D", old, "--source-pgdata", new, "--no-sync")
    ours = copy_tree(old, scratch / "ours")
    tools.walreplay("-D", ours, "-p", origin.archive, "--promote", "-N")
    (old / "recovery.signal").touch()
    for data in (give_to_server(old), ours):
        with Server(release, data, {"restore_command": f"cp {origin.archive}/%f %p"}) as server:
            server.wait_for("SELECT NOT pg_is_in_recovery()")
            assert server.sql(COUNT) == str(ROWS)


def test_a_segment_that_promotion_fills_is_archived(origin, release, tools, scratch):
    data, archive = scratch / "data", copy_tree(origin.archive, scratch / "archive")
    summary = origin.restore(tools, origin.backup, data,
                             "--target-lsn", format_lsn(origin.amid_rows - 100), "--exclusive")
    assert summary["warnings"] == []
    begun = sorted(path.name for path in (data / "pg_wal").glob("00000002" + "?" * 16))
    assert len(begun) == 2
    with Server(release, data, archive_settings(archive)) as server:
        server.sql("INSERT INTO t VALUES (0)")
        archive_everything(server)
    assert all((archive / name).exists() for name in begun)


@pytest.mark.since(17)
@pytest.mark.parametrize("has_gap", [True, False])
def test_incremental_backups_can_be_taken_of_it(origin, release, tools, scratch, has_gap):
    data, full, increment, combined = (scratch / name for name in ("data", "full", "more", "both"))
    target = [] if has_gap else ["--target-lsn", format_lsn(origin.amid_rows - 9000)]
    assert origin.restore(tools, origin.backup, data, *target)["warnings"] == []
    for segment in (origin.backup / "pg_wal").glob("0*"):
        kept = data / "pg_wal" / (f"{segment.name}.partial" if has_gap else segment.name)
        assert kept.read_bytes() == segment.read_bytes()
    before = snapshot(data)
    assert origin.restore(tools, origin.backup, data, *target)["outcome"] == "already_there"
    assert snapshot(data) == before

    options = ["--checkpoint=fast", "--no-sync"]
    with Server(release, data, {"summarize_wal": "on"}) as server:
        server.client("pg_basebackup", "-D", full, *options)
        server.sql("INSERT INTO t VALUES (0)")
        server.client("pg_basebackup", "-D", increment, "-i", full / "backup_manifest", *options)
    release.run("pg_combinebackup", "--no-sync", full, increment, "-o", combined)
    tools.walreplay("-D", combined, "--promote", "-N")
    with Server(release, combined) as server:
        assert server.sql(COUNT) == str(ROWS + 1 if has_gap else 1)


def test_a_slot_that_lacks_its_wal_is_named_and_the_advice_works(origin, release, tools, scratch):
    data = scratch / "data"
    advice = origin.restore(tools, origin.stopped, data)["warnings"][0]
    assert 'slot "feed" needs WAL' in advice
    first, last = (parse_lsn(word) // 2**20 for word in advice.split() if "/" in word)
    for number in range(first, last):
        shutil.copy(origin.archive / f"00000001{number:016X}", data / "pg_wal")
    assert origin.restore(tools, origin.stopped, give_to_server(data))["warnings"] == []
    with Server(release, data) as server:
        assert server.sql("""
            SELECT count(*) FROM pg_logical_slot_get_binary_changes('feed', NULL, NULL,
                'proto_version', '1', 'publication_names', 'everything')
             WHERE get_byte(data, 0) = ascii('I')""") == str(ROWS)


def test_an_extensions_statistics_are_kept(origin, release, tools, scratch):
    origin.restore(tools, origin.stopped, scratch / "data")
    with Server(release, scratch / "data") as server:
        assert server.sql("""SELECT calls FROM pg_stat_statements
                              WHERE query LIKE 'CREATE PUBLICATION%'""") == "1"
