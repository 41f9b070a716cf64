"""The complete check: what a server cannot read is found, once, and with the rows that it hits."""

import os
import re
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from harm_trial import make_two_moments, one_file_harmed, restored_afterwards, server_complaint
from harness import Clusters, Server, copy_tree, find_release, make_directory, run
from harness.process import as_server_user
from pagediff_support import (PAGE, flip, item_position, line_pointer, overwrite, read_page, report,
                              snapshot)

one_release = pytest.mark.one_release


@pytest.fixture(scope="session")
def moments(release, clusters, release_scratch):
    return make_two_moments(release, clusters, make_directory(release_scratch / "moments"))


@pytest.fixture(scope="session")
def ask(moments, release, release_scratch):
    """Runs a query on a healthy copy."""
    with Server(release, copy_tree(moments.later, release_scratch / "asked")) as server:
        yield server.sql


def only_finding(tools, data, *options):
    checked = report(tools, "--check", *options, data)
    assert len(checked.findings) == 1, checked.messages
    return checked.findings[0]


def keys(finding):
    return sorted(int(row["columns"]["id"]) for row in finding["rows"])


def ids_where(ask, table, condition):
    return list(map(int, ask(f"SELECT id FROM {table} WHERE {condition} ORDER BY id").split()))


def test_whatever_fails_pg_dump_or_amcheck_is_found(moments, release, tools, scratch):
    assert report(tools, "--check", moments.later, status=0).summary["complete"]
    confirmed = False
    first = 1000 * release.major
    for seed in range(first, first + int(os.environ.get("WALKIT_HARMS", 10))):
        with one_file_harmed(moments, seed) as harm:
            result = tools.pagediff("--check", "-n", 3, moments.later, status=None)
            print(harm, result.stdout, sep="\n")
            assert result.returncode in (0, 1), f"{harm}: {result.stderr}"
            # Only a clean verdict needs the server's; one failure shows that it can fail.
            if result.returncode == 0 or not confirmed:
                complaint = server_complaint(release, copy_tree(moments.later, scratch / "data"))
                shutil.rmtree(scratch / "data")
                assert result.returncode == 1 or not complaint, harm
                confirmed = confirmed or bool(complaint)
    assert confirmed


@one_release
def test_a_lost_file_is_one_finding_with_its_rows(moments, ask, tools):
    data = moments.later
    with restored_afterwards(data / moments.paths["orders"]):
        (data / moments.paths["orders"]).unlink()
        for options in ([], ["-R", "orders"], ["-R", moments.paths["orders"]]):
            found = only_finding(tools, data, "-n", 0, *options)
            assert (found["relation"], found["problem"]) == ("postgres.public.orders",
                                                             "missing_file")
            assert keys(found) == ids_where(ask, "orders", "true")
        report(tools, "--check", "-R", "notes", "-R", "queue", data, status=0)
    for name in ("notes_id_seq", "orders_pkey", "pg_class", "pg_authid", "pg_type_oid_index"):
        with restored_afterwards(data / moments.paths[name]):
            (data / moments.paths[name]).unlink()
            assert moments.paths[name] in only_finding(tools, data)["message"]


@one_release
def test_lost_pages_are_blamed_on_the_table_and_never_repaired(moments, ask, tools):
    data = moments.later
    orders, events = (data / moments.paths[name] for name in ("orders", "events"))
    with restored_afterwards(orders, events):
        overwrite(orders, 3 * PAGE, bytes(2 * PAGE))
        found = only_finding(tools, data, "-n", 0)
        assert (found["problem"], found["block"], found["last_block"]) == ("lost_page", 3, 4)
        assert keys(found) == ids_where(ask, "orders", "ctid >= '(3,0)' AND ctid < '(5,0)'")
        text = tools.pagediff("--check", data, status=1).stdout
        assert re.search(r"  blocks 3 to 4: all zeros.*\n(    row: id=\d+\n){5}"
                         rf"    ... and {found['row_count'] - 5} more rows\n", text)
        os.truncate(events, 5 * PAGE)
        before = snapshot(data)
        repaired = report(tools, "--repair", data)
        assert [finding["problem"] for finding in repaired.findings] == ["lost_page"] * 2
        assert snapshot(data) == before
    for size in (20 * PAGE, 20 * PAGE + 100):
        with restored_afterwards(orders):
            os.truncate(orders, size)
            found = only_finding(tools, data, "-n", 0)
            assert found["relation"] == "postgres.public.orders"
            assert keys(found) == ids_where(ask, "orders", "ctid >= '(20,0)'")


@one_release
def test_the_end_of_a_table_without_a_btree(release, clusters, tools, scratch):
    """It was never vacuumed, so only the free space map knows its pages, if they have room left."""
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        roomy, packed = (data / path for path in server.sql("""
            CREATE TABLE roomy (id int, filler char(1000)); CREATE TABLE packed (id int);
            INSERT INTO roomy SELECT g, '' FROM generate_series(1, 100) g;
            INSERT INTO packed SELECT generate_series(1, 2000);
            SELECT pg_relation_filepath('roomy'), pg_relation_filepath('packed')""").split("|"))
    os.truncate(packed, 2 * PAGE)
    assert report(tools, "--check", "-R", "packed", data, status=0).summary["unchecked"] == [
        "whether pages are lost at the end of 1 table without a B-tree, such as"
        " postgres.public.packed"]
    os.truncate(roomy, 5 * PAGE)
    found = only_finding(tools, data, "-R", "roomy")
    assert found["problem"] == "lost_page" and "free space map" in found["message"]
    os.truncate(packed, (1 << 30) + PAGE)
    assert "more than 1 GB" in only_finding(tools, data, "--quick", "-R", "packed")["message"]
    with Server(release, data) as server:
        assert server.sql("SELECT count(*) FROM roomy") == "35"
        assert "segment too big" in server.client("psql", "-Xc", "TABLE packed", status=2).stderr


@one_release
def test_a_stale_file_is_blamed_on_the_odd_one_out(moments, ask, tools):
    data = moments.later
    index = data / moments.paths["orders_customer"]
    with restored_afterwards(index):
        index.write_bytes((moments.earlier / moments.paths["orders_customer"]).read_bytes())
        found = only_finding(tools, data)
        assert (found["relation"], found["problem"]) == ("postgres.public.orders_customer",
                                                         "index_mismatch")
        assert found["rows"] and set(keys(found)) <= set(
            ids_where(ask, "orders", "customer !~ '^customer' OR id % 9 = 0"))
    table = data / moments.paths["orders"]
    with restored_afterwards(table):
        overwrite(table, 2 * PAGE, read_page(moments.earlier / moments.paths["orders"], 2))
        found = only_finding(tools, data)
        assert (found["relation"], found["block"]) == ("postgres.public.orders", 2)


@one_release
def test_a_lost_toast_page_names_the_rows_that_need_it(moments, release, tools, scratch):
    data = copy_tree(moments.later, scratch / "data")
    toast = data / moments.paths["notes toast"]
    overwrite(toast, toast.stat().st_size - 2 * PAGE, bytes(PAGE))
    found = only_finding(tools, data)
    assert found["relation"].startswith("postgres.pg_toast.")
    assert {row["label"] for row in found["rows"]} == {"row of postgres.public.notes"}
    with Server(release, data) as server:
        assert keys(found) == [
            key for key in range(4, 13) if server.client(
                "psql", "-Xc", f"SELECT md5(body) FROM notes WHERE id = {key}",
                status=None).returncode]


@one_release
def test_rows_that_cannot_be_read(moments, ask, release, tools, scratch):
    data = copy_tree(moments.later, scratch / "data")
    young, orders = (data / moments.paths[name] for name in ("young", "orders"))
    overwrite(young, item_position(young, 1, 2), struct.pack("<I", 900_000))
    overwrite(young, item_position(young, 2, 3), struct.pack("<I", 4))
    overwrite(young, item_position(young, 3, 4) + 28, b"\xff")
    page = read_page(orders, 1)
    root = next(item for item in range(1, 50) if line_pointer(page, item)[1] == 2)
    flip(orders, item_position(orders, 1, line_pointer(page, root)[0]) + 19, 0x80)
    found = report(tools, "--check", data).findings
    assert [(finding["problem"], finding["block"], finding["item"]) for finding in found] == [
        ("broken_chain", 1, root), ("xid_out_of_range", 1, 2), ("xid_out_of_range", 2, 3),
        ("damaged_row", 3, 4)]
    assert keys(found[1]) == ids_where(ask, "young", "ctid = '(1,2)'")
    assert ids_where(ask, "young", "ctid = '(3,4)'")[0] in keys(
        report(tools, "--check", "-n", 0, data).findings[3])
    report(tools, "--check", "--quick", "-R", "orders", data, status=0)
    if release.major >= 16:
        with Server(release, data) as server:
            assert server.sql("""SELECT blkno, offnum FROM verify_heapam('orders') UNION ALL
                                 SELECT blkno, offnum FROM verify_heapam('young')""").split() == [
                f"{finding['block']}|{finding['item']}" for finding in found]


@one_release
@pytest.mark.parametrize("path, harm, words", [
    ("pg_xact/0000", None, "is missing"), ("pg_xact/0000", b"x" * 100, "is cut short"),
    ("pg_xact/0000", bytes(PAGE), "has lost commits"),
    ("pg_multixact/offsets/0000", None, "is missing"),
    ("pg_multixact/offsets/0000", bytes(PAGE), "is damaged"),
    ("pg_multixact/members/0000", b"", "is cut short")],
    ids=["lost", "short", "zeroed", "lost offsets", "zeroed offsets", "empty members"])
def test_a_bad_status_file_is_one_finding_and_stops_a_repair(moments, tools, path, harm, words):
    data = moments.later
    queue_map = data / f"{moments.paths['queue']}_vm"
    with restored_afterwards(data / path, queue_map):
        (data / path).unlink()
        if harm is not None:
            (data / path).write_bytes(harm)
        for options in ([], ["--quick"]):
            found = only_finding(tools, data, *options)
            assert found["relation"] == path and words in found["message"]
        flip(queue_map, 24, 1)
        before = snapshot(data)
        repaired = report(tools, "--repair", data)
        assert f'nothing was repaired: "{path}"' in repaired.summary["notes"][-1]
        assert snapshot(data) == before


@one_release
def test_what_a_server_needs_besides_relations(moments, release, tools, scratch):
    data = copy_tree(moments.later, scratch / "data")
    database = moments.paths["orders"].rpartition("/")[0]
    segment = "pg_wal/" + release.controldata(data)["Latest checkpoint's REDO WAL file"]
    for path, subject in [(database, database), (f"{database}/PG_VERSION",) * 2,
                          (f"{database}/pg_filenode.map", "catalogs"), ("pg_notify",) * 2,
                          (segment, "pg_wal")]:
        (data / path).rename(scratch / "aside")
        assert only_finding(tools, data)["relation"] == subject
        (scratch / "aside").rename(data / path)
    control = data / "global/pg_control"
    control.write_bytes((moments.earlier / "global/pg_control").read_bytes())
    assert only_finding(tools, data)["relation"] == "global/pg_control"
    flip(control, 50, 1)
    assert "CRC is wrong" in only_finding(tools, data)["message"]


@one_release
def test_catalogs_that_contradict_each_other(moments, release, tools, scratch):
    data = copy_tree(moments.later, scratch / "data")
    with Server(release, data) as server:
        server.sql("DELETE FROM pg_sequence")
        assert server.client("pg_dump", status=None).returncode != 0
    found = only_finding(tools, data)
    assert found["problem"] == "damaged_catalog" and "pg_sequence" in found["message"]


@one_release
def test_data_that_is_not_at_hand_is_never_skipped(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    space = make_directory(scratch / "space")
    with Server(release, data, {"summarize_wal": "on"} if release.major >= 17 else {}) as server:
        oid = server.sql(f"""CREATE TABLESPACE space LOCATION '{space}';
                             CREATE TABLE t (id int PRIMARY KEY) TABLESPACE space;
                             CREATE TABLE u TABLESPACE space AS SELECT 1 AS id;
                             SELECT oid FROM pg_tablespace WHERE spcname = 'space'""")
        options = ["--checkpoint=fast", "--no-sync", "--format=tar", "--wal-method=none"]
        server.client("pg_basebackup", "-D", scratch / "full", *options)
        if release.major >= 17:
            server.client("pg_basebackup", "-D", scratch / "increment", *options,
                          "--incremental", scratch / "full/backup_manifest")
    for name, words in [("full", f"tablespace {oid}"), ("increment", "is not beside it")]:
        if (scratch / name).exists():
            # Apart from the others, or an incremental backup would find its parent beside it.
            unpacked = make_directory(scratch / f"apart-{name}/unpacked")
            run(["tar", "-xf", scratch / name / "base.tar", "-C", unpacked])
            if name == "increment":
                run(["tar", "-xf", scratch / name / f"{oid}.tar", "-C",
                     make_directory(unpacked / f"pg_tblspc/{oid}")])
            for arguments in (["--check"], ["--check", "--quick"], [data]):
                assert words in tools.pagediff(*arguments, unpacked, status=2).stderr

    unpacked = scratch / "apart-full/unpacked"
    run(["tar", "-xf", scratch / f"full/{oid}.tar", "-C",
         make_directory(unpacked / f"pg_tblspc/{oid}")])
    without_wal = report(tools, "--check", unpacked, status=0).summary
    assert not without_wal["complete"] and "need recovery first" in without_wal["unchecked"][0]
    assert report(tools, "--check", "-p", data, unpacked, status=0).summary["complete"]

    next(space.iterdir()).rename(scratch / "aside")
    for options in ([], ["--quick"]):
        assert only_finding(tools, data, *options)["relation"] == f"pg_tblspc/{oid}"
    (data / f"pg_tblspc/{oid}").unlink()
    assert only_finding(tools, data)["relation"] == f"pg_tblspc/{oid}"


BUSY = """
    \\set id random(1, 3600)
    UPDATE orders SET price = price + 1 WHERE id = :id;
    UPDATE orders SET customer = 'busy ' || :id WHERE id = :id + 1;
    DELETE FROM queue WHERE id = :id;
    INSERT INTO queue VALUES (:id + 1, '') ON CONFLICT DO NOTHING;
    UPDATE notes SET body = substr(body, 2) || 'x' WHERE id = :id % 200;"""


def test_a_cluster_that_crashed_under_load_has_no_finding(moments, release, tools, scratch):
    data = copy_tree(moments.later, scratch / "data")
    (scratch / "busy.sql").write_text(BUSY)
    with Server(release, data, {"shared_buffers": "1MB"}) as server, ThreadPoolExecutor() as pool:
        server.sql("""CREATE UNLOGGED TABLE tmp (id int PRIMARY KEY); INSERT INTO tmp VALUES (1);
                      BEGIN; CREATE TABLE pending AS SELECT 1 AS id; DELETE FROM young WHERE id = 9;
                      PREPARE TRANSACTION 'pending'""")
        pool.submit(server.client, "pgbench", "-n", "-c2", "-T60", "-f", scratch / "busy.sql",
                    status=None)
        server.wait_for("SELECT count(*) > 50 FROM orders WHERE customer ~ '^busy'")
        server.sql("VACUUM orders, queue, notes")
        server.crash()
    before = snapshot(data)
    crashed = report(tools, "--check", data, status=0).summary
    assert crashed["complete"] and "checked as its WAL leaves it" in crashed["notes"][0]
    assert snapshot(data) == before
    report(tools, "--check", "--quick", data, status=0)
    with restored_afterwards(data / moments.paths["events"]):
        (data / moments.paths["events"]).unlink()
        assert only_finding(tools, data)["problem"] == "missing_file"
    with Server(release, data):
        pass
    assert report(tools, "--check", data, status=0).summary["rows"] == crashed["rows"]


@pytest.mark.since(16)
def test_an_upgraded_cluster_has_no_finding(release, clusters, tools, scratch):
    old_release = find_release("debian")
    old = make_two_moments(old_release, Clusters(old_release, scratch / "templates"), scratch).later
    with Server(old_release, old) as server:
        # Release 15.20 keeps an option here that the other releases' newest minors refuse.
        server.sql("UPDATE pg_attribute SET attoptions = NULL WHERE attoptions IS NOT NULL")
    new = clusters.create(scratch / "new")
    run(as_server_user([release.bin / "pg_upgrade", "--link", "--username=postgres", "-b",
                        old_release.bin, "-d", old, "-D", new]), cwd=scratch)
    checked = report(tools, "--check", new, status=0).summary
    assert checked["complete"] and checked["notes"] == []
