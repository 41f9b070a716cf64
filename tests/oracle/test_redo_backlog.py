"""Replay puts off the changes to pages that are seldom changed, and must end in the same bytes."""

import os

import pytest

from harness import Server, record_workload
from harness.compare import PAGE_SIZE

# About 20 MB in each table, which is more than the least --memory.
TABLES = "".join(f"""
    CREATE TABLE {name} (id int PRIMARY KEY, key int, pad text) WITH (autovacuum_enabled = off);
    INSERT INTO {name} SELECT g, hashint4(g), repeat('x', 400) FROM generate_series(1, 45000) g;
    CREATE INDEX ON {name} (key);""" for name in ("kept", "dropped"))


def scatter(table, seed, count=12000):
    """Updates within and across pages, and deletes, all over the table."""
    return f"""
        SELECT setseed(0.{seed});
        DO $$ DECLARE n int; BEGIN FOR i IN 1..{count} LOOP
            n := random() * 45000;
            CASE i % 5
                WHEN 0 THEN DELETE FROM {table} WHERE id = n;
                WHEN 1 THEN UPDATE {table} SET key = hashint4(i), pad = pad || 'y' WHERE id = n;
                ELSE UPDATE {table} SET pad = repeat('z', i % 300) WHERE id = n;
            END CASE;
            IF i % 20 = 0 THEN COMMIT; END IF;
        END LOOP; END $$;"""


def record(release, clusters, scratch, script, **options):
    cluster = clusters.create(scratch / "new", **options)
    with Server(release, cluster) as server:
        server.sql(TABLES)
        path = server.sql("SELECT pg_relation_filepath('dropped')")
    return record_workload(release, cluster, scratch / "workload",
                           lambda server, _: server.sql(script)), path


@pytest.mark.one_release
@pytest.mark.parametrize("checksums", [False, True])
def test_scattered_changes_to_more_data_than_memory(release, clusters, tools, scratch, checksums):
    script = (scatter("kept", 1) + "CHECKPOINT;" + scatter("kept", 2) + "VACUUM kept;"
              + scatter("dropped", 3) + "DROP TABLE dropped; CHECKPOINT;" + scatter("kept", 4)
              + "DELETE FROM kept WHERE ctid > '(2000,0)'; VACUUM kept;" + scatter("kept", 5))
    workload, _ = record(release, clusters, scratch, script, checksums=checksums)
    maps = []
    # Nothing is put off under --check-images.
    for options in ["--check-images"], ["-j", 1], ["-j", 4, "--memory", "16MB"]:
        data = workload.copy_base(scratch / f"data-{len(maps)}")
        tools.walreplay(*workload.replay_arguments(data), *options)
        workload.assert_recovered(data)
        maps.append({path.relative_to(data): path.read_bytes() for path in data.rglob("*_fsm")})
    # With checksums the server drops some changes to these, so it cannot judge them.
    assert maps[0] and maps[0] == maps[1] == maps[2]


@pytest.mark.one_release
def test_a_much_later_drop_does_not_explain_a_missing_page(release, clusters, tools, scratch):
    script = ("DELETE FROM dropped WHERE id = 45000;"
              "SELECT FROM generate_series(1, 3000),"
              " pg_logical_emit_message(false, 'p', repeat('x', 8000) || generate_series);"
              "DROP TABLE dropped")
    workload, path = record(release, clusters, scratch, script,
                            settings={"full_page_writes": "off"})
    ours, theirs = workload.copy_base(scratch / "ours"), workload.copy_base(scratch / "theirs")
    for data in ours, theirs:
        os.truncate(data / path, 10 * PAGE_SIZE)
    with pytest.raises(AssertionError, match="invalid pages"):
        workload.recover(theirs, {"recovery_target_lsn": workload.end_lsn})
    proof = tools.walreplay("--prove", *workload.replay_arguments(ours)[:6], "-j", 1, status=1)
    assert "missing or blank" in proof.stdout
    message = tools.walreplay(*workload.replay_arguments(ours), "-j", 1, status=1).stderr
    assert f'{path}", which is missing or blank' in message
