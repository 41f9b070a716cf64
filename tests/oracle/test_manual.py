"""Runs every command of the manual in the scene that its page describes.

The test of docs/some-page.md is test_some_page. It fails unless it has run all the page's commands,
and each has printed what the page shows.
"""

import re
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import Server, Tools, configure, copy_tree, give_to_server, make_directory
from harness.incident import archive_everything, archive_settings
from manual_support import PAGES, Reader, blocks_of, shows, steps_of
from pagediff_support import PAGE, flip, read_page
from rows_support import all_rows

pytestmark = pytest.mark.one_release

INVOICES = """
CREATE TABLE invoices (id bigserial PRIMARY KEY, total numeric(10, 2), details jsonb,
                       customer_id bigint REFERENCES customers ON DELETE CASCADE);
CREATE INDEX ON invoices USING gin (details);
"""
SHOP = f"""
CREATE DATABASE shop; \\c shop
CREATE TABLE customers (id bigserial PRIMARY KEY, email text NOT NULL UNIQUE,
                        plan text NOT NULL DEFAULT 'free', logins int NOT NULL DEFAULT 0);
{INVOICES}
CREATE TABLE orders (id bigserial, placed date NOT NULL DEFAULT CURRENT_DATE, items jsonb,
                     PRIMARY KEY (id, placed)) PARTITION BY RANGE (placed);
CREATE TABLE orders_old PARTITION OF orders FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE TABLE orders_new PARTITION OF orders DEFAULT;
INSERT INTO customers (email, plan) SELECT 'user' || g || '@example.com',
    CASE WHEN g % 2 = 1 THEN 'pro' ELSE 'team' END FROM generate_series(1, 1200) g;
INSERT INTO invoices (total, details, customer_id)
    SELECT g * 1.5, '{{"paid": true}}', g FROM generate_series(1, 1200) g;
INSERT INTO orders (placed, items) SELECT date '2019-01-01' + g % 730, jsonb_build_object('sku', g)
    FROM generate_series(1, 2000) g;
VACUUM FREEZE invoices;
"""


class Shop:
    """A running server on `data`, with its `archive` and a `backup`."""

    def __init__(self, server):
        self.server = server
        self.env = server.client_env

    def sql(self, script):
        return self.server.sql(script, database="shop")

    def commit(self, statement):
        return self.sql(f"BEGIN; {statement}; SELECT pg_current_xact_id(); COMMIT")

    def rows(self):
        return all_rows(self.server, "shop")

    def file_of(self, table):
        return self.sql(f"SELECT pg_relation_filepath('{table}')")

    def back_up(self, folder, *options):
        self.server.client("pg_basebackup", "-D", folder, "--checkpoint=fast", "-N", *options)


@pytest.fixture
def shop(release, clusters, scratch):
    data = clusters.create(scratch / "data", checksums=True)
    with Server(release, data, archive_settings(make_directory(scratch / "archive"))) as server:
        # A page's own `pg_ctl start` then puts the server on the same private socket.
        configure(data, {"listen_addresses": "", "unix_socket_directories": server.socket})
        server.sql(SHOP)
        Shop(server).back_up(scratch / "backup")
        yield Shop(server)


@pytest.fixture(scope="module")
def installed(tools):
    """The server's user may be unable to reach the build, or to run programs in $TMPDIR."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for name in Tools.NAMES:
            shutil.copy(tools.bin / name, folder)
        yield give_to_server(Path(folder))


def name_of_test(page):
    return "test_" + page.lower().replace("-", "_")


@pytest.fixture
def reading(request, release, installed, scratch):
    (page,) = [page for page in PAGES if name_of_test(page) == request.node.originalname]

    @contextmanager
    def open_page(env, real={}):
        own = {"PATH": f"{installed}:{release.bin}:/usr/bin:/bin", "HOME": str(scratch)}
        reader = Reader(page, scratch, own | env, real)
        try:
            yield reader
        finally:
            for lock in scratch.glob("*/postmaster.pid"):
                release.run("pg_ctl", "-D", lock.parent, "stop", status=None)
        assert reader.left == []

    return open_page


def rows_in(folder):
    return {path.stem: sorted(path.read_text().splitlines()) for path in folder.iterdir()}


def rows_of_cluster(release, data):
    with Server(release, data) as server:
        return all_rows(server, "shop")


@pytest.mark.parametrize("page", PAGES)
def test_a_command_is_run_or_marked_as_not_tested(page):
    markdown = PAGES[page].read_text()
    assert bool(steps_of(markdown)) == (name_of_test(page) in globals())
    programs = "|".join([*Tools.NAMES, "psql", "pg_[a-z]+", "pgbench", "initdb"])
    command = re.compile(rf"^\s*\$ |\b({programs}) +[-\w]", re.M)
    for block in blocks_of(markdown):
        if block.language == "console":
            assert block.text.startswith("$ ")
        elif block.language != "text" and command.search(block.text):
            assert "not been tested" in block.introduction, block.text


def test_a_page_must_show_the_whole_output():
    assert shows("3 rows in 1.5 kB\n...\ndone\n", "17  rows in 2.0 MB\nmore\nand more\ndone\n")
    assert not shows("3 rows\n", "3 rows\nwarning: some are lost\n")
    assert not shows("no findings\n", "2 findings\n")
    assert not shows("", "error\n")


def test_readme(shop, reading):
    before = shop.rows()
    update = shop.commit("UPDATE customers SET plan = 'free'")
    drop = shop.commit("DROP TABLE invoices")
    archive_everything(shop.server)
    with reading(shop.env, {"762": update, "763": drop}) as page:
        page.follow("walkit")
        page.shell("psql -q shop -c 'CREATE TABLE invoices (a int, b numeric, c jsonb, d int)'"
                   r" -c '\copy invoices FROM rows/public.invoices.csv CSV'")
        assert shop.rows() == before


def test_undo_a_transaction(shop, reading):
    xid = shop.commit("UPDATE customers SET plan = 'free'")
    shop.commit("UPDATE customers SET logins = 1 WHERE id = 7")
    with reading(shop.env, {"762": xid}) as page:
        for output in page.follow("1. Find the transaction"):
            assert f"xid {xid}" in output
        page.follow("2. Make the script, and read it")
        page.follow("3. Run it")
        page.follow("If a row has changed again", 3)
        assert shop.sql("SELECT count(*), sum(logins) FROM customers WHERE plan = 'pro'") == "600|1"


def test_undo_a_dropped_table(shop, reading, scratch):
    before = shop.rows()
    xid = shop.commit("DROP TABLE invoices")
    archive_everything(shop.server)
    with reading(shop.env, {"762": xid}) as page:
        assert page.follow("1. Find the transaction")[0].startswith(f"xid {xid}:")
        page.follow("2. Bring it back")
        assert shop.rows() == before
        shop.sql(f"DROP TABLE invoices; {INVOICES}")
        page.follow("Into a table that exists")
        assert shop.rows() == before
        assert shop.sql("SELECT nextval('invoices_id_seq')") == "1201"
        page.follow("A whole database")
        assert rows_in(scratch / "rows") == before


def test_cluster_that_will_not_start(shop, reading, scratch):
    before, file = shop.rows(), shop.file_of("customers")
    # Last, because the next scan may prune the row away.
    deleted = shop.sql("COPY (DELETE FROM orders WHERE id = 7 RETURNING *) TO STDOUT")
    before["public.orders_old"].remove(deleted)
    shop.server.crash()
    with reading({}, {"base/16384/16386": file}) as page:
        page.follow("1. Try a plain export")
        assert rows_in(scratch / "rows") == before
        assert page.follow("Deleted rows and dropped columns")[0].startswith(f"{deleted}\n")
        (scratch / "data/global/pg_control").unlink()
        page.follow("2. Salvage the rest", 1)
        assert rows_in(scratch / "salvaged") == before
        page.follow("A file whose catalogs are gone")
        assert sorted((scratch / "customers.tsv").read_text().splitlines()) == (
            before["public.customers"])


def test_mend_a_page(shop, reading, release, scratch):
    shop.commit("UPDATE customers SET logins = 1")
    before, file = shop.rows(), shop.file_of("customers")
    with reading(shop.env, {"base/16384/16386": file}) as page:
        page.follow("Mend a page", 0)
        flip(scratch / "data" / file, 3 * PAGE + 5000, 1)
        damaged = read_page(scratch / "data" / file, 3)
        page.follow("Mend a page", 1, 0, 0)
        assert shop.rows() == before
        page.follow("If it is interrupted, or was a mistake")
        assert read_page(scratch / "data" / file, 3) == damaged
        page.follow("Without a backup")
    assert rows_of_cluster(release, scratch / "data") == before


@pytest.mark.since(14)
def test_prove_a_restore(shop, reading, scratch):
    shop.commit("DELETE FROM orders WHERE id > 1500")
    moment = shop.sql("SELECT clock_timestamp()")
    shop.commit("DELETE FROM orders")
    archive_everything(shop.server)
    real = {"2026-12-29 12:00": moment, "/usr/bin/": "", "/srv/": "",
            "/var/lib/walkit-metrics/": ""}
    with reading(shop.env, real) as page:
        page.follow("Prove a restore")
        page.shell(re.search(r"^ExecStart=(.*\\\n.*)", page.markdown, re.M)[1])
        assert re.search(r"\nwalkit_prove_status\{.*\} 0\n", (scratch / "prove.prom").read_text())
        assert page.follow("Share it among machines")[0].count("\nproved: ") == 2
        assert "1500\n" in page.follow("Rehearse a real restore")
        for name in ("postgresql.conf", "pg_hba.conf", "pg_ident.conf"):
            (scratch / "restored" / name).unlink()
        page.follow("Debian's clusters")
        page.shell('pg_isready -h "$PWD"')


def test_backups(shop, reading, release, minio, proxy, scratch):
    for day in ("sunday", "monday"):
        shop.back_up(make_directory(scratch / "backups") / day, "--format=tar", "--compress=1")
        shop.commit(f"UPDATE customers SET plan = '{day}'")
    before, moment = shop.rows(), shop.sql("SELECT clock_timestamp()")
    # A backup's end is known only to the second, and --list shows the commits after that.
    shop.commit("DO 'BEGIN PERFORM pg_sleep(1.1); END'; DELETE FROM customers")
    archive_everything(shop.server)
    minio.upload(scratch / "backups", "shop")
    minio.upload(scratch / "archive", "shop/archive")
    with reading(proxy.env, {"2026-12-29 08:00:44": moment}) as page:
        for heading in ("Use backups without restoring them", "Which backup is used",
                        "Restore in one step", "Replay in place"):
            page.follow(heading)
    assert rows_in(scratch / "rows") == {"public.invoices": before["public.invoices"]}
    assert rows_of_cluster(release, scratch / "restored") == before
    assert rows_of_cluster(release, scratch / "copy") == before


def test_archives(shop, reading, release, minio, proxy, scratch):
    xids = []
    for _ in range(3):
        xids.append(shop.commit("UPDATE customers SET logins = logins + 1 WHERE id = 7"))
        archive_everything(shop.server)
    segments = sorted((scratch / "archive").glob("?" * 24))
    records = len(release.waldump(segments[0], segments[-1], status=None).stdout.splitlines())
    minio.upload(scratch / "archive", "shop-wal")
    with reading(proxy.env) as page:
        for heading in ("Verify an archive", "Verify a part of it"):
            counts = re.findall(r"^whole.*: (\d+) records", page.follow(heading, 0)[0], re.M)
            assert sum(map(int, counts)) == records
        assert re.findall(r"^xid (\d+):", page.follow("Restore commands")[0], re.M) == xids
        segments[-2].unlink()
        assert f"gap in {segments[-2].name}" in page.follow("Verify an archive", 1)[0]


def test_check_a_standby(shop, reading, release, scratch):
    (scratch / "primary").symlink_to("data")
    standby = copy_tree(scratch / "backup", scratch / "standby")
    (standby / "standby.signal").touch()
    file = shop.file_of("invoices")
    upstream = {"primary_conninfo": f"host={shop.server.socket} user=postgres"}
    with (Server(release, standby, upstream) as follower,
          reading(shop.env, real := {"base/16384/16403": file}) as page):
        shop.server.wait_for("SELECT bool_or(state = 'streaming') FROM pg_stat_replication")
        Shop(follower).back_up(scratch / "standby-backup")
        xid = shop.commit("DELETE FROM invoices WHERE id = 7")
        real["0/10040C0"] = shop.sql("SELECT pg_current_wal_insert_lsn()")
        shop.commit("UPDATE customers SET logins = 1 WHERE id = 7")
        archive_everything(shop.server)
        shop.server.wait_for("SELECT replay_lsn = pg_current_wal_lsn() FROM pg_stat_replication")
        page.follow("While they run")
        page.follow("Compare two backups")

        page.follow("Or stop both", 0)
        follower.wait_for("SELECT pg_last_wal_replay_lsn() >= pg_last_wal_receive_lsn()")
        page.follow("Or stop both", 0)
        shutil.copyfile(scratch / "backup" / f"{file}_vm", standby / f"{file}_vm")
        page.follow("Or stop both", 1)
        assert f"xid {xid}," in page.follow("Find out which side is wrong, and why", 1, 0)[0]
        assert "shop.public.invoices" in (scratch / "report.html").read_text()
        page.follow("Repair the map")
    (standby / "standby.signal").unlink()
    with Server(release, standby) as promoted:
        assert Shop(promoted).sql("CREATE EXTENSION pg_visibility;"
                                  "SELECT count(*) FROM pg_check_visible('invoices')") == "0"


def test_pages_at_any_moment(shop, reading, scratch):
    file = shop.file_of("invoices")
    xid = shop.commit("UPDATE invoices SET total = 0 WHERE id = 250")
    ctid = shop.sql("SELECT ctid FROM invoices WHERE id = 250")
    shop.commit("DROP TABLE invoices")
    archive_everything(shop.server)
    with reading({}, real := {"762": xid, "base/16384/16403": file}) as page:
        listed = page.follow("What did a transaction change?", 0)[0]
        real["0/1000028"] = re.search(rf"xid {xid}: .* lsn (\S+) to", listed)[1]
        compared = page.follow("What did a transaction change?", 0, 0, 1)[-1]
        assert f"xmax: 0 / {xid}\n" in compared and f" / {ctid}\n" in compared
        page.follow("One block")
        assert read_page(scratch / "page" / file, 2) == read_page(scratch / "after" / file, 2)
        page.follow("Which relation a name means", 2)


def test_what_fills_the_wal(shop, reading):
    since = shop.sql("SELECT clock_timestamp()")
    xid = shop.commit("INSERT INTO orders (items) SELECT jsonb_build_object('sku', g, 'note', "
                      "md5(g::text)) FROM generate_series(1, 50000) g")
    until = shop.sql("SELECT clock_timestamp()")
    shop.commit("UPDATE customers SET logins = 1")
    archive_everything(shop.server)
    with reading({}, {"762": xid, "2026-12-29 08:00": since, "2026-12-29 08:01": until}) as page:
        page.follow("Which relations?")
        records = re.search(r"\nshop.public.orders_new +(\d+) ", page.follow("When?")[-1])[1]
        assert 50000 <= int(records) < 50100  # The rows, and a few page images.
        ranking, transaction, by_type = page.follow("Which transactions, and what did they do?")
        assert ranking.split("\n")[1].split()[0] == xid
        assert "orders_new: 50000 inserted" in transaction
        assert re.search(r"^Heap/INSERT\+INIT ", by_type, re.M)


def test_bulk_load(shop, reading, scratch):
    shop.server.client("pg_dump", "-Fc", "-f", scratch / "shop.dump", "shop")
    before = shop.rows()
    (scratch / "payments.csv").write_text("customer,total,details\n" + "".join(
        f'user{n},{n}.50,"{{""card"": {n}}}"\n' for n in range(1, 10001)))
    (scratch / "more.csv").write_text("customer,total,paid\nAnn,1,2024-03-01\nBob,2,01/02/2024\n")
    with reading(shop.env) as page:
        page.follow("Load a CSV file")
        assert shop.sql("""SELECT count(*), max(id) FROM payments
                            WHERE total = (details->'card')::int + 0.5""") == "10000|10000"
        page.follow("Restore a dump")
        assert all_rows(shop.server, "copy") == before
        assert shop.server.sql("SELECT bool_and(indisvalid) FROM pg_index", database="copy") == "t"
        page.follow("If the load fails", 0, 2, 1, 0, 0)
        assert shop.sql("SELECT customer, paid FROM payments WHERE id > 10000 ORDER BY id") == (
            "Ann|2024-03-01\nBob|2024-02-01")
        page.follow("Fill pgbench's tables")
        assert shop.sql("SELECT count(*) FROM pgbench_accounts") == "100000"


def test_json(shop, reading):
    xid = shop.commit("UPDATE customers SET logins = 1 WHERE id < 4")
    archive_everything(shop.server)
    with reading({}) as page:
        assert page.follow("waldump")[0].endswith(f"[{xid},3]\n")


def test_extending(reading):
    with reading({}) as page:
        replayed = page.follow("Find the record with `--check-images`")[-1]
    assert int(re.search(r"page images: (\d+) checked, 0 different", replayed)[1]) > 1000
