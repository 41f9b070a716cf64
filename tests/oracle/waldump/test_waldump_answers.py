"""Names, transactions and rankings, checked against what a real server did and reported."""

import collections
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import Server, copy_tree, make_directory, parse_lsn
from waldump_support import assert_same_text, json_lines, on_terminal, pg_waldump

# Each runs as one transaction.
STEPS = {
    "create": "CREATE TABLE bills (id int PRIMARY KEY, note text)",
    "insert": "INSERT INTO bills SELECT generate_series(1, 100)",
    "copy": "COPY bills (id) FROM stdin;\n" + "".join(f"{n}\n" for n in range(101, 121)) + "\\.\n",
    "savepoints": """UPDATE bills SET note = 'a' WHERE id <= 7;
        SAVEPOINT kept; DELETE FROM bills WHERE id > 117; INSERT INTO old VALUES (1);
        RELEASE kept; SAVEPOINT undone; DELETE FROM bills WHERE id < 50; ROLLBACK TO undone""",
    "upsert": "INSERT INTO bills VALUES (1), (500), (501) ON CONFLICT (id) DO UPDATE SET note = ''",
    "rewrite": "ALTER TABLE bills ALTER id TYPE bigint",
    "rename": "ALTER TABLE bills RENAME TO invoices",
    "truncate": "TRUNCATE old",
    "odd name": 'CREATE TABLE "a\x1b[1m\n""b" AS SELECT 1',
    "drop": "DROP TABLE invoices",
}


@dataclass
class Story:
    base: Path
    wal: list  # Options that pg_waldump understands too.
    xids: dict
    times: dict
    files: list  # Of the table that is first called bills.

    def transactions(self, tools, *options):
        lines = json_lines(tools.waldump(*self.wal, "-D", self.base, "--transactions", "--json",
                                         *options))
        return {line["xid"]: line for line in lines}


@pytest.fixture(scope="session")
def story(release, clusters, release_scratch):
    home = make_directory(release_scratch / "story")
    data = clusters.create(home / "data", settings={"track_commit_timestamp": "on"})
    with Server(release, data) as server:
        server.sql("CREATE DATABASE shop")
        server.sql("CREATE TABLE old (a int)", database="shop")
    base = copy_tree(data, home / "base")
    xids, files = {}, []
    with Server(release, data) as server:
        def run(name, script, ending="COMMIT"):
            xids[name] = int(server.sql(f"BEGIN; SELECT txid_current(); {script}\n; {ending}",
                                        database="shop"))

        for name, script in STEPS.items():
            run(name, script)
            if name in ("create", "rewrite"):
                files.append(server.sql("SELECT pg_relation_filepath('bills')", database="shop")
                             .replace("base", "1663"))
            if name == "rewrite":
                server.sql("VACUUM FULL pg_class; VACUUM FULL pg_namespace", database="shop")
        run("rollback", "INSERT INTO old VALUES (1), (2)", "ROLLBACK")
        run("two-phase", "INSERT INTO old VALUES (1); SAVEPOINT s; INSERT INTO old VALUES (2)",
            "PREPARE TRANSACTION 'a'")
        run("left prepared", "INSERT INTO old VALUES (3)", "PREPARE TRANSACTION 'b'")
        with subprocess.Popen([release.bin / "psql", "-XqAt", "shop"], env=server.client_env,
                              text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as session:
            print("BEGIN; INSERT INTO old VALUES (4); SELECT txid_current();", file=session.stdin,
                  flush=True)
            xids["crashed"] = int(session.stdout.readline())
            server.sql("SELECT pg_switch_wal()")
            server.crash()
    with Server(release, data) as server:
        server.sql("COMMIT PREPARED 'a'", database="shop")
        times = {name: server.sql(
            f"SELECT to_char(pg_xact_commit_timestamp('{xids[name]}') AT TIME ZONE 'UTC', "
            "'YYYY-MM-DD\"T\"HH24:MI:SS.US\"Z\"')") for name in STEPS}
    start, end = (release.controldata(path)["Latest checkpoint location"] for path in (base, data))
    return Story(base, ["-p", data / "pg_wal", "-s", start, "-e", end], xids, times, files)


def user_rows(transaction):
    return {table["name"]: (table["inserted"], table["updated"], table["deleted"])
            for table in transaction["tables"] if not table["catalog"]}


def test_transactions(story, tools):
    found = story.transactions(tools)
    step = {name: found[xid] for name, xid in story.xids.items()}
    assert {name: step[name]["time"] for name in STEPS} == story.times
    assert {name: line["outcome"] for name, line in step.items() if name not in STEPS} == {
        "rollback": "abort", "two-phase": "commit", "left prepared": "prepared",
        "crashed": "interrupted"}
    bills, old = "shop.public.bills", "shop.public.old"
    for name, rows in {"insert": {bills: (100, 0, 0)}, "copy": {bills: (20, 0, 0)},
                       "savepoints": {bills: (0, 7, 3), old: (1, 0, 0)},
                       "upsert": {bills: (2, 1, 0)}, "two-phase": {old: (2, 0, 0)}}.items():
        assert user_rows(step[name]) == rows, name
    for name, change in {"create": ("CREATE", bills), "rewrite": ("REWRITE", bills),
                         "rename": ("RENAME", "shop.public.invoices"),
                         "truncate": ("TRUNCATE", old),
                         "drop": ("DROP", "shop.public.invoices")}.items():
        assert [(ddl["action"], ddl["name"]) for ddl in step[name]["ddl"]
                if ddl["object"] == "table"] == [change]


def test_a_dropped_table_is_found_by_its_last_name(release, story, tools):
    text = tools.waldump(*story.wal, "-D", story.base, "--transactions").stdout
    (line,) = [line for line in text.split("\n") if "DROP shop.public.invoices" in line]
    commit = pg_waldump(release, *story.wal, "-r", "Transaction", "-x", story.xids["drop"])
    assert line.startswith(f"xid {story.xids['drop']}: commit ")
    assert (parse_lsn(re.search(r" to (\S+),", line)[1])
            == parse_lsn(re.search(r"lsn: (\S+),.*COMMIT", commit)[1]))
    assert "\x1b" not in text and '"a\\x1b[1m\\x0a""b"' in text.lower()

    chosen = set(story.transactions(tools, "-R", "invoices"))
    assert {story.xids[name] for name in ("insert", "rewrite", "rename", "drop")} <= chosen
    assert story.xids["truncate"] not in chosen


@pytest.mark.one_release
@pytest.mark.one_release
def test_with_pgdata_alone_it_is_clear_whose_wal_is_read(workloads, tools, scratch):
    workload = workloads("pgbench")
    options = ["-D", workload.base, "-n", 1]
    own = tools.waldump(*options, cwd=scratch)
    assert (own.stdout, own.stderr) == (tools.waldump(*options, "-p", workload.base).stdout, "")
    other = tools.waldump(*options, cwd=workload.wal)
    assert other.stdout == tools.waldump(*options, "-p", workload.wal).stdout
    assert f'reading the WAL found under "{workload.wal}"' in other.stderr


def test_a_name_finds_the_commits_that_concern_its_own_relation(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("""CREATE TABLE t (id serial PRIMARY KEY); CREATE DATABASE gone;
                      CREATE TABLE parted (id int) PARTITION BY RANGE (id);
                      CREATE SCHEMA other; CREATE VIEW other.t_old AS SELECT 1""")
        server.sql("CREATE TABLE orders (id int)", database="gone")
    base = copy_tree(data, scratch / "base")
    steps = {"rename": "ALTER TABLE t RENAME TO t_old",
             "namesake": "CREATE TABLE t (id serial UNIQUE)",
             "replace": "DROP TABLE t; CREATE TABLE t (id serial UNIQUE); TRUNCATE t_old",
             "drop namesake": "DROP TABLE t", "drop": "DROP TABLE t_old",
             "drop parted": "DROP TABLE parted", "drop view": "DROP VIEW other.t_old"}
    with Server(release, data) as server:
        start = server.sql("SELECT pg_current_wal_insert_lsn()")
        xids = {name: int(server.sql(f"BEGIN; SELECT txid_current(); {script}; COMMIT"))
                for name, script in steps.items()}
        server.sql("DROP DATABASE gone")
    arguments = ["-p", data, "-D", base, "-s", start, "--transactions", "--json"]

    def listed(*options):
        return json_lines(tools.waldump(*arguments, *options))

    for options, names in [(["t_old"], ["rename", "replace", "drop"]),
                           (["t_old", "-x", xids["drop"]], ["drop"]),
                           (["parted"], ["drop parted"]), (["other.t_old"], ["drop view"])]:
        assert [line["xid"] for line in listed("-R", *options)] == [xids[name] for name in names]
    assert "t_old has no files" in tools.waldump(*arguments, "-R", "other.t_old").stderr
    assert [line["ddl"] for line in listed("-R", "orders")] == [
        [{"action": "DROP", "object": "database", "name": "gone"}]]
    (replace,) = listed("-x", xids["replace"])
    assert [ddl["object"] for ddl in replace["ddl"] if ddl["action"] == "DROP"] == [
        "table", "sequence", "index"]


@pytest.mark.one_release
@pytest.mark.since(14)
def test_subtransactions_count_for_a_parent_that_wrote_nothing(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"wal_level": "logical"})
    with Server(release, data) as server:
        start = server.sql("CREATE TABLE t (a int); SELECT pg_current_wal_insert_lsn()")
        committed, still_open, end = server.sql("""
            BEGIN; SELECT txid_current(); SAVEPOINT a; SAVEPOINT b; INSERT INTO t VALUES (1), (2);
            RELEASE b; ROLLBACK TO a; INSERT INTO t VALUES (3); COMMIT;
            BEGIN; SELECT txid_current(); SAVEPOINT a; INSERT INTO t VALUES (4);
            SELECT pg_current_wal_insert_lsn(); COMMIT""").split()
    lines = json_lines(
        tools.waldump("-p", data, "-s", start, "-e", end, "--transactions", "--json"))
    assert [(line["xid"], line["outcome"], line["tables"][0]["inserted"]) for line in lines] == [
        (int(committed), "commit", 1), (int(still_open), "open", 1)]


def test_a_name_selects_every_file_that_the_table_has_had(release, story, tools):
    files = re.compile("rel (" + "|".join(story.files) + ") ")
    theirs = [files.sub("rel T ", line) for line in pg_waldump(release, *story.wal).split("\n")
              if files.search(line) and "blkref" in line]
    ours = tools.waldump(*story.wal, "-D", story.base, "-R", "public.invoices").stdout
    assert ours.replace("rel shop.public.bills ", "rel T ").split("\n")[:-1] == theirs
    unknown = tools.waldump(*story.wal, "-D", story.base, "-R", "nothing", status=2)
    assert "no relation is named nothing" in unknown.stderr


@pytest.mark.one_release
def test_since_and_until(release, story, tools):
    window = ["--since", story.times["copy"], "--until", story.times["upsert"]]
    listed = story.transactions(tools, *window)
    assert [xid for xid, line in listed.items() if line["outcome"] == "commit"] == [
        story.xids[name] for name in ("copy", "savepoints", "upsert")]
    to_the_end = story.transactions(tools, "--since", story.times["drop"])
    assert to_the_end[story.xids["left prepared"]]["outcome"] == "prepared"

    lines = pg_waldump(release, *story.wal).splitlines(keepends=True)
    before, last = (next(n for n, line in enumerate(lines)
                         if re.search(rf"tx: +{story.xids[name]},.*desc: COMMIT", line))
                    for name in ("insert", "upsert"))
    assert_same_text(tools.waldump(*story.wal, *window).stdout, "".join(lines[before + 1:last + 1]))
    assert tools.waldump(*story.wal, "--since", "2999-01-01").stdout == ""
    assert tools.waldump(*story.wal, "--until", "2001-01-01").stdout == ""


def test_rankings_add_up_to_the_servers_figures(release, workloads, tools):
    workload = workloads("pgbench")
    wal = ["-p", workload.wal, "-s", workload.start_lsn, "-e", workload.end_lsn]
    by_xid, by_file = collections.Counter(), collections.Counter()
    for size, xid, rest in re.findall(r"/ *(\d+), tx: +(\d+),(.*)", pg_waldump(release, *wal)):
        by_xid[int(xid)] += int(size)
        if first := re.search(r"blkref #\d+: rel \d+/\d+/(\d+)", rest):
            by_file[int(first[1])] += int(size)

    rankings = {by: json_lines(tools.waldump(*wal, f"--stats={by}", "--json", "--top=5000"))
                for by in ("xid", "relation", "time")}
    for rows in rankings.values():
        sizes = [row["bytes"] for row in rows]
        assert sizes == sorted(sizes, reverse=True) and sum(sizes) == by_xid.total()
    assert {row.get("xid", 0): row["bytes"] for row in rankings["xid"]} == by_xid
    assert {row["relation"]["relfilenode"]: row["bytes"] for row in rankings["relation"]
            if row["row"] == "relation"} == by_file

    *top, others = json_lines(tools.waldump(*wal, "--stats=xid", "--json", "--top=3"))
    assert [row["bytes"] for row in top] == [size for _, size in by_xid.most_common(3)]
    assert others["bytes"] == by_xid.total() - sum(row["bytes"] for row in top)
    table = tools.waldump(*wal, "--stats=relation", "-D", workload.base).stdout
    assert table.split("\n")[1].startswith("postgres.public.pgbench_accounts ")


@pytest.mark.one_release
def test_bars_are_drawn_only_on_a_terminal(workloads, tools):
    arguments = ["-p", workloads("pgbench").wal, "--stats=relation", "--top=3"]
    assert "█" not in tools.waldump(*arguments).stdout
    assert "█" * 20 in on_terminal(tools.waldump, *arguments)
