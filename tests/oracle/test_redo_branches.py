"""Branches of redo that no server's own WAL reaches, and one where its recovery is no guide."""

import re
import struct

import pytest

from harness import parse_lsn, record_workload
from harness.compare import PAGE_SIZE
from harness.crafting import edit_record

MEGABYTE = 1 << 20


def last_record(server, start, end, description):
    """Opens for editing the last record that matches and lies on one page."""
    wal = server.data / "pg_wal"
    text = server.release.waldump("-p", wal, "-s", start, "-e", end).stdout
    found = re.findall(rf"/ *(\d+), tx: .*, lsn: (\S+), .*desc: {description}$", text, re.MULTILINE)
    whole = [parse_lsn(lsn) for length, lsn in found
             if parse_lsn(lsn) % PAGE_SIZE + int(length) <= PAGE_SIZE]
    return edit_record(wal, whole[-1], MEGABYTE)


def header_positions(body):
    """Where each block's header starts, and where the headers end, in a record without images."""
    same_relation, short_main_data, long_main_data = 0x80, 255, 254
    blocks, at = {}, 0
    while body[at] not in (short_main_data, long_main_data):
        blocks[body[at]] = at
        at += 8 if body[at + 1] & same_relation else 20
    return blocks, at + (2 if body[at] == short_main_data else 5)


def give_the_freed_page_a_successor(squeeze):
    """The page before the freed one becomes the page after it, and the target the one before."""
    blocks, _ = header_positions(squeeze.body)
    squeeze.body[blocks[3]] = 4
    previous, _, count, is_primary, _ = struct.unpack("<IIH??", squeeze.body[-12:])
    squeeze.body[-12:] = struct.pack("<IIH??", 777, previous, count, is_primary, True)


def put_the_parent_on_the_new_page(add_node):
    """The moved tuple becomes its own parent, since no other is sure to be there."""
    _, main_data = header_positions(add_node.body)
    new_offset, = struct.unpack_from("<H", add_node.body, main_data + 2)
    struct.pack_into("<bHH", add_node.body, main_data + 5, 1, new_offset, 0)


def replayed(workload, tools, scratch):
    data = workload.copy_base(scratch / "data")
    tools.walreplay(*workload.replay_arguments(data))
    return data


@pytest.mark.one_release
def test_index_records_that_only_redo_provides_for(release, clusters, tools, scratch):
    """A squeeze always frees a bucket's last page, and SP-GiST never moves a tuple to a page that
    it has locked already, as it has the parent's. The server replays both all the same.
    """

    def script(server, _):
        start, end = server.sql("""
            SELECT pg_current_wal_insert_lsn();
            CREATE TABLE chain (id int, key int DEFAULT 1);
            CREATE INDEX ON chain USING hash (key);
            INSERT INTO chain SELECT generate_series(1, 2000);
            DELETE FROM chain WHERE id > 1500;
            VACUUM chain;
            CREATE TABLE words (word text);
            CREATE INDEX ON words USING spgist (word);
            CREATE FUNCTION bits(seed int, width int) RETURNS text LANGUAGE sql AS
            $$ SELECT left(('x' || md5(seed::text))::bit(128)::text, width) $$;
            INSERT INTO words SELECT bits(g, 128) || repeat('x', 900)
              FROM generate_series(1, 2000) g;
            -- Each inner tuple grows in one go, so that no later record hides the edited one.
            INSERT INTO words SELECT DISTINCT bits(g, g % 9) || 'z' FROM generate_series(1, 4000) g;
            SELECT pg_switch_wal()""").split()
        with last_record(server, start, end, "SQUEEZE_PAGE .*blkref #1.*blkref #3.*") as record:
            give_the_freed_page_a_successor(record)
        with last_record(server, start, end, "ADD_NODE .*blkref #1[^#]*") as record:
            put_the_parent_on_the_new_page(record)

    cluster = clusters.create(scratch / "new", settings={"full_page_writes": "off"})
    workload = record_workload(release, cluster, scratch / "workload", script)
    workload.assert_recovered(replayed(workload, tools, scratch))


def test_a_second_truncation_clears_the_maps_tail_as_on_the_primary(release, clusters, tools,
                                                                    scratch):
    """Recovery on 13 takes the map for still empty, and leaves the cut pages marked all-visible."""
    paths = []

    def script(server, _):
        paths.append(server.sql("""
            CREATE TABLE t (id int, pad char(1000) DEFAULT '');
            INSERT INTO t SELECT generate_series(1, 28);
            VACUUM t;
            DELETE FROM t;
            VACUUM t;
            INSERT INTO t SELECT generate_series(1, 28);
            DELETE FROM t WHERE id > 14;
            VACUUM t;
            SELECT pg_relation_filepath('t') || '_vm'"""))

    workload = record_workload(release, clusters.create(scratch / "new"), scratch / "workload",
                               script)
    primary, recovered, ours = ((data / paths[0]).read_bytes() for data in (
        workload.primary, workload.recovered, replayed(workload, tools, scratch)))
    assert primary[24] == 0b0101, "two pages are left, both all-visible"
    assert ours == primary
    assert (recovered == primary) == (release.major > 13)
