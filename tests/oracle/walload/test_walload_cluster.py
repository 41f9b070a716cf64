"""A loaded cluster starts with no redo, and its backups and standbys get the rows too."""

import os
import random
import re

import pytest

from harness import (Server, assert_same_logged_files, configure, copy_tree,
                     give_to_server, make_directory, recover)
from walload_support import (EXTENSIONS, assert_sound, copy_text, digest_query,
                             ignores_map_references, load, prepare, wide_text, write_input)

COLUMNS = "id int, v text"
# Each table, with the options that it is loaded with.
LOADS = {"frozen": ["--freeze"], "appended": [], "single": ["--single-row", "--freeze"],
         "single_appended": ["--single-row"]}


def sample_rows(path, seed, count=6000):
    chooser = random.Random(seed)
    return write_input(path, copy_text(
        (number, wide_text(chooser, 30000 if number % 100 == 7 else 20))
        for number in range(count)))


def assert_started_without_redo(server):
    assert "redo" not in server.log.split("ready to accept")[0], server.log


@pytest.mark.parametrize("checksums", [False, True])
def test_the_server_its_recovery_a_standby_and_walreplay_all_get_the_rows(
        release, clusters, tools, scratch, checksums):
    rows, old_rows = sample_rows(scratch / "rows", 1), sample_rows(scratch / "old", 2, 1000)
    data = clusters.create(scratch / "data", checksums=checksums,
                           settings={"track_commit_timestamp": checksums})
    expected = prepare(release, data, EXTENSIONS + "".join(
        f"CREATE TABLE {table} ({COLUMNS});" for table in (*LOADS, "expected")) + f"""
        COPY appended FROM '{old_rows}'; COPY single_appended FROM '{old_rows}';
        VACUUM FREEZE appended;
        VACUUM FREEZE single_appended; COPY expected FROM '{rows}'; {digest_query("expected")}
        COPY expected FROM '{old_rows}'; {digest_query("expected")}""").split("\n")
    expected = "\n".join(expected["appended" in table] for table in LOADS)
    digests = "".join(map(digest_query, LOADS))
    base = copy_tree(data, scratch / "base")

    for table, options in LOADS.items():
        report = load(tools, data, table, *options, rows).stdout
        assert f"loaded 6000 rows into public.{table}" in report
        assert f"ANALYZE public.{table};" in report
    end = release.controldata(data)["Latest checkpoint location"]

    replayed = copy_tree(base, scratch / "replayed")
    tools.walreplay("-D", replayed, "-p", data / "pg_wal", "-N")
    assert_same_logged_files(data, replayed, checksums=False)  # Even the free space map.
    # What is written suits both ways of clearing map bits; only an LSN tells them apart.
    recovered = copy_tree(base, scratch / "recovered")
    recover(release, recovered, data / "pg_wal", {"recovery_target_lsn": end})
    if ignores_map_references(release):
        tools.pagediff(data, recovered)
    else:
        assert_same_logged_files(data, recovered, checksums=checksums)

    with Server(release, data) as primary:
        assert_started_without_redo(primary)
        standby_data = copy_tree(base, scratch / "standby")
        give_to_server(write_input(standby_data / "standby.signal", ""))
        configure(standby_data, {"primary_conninfo": f"host={primary.socket} user=postgres"})
        with Server(release, standby_data) as standby:
            standby.wait_for(f"SELECT pg_last_wal_replay_lsn() > '{end}'")
            assert standby.sql(digests) == expected
            assert standby.sql("SELECT count(*) FROM pg_locks WHERE mode LIKE 'AccessEx%'") == "0"

        assert primary.sql(digests) == expected
        if checksums:
            assert primary.sql("""SELECT pg_xact_commit_timestamp(xmin) > now() - interval '1 hour'
                                  FROM appended WHERE id = 5999""") == "t"
        for table in LOADS:
            assert_sound(primary, table)
        if release.major >= 14:
            for table in ("frozen", "single"):
                assert_born_frozen(primary, table)
        # The server can go on where walload stopped.
        primary.sql(f"""COPY frozen FROM '{old_rows}'; DELETE FROM frozen WHERE id < 3000;
                        VACUUM frozen""")
        assert_sound(primary, "frozen")


def assert_born_frozen(server, table):
    assert server.sql(f"""
        SELECT count(*) > 10, bool_and(all_visible AND all_frozen AND pd_all_visible)
        FROM pg_class t, unnest(ARRAY[t.oid, t.reltoastrelid]) r, pg_visibility(r)
        WHERE t.oid = '{table}'::regclass GROUP BY r""") == "t|t\nt|t"
    report = server.client("psql", "-Xc", f"VACUUM (VERBOSE, PROCESS_TOAST false) {table}").stderr
    scanned = re.search(r"remain, (\d+) scanned|row versions in (\d+) out of", report)
    assert int(scanned[1] or scanned[2]) <= 1, report


@pytest.mark.since(17)
def test_an_incremental_backup_gets_the_cleared_map_bits(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"summarize_wal": "on"})
    full, changes, restored = (scratch / name for name in ("full", "changes", "restored"))
    with Server(release, data) as server:
        server.sql(f"""{EXTENSIONS} CREATE TABLE t (a int); CREATE TABLE f (a int);
                       INSERT INTO t VALUES (1); VACUUM FREEZE""")
        server.client("pg_basebackup", "-D", full, "-c", "fast", "-N")
    load(tools, data, "t", "-", input="2\n3\n")
    load(tools, data, "f", "--freeze", "-", input="4\n")
    with Server(release, data) as server:
        server.client("pg_basebackup", "-D", changes, "-c", "fast", "-N", "-i",
                      full / "backup_manifest")
    release.run("pg_combinebackup", "-N", "-o", restored, full, changes)
    with Server(release, restored) as server:
        assert server.sql("""SELECT all_visible FROM pg_visibility_map('t'); TABLE t; TABLE f;
                             SELECT * FROM pg_check_visible('pg_class')""") == "f\n1\n2\n3\n4"


def test_pgbench_runs_on_generated_rows(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", segment_mb=16 if release.major == 18 else 1)
    tables = [f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")]
    sums = "".join(f"SELECT count(*), sum(hashtext(t::text)) FROM {table} t;" for table in tables)
    with Server(release, data) as server:
        server.client("pgbench", "-iq", "-I", "dtg", "-s", 2)
        expected = server.sql(sums)
        server.client("pgbench", "-i", "-I", "dtpf" if release.major % 2 == 0 else "dt")
    report = tools.walload("-D", data, "-d", "postgres", "--pgbench", 2, "-N").stdout
    assert "loaded 200022 rows" in report
    with Server(release, data) as server:
        assert server.sql(sums) == expected
        assert "processed: 20/20" in server.client("pgbench", "-t", 20).stdout


def test_no_wal_and_unlogged_tables_log_no_rows(release, clusters, tools, scratch):
    rows = sample_rows(scratch / "rows", 3)
    data = clusters.create(scratch / "data", checksums=True,
                           settings={"wal_level": "minimal", "max_wal_senders": 0})
    expected = prepare(release, data, f"""{EXTENSIONS}
        CREATE TABLE quiet ({COLUMNS}); CREATE UNLOGGED TABLE unlogged ({COLUMNS});
        CREATE TABLE expected ({COLUMNS}); COPY expected FROM '{rows}'; COPY expected FROM '{rows}';
        {digest_query("expected")}""")
    for options in (["--freeze"], []):
        for report in (load(tools, data, "quiet", "--no-wal", *options, rows).stdout,
                       load(tools, data, "unlogged", *options, rows).stdout):
            assert int(re.search(r"(\d+) bytes of WAL", report)[1]) < 20000
    with Server(release, data) as server:
        assert_started_without_redo(server)
        for table in ("quiet", "unlogged"):
            assert server.sql(digest_query(table)) == expected
            assert_sound(server, table)
        server.crash()
    assert prepare(release, data, digest_query("quiet")) == expected


def test_finished_segments_are_archived_and_tablespaces_followed(release, clusters, tools, scratch):
    archive, space = make_directory(scratch / "archive"), make_directory(scratch / "space")
    data = clusters.create(scratch / "data", settings={"include": "archiving.conf"})
    write_input(data / "archiving.conf",
                f"Archive_Mode=on # so\narchive_command = 'cp %p {archive}/%f'")
    prepare(release, data, f"""CREATE TABLESPACE space LOCATION '{space}';
                               CREATE TABLE t ({COLUMNS}) TABLESPACE space""")
    first = release.controldata(data)["Latest checkpoint's REDO WAL file"]
    load(tools, data, "t", "--freeze", "-", input=copy_text((n, "x" * 1000) for n in range(3000)))
    last = release.controldata(data)["Latest checkpoint's REDO WAL file"]
    finished = sorted(path.name for path in (data / "pg_wal").glob("0*")
                      if first <= path.name < last)
    assert len(finished) >= 2
    assert sorted(path.stem for path in (data / "pg_wal").rglob("*.ready")) == finished
    owner = data.stat().st_uid
    assert all(path.lstat().st_uid == owner and path.lstat().st_mode & 0o077 == 0
               for path in [*space.rglob("*"), *(data / "pg_wal").rglob("*")])
    with Server(release, data) as server:
        assert server.sql("SELECT count(*) FROM t") == "3000"
        server.wait_for(f"SELECT last_archived_wal >= '{finished[-1]}' FROM pg_stat_archiver")
    assert set(finished) <= set(os.listdir(archive))


@pytest.mark.one_release
def test_segments_are_archived_when_the_configuration_is_elsewhere(release, clusters, tools,
                                                                   scratch):
    archive, etc = make_directory(scratch / "archive"), make_directory(scratch / "etc")
    data = clusters.create(scratch / "data", settings={
        "data_directory": scratch / "data", "archive_mode": "on",
        "archive_command": f"cp %p {archive}/%f"})
    for name in ("postgresql.conf", "pg_hba.conf", "pg_ident.conf"):
        (data / name).rename(etc / name)
    (etc / "postmaster.pid").symlink_to(data / "postmaster.pid")  # For Server to wait on.
    prepare(release, etc, f"CREATE TABLE t ({COLUMNS})")
    load(tools, data, "t", "-", input=copy_text((n, "x" * 1000) for n in range(3000)))
    with Server(release, etc) as server:
        last = server.sql("INSERT INTO t VALUES (1); SELECT pg_walfile_name(pg_switch_wal())")
        server.wait_for(f"SELECT last_archived_wal >= '{last}' FROM pg_stat_archiver")
    written = {path.name for path in (data / "pg_wal").glob("0*") if path.name <= last}
    assert len(written) > 3 and written <= set(os.listdir(archive))


def test_a_load_may_open_a_page_of_pg_xact_and_pg_commit_ts(release, clusters, tools, scratch):
    xid = 819 * 32768  # A multiple of both numbers of transactions per page.
    data = clusters.create(scratch / "data", settings={"track_commit_timestamp": "on"})
    prepare(release, data, f"CREATE TABLE t ({COLUMNS}); VACUUM FREEZE",
            track_commit_timestamp="off")
    release.run("pg_resetwal", "-x", xid, data)
    prepare(release, data, "")
    base = copy_tree(data, scratch / "base")
    load(tools, data, "t", "-", input="1\tone\n")
    recover(release, base, data / "pg_wal",
            {"recovery_target_lsn": release.controldata(data)["Latest checkpoint location"]})
    assert_same_logged_files(data, base, checksums=False)
    assert prepare(release, data, """SELECT xmin, pg_xact_commit_timestamp(xmin) IS NOT NULL, v
                                     FROM t;
                                     SELECT txid_current()""") == f"{xid}|t|one\n{xid + 1}"


@pytest.mark.one_release
def test_the_toast_index_grows_from_any_state(release, clusters, tools, scratch):
    chooser = random.Random(4)
    data = clusters.create(scratch / "data", checksums=True)
    prepare(release, data, f"""{EXTENSIONS} CREATE TABLE t ({COLUMNS})
                                   WITH (toast_tuple_target = 128);
                               ALTER TABLE t ALTER v SET STORAGE external""")
    # The server fills a leaf to the brim; later it empties the tree, which lowers the fast root.
    for script, added in (("INSERT INTO t SELECT 0, repeat('x', 1996 * 407)", 1), ("", 700),
                          ("DELETE FROM t; VACUUM t", 300), ("REINDEX TABLE t", 300)):
        count = int(prepare(release, data, f"{script}; SELECT count(*) FROM t"))
        load(tools, data, "t", "-",
             input=copy_text((n, wide_text(chooser, 4000)) for n in range(added)))
        with Server(release, data) as server:
            assert server.sql("SELECT count(md5(v)) FROM t") == str(count + added)
            assert_sound(server, "t")


@pytest.mark.one_release
def test_a_table_may_pass_one_gigabyte(release, clusters, tools, scratch):
    """At fillfactor 10 each row takes a page, so the log stays small."""
    data = clusters.create(scratch / "data", checksums=True, segment_mb=16)
    path = prepare(release, data, f"""{EXTENSIONS} CREATE TABLE t (id int, v char(400))
                                      WITH (fillfactor = 10); SELECT pg_relation_filepath('t')""")
    load(tools, data, "t", "--freeze", "-", input=copy_text((n, "") for n in range(131000)))
    load(tools, data, "t", "-", input=copy_text((n, "") for n in range(131000, 131200)))
    assert (data / f"{path}.1").stat().st_size == (131200 - 131072) * 8192
    assert prepare(release, data, """
        SELECT count(*), bool_and(ctid = format('(%s,1)', id)::tid) FROM t;
        SELECT * FROM pg_visibility_map_summary('t')""") == "131200|t\n131000|131000"


@pytest.mark.one_release
def test_a_promoted_cluster_is_loaded_on_its_new_timeline(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, f"CREATE TABLE t ({COLUMNS})")
    write_input(data / "standby.signal", "")
    assert prepare(release, data, "SELECT pg_promote()") == "t"
    base = copy_tree(data, scratch / "base")
    load(tools, data, "t", "--freeze", sample_rows(scratch / "rows", 5))
    control = release.controldata(data)
    assert control["Latest checkpoint's TimeLineID"] == "2"
    recover(release, base, data / "pg_wal",
            {"recovery_target_lsn": control["Latest checkpoint location"]})
    assert_same_logged_files(data, base, checksums=False)
    assert prepare(release, data, "SELECT count(*) FROM t") == "6000"


@pytest.mark.one_release
def test_a_file_names_its_table(release, clusters, tools, scratch):
    data, rows = clusters.create(scratch / "data"), sample_rows(scratch / "rows", 1, 5)
    path = prepare(release, data, f"CREATE TABLE t ({COLUMNS}); SELECT pg_relation_filepath('t')")
    assert "no relation has the file" in tools.walload("-D", data, "-t", "base/5/99", rows,
                                                       status=2).stderr
    assert "loaded 5 rows into public.t" in tools.walload("-D", data, "-t", path, rows).stdout
