"""The library's rows, changes, checks and proofs against what a real server said and did."""

import hashlib
import json
import re
import subprocess
from types import SimpleNamespace

import pytest

from backup_tools import SECRET
from golden.fixture import FIXTURES
from harness import Server, copy_tree, give_to_server, make_directory, parse_lsn, run
from harness.incident import archive_everything, archive_settings
from harness.workload import tablespace_of

SCHEMA = r"""
CREATE TABLE t (id int PRIMARY KEY, gone int, "Nöte" text, doc jsonb, at timestamptz,
                twice int GENERATED ALWAYS AS (id * 2) STORED);
ALTER TABLE t DROP gone;
INSERT INTO t SELECT g, (ARRAY[NULL, '', 'NULL', 'it''s "é"' || E'\t\001'])[1 + g % 4],
                     jsonb_build_object('n', g), '2024-03-01 12:00+01'
FROM generate_series(1, 4000) g;
UPDATE t SET "Nöte" = (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 500) g)
WHERE id = 7;
CREATE TABLE small (n int, s text);
"""
AS_PRINTED = """SET TimeZone = 'UTC';
SELECT format('id=%L Nöte=%L doc=%L at=%L twice=%L', id, "Nöte", doc, at, twice) FROM t """
NOW = "SELECT pg_current_wal_insert_lsn()"
one_release = pytest.mark.one_release


def commit(server, sql):
    """Returns the transaction's id, and its commit time in microseconds."""
    xid = server.sql(f"BEGIN; {sql}; SELECT pg_current_xact_id(); COMMIT")
    time = f"pg_xact_commit_timestamp('{xid}')"
    return xid, server.sql(f"SELECT (extract(epoch FROM date_trunc('second', {time}))::bigint"
                           f" * 1000000 + to_char({time}, 'US')::bigint)")


@pytest.fixture(scope="module")
def shop(release, clusters, release_scratch):
    home = make_directory(release_scratch / "api")
    it = SimpleNamespace(data=clusters.create(home / "data", checksums=True),
                         wal=make_directory(home / "wal"), backups=make_directory(home / "backups"))
    it.backup, it.later = it.backups / "first", it.backups / "second"
    with Server(release, it.data, {**archive_settings(it.wal),
                                   "track_commit_timestamp": "on"}) as server:
        server.sql(SCHEMA)
        server.client("pg_basebackup", "-D", it.backup, "-c", "fast", "--no-sync")
        it.start = server.sql(NOW)
        it.before = server.sql(AS_PRINTED + "ORDER BY ctid").splitlines()
        it.old = server.sql(AS_PRINTED + "WHERE id IN (4, 7) ORDER BY id").splitlines()
        it.commits = [commit(server, "UPDATE t SET doc = NULL WHERE id = 7"),
                      commit(server, "DELETE FROM t WHERE id = 4"),
                      commit(server, "INSERT INTO small VALUES (1, NULL)")]
        it.new = server.sql(AS_PRINTED + "WHERE id = 7")
        server.sql("BEGIN; DELETE FROM t WHERE id = 9; ROLLBACK")
        it.end = server.sql("SELECT pg_create_restore_point('one')")
        it.commits.append(commit(server, "INSERT INTO small VALUES (2, 'late')"))
        it.after = server.sql(AS_PRINTED + "ORDER BY ctid").splitlines()
        it.file = server.sql("SELECT pg_relation_filepath('t')")
        server.client("pg_basebackup", "-D", it.later, "-c", "fast", "--no-sync", "-Ft")
        server.sql("CHECKPOINT")  # An empty segment would not be archived.
        archive_everything(server)
    return it


@pytest.fixture
def drive(tools):
    def call(job, *words, error=None, env=None, **settings):
        result = tools["api_driver"](job, *words, *(f"{k}={v}" for k, v in settings.items()),
                                     status=2 if error else 0, env=env)
        if error:
            assert result.stderr.splitlines()[-1].startswith(error + ": "), result.stderr
            assert not re.search(r'[ "]--?[a-zA-Z]', result.stderr)
        return result
    return call


def with_flipped_bit(directory, file, copy):
    path = copy_tree(directory, copy) / file
    content = bytearray(path.read_bytes())
    content[3 * 8192 + 8000] ^= 1
    path.write_bytes(content)
    return copy


def test_a_table_at_the_end_and_before_a_transaction(shop, tools):
    table = [shop.backup, shop.wal, "postgres", "t"]
    assert tools["print_table"](*table).stdout.splitlines() == shop.after
    assert tools["print_table"](*table, shop.commits[0][0]).stdout.splitlines() == shop.before
    assert shop.before != shop.after


@pytest.mark.parametrize("source", ["backup", "data"])
def test_the_changes_between_two_positions(shop, tools, source):
    update, delete, insert, _ = (xid for xid, _ in shop.commits)
    printed = tools["print_changes"](getattr(shop, source), shop.wal, shop.start, shop.end).stdout
    assert printed.splitlines() == [
        f"{update} UPDATE postgres.public.t", f"  old: {shop.old[1]}", f"  new: {shop.new}",
        f"{delete} DELETE postgres.public.t", f"  old: {shop.old[0]}",
        f"{insert} INSERT postgres.public.small", "  new: n='1' s=NULL"]


@one_release
def test_targets_and_columns_choose_rows_from_a_folder_of_backups(shop, drive):
    def small(*words, **target):
        return drive("rows", *words, source=shop.backups, table="small", **target).stdout

    wal, restore = f"wal={shop.wal}", f"restore=cp {shop.wal}/%f %p"
    assert small(wal) == "1|NULL\n2|late\n"
    assert small(wal, "column=s", "column=n", time=shop.commits[2][1]) == "NULL|1\n"
    assert small(restore, source_backup="first", name="one") == "1|NULL\n"
    assert small(wal, lsn=shop.start) == ""


@one_release
def test_conditions_choose_changes_and_a_run_goes_on_from_the_last(shop, drive):
    def small(**conditions):
        return drive("changes", source=shop.backup, wal=shop.wal, table="small", **conditions)

    (_, early), (xid, late) = shop.commits[2:]
    first, second = f"{early} 1|NULL\n", f"{late} 2|late\n"
    assert small(xid=xid).stdout == small(since=late).stdout == second
    assert small(until=early).stdout == first
    part = small(start=shop.start, end=shop.end)
    assert (part.stdout, small(start=part.stderr.split()[-1]).stdout) == (first, second)
    # With no handler for it, a shortfall ends the run.
    assert "unavailable" in drive("changes", source=shop.data, start="0/1", error="Error").stderr


@one_release
def test_an_unavailable_value_never_looks_like_a_null(release, clusters, tools, drive, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data, {"full_page_writes": "off"}) as server:
        server.sql("CREATE TABLE t (n int, s text); INSERT INTO t VALUES (1, 'lost'); CHECKPOINT")
        start = server.sql(NOW)
        server.sql("DELETE FROM t; VACUUM t; CHECKPOINT")
        end = server.sql(NOW)
    printed = tools["print_changes"](data, data / "pg_wal", start, end, status=None).stdout
    assert " DELETE postgres.public.t\n  old (incomplete):" in printed and "NULL" not in printed
    assert "is unavailable" in drive("changes", source=data, start=start, error="Error").stderr


@one_release
@pytest.mark.parametrize("what", ["records", "changes"])
def test_following_a_running_server(release, clusters, tools, scratch, what):
    data = clusters.create(scratch / "data")
    with Server(release, data, {"track_commit_timestamp": "on"}) as server:
        server.sql("CREATE TABLE t (n int); CHECKPOINT")
        start = server.sql(NOW)
        command = ([tools.bin / "follow_commits", start, "100", data / "pg_wal"]
                   if what == "records" else
                   [tools.bin / "api_driver", "changes", f"source={data}", f"start={start}",
                    "enough=3"])
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
            try:
                for n in range(3):
                    xid, time = commit(server, f"INSERT INTO t VALUES ({n})")
                    line = follower.stdout.readline()
                    assert line.startswith(f"{xid} " if what == "records" else f"{time} {n}")
                    server.sql("SELECT pg_switch_wal()")
                assert what == "records" or follower.wait(60) == 2  # It is cancelled.
            finally:
                follower.kill()


@one_release
def test_a_reader_takes_several_paths_a_command_and_a_bucket(shop, release, tools, drive, minio,
                                                             proxy, scratch):
    segments = sorted(path for path in shop.wal.iterdir() if len(path.name) == 24)
    halves = [make_directory(scratch / name) for name in "ab"]
    for number, path in enumerate(segments):
        (halves[number % 2] / path.name).write_bytes(path.read_bytes())
    dumped = release.waldump("-p", shop.wal, "-s", shop.start, "-r", "Transaction", status=None)
    expected = [[xid, f"{day}T{time}Z"] for xid, day, time in re.findall(
        r"tx: +(\d+),.* desc: COMMIT (\S+) (\S+) UTC", dumped.stdout)]
    assert len(expected) >= 4
    bucket = minio.upload(shop.wal, "api")
    for places in (halves, [f"cp {shop.wal}/%f %p"], [bucket]):
        printed = tools["follow_commits"](shop.start, 0, *places, env=proxy.env).stdout
        assert [line.split()[:2] for line in printed.splitlines()] == expected
    proxy.fault = lambda request: 403
    drive("rows", source=shop.backup, wal=bucket, table="t", env=proxy.env, error="IoError")


@one_release
def test_check_compare_and_prove_find_the_block_that_the_server_does(shop, release, tools, drive,
                                                                     scratch):
    verify = tools["verify"]
    harmed = with_flipped_bit(shop.data, shop.file, scratch / "data")
    assert "block 3" in release.run("pg_checksums", "-D", harmed, status=1).stderr
    place = f"postgres.public.t {shop.file.split('/')[-1]} 0 3"
    unchecked = [line for line in verify("check", shop.data).stdout.splitlines()
                 if "not checked" in line]
    assert len(unchecked) == 1 and "without a B-tree" in unchecked[0]
    assert drive("check", source=harmed).stdout == f"damaged_page {place}\n"
    assert drive("check", source=harmed, relation="small").stdout == ""
    assert "postgres.public.t: block 3" in verify("check", harmed, status=1).stdout
    verify("compare", shop.data, copy_tree(shop.data, scratch / "same"))
    assert f"differs {place}" in drive("compare", "exact=", source=shop.data, other=harmed).stdout
    assert "small" in drive("compare", source=shop.backups, source_backup="first", relation="small",
                            other=shop.backups, other_backup="second").stdout

    proved = verify("prove", shop.backup, shop.wal).stdout
    assert "not checked: age" in proved and proved.splitlines()[-1].startswith("proved")
    late = drive("prove", source=shop.backup, wal=shop.wal, name="one", max_age=-1)
    assert late.stdout == "failed_step age\n"
    assert parse_lsn(late.stderr.split()[-1]) == parse_lsn(shop.end)
    backup = with_flipped_bit(shop.backup, shop.file, scratch / "backup")
    release.run("pg_verifybackup", "-n", backup, status=1)
    failed = drive("prove", source=backup, wal=shop.wal)
    assert "failed_step manifest" in failed.stdout and failed.stderr.endswith("end 0/0\n")
    assert drive("prove", source=harmed).stdout == f"failed_step check\ndamaged_page {place}\n"
    drive("rows", source=harmed, table="t", error="DamageError")


@one_release
def test_a_running_cluster_is_checked_only_when_that_is_asked_for(shop, release, drive, scratch):
    data = with_flipped_bit(shop.data, shop.file, scratch / "data")
    with Server(release, data):
        assert "online()" in drive("check", source=data, error="Error").stderr
        assert drive("check", "online=", source=data, relation="t").stdout.startswith(
            "damaged_page postgres.public.t ")


@one_release
def test_a_running_standby_is_compared_with_its_primary(shop, release, drive, scratch):
    primary, standby = copy_tree(shop.data, scratch / "primary"), scratch / "standby"
    settings = {"source": primary, "other": standby, "relation": "t"}
    with Server(release, primary) as server:
        server.client("pg_basebackup", "-D", standby, "-R", "-c", "fast", "--no-sync")
        with Server(release, standby):
            server.sql("UPDATE t SET doc = '1' WHERE id > 3900")
            assert "online()" in drive("compare", error="Error", **settings).stderr
            drive("compare", "online=", "exact=", error="UsageError", **settings)
            assert drive("compare", "online=", **settings).stdout == ""
            with (standby / shop.file).open("r+b") as file:
                file.seek(3 * 8192)
                file.write(bytes(8192))
            assert set(drive("compare", "online=", **settings).stdout.splitlines()) == {
                f"differs postgres.public.t {shop.file.split('/')[-1]} 0 3"}


@one_release
def test_a_quick_check_says_what_it_leaves_out(shop, release, drive, scratch):
    data = with_flipped_bit(shop.data, shop.file, scratch / "data")
    assert drive("check", "quick=", source=data).stdout.startswith("damaged_page postgres.public.t")
    with (data / shop.file).open("r+b") as file:
        file.seek(3 * 8192)
        file.write(bytes(8192))
    release.run("pg_checksums", "-D", data)  # A page of zeros is sound by itself.
    quick = drive("check", "quick=", source=data)
    assert quick.stdout == "" and "unchecked: rows, TOAST values and indexes" in quick.stderr
    assert "postgres.public.t " in drive("check", source=data).stdout


@one_release
def test_a_reader_hears_its_archives_warnings(shop, release, drive, scratch):
    expected = release.waldump("-p", shop.wal, "-s", shop.start, status=None).stdout
    fetched = drive("read", start=shop.start, restore=f"cp {shop.wal}/%f %p || exit 74")
    assert fetched.stdout == expected and re.match("warning: .* status 74", fetched.stderr)
    joined = drive("read", f"wal={scratch}", wal=shop.wal, start=shop.start)
    assert (joined.stdout, joined.stderr) == (expected, f'warning: "{scratch}" holds no WAL\n')
    assert drive("read", wal=shop.wal, start=shop.start).stderr == ""


@one_release
def test_a_source_follows_the_timeline_that_is_chosen(shop, release, drive, scratch):
    wal, branch = copy_tree(shop.wal, scratch / "wal"), copy_tree(shop.backup, scratch / "branch")
    (branch / "recovery.signal").touch()
    with Server(release, give_to_server(branch), {
            **archive_settings(wal), "restore_command": f"cp {wal}/%f %p",
            "recovery_target_name": "one", "recovery_target_action": "promote"}) as server:
        server.wait_for("SELECT NOT pg_is_in_recovery()")
        server.sql("INSERT INTO small VALUES (3, 'branch')")
        archive_everything(server)
    settings = {"source": shop.backup, "wal": wal, "table": "small"}
    assert drive("rows", timeline=1, **settings).stdout == "1|NULL\n2|late\n"
    for timeline in (0, 2):
        assert drive("rows", timeline=timeline, **settings).stdout == "1|NULL\n3|branch\n"
    assert drive("changes", timeline=1, **settings).stdout.endswith(" 2|late\n")
    drive("rows", timeline=3, error="Error", **settings)
    drive("check", timeline=1, error="UsageError", **settings)


@one_release
def test_a_source_reads_a_tablespace_where_it_is_mapped(incident, drive):
    settings = {"source": incident.backup, "wal": incident.archive, "table": "stock"}
    assert "map_tablespace()" in drive("rows", error="Error", **settings).stderr
    mapped = drive("rows", map=incident.attic, to=tablespace_of(incident.backup), **settings)
    rows = sorted(tuple(map(int, line.split("|"))) for line in mapped.stdout.splitlines())
    digest = hashlib.md5("".join(f"({key},{count})" for key, count in rows).encode()).hexdigest()
    assert f"{len(rows)} {digest}" == incident.content_at_end.split("|")[1]


def test_a_source_names_one_of_several_stanzas(drive, scratch):
    run(["tar", "--no-same-owner", "-xf", FIXTURES / "pgbackrest-blocks.tar.zst", "-C", scratch])
    expected = json.loads((scratch / "expected.json").read_text())[0]
    repository = scratch / "repository"
    (make_directory(repository / "backup/other") / "backup.info").write_bytes(
        (repository / "backup/main/backup.info").read_bytes())
    settings = {"source": repository, "table": "notes", "name": expected["target"], "env": SECRET}
    assert "Source::stanza()" in drive("rows", error="Error", **settings).stderr
    rows = sorted(drive("rows", stanza="main", **settings).stdout.replace("|", "\t").splitlines())
    assert hashlib.sha256("\n".join(rows).encode()).hexdigest() == (
        expected["rows"]["notes"]["sha256"])


@one_release
@pytest.mark.parametrize("job", ["rows", "changes", "check", "compare", "prove"])
def test_a_cancelled_call_gives_no_result(shop, tools, drive, job):
    settings = {"source": shop.backup, "other": shop.data, "wal": shop.wal, "table": "t"}
    assert drive(job, cancel=1, error="Cancelled", **settings).stdout == ""
    # How many reports a run makes depends on its speed, but one that was refused always counts.
    for report in (2, 4):
        late = tools["api_driver"](job, f"cancel={report}", "source_backup=second",
                                   f"source={shop.backups}", f"other={shop.data}",
                                   f"wal={shop.wal}", "table=t", status=None)
        assert (late.returncode, "Cancelled: " in late.stderr) == (
            (2, True) if late.stderr.count("progress ") >= report else (0, False)), late.stderr


@one_release
def test_progress_and_a_handler_that_throws(shop, drive):
    settings = {"source": shop.backup, "wal": shop.wal, "table": "t"}
    reports = [line.split()[1:] for line in drive("rows", **settings).stderr.splitlines()]
    size = str((shop.data / shop.file).stat().st_size)
    assert ["0", size, size] in reports and any(step == "1" for step, *_ in reports)
    assert drive("rows", throw="mine", error="other", **settings).stderr.endswith("other: mine\n")
    assert "no_such" in drive("rows", source=shop.data, table="no_such", error="Error").stderr


@one_release
def test_a_cancelled_replay_goes_on_to_what_the_server_recovers(workloads, drive, scratch):
    workload = workloads("random")
    data = workload.copy_base(scratch / "data")
    drive("replay", source=data, wal=workload.wal, cancel=1, error="Cancelled")
    drive("replay", source=data, wal=workload.wal)
    workload.assert_recovered(data)
