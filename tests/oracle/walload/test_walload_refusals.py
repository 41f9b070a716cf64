"""What walload cannot load is refused by name, and the cluster stays as it was."""

import pytest

from harness import Server
from harness.compare import snapshot
from walload_support import load, prepare

# Each table: the SQL that makes it, further options, and what the message must say.
TABLES = {
    "parted": ("CREATE TABLE parted (a int) PARTITION BY LIST (a)", [], "has no partition for"),
    "excluding": ("CREATE TABLE excluding (a int, EXCLUDE (a WITH =))",
                  ["--trust", "--defer-indexes"], "enforces a constraint"),
    "keyed": ("CREATE TABLE keyed (a int); CREATE UNIQUE INDEX key ON keyed (sqrt(a))",
              ["--trust", "--defer-indexes"], 'the index "key"'),
    "hashed": ("CREATE TABLE hashed (a int); CREATE INDEX ON hashed USING hash (a)", [],
               "--defer-indexes"),
    "checked": ("CREATE TABLE checked (a int CHECK (sqrt(a) > 0))", [],
                'CHECK constraint "checked_a_check", because it calls the function sqrt'),
    "triggered": ("""CREATE TABLE triggered (a int); CREATE TRIGGER fire BEFORE UPDATE ON triggered
                     FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()""", [],
                  'trigger "fire"'),
    "secured": ("CREATE TABLE secured (a int); ALTER TABLE secured ENABLE ROW LEVEL SECURITY", [],
                "row security"),
    "computed": ("CREATE TABLE computed (a int, b float8 GENERATED ALWAYS AS (sqrt(a)) STORED)",
                 ["--trust"], '"b" is generated'),
    "given": ("CREATE TABLE given (a int, b int GENERATED ALWAYS AS (a) STORED)",
              ["--columns", "b"], "the input cannot give it"),
    "defaulted": ("CREATE TABLE defaulted (a int, b float8 DEFAULT random())",
                  ["--columns", "a", "--trust"], "a default"),
    "required": ("CREATE TABLE required (a int, b int NOT NULL)", ["--columns", "a"],
                 "is NOT NULL"),
    "typed": ("CREATE TABLE typed (a jsonpath)", [], "unsupported type jsonpath"),
    "published": ("CREATE TABLE published (a int); CREATE PUBLICATION pub FOR TABLE published", [],
                  'publication "pub"'),
    "viewed": ("CREATE MATERIALIZED VIEW viewed AS SELECT 1 a", [], "materialized view"),
    "pg_catalog.pg_am": ("", [], "system catalog"),
    "filled": ("CREATE TABLE filled AS SELECT 1 a", ["--freeze"], "needs an empty table"),
    "logged": ("CREATE TABLE logged (a int)", ["--no-wal"], "needs wal_level=minimal"),
    "misnamed": ("CREATE TABLE misnamed (a int)", ["--columns", "b"], 'no column "b"'),
    "gone": ("CREATE TABLE gone (a int); DROP TABLE gone", [], "gone"),
    "uncommitted": ("BEGIN; CREATE TABLE uncommitted (a int); ROLLBACK", [], "uncommitted"),
    "strict": ("CREATE TABLE strict (a int NOT NULL)", ["--null", "1"],
               'line 1: column "a" is NOT NULL'),
}


def test_tables_that_need_the_server_are_refused(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"wal_level": "logical"})
    with Server(release, data) as server:
        server.sql(";".join(script for script, _, _ in TABLES.values()) + """;
            CREATE DATABASE decoded; CREATE TABLE "Odd.Name" ("A b" int, j jsonb, c text);
            CREATE INDEX was ON "Odd.Name" (c); DROP INDEX was""")
        server.sql("""CREATE TABLE t (a int);
                      SELECT pg_create_logical_replication_slot('reader', 'pgoutput')""",
                   database="decoded")
    before = snapshot(data)
    for table, (_, options, cause) in TABLES.items():
        assert cause in load(tools, data, table, *options, "-", input="1\n", status=2).stderr
    assert 'logical slot "reader"' in load(tools, data, "t", "-d", "decoded", "-", status=2).stderr
    assert 'no database "nowhere"' in load(tools, data, "t", "-d", "nowhere", "-", status=2).stderr
    late_fault = "1\n" * 600000 + "x\n"
    assert 'line 600001: column "a" (integer), value "x"' in load(
        tools, data, "filled", "-", input=late_fault, status=2).stderr
    assert snapshot(data) == before

    load(tools, data, 'PUBLIC."Odd.Name"', "--columns", 'C, "A b"', "-", input="x\t1\n")
    assert prepare(release, data, 'TABLE "Odd.Name"') == "1||x"


@pytest.mark.one_release
def test_only_a_cleanly_stopped_primary_is_loaded(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")

    def refusal():
        return load(tools, data, "t", "-", input="1\n", status=2).stderr

    with Server(release, data) as server:
        server.sql("CREATE TABLE t (a int)")
        assert "is running" in refusal()
        server.crash()
    assert "not shut down cleanly" in refusal()
    prepare(release, data, "BEGIN; TRUNCATE t; PREPARE TRANSACTION 'open'")
    assert "prepared transactions" in refusal()
    prepare(release, data, "COMMIT PREPARED 'open'")
    (data / "standby.signal").touch()
    assert "is a standby" in refusal()
    (data / "standby.signal").unlink()

    segment = data / "pg_wal" / release.controldata(data)["Latest checkpoint's REDO WAL file"]
    segment.write_bytes(segment.read_bytes()[:40] + bytes(2**20 - 40))
    assert "cannot read the shutdown checkpoint" in refusal()


@pytest.mark.one_release
def test_a_damaged_last_page_is_not_built_on(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", checksums=True)
    heap = data / prepare(release, data,
                          "CREATE TABLE t AS SELECT 1 a; SELECT pg_relation_filepath('t')")
    heap.write_bytes(heap.read_bytes()[:-1] + b"\x55")
    before = snapshot(data)
    error = load(tools, data, "t", "-", input="2\n", status=2).stderr
    assert f'"{heap}", block 0' in error and "checksum" in error
    assert snapshot(data) == before
