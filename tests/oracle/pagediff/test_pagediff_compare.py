"""pagediff A B on real primaries and standbys: silent when healthy, exact when not."""

import os
import re
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Server, copy_tree, make_directory, recover
from pagediff_support import (ALL_FROZEN, PAGE, flip, flip_map_bits, item_position, map_page,
                              overwrite, read_page, report, snapshot)

one_release = pytest.mark.one_release


def test_a_primary_and_its_recovered_standby_have_no_findings(workload, tools):
    compared = report(tools, workload.primary, workload.recovered, status=0)
    assert [note for note in compared.summary["notes"] if "CREATE DATABASE" not in note] == []
    assert compared.summary["pages"] > 2000
    for data in (workload.primary, workload.recovered):
        assert report(tools, "--check", data, status=0).summary["notes"] == []
    # They are not simply equal.
    exact = report(tools, "--exact", "-n", 10, workload.primary, workload.recovered)
    assert exact.summary["findings"] > 1000


@one_release
def test_a_streaming_standby_that_serves_queries_has_no_findings(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    standby = scratch / "standby"
    with Server(release, primary) as first:
        first.sql("CREATE TABLE t (id serial PRIMARY KEY, v int); CREATE INDEX ON t USING hash (v);"
                  "CREATE UNLOGGED TABLE u AS SELECT 1 AS v; CREATE SEQUENCE s INCREMENT -7")
        first.client("pg_basebackup", "-D", standby, "-R", "-c", "fast", "--no-sync")
        backup = report(tools, "--check", standby, status=0)
        assert "still needs recovery (it is a base backup)" in backup.summary["notes"][0]
        with Server(release, standby, {"wal_log_hints": "on"}) as second:
            first.sql("INSERT INTO t (v) SELECT n % 50 FROM generate_series(1, 5000) n; VACUUM t;"
                      "DELETE FROM t WHERE id % 3 = 0 AND id < 2000; SELECT nextval('s');"
                      "SET enable_seqscan = off; SET enable_bitmapscan = off;"
                      "SELECT sum(v) FROM t WHERE id < 1000; SELECT sum(id) FROM t WHERE v = 3;"
                      "BEGIN; UPDATE t SET v = 0 WHERE id = 4000; PREPARE TRANSACTION 'open';"
                      "INSERT INTO t (v) SELECT 1 FROM generate_series(1, 500)")
            end = first.sql("SELECT pg_current_wal_lsn()")
            second.wait_for(f"SELECT pg_last_wal_replay_lsn() >= '{end}'")
            second.sql("SELECT count(*) FROM t")
            assert "is running" in tools.pagediff(primary, standby, status=2).stderr
            first.stop()
            last = release.controldata(primary)["Latest checkpoint location"]
            second.wait_for(f"SELECT pg_last_wal_replay_lsn() > '{last}'")
    assert report(tools, primary, standby, status=0).summary["notes"] == []
    report(tools, "--check", standby, status=0)


def recover_to_end_of(primary, release, standby):
    end = release.controldata(primary)["Latest checkpoint location"]
    recover(release, standby, primary / "pg_wal", {"recovery_target_lsn": end})


@one_release
def test_failed_index_builds_are_excused_but_not_a_usable_index(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    standby = copy_tree(primary, scratch / "standby")
    with Server(release, primary) as server:
        good = server.sql("""CREATE TABLE t AS SELECT generate_series(1, 900) n;
                             CREATE INDEX good ON t USING gin ((ARRAY[n]));
                             SELECT pg_relation_filepath('good')""")
        for method in ("gin ((ARRAY[1 / (n - 800)]))", "gist (box(point(n, 1 / (n - 800))))",
                       "spgist (point(n, 1 / (n - 800)))"):
            failed = server.client("psql", "-Xc", f"CREATE INDEX CONCURRENTLY ON t USING {method}",
                                   status=1)
            assert "division by zero" in failed.stderr
        # A crash in the middle of a build leaves a file that no relation has.
        server.sql("""CREATE FUNCTION crash(int) RETURNS int[] IMMUTABLE LANGUAGE sql
                      AS 'SELECT ARRAY[$1] FROM pg_sleep(600)'""")
        with ThreadPoolExecutor() as pool:
            pool.submit(server.client, "psql", "-Xc", "CREATE INDEX ON t USING gin (crash(n))",
                        status=None)
            server.wait_for("SELECT bool_or(wait_event = 'PgSleep') FROM pg_stat_activity")
            server.sql("CHECKPOINT")
            server.crash()
    with Server(release, primary):
        pass
    recover_to_end_of(primary, release, standby)
    report(tools, primary, standby, status=0)
    exact = report(tools, "--exact", primary, standby)
    assert len([message for message in exact.messages
                if re.match(r"block 0, page kind: \S*G\S+ / past the end", message)]) == 4

    overwrite(primary / good, 0, bytes(8))
    overwrite(standby / good, 0, bytes(PAGE))
    assert report(tools, primary, standby).messages == ["block 0, page kind: GIN / uninitialised"]


@one_release
def test_metapages_of_older_releases_may_be_updated_on_one_side(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    with Server(release, primary) as server:
        btree, spgist = server.sql("""
            CREATE TABLE t (n numeric); INSERT INTO t VALUES (0);
            CREATE INDEX b ON t (n); CREATE INDEX s ON t USING spgist ((n::text));
            SELECT pg_relation_filepath('b'), pg_relation_filepath('s')""").split("|")
    # As pg_upgrade leaves a vacuumed B-tree of release 12, and an SP-GiST index of release 10.
    overwrite(primary / btree, 12, struct.pack("<H", 64))
    overwrite(primary / btree, 56, struct.pack("<d", 50))
    overwrite(primary / spgist, 12, struct.pack("<H", 24))
    standby = copy_tree(primary, scratch / "standby")
    with Server(release, primary) as server:
        server.sql("INSERT INTO t SELECT generate_series(1, 1000)")
    recover_to_end_of(primary, release, standby)
    report(tools, primary, standby, status=0)
    assert {"block 0, pd_lower: 64 / 72", "block 0, pd_lower: 92 / 24"} <= set(
        report(tools, "--exact", "-R", "b", "-R", "s", primary, standby).messages)
    overwrite(standby / btree, 12, struct.pack("<H", 24))
    assert "block 0, pd_lower: 64 / 24" in report(tools, primary, standby).messages


@one_release
def test_files_of_work_that_never_committed_are_excused(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary", settings={"allow_in_place_tablespaces": "on"})
    with Server(release, primary) as server:
        space, table = server.sql("""
            CREATE TABLESPACE space LOCATION ''; CREATE TABLE t AS SELECT generate_series(1, 900) n;
            SELECT oid, pg_relation_filepath('t') FROM pg_tablespace WHERE spcname = 'space'
            """).split("|")
    standby = copy_tree(primary, scratch / "standby")
    # As a crash leaves a rewrite whose WAL was not flushed, and ALTER DATABASE SET TABLESPACE.
    orphan = shutil.copy(primary / table, (primary / table).with_name("99999"))
    overwrite(orphan, 0, struct.pack("<I", 9))
    database = (primary / table).parent
    copy_tree(database, next((primary / f"pg_tblspc/{space}").iterdir()) / database.name)
    assert "nothing uses" in report(tools, primary, standby, status=0).summary["notes"][0]
    assert "nothing uses" in report(tools, "--check", primary, status=0).summary["notes"][0]
    report(tools, "--check", "--quick", primary, status=0)
    report(tools, "--exact", primary, standby)
    # Pages that both sides have must still agree, and be sound.
    shutil.copy(orphan, standby / orphan.relative_to(primary))
    overwrite(orphan, PAGE + 12, struct.pack("<H", 9000))
    assert report(tools, primary, standby).blocks("differs") == {1}
    assert report(tools, "--check", primary).blocks("damaged_page") == {1}


@one_release
def test_a_flag_that_a_crash_left_on_one_side_is_excused_only_if_true(release, clusters, tools,
                                                                      scratch):
    a = clusters.create(scratch / "a")
    with Server(release, a) as server:
        table = server.sql("""CREATE TABLE t AS SELECT generate_series(1, 600) n; VACUUM t;
                              DELETE FROM t WHERE n = 1; BEGIN; DELETE FROM t WHERE n = 300; ABORT;
                              SELECT pg_relation_filepath('t')""")
    b = copy_tree(a, scratch / "b")
    flip(a / table, PAGE + 10, 4)
    assert "PD_ALL_VISIBLE on 1 page" in report(tools, a, b, status=0).summary["notes"][0]
    assert report(tools, "--exact", a, b).blocks("differs") == {1}
    flip(a / table, 10, 4)  # It has a deleted row.
    flip(b / table, 2 * PAGE + 10, 4)  # The maps have its bit.
    assert report(tools, a, b).blocks("differs") == {0, 2}
    for data in (a, b):
        release.run("pg_checksums", "--enable", "--no-sync", data)
    assert report(tools, a, b).blocks("differs") == {0, 1, 2}


@one_release
def test_rows_that_one_side_lacks_are_printed(release, clusters, tools, scratch):
    a = clusters.create(scratch / "a")
    with Server(release, a) as server:
        server.sql("""CREATE TYPE mood AS ENUM ('sad', 'glad');
                      CREATE TABLE t (id int, gone int, "Name" text, mood mood, tags int[]);
                      INSERT INTO t VALUES (1, 0, 'O''Neil', 'sad', NULL), (2, 0, '', 'sad', '{}');
                      ALTER TABLE t DROP gone; CREATE TABLE u (id int)""")
    b = copy_tree(a, scratch / "b")
    with Server(release, b) as server:
        server.sql("""DELETE FROM t WHERE id = 1;
                      UPDATE t SET mood = 'glad', tags = '{1,2}' WHERE id = 2;
                      INSERT INTO u SELECT generate_series(1, 7);
                      BEGIN; INSERT INTO t (id) VALUES (3); ROLLBACK""")
    text = tools.pagediff("-R", "t", "-R", "u", a, b, status=1).stdout
    assert re.findall("^    (.*)", text, re.M) == [
        """deleted in B: id=1, "Name"='O''Neil', mood='sad', tags=NULL""",
        """updated in B: id=2, "Name"='', mood='sad', tags='{}'""",
        """only in B: id=2, "Name"='', mood='glad', tags='{1,2}'""",
        *(f"only in B: id={key}" for key in range(1, 6)), "... and 2 more rows"]
    rows = [row for found in report(tools, "-R", "t", b, a).findings for row in found["rows"]]
    assert rows[0] == {"label": "deleted in A",
                       "columns": {"id": "1", "Name": "O'Neil", "mood": "sad", "tags": None}}


HOSTILE = 'we<b>ird "\x1b[31m'


@pytest.fixture(scope="session")
def shop(release, clusters, release_scratch):
    """A stopped cluster without checksums, and the paths of its relations."""
    data = clusters.create(release_scratch / "compared-shop")
    with Server(release, data) as server:
        server.sql(f"""
            CREATE TABLE t (id int PRIMARY KEY, name text);
            INSERT INTO t SELECT n, 'customer ' || n FROM generate_series(1, 1000) n;
            VACUUM FREEZE t;
            CREATE TABLE "{HOSTILE.replace('"', '""')}" AS SELECT E'a\\n\\x1b' AS v;
            CREATE TABLE young AS SELECT 1 AS v;
            BEGIN; INSERT INTO young VALUES (2); ROLLBACK;
            CREATE TABLE empty (v int);
            CREATE UNLOGGED TABLE unlogged AS SELECT 1 AS v;
            CREATE SEQUENCE s; SELECT nextval('s')""")
        rows = server.sql("SELECT pg_relation_filepath(oid), relname FROM pg_class "
                          "WHERE relnamespace = 'public'::regnamespace").split("\n")
    return data, {name: path for path, name in (row.split("|") for row in rows)}


@pytest.fixture
def twins(shop, scratch):
    data, paths = shop
    copy = copy_tree(data, scratch / "copy")
    return data, copy, {name: copy / path for name, path in paths.items()}


def test_one_changed_character_names_the_table_the_row_and_the_column(twins, release, tools):
    a, b, files = twins
    with Server(release, copy_tree(a, b.with_name("oracle"))) as server:
        block, item = server.sql("SELECT ctid FROM t WHERE id = 200").strip("()").split(",")
    overwrite(files["t"], files["t"].read_bytes().index(b"customer 200"), b"k")
    lines = tools.pagediff(a, b, status=1).stdout.split("\n")
    assert lines[1].split() == ["postgres.public.t", "1", "1", "of", "7",
                                str(files["t"].relative_to(b))]
    assert lines[3:5] == ["postgres.public.t",
                          f"  block {block}, item {item}, column name: customer 200 / kustomer 200"]
    assert tools.pagediff("-q", a, b, status=1).stdout == ""
    for name in ("t", "public.t", "postgres.public.T", files["t"].name, files["t"].relative_to(b)):
        assert len(report(tools, "-R", name, a, b).findings) == 1
    report(tools, "-R", "t_pkey", a, b, status=0)
    assert "is named nothing" in tools.pagediff("-R", "nothing", a, b, status=2).stderr
    (blamed,) = report(tools, "-p", a, a, b).findings
    assert blamed["record"]["type"] == "Heap2/VISIBLE"


@one_release
def test_two_files_are_compared_by_block_item_and_field(twins, tools, scratch):
    a, b, files = twins
    original = a / files["t"].relative_to(b)
    overwrite(files["t"], item_position(files["t"], 2, 3) + 4, struct.pack("<I", 741))
    assert tools.pagediff(original, files["t"], status=1).stdout == (
        "block 2, item 3, xmax: 0 / 741\n1 difference; 7 pages compared\n")
    # A map is known by its content too, or all its bits would be masked as unused space.
    for names in (("old_vm.bak", "new"), ("x", "y")):
        old, new = (shutil.copy(f"{original}_vm", scratch / name) for name in names)
        flip_map_bits(new, 2, 3)
        assert tools.pagediff(old, new, status=1).stdout.startswith(
            "heap block 2: all-frozen / not set\n")
    shown = tools.pagediff("--show", new).stdout
    two = tools.pagediff("--show", "-B", 4, "-B", 1, original).stdout
    assert re.findall(r"^block (\d+)", two, re.M) == ["4", "1"]
    assert shown.endswith("  heap block 0-1: all-frozen\n  heap block 2: not set\n"
                          "  heap block 3-6: all-frozen\n  heap block 7-32671: not set\n")


@one_release
def test_output_is_capped_and_shared_between_relations(twins, tools):
    a, b, files = twins
    files["t"].write_bytes(files["t"].read_bytes().replace(b"customer", b"kustomer"))
    flip(files[HOSTILE], item_position(files[HOSTILE], 0, 1) + 25, 2)
    text = tools.pagediff(a, b, status=1).stdout
    assert "... and 901 more" in text and "\x1b" not in text
    assert r"column v: a\x0a\x1b / c\x0a\x1b" in text.lower()
    assert text == tools.pagediff("-j", 5, a, b, status=1).stdout
    everything = report(tools, a, b)
    assert len(everything.findings) == everything.summary["findings"] == 1001
    assert everything.relations[0]["affected_blocks"] == [{"first": 0, "last": 6}]
    assert everything.findings[-1]["a"] == "a\n\x1b"


@one_release
def test_transaction_status_and_hints_that_contradict_it(twins, tools):
    a, b, files = twins
    second = item_position(files["young"], 0, 2)
    (aborted,) = struct.unpack_from("<I", read_page(files["young"], 0), second)
    flip(files["young"], second + 21, 0x02)
    report(tools, a, b, status=0)
    flip(files["young"], second + 21, 0x03)
    assert report(tools, a, b).messages == [
        f"block 0, item 2: in B, XMIN_COMMITTED is set, but transaction {aborted} aborted"]
    flip(b / "pg_xact/0000", aborted // 4, 3 << aborted % 4 * 2)
    assert report(tools, a, b).messages == [f"transaction {aborted}: aborted / committed"]
    flip(b / "pg_multixact/members/0000", 8, 5)
    flip(b / "global/pg_filenode.map", 12, 1)
    assert [line["relation"] for line in report(tools, a, b).relations] == [
        "pg_xact", "pg_multixact/members", "global/pg_filenode.map"]


@one_release
@pytest.mark.parametrize("hints", [0x0A, 0x05], ids=["never inserted", "deleted by nobody"])
def test_hints_that_hide_a_row_on_one_side_are_found(twins, release, tools, scratch, hints):
    _, a, files = twins
    position = item_position(files["young"], 0, 1) + 21
    overwrite(files["young"], position, b"\x09")  # XMIN_COMMITTED and XMAX_INVALID.
    shown = shutil.copy(files["young"], scratch / "shown")
    overwrite(files["young"], position, bytes([hints]))
    hidden = shutil.copy(files["young"], scratch / "hidden")
    assert [finding["field"] for finding in report(tools, shown, hidden).findings] == ["hint bits"]
    assert report(tools, "--check", a).blocks("wrong_hint") == {0}
    with Server(release, a) as server:
        assert server.sql("SELECT count(*) FROM young") == "0"


@one_release
def test_an_init_fork_must_be_on_both_sides_or_on_neither(twins, tools):
    a, b, files = twins
    files["t"].with_name("99999_init").touch()
    report(tools, a, b, status=0)
    os.rename(f"{files['unlogged']}_init", f"{files['t']}_init")
    found = report(tools, a, b)
    assert [line["relation"] for line in found.relations] == [
        "postgres.public.t", "postgres.public.unlogged"]
    assert found.messages == ["init, file: absent / 0 blocks", "init, file: 0 blocks / absent"]


@one_release
def test_init_forks_that_are_named_as_files_are_compared(twins, tools, scratch):
    old, new = (shutil.copy(twins[2]["t_pkey"], scratch / name) for name in ("1_init", "2_init"))
    flip(new, 28, 1)
    assert report(tools, old, new).messages == ["init block 0, btm_version: 4 / 5"]


@one_release
def test_a_sequence_may_lead_only_by_what_was_logged_ahead(twins, tools):
    a, b, files = twins
    values = item_position(files["s"], 0, 1) + 24
    overwrite(files["s"], values, struct.pack("<qq", 33, 0))
    report(tools, a, b, status=0)
    overwrite(files["s"], values, struct.pack("<qq", 65, 0))
    assert "block 0, item 1, last_value: 1 / 65" in report(tools, a, b).messages


@one_release
def test_which_files_must_exist_and_how_long_they_must_be(twins, tools):
    a, b, files = twins
    files["unlogged"].write_bytes(b"x" * PAGE)
    files["t"].with_name("t3_99999").write_bytes(b"x" * PAGE)
    report(tools, "--exact", a, b, status=0)
    files["t"].with_name("99999").touch()
    files["t"].with_name(files["t"].name + "_fsm").unlink()
    os.truncate(files["t"], 9 * PAGE)
    report(tools, a, b, status=0)
    assert report(tools, "--exact", a, b).messages == [
        "file: 7 blocks / 9 blocks", "fsm, file: 3 blocks / absent", "file: absent / 0 blocks"]
    os.truncate(files["t"], 6 * PAGE)
    files["empty"].unlink()
    assert report(tools, a, b).messages == ["block 6, page kind: heap / past the end",
                                            "file: 0 blocks / absent"]
    os.truncate(files["t"], 6 * PAGE + 100)
    assert "not a whole number of pages" in report(tools, a, b).messages[0]


@one_release
def test_folders_of_relations_with_files_over_a_gigabyte(shop, tools, scratch):
    data, paths = shop
    for side in "ab":
        folder = make_directory(scratch / side)
        (folder / "16384").touch()
        os.truncate(folder / "16384", 1 << 30)
        shutil.copy(data / paths["t"], folder / "16384.1")
        (folder / "16384_vm").write_bytes(map_page(b"") * 5)
    flip(folder / "16384.1", item_position(folder / "16384.1", 3, 1) + 4, 9)
    flip_map_bits(folder / "16384_vm", 131075, ALL_FROZEN)
    assert report(tools, scratch / "a", folder).messages == [
        "block 131075, item 1, xmax: 0 / 9",
        "heap block 131075: not set / all-frozen without all-visible"]
    assert "block 131075: heap" in tools.pagediff("--show", "-B", 131075, folder / "16384.1").stdout


@one_release
def test_clusters_at_different_positions_say_so_first(workloads, tools):
    pgbench = workloads("pgbench")
    before = snapshot(pgbench.base)
    first = tools.pagediff(pgbench.base, pgbench.primary, status=1).stdout.split("\n")[0]
    assert first.startswith("note: the clusters are at different LSNs")
    assert snapshot(pgbench.base) == before
    other = workloads("everything")
    strangers = report(tools, "-n", 1, pgbench.base, other.primary)
    assert "not copies of one cluster" in strangers.summary["notes"][0]
    refused = tools.pagediff("--check", "-p", other.wal, pgbench.base, status=2)
    assert "is of system" in refused.stderr


@one_release
def test_wrong_use_gets_a_message(shop, tools, scratch):
    data, paths = shop
    file = data / paths["t"]
    for arguments, message in [
            ([data], "expected two files or two directories"),
            ([data, file], "one is a directory and one is not"),
            ([file, scratch / "nothing"], "No such file"),
            ([data, scratch], "neither a global/pg_control nor any relation's files"),
            ([file, f"{file}_vm"], "of the vm fork"),
            (["--check", "--exact", data], "--exact does not go with"),
            (["--check", file.parent], "not a data directory"),
            (["--show", data], "not a regular file"),
            (["--html", scratch, data, data], "--html needs a file")]:
        assert message in tools.pagediff(*arguments, status=2).stderr


@pytest.mark.since(15)
def test_a_map_lost_by_create_database_is_excused_but_a_wrong_bit_is_not(workloads, tools, scratch):
    everything = workloads("everything")
    exact = report(tools, "--exact", "-R", "logged.pg_catalog.pg_am", everything.primary,
                   everything.recovered)
    assert "heap block 0: all-frozen / not set" in exact.messages
    masked = report(tools, "-R", "logged.pg_catalog.pg_am", everything.primary,
                    everything.recovered, status=0).summary
    assert masked["masked_map_bits"] == 2 and "2 bits" in masked["notes"][0]
    data = everything.copy_primary(scratch / "data")
    flip(data / exact.relations[0]["path"], 10, 4)
    found = report(tools, data, everything.recovered)
    assert "heap block 0: all-frozen / not set" in found.messages


def test_scratch_clusters_are_compared_as_clusters(tools, scratch):
    loaded, empty = scratch / "loaded", scratch / "empty"
    tools.walload("--init", loaded, "--pg-version", 18)
    copy_tree(loaded, empty)
    tools.walload("-D", loaded, "--columns", "a int", "--freeze", "-", input="1\n")
    compared = report(tools, loaded, empty)
    assert "different LSNs" in compared.summary["notes"][0]
    assert [line["relation"] for line in compared.relations] == ["base/5/16384", "pg_xact"]
    tools.walreplay("-D", empty, "-p", loaded / "pg_wal")
    assert report(tools, "--exact", loaded, empty, status=0).summary["notes"] == []


@one_release
def test_one_table_at_two_moments_and_against_a_cluster(workloads, tools, scratch):
    pgbench = workloads("pgbench")
    commits = re.findall(r"lsn: (\S+), prev \S+ desc: COMMIT", tools.waldump(
        "-p", pgbench.wal, "-s", pgbench.start_lsn, "-r", "Transaction").stdout)
    for name, lsn in [("earlier", commits[-100]), ("later", pgbench.end_lsn)]:
        tools.walreplay("-D", pgbench.base, "-p", pgbench.wal, "--relation", "pgbench_branches",
                        "--output", scratch / name, "--target-lsn", lsn)
    assert report(tools, scratch / "earlier", scratch / "later").findings
    report(tools, scratch / "later", pgbench.primary, status=0)
    (relation,) = report(tools, pgbench.primary, scratch / "earlier").relations
    assert relation["relation"] == "postgres.public.pgbench_branches"
