"""The library's example programs against real servers."""

import re

import pytest

from harness import Server, copy_tree, give_to_server


def test_count_records_agrees_with_pg_waldump(release, workloads, tools):
    workload = workloads("random")
    first = min(workload.wal.iterdir())
    lines = release.waldump(first, max(workload.wal.iterdir()), status=1).stdout
    expected = {}
    for manager, kind in re.findall(r"^rmgr: (\w+) .*? desc: (\S+)", lines, re.M):
        expected[f"{manager}/{kind}"] = expected.get(f"{manager}/{kind}", 0) + 1
    counted = tools["count_records"](workload.wal).stdout
    assert len(expected) > 30
    assert dict(line.split() for line in counted.splitlines()) == {
        kind: str(count) for kind, count in expected.items()}


@pytest.mark.since(14)
def test_the_server_replays_a_frozen_multi_insert(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", checksums=True)
    with Server(release, data) as server:
        server.sql("CREATE EXTENSION pg_visibility; CREATE TABLE t (n int)")
        _, database, filenode = server.sql("SELECT pg_relation_filepath('t')").split("/")
        refusal = tools["write_frozen"](data / "pg_wal", 1000, database, filenode, status=2)
        assert "is running" in refusal.stderr
    xid = release.controldata(data)["Latest checkpoint's NextXID"].split(":")[1]
    wal = copy_tree(data / "pg_wal", scratch / "wal")

    printed = tools["write_frozen"](wal, xid, database, filenode).stdout.splitlines()
    records = [line for line in printed if line.startswith("rmgr")]
    assert [line.strip() for line in printed[1:4]] == ["row 10", "row 20", "row 30"]
    start = re.search(r"lsn: (\S+),", records[0])[1]
    dumped = release.waldump("-p", wal, "-s", start, status=1).stdout
    assert dumped.splitlines() == records

    (data / "recovery.signal").touch()
    with Server(release, give_to_server(data), {"restore_command": f"cp {wal}/%f %p"}) as server:
        server.wait_for("SELECT NOT pg_is_in_recovery()")
        assert server.sql("SELECT string_agg(n::text, ',') FROM t") == "10,20,30"
        assert server.sql("SELECT * FROM pg_visibility('t')") == "0|t|t|t"
        assert server.sql("SELECT count(*) FROM pg_check_frozen('t')") == "0"
        assert server.sql(f"SELECT pg_xact_status('{xid}')") == "committed"


@pytest.mark.one_release
def test_replay_to_lsn_stops_where_the_server_does(release, workloads, tools, scratch):
    workload = workloads("random")
    data = workload.copy_base(scratch / "data")
    printed = tools["replay_to_lsn"](data, workload.wal, workload.end_lsn).stdout
    assert workload.end_lsn in printed
    workload.assert_recovered(data)


@pytest.mark.one_release
def test_the_server_reads_what_load_csv_loaded(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("CREATE TABLE people (id int, name text)")
    (scratch / "people.csv").write_text('id,name\n1,"Doe, Jo"\n2,\n')
    loaded = tools["load_csv"](data, "postgres", "public.people", scratch / "people.csv")
    assert loaded.stdout.startswith("2 rows")
    with Server(release, data) as server:
        assert server.sql("SELECT id, quote_nullable(name) FROM people") == "1|'Doe, Jo'\n2|NULL"
