"""pagediff --check holds indexes against their rules and their tables."""

import re
import shutil
import struct

import pytest
from btree_support import (DELETED, HALF_DEAD, INCOMPLETE_SPLIT, SPECIAL, assert_amcheck_passes,
                           btree_pages, change_item, leaves)
from harness import Server, copy_tree, give_to_server
from pagediff_support import PAGE, flip, overwrite, report

SCHEMA = """
    CREATE EXTENSION amcheck; CREATE EXTENSION citext;
    CREATE FUNCTION noise(seed int, parts int) RETURNS text LANGUAGE sql IMMUTABLE AS
        'SELECT string_agg(md5(seed || ''.'' || g), '''') FROM generate_series(1, parts) g';
    CREATE TABLE t (id int PRIMARY KEY, kind int, name text COLLATE "en_US.utf8", note text,
                    wide text, tag name, spot point, list int[]) WITH (fillfactor = 70);
    CREATE INDEX t_kind ON t (kind); CREATE INDEX t_name ON t (name DESC, tag) INCLUDE (kind);
    CREATE INDEX t_wide ON t (wide); CREATE INDEX t_some ON t (id) WHERE kind = 1;
    CREATE INDEX t_hash ON t USING hash (id); CREATE INDEX t_gist ON t USING gist (spot);
    CREATE INDEX t_gin ON t USING gin (list); CREATE INDEX t_spgist ON t USING spgist (spot);
    CREATE INDEX t_brin ON t USING brin (id) WITH (pages_per_range = 2);
    CREATE PROCEDURE fill(low int, high int) LANGUAGE sql AS $$
        INSERT INTO t SELECT g, nullif(g % 5, 0), substr('aB', g % 2 + 1, 1) || g, '',
            CASE g % 200 WHEN 1 THEN noise(g, 70) WHEN 2 THEN repeat('ab', 400) || g
                         WHEN 3 THEN repeat('cd', 9000) END,
            'tag' || g % 7, point(g % 97, g % 89), ARRAY[0, g % 50]
        FROM generate_series(low, high) g
    $$;
    CALL fill(1, 4000);
    UPDATE t SET note = 'once' WHERE id % 7 = 0; DELETE FROM t WHERE id BETWEEN 1000 AND 1900;
    VACUUM t;
    ALTER TABLE t ADD later text DEFAULT 'old'; CREATE INDEX t_later ON t (later, id);
    UPDATE t SET note = 'twice' WHERE id % 14 = 0; UPDATE t SET kind = 9 WHERE id % 31 = 0;
    DELETE FROM t WHERE id % 41 = 0; CALL fill(4001, 4100);
    BEGIN; CALL fill(5001, 5050); UPDATE t SET note = 'never' WHERE id < 50; ROLLBACK;
    CREATE TABLE plain AS SELECT g id, g % 2 side FROM generate_series(1, 3000) g;
    ALTER TABLE plain ADD PRIMARY KEY (id);
    CREATE TABLE words AS SELECT substr('aBcD', g % 4 + 1, 1) || g word
        FROM generate_series(1, 900) g;
    CREATE INDEX words_word ON words (word COLLATE "en_US.utf8");
"""
OTHER_METHODS = ("t_hash", "t_gist", "t_gin", "t_spgist")


def with_rows(finding):
    return f"{finding['message']} {finding['rows']}"


class Cluster:
    def __init__(self, release, tools, data, files):
        self.release, self.tools, self.data, self.files = release, tools, data, files

    def __getitem__(self, relation):
        return self.data / self.files[relation]

    def sql(self, script):
        with Server(self.release, self.data) as server:
            return server.sql(script)

    def check(self, *options, status=1):
        return report(self.tools, "--check", self.data, *options, status=status)

    def only_finding(self, table):
        finding, = self.check("-R", table).findings
        return with_rows(finding)

    def assert_amcheck_fails(self, index):
        with Server(self.release, self.data) as server:
            server.client("psql", "-Xc", f"SELECT bt_index_parent_check('{index}', true, true)",
                          status=1)


def file_paths(server):
    return dict(line.split("|") for line in server.sql(
        "SELECT relname, pg_relation_filepath(oid) FROM pg_class WHERE oid >= 16384").split("\n"))


@pytest.fixture(scope="module")
def healthy(release, clusters, release_scratch):
    data = clusters.create(release_scratch / "indexed", settings={"autovacuum": "off"})
    with Server(release, data) as server:
        server.sql(SCHEMA)
        return data, file_paths(server)


@pytest.fixture
def cluster(healthy, release, tools, scratch):
    copy_tree(healthy[0], scratch / "data")
    return Cluster(release, tools, scratch / "data", healthy[1])


def test_a_healthy_cluster_has_no_finding_and_nothing_unchecked(cluster):
    cluster.sql("""
        BEGIN; CALL fill(6001, 6010); UPDATE t SET note = 'maybe' WHERE id < 30;
        DELETE FROM t WHERE id = 60; INSERT INTO t VALUES (60); PREPARE TRANSACTION 'p'""")
    assert cluster.check(status=0).summary["unchecked"] == []


def zero_leaf(path):
    overwrite(path, leaves(path)[2].block * PAGE, bytes(PAGE))


def swap_keys(path):
    leaf = leaves(path)[1]
    change_item(path, leaf, 5, 0, leaf.item(6))
    change_item(path, leaf, 6, 0, leaf.item(5))


def swap_leaves(path):
    _, one, _, other, *_ = leaves(path)
    overwrite(path, one.block * PAGE, other.content[:SPECIAL])
    overwrite(path, other.block * PAGE, one.content[:SPECIAL])


def raise_pivot(path):
    root, = (page for page in btree_pages(path) if page.level == 1)
    key, = struct.unpack_from("<i", root.item(3), 8)
    change_item(path, root, 3, 8, struct.pack("<i", key + 9))


def set_special(offset, value):
    return lambda path: overwrite(path, leaves(path)[2].block * PAGE + SPECIAL + offset, value)


def drop_last_entry(path):
    leaf = leaves(path)[0]
    overwrite(path, leaf.block * PAGE + 12, struct.pack("<H", 24 + 4 * (leaf.items[-1] - 1)))


def kill_entry(path):
    flip(path, leaves(path)[0].block * PAGE + 24 + 4 * 7 + 2, 0x01)


@pytest.mark.one_release
@pytest.mark.parametrize("harm, expected", [
    (zero_leaf, r"all zeros; 366 live rows have no entry.*733"),
    (lambda path: overwrite(path, 24, b"\0"), "not a B-tree's metapage; 3000 live rows"),
    (lambda path: overwrite(path, 32, bytes(16)), "3000 live rows have no entry"),
    (lambda path: path.write_bytes(path.read_bytes()[:-PAGE]), "the file has only"),
    (swap_keys, r"the key \(id\)=\(370\) is below the one before it"),
    (swap_leaves, "high key"),
    (raise_pivot, "high key is not the key after its downlink"),
    (set_special(0, b"\1"), "left link leads to block 1"),
    (set_special(4, b"\1"), "right link leads to block 1"),
    (set_special(8, b"\1"), "on level 0, but it is a leaf page of level 1"),
    (set_special(12, b"\5"), "it is deleted"),
    (set_special(12, b"\x11"), "half dead"),
    (drop_last_entry, r"1 live row has no entry.*366"),
    (lambda path: change_item(path, leaves(path)[0], 2, 8, bytes(4)), "1 live row has no entry"),
])
def test_a_broken_btree_is_one_finding(cluster, harm, expected):
    harm(cluster["plain_pkey"])
    assert re.search(expected, cluster.only_finding("plain"))
    cluster.assert_amcheck_fails("plain_pkey")


@pytest.mark.one_release
def test_a_killed_entry_of_a_live_row_is_missing(cluster):
    kill_entry(cluster["plain_pkey"])
    assert re.search(r"1 live row has no entry.*\b7\b", cluster.only_finding("plain"))
    assert cluster.sql("SET enable_seqscan = off; SELECT count(*) FROM plain WHERE id = 7") == "0"


@pytest.mark.one_release
def test_older_index_files_lack_exactly_the_newer_rows(cluster, scratch):
    names = ("t_kind", "t_name", "t_wide", "t_some", "t_later")
    for name in names:
        shutil.copy(cluster[name], scratch / name)
    cluster.sql("CALL fill(7001, 7010); UPDATE t SET note = 'moved on' WHERE id = 7001")
    for name in names:
        shutil.copyfile(scratch / name, cluster[name])
    counts = [re.search(r"(\d+) live rows have no entry.*7001", with_rows(finding))[1]
              for finding in cluster.check("-R", "t").findings]
    assert sorted(counts) == ["10"] * 4 + ["2"]


@pytest.mark.one_release
def test_a_changed_value_in_the_heap_is_found_also_out_of_line(cluster):
    toast, = (name for name in cluster.files if re.fullmatch(r"pg_toast_\d+", name)
              and cluster[name].stat().st_size > 0)
    value = cluster.sql("SELECT left(wide, 32) FROM t WHERE id = 201").encode()
    flip(cluster[toast], cluster[toast].read_bytes().index(value), 0x01)
    assert re.search(r"1 live row has no entry.*201", cluster.only_finding("t"))
    cluster.assert_amcheck_fails("t_wide")


@pytest.mark.one_release
def test_duplicates_in_a_unique_index_are_found_also_across_pages(cluster):
    cluster.sql("""
        CREATE TABLE twins AS SELECT g id, CASE WHEN g < 5 THEN NULL ELSE noise(g, 70) END k
            FROM generate_series(1, 40) g;
        INSERT INTO twins SELECT -id, k FROM twins; CREATE INDEX twins_k ON twins (k);
        UPDATE pg_index SET indisunique = true WHERE indexrelid = 'twins_k'::regclass""")
    assert "(and 35 more duplicates)" in cluster.only_finding("twins")
    cluster.sql("UPDATE pg_index SET indnullsnotdistinct = true"
                " WHERE indexrelid = 'twins_k'::regclass")
    assert "(and 42 more duplicates)" in cluster.only_finding("twins")
    cluster.sql("DELETE FROM twins WHERE id < 0 OR id < 4")
    cluster.check("-R", "twins", status=0)


@pytest.mark.one_release
def test_an_order_that_changed_under_an_index_is_found(cluster):
    cluster.sql("""UPDATE pg_collation SET collcollate = 'C' WHERE collname = 'en_US.utf8'""")
    assert "is below the one before it" in cluster.only_finding("words")
    cluster.assert_amcheck_fails("words_word")


def test_entries_of_every_method_that_point_at_nothing_are_found(cluster, scratch):
    for name in (*OTHER_METHODS, "t_pkey"):
        shutil.copy(cluster[name], scratch / name)
    cluster.sql("DELETE FROM t WHERE id > 3000; VACUUM t")
    cluster.check("-R", "t", status=0)
    for name in (*OTHER_METHODS, "t_pkey"):
        current = cluster[name].read_bytes()
        shutil.copyfile(scratch / name, cluster[name])
        assert "entries point" in str(cluster.check("-R", "t").messages), name
        cluster[name].write_bytes(current)


@pytest.mark.one_release
@pytest.mark.parametrize("index", [*OTHER_METHODS, "t_brin"])
def test_the_first_page_of_every_method_is_checked(cluster, index):
    overwrite(cluster[index], 0, bytes(PAGE))
    assert "all zeros" in cluster.only_finding("t")


@pytest.mark.one_release
def test_what_cannot_be_checked_is_listed_and_the_rest_is_checked(cluster):
    with Server(cluster.release, cluster.data) as server:
        server.sql("""
            CREATE EXTENSION bloom; CREATE INDEX by_bloom ON plain USING bloom (id);
            CREATE INDEX by_noise ON plain (noise(id, 1));
            CREATE INDEX if_noise ON plain (id) WHERE noise(id, 1) > '8';
            CREATE INDEX unused ON plain (side);
            UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'unused'::regclass;
            UPDATE pg_collation SET collcollate = 'xx_YY.utf8' WHERE collname = 'en_US.utf8'""")
        server.client("psql", "-Xc", "CREATE UNIQUE INDEX CONCURRENTLY failed ON plain (side)",
                      status=1)
        cluster.files = file_paths(server)
    unchecked = str(cluster.check("-R", "plain", "-R", "words", status=0).summary["unchecked"])
    for expected in ("by_bloom.*access method", "by_noise.*expressions", "if_noise.*condition",
                     "unused.*invalid", "words_word.*lacks the locale"):
        assert re.search(expected, unchecked), unchecked
    for table, index in (("plain", "by_noise"), ("words", "words_word")):
        drop_last_entry(cluster[index])
        assert "1 live row has no entry" in cluster.only_finding(table)


@pytest.mark.one_release
def test_an_index_of_version_3_is_understood(cluster):
    with Server(cluster.release, cluster.data) as server:
        server.sql("""CREATE TABLE old (k text, n int); CREATE INDEX old_k ON old (k);
                      CREATE UNIQUE INDEX old_n ON old (n) INCLUDE (k)""")
        cluster.files = file_paths(server)
    for index in ("old_k", "old_n"):
        overwrite(cluster[index], 28, struct.pack("<I", 3))
        overwrite(cluster[index], 64, b"\0")
    with Server(cluster.release, cluster.data) as server:
        server.sql("""INSERT INTO old SELECT noise(g % 9, 12), g FROM generate_series(1, 2000) g;
                      DELETE FROM old WHERE n BETWEEN 500 AND 900; VACUUM old""")
        assert server.sql("SELECT bt_index_parent_check('old_k', true)") == ""
    assert max(page.level for page in btree_pages(cluster["old_k"]) if not page.flags & DELETED) > 1
    cluster.check("-R", "old", status=0)
    drop_last_entry(cluster["old_n"])
    assert "1 live row has no entry" in cluster.only_finding("old")


def test_splits_and_deletions_that_a_crash_cut_short_are_no_finding(cluster, release, scratch):
    with Server(release, cluster.data) as server:
        start = server.sql("CREATE TABLE deep (k text PRIMARY KEY); SELECT pg_current_wal_lsn()")
        cluster.files = file_paths(server)
    copy_tree(cluster.data, scratch / "base")
    with Server(release, cluster.data, {"wal_keep_size": "1GB"}) as server:
        end = server.sql("""
            INSERT INTO deep SELECT noise(g, 50) FROM generate_series(1, 250) g;
            DELETE FROM deep WHERE k < '3' OR k BETWEEN '6' AND 'c'; VACUUM deep;
            INSERT INTO deep VALUES (''); SELECT pg_current_wal_flush_lsn()""")
        assert_amcheck_passes(server, "deep")
    records = re.findall(r"^rmgr: Btree .* lsn: (\S+), .*desc: (\w+)", release.waldump(
        "-p", cluster.data / "pg_wal", "-s", start, "-e", end).stdout, re.M)

    def before(*kinds):
        return [records[at][0] for at in range(len(records)) if len(kinds) <= len(records) - at
                and all(records[at + step][1].startswith(kind) for step, kind in enumerate(kinds))]

    deep_deletions = before("MARK_PAGE_HALFDEAD", "UNLINK", "UNLINK")
    targets = {
        before("SPLIT", "NEWROOT")[-1]: INCOMPLETE_SPLIT,
        before("SPLIT", "SPLIT")[-1]: INCOMPLETE_SPLIT,
        before("SPLIT", "INSERT_UPPER")[-1]: INCOMPLETE_SPLIT,
        before("MARK_PAGE_HALFDEAD")[0]: HALF_DEAD,
        deep_deletions[0]: HALF_DEAD, deep_deletions[-1]: HALF_DEAD,
        before("UNLINK", "UNLINK")[-1]: HALF_DEAD,
    }
    for target, flag in targets.items():
        data = scratch / "crashed"
        copy_tree(scratch / "base", data)
        (data / "recovery.signal").touch()
        give_to_server(data / "recovery.signal")
        with Server(release, data, {"restore_command": f"cp {cluster.data}/pg_wal/%f %p",
                                    "recovery_target_lsn": target,
                                    "recovery_target_action": "promote"}) as server:
            server.wait_for("SELECT NOT pg_is_in_recovery()")
        crashed = Cluster(release, cluster.tools, data, cluster.files)
        assert any(page.flags & flag for page in btree_pages(crashed["deep_pkey"])), target
        crashed.check("-R", "deep", status=0)
        shutil.rmtree(data)
