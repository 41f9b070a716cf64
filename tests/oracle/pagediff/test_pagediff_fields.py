"""One changed bit in a real page is found and named, unless the manual lists a mask for it.

The layouts below are written down apart from walkit's own, from the server's headers."""

import random
import struct
from collections import defaultdict
from dataclasses import dataclass

import pytest

from harness import Server, logged_files
from pagediff_support import PAGE, line_pointer, report

TRIALS = 400
ALL = (1 << 64) - 1


@dataclass(frozen=True)
class Spot:
    name: str | None  # How the field's name starts; None where that depends on the content.
    start: int
    length: int
    bits: int = ALL
    item: int | None = None
    masked: bool = False


def word(page, position):
    return struct.unpack_from("<H", page, position)[0]


def kind_of(page):
    special, last = PAGE - word(page, 16), word(page, PAGE - 2)
    if special == 0:
        return "heap"
    if special == 16:
        flags = word(page, PAGE - 4)
        if last == 0xFF80:
            return {8: "hash meta", 4: "hash bitmap"}.get(flags & 15, "hash")
        if last == 0xFF81:
            return "gist deleted" if flags & 2 else "gist leaf" if flags & 1 else "gist"
        return ("btree meta" if flags & 8 else "btree deleted" if flags & 0x100
                else "btree freed" if flags & 4 else "btree leaf" if flags & 1 else "btree")
    if page[-8:] == struct.pack("<Q", 0x1717):
        return "sequence"
    if last == 0xFF82:
        return "spgist meta" if page[-8] & 1 else "spgist"
    if last > 0xFF:
        return {0xF091: "brin meta", 0xF092: "brin map", 0xF093: "brin"}.get(last, "unknown")
    return ("gin freed" if last == 4 else "gin meta" if last & 8
            else "gin posting" if last & 1 else "gin")


def row_spots(kind, start, length, item, infomask):
    # XMAX_INVALID on a row that is known to be deleted is no hint: it brings the row back.
    deleted = infomask & 0x0C80 == 0x0400
    spots = [Spot(name, start + at, size, bits, item, masked) for name, at, size, bits, masked in [
        ("xmin", 0, 4, ALL, False), ("xmax", 4, 4, ALL, False), ("cid", 8, 4, ALL, True),
        ("ctid", 12, 6, ALL, False), ("natts", 18, 2, 0x07FF, False),
        ("infomask2", 18, 2, 0xF800, False), ("infomask", 20, 2, 0xF0DF, False),
        ("hint bits", 20, 2, 0x0400, True), ("hint bits", 20, 2, 0x0800, not deleted),
        ("COMBOCID", 20, 2, 0x0020, True),
        ("hoff", 22, 1, ALL, False), (None, 23, length - 23, ALL, False)]]
    if kind == "sequence":
        spots += [Spot("last_value", start + 24, 8, item=item),
                  Spot("log_cnt", start + 32, 8, item=item)]
    return spots


def item_spots(page, kind, item):
    start, state, length = line_pointer(page, item)
    at = 20 + 4 * item
    killable = kind in ("btree leaf", "gist leaf", "hash") and state & 1
    spots = [Spot("lp_off", at, 4, 0x7FFF, item), Spot("lp_len", at, 4, 0xFFFE0000, item),
             Spot("lp_flags", at, 4, 0x8000, item),
             Spot("LP_DEAD" if killable else "lp_flags", at, 4, 0x10000, item, bool(killable))]
    if length and kind in ("heap", "sequence"):
        spots += row_spots(kind, start, length, item, word(page, start + 20))
        if word(page, start + 20) & 0x0100:
            spots.append(Spot("frozen", start + 20, 2, 0x0200, item))
    elif length:
        spots.append(Spot(None, start, length, item=item))
        if kind.split()[0] not in ("spgist", "brin"):
            spots += [Spot("tid", start, 6, item=item), Spot("size", start + 6, 2, 0x1FFF, item)]
    return spots


SPECIAL_AREAS = {
    "btree": [Spot("btpo_prev", 0, 4), Spot("btpo_next", 4, 4), Spot("btpo_level", 8, 4),
              Spot("flags", 12, 2, 0xFF9F), Spot(None, 12, 2, 0x60, masked=True),
              Spot("btpo_cycleid", 14, 2, masked=True)],
    "hash": [Spot("hasho_prevblkno", 0, 4), Spot("hasho_nextblkno", 4, 4),
             Spot("hasho_bucket", 8, 4), Spot("flags", 12, 2, 0xFF7F),
             Spot("hint flags", 12, 2, 0x80, masked=True), Spot("page kind", 14, 2)],
    "gist": [Spot("nsn", 0, 8), Spot("rightlink", 8, 4), Spot(None, 12, 2, 0xFFEB),
             Spot("hint flags", 12, 2, 0x14, masked=True), Spot("page kind", 14, 2)],
    "gin": [Spot("rightlink", 0, 4), Spot("maxoff", 4, 2), Spot("flags", 6, 1)],
    "spgist": [Spot("flags", 0, 2), Spot("redirections", 2, 2), Spot("placeholders", 4, 2),
               Spot("page kind", 6, 2)],
    "brin": [Spot("flags", 4, 2, 0xFFFE), Spot("hint flags", 4, 2, 1, masked=True),
             Spot(None, 6, 2)],
    "sequence": [Spot("page kind", 0, 8)],
    "unknown": [Spot("special area", 0, 4)],
    "heap": [],
}

CONTENTS = {
    "btree meta": [Spot("btm_", 24, 28), Spot("btm_heap_tuples", 56, 8, masked=True),
                   Spot("btm_", 64, 1)],
    "btree deleted": [Spot("safexid", 24, 8)],
    "gist deleted": [Spot("delete xid", 24, 8)],
    "hash meta": [Spot("hashm_", 24, 52), Spot("hashm_", 76, 4488)],
    "hash bitmap": [Spot("bitmap word", 24, 4096)],
    "gin meta": [Spot(None, 24, 36), Spot(None, 64, 12)],
    "spgist meta": [Spot("magic", 24, 4), Spot(None, 28, 64, masked=True)],
    "brin meta": [Spot(None, 24, 16)],
    "brin map": [Spot("range", 24, 8160)],
}


def spots_of(page, kind, rng):
    lower, upper, special = struct.unpack_from("<3H", page, 12)
    heap = kind == "heap"
    spots = [Spot("pd_lsn", 0, 8, masked=True), Spot("pd_checksum", 8, 2, masked=True),
             Spot("PD_ALL_VISIBLE", 10, 2, 4), Spot("pd_flags", 10, 2, 3, masked=heap),
             Spot("pd_flags", 10, 2, 0xFFF8), Spot("pd_special", 16, 2),
             Spot("pd_pagesize_version", 18, 2), Spot("pd_prune_xid", 20, 4, masked=heap)]
    if kind == "gin freed":
        return spots + [Spot(None, 24, special + 6 - 24, masked=True), Spot("flags", PAGE - 2, 1)]
    if kind == "btree freed":
        return spots + [Spot(None, 24, special - 24, masked=True), Spot("btpo_", special, 12),
                        Spot("LEAF", special + 12, 1, 1, masked=True),
                        Spot("flags", special + 12, 2, 0xFF9E)]
    if kind == "btree meta":  # 64 in place of 72 is the length before 13.
        spots += [Spot("pd_lower", 12, 2, 0xFFF7), Spot("pd_lower", 12, 2, 8, masked=True)]
    else:
        spots.append(Spot("pd_lower", 12, 2))
    spots.append(Spot("pd_upper", 14, 2))
    spots += [Spot(spot.name, special + spot.start, spot.length, spot.bits, masked=spot.masked)
              for spot in SPECIAL_AREAS[kind.split()[0]]]
    if kind != "brin map":
        spots.append(Spot("unused space", lower, upper - lower, masked=True))
    if kind in CONTENTS:
        spots += CONTENTS[kind]
    elif kind == "gin posting":
        spots += [Spot("right bound", 24, 6), Spot(None, 32, lower - 32)]
    elif kind == "unknown":
        spots.append(Spot("lower content", 24, lower - 24))
    elif lower > 24:
        spots += item_spots(page, kind, rng.randint(1, (lower - 24) // 4))
    return [spot for spot in spots if spot.length > 0]


def change(page, spot, rng):
    bit = (rng.randrange(spot.length * 8) if spot.bits == ALL else
           rng.choice([bit for bit in range(spot.length * 8) if spot.bits >> bit & 1]))
    changed = bytearray(page)
    changed[spot.start + bit // 8] ^= 1 << bit % 8
    return changed


@pytest.fixture(scope="session")
def real_pages(workloads):
    pages = defaultdict(list)
    for name in ("everything", "random"):
        primary = workloads(name).primary
        for relative in sorted(logged_files(primary, checksums=True)):
            path = primary / relative
            if path.name.isdigit() and int(path.name) >= 16384 and "pg_xact" not in path.parts:
                content = path.read_bytes()
                for start in range(0, len(content), PAGE):
                    if word(content, start + 14):
                        page = content[start:start + PAGE]
                        pages[kind_of(page)].append(page)
    return pages


def test_any_changed_field_is_named_and_only_masked_ones_are_not(real_pages, release, tools,
                                                                 scratch):
    assert set(real_pages) >= {
        "heap", "sequence", "btree", "btree leaf", "btree meta", "hash", "hash meta",
        "hash bitmap", "gin", "gin meta", "gin posting", "gist", "gist leaf", "spgist",
        "spgist meta", "brin", "brin map", "brin meta"}
    rng = random.Random(release.major)
    for kind, pages in sorted(real_pages.items()):
        originals = rng.choices(pages, k=TRIALS)
        spots = [rng.choice(spots_of(page, kind, rng)) for page in originals]
        (scratch / "1").write_bytes(b"".join(originals))
        (scratch / "2").write_bytes(b"".join(
            change(page, spot, rng) for page, spot in zip(originals, spots)))
        for options in ([], ["--exact"]):
            found = defaultdict(list)
            for finding in report(tools, *options, "-n", 0, scratch / "1", scratch / "2").findings:
                found[finding["block"]].append((finding["item"], finding["field"]))
            for block, spot in enumerate(spots):
                if spot.masked and not options:
                    assert not found[block], (kind, spot)
                else:
                    assert any(item == spot.item and field.startswith(spot.name or "")
                               for item, field in found[block]), (kind, spot, found[block][:5])


@pytest.mark.one_release
def test_any_changed_bit_of_a_map_is_named(workloads, release, tools, scratch):
    maps = sorted(workloads("random").primary.glob("base/*/*_vm"))
    rng = random.Random(release.major)
    pages = [path.read_bytes()[:PAGE] for path in maps if path.stat().st_size]
    originals = rng.choices([page for page in pages if word(page, 14)], k=20)
    changed = bytearray(b"".join(originals))
    slots = (PAGE - 24) * 4
    heap_blocks = {rng.randrange(20 * slots) for _ in range(200)} | {0, slots - 1, slots}
    for heap_block in heap_blocks:
        page, slot = divmod(heap_block, slots)
        changed[page * PAGE + 24 + slot // 4] ^= rng.randint(1, 3) << slot % 4 * 2
    (scratch / "1_vm").write_bytes(b"".join(originals))
    (scratch / "2_vm").write_bytes(changed)
    found = report(tools, scratch / "1_vm", scratch / "2_vm").findings
    assert [finding["heap_block"] for finding in found] == sorted(heap_blocks)


def test_show_agrees_with_pageinspect(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", checksums=True)
    with Server(release, data) as server:
        heap, index = server.sql("""
            CREATE EXTENSION pageinspect;
            CREATE TABLE t (flag bool, id int, gone int, name text, price numeric, day date);
            INSERT INTO t SELECT n % 2 = 0, n, n, nullif(repeat('é', n % 3 * 40), ''), n / 4.0,
                                 date '2024-02-27' + n FROM generate_series(1, 30) n;
            ALTER TABLE t DROP gone;
            CREATE INDEX i ON t (name, id);
            DELETE FROM t WHERE id % 7 = 0;
            SELECT pg_relation_filepath('t'), pg_relation_filepath('i')""").split("|")
        rows = server.sql("SELECT id, coalesce(name, 'NULL'), price, day FROM t").split("\n")
        keys = server.sql("SELECT coalesce(nullif(repeat('é', n % 3 * 40), ''), 'NULL'), n "
                          "FROM generate_series(1, 30) n ORDER BY (n + 2) % 3, n")
        tuples = server.sql("SELECT lp_off, lp_len, t_xmin, t_xmax, t_field3, t_ctid, t_hoff "
                            "FROM heap_page_items(get_raw_page('t', 0))")
        entries = server.sql("SELECT ctid, itemlen FROM bt_page_items('i', 1)")

    def shown(path, block, *names):
        page = report(tools, "--show", "-B", block, data / path, status=0).summary
        items = [{field["name"]: field["value"] for field in item["fields"]}
                 for item in page["items"]]
        return ["|".join(item[name] for name in names) for item in items]

    assert shown(heap, 0, "lp_off", "lp_len", "xmin", "xmax", "cid", "ctid",
                 "hoff") == tuples.split("\n")
    assert set(rows) < set(shown(heap, 0, "column id", "column name", "column price", "column day"))
    assert shown(index, 1, "tid", "size") == entries.split("\n")
    assert shown(index, 1, "column name", "column id") == keys.split("\n")
    text = tools.pagediff("--show", data / heap).stdout
    assert text.startswith("postgres.public.t\nblock 0: heap page\n  pd_lsn: 0/")
    assert "holds blocks 0 to 0" in tools.pagediff("--show", "-B", 1, data / heap, status=2).stderr
