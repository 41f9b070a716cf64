"""What the tests of walload share: input files, and reading back what was written."""

import re
import struct
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

from harness import Release, Result, Server, Tools, give_to_server
from harness.minors import MAP_REFERENCES

PAGE_SIZE = 8192
EXTENSIONS = "CREATE EXTENSION amcheck; CREATE EXTENSION pg_visibility;"


def ignores_map_references(release: Release) -> bool:
    """18.4 does not name the map page whose bits a record clears; 18.6 and walload do."""
    return MAP_REFERENCES.affects(release.major, release.minor)


def escaped(value: object) -> str:
    """A value in COPY's text format."""
    if value is None:
        return r"\N"
    for plain, written in (("\\", r"\\"), ("\t", r"\t"), ("\n", r"\n"), ("\r", r"\r")):
        value = str(value).replace(plain, written)
    return str(value)


def copy_text(rows: Iterable[Iterable[object]]) -> str:
    return "".join("\t".join(map(escaped, row)) + "\n" for row in rows)


def write_input(path: Path, content: str | bytes) -> Path:
    """A file that the server's COPY can read too."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return give_to_server(path)


def prepare(release: Release, data: Path, script: str, **settings: object) -> str:
    with Server(release, data, settings) as server:
        return server.sql(script)


def load(tools: Tools, data: Path, table: str, *arguments: object, **options: Any) -> Result:
    return tools.walload("-D", data, "-d", "postgres", "-t", table, "-N", *arguments, **options)


def tuples(path: Path) -> list[list[bytes]]:
    """Each page's tuples, from infomask2 on: all that does not name a transaction or a place."""
    content = path.read_bytes()
    pages = []
    for start in range(0, len(content), PAGE_SIZE):
        page = content[start:start + PAGE_SIZE]
        lower, = struct.unpack_from("<H", page, 12)
        pointers = struct.unpack_from(f"<{max(lower - 24, 0) // 4}I", page, 24)
        if pointers:
            pages.append([page[(word & 0x7FFF) + 18:(word & 0x7FFF) + (word >> 17)]
                          for word in pointers])
    return pages


def records(release: Release, data: Path, start: str, path: Path) -> list[tuple[str, str, str]]:
    """pg_waldump's lines for a relation, as (manager, lengths, text without file or blocks)."""
    end = release.controldata(data)["Latest checkpoint location"]
    text = release.waldump("-p", data / "pg_wal", "-s", start, "-e", end).stdout
    relation = re.compile(rf"rel \d+/\d+/{path.name} ")
    return [(manager, f"{length}/{total}", re.sub(r"blk \d+", "blk", relation.sub("", description)))
            for manager, length, total, description in re.findall(
                r"^rmgr: (\w+) +len \(rec/tot\): +(\d+)/ *(\d+),.*? desc: (.*)$", text, re.M)
            if relation.search(description)]


def digest_query(table: str) -> str:
    return (f"SELECT count(*), md5(coalesce(string_agg(md5(t::text), '' ORDER BY t::text), '')) "
            f"FROM {table} t;")


def assert_sound(server: Server, table: str) -> None:
    """amcheck and pg_visibility find nothing in the table, its TOAST table or that one's index."""
    verify_heap = "SELECT * FROM verify_heapam(c.oid, check_toast => true)"
    checks = ["SELECT * FROM pg_check_frozen(c.oid)", "SELECT * FROM pg_check_visible(c.oid)",
              *([verify_heap] if server.release.major >= 14 else [])]
    assert server.sql("".join(
        f"SELECT found.* FROM pg_class t JOIN pg_class c ON c.oid IN (t.oid, t.reltoastrelid), "
        f"LATERAL ({check}) found WHERE t.oid = '{table}'::regclass;" for check in checks) + f"""
        SELECT bt_index_parent_check(indexrelid, true, true) FROM pg_index, pg_class t
        WHERE indrelid = t.reltoastrelid AND t.oid = '{table}'::regclass;
        """).strip() == ""


def assert_all_sound(server: Server) -> None:
    """The same for all users' tables with their indexes, and for the catalogs that loads change."""
    chosen = """(SELECT oid, relkind, relam FROM pg_class
                 WHERE oid >= 16384 OR oid IN (1259, 2610, 2662, 2663, 3455, 2678, 2679)
                 OFFSET 0) c"""
    checks = ["pg_check_frozen(c.oid)", "pg_check_visible(c.oid)"]
    if server.release.major >= 14:
        checks.append("verify_heapam(c.oid, check_toast => true)")
    assert server.sql("".join(
        f"SELECT c.oid::regclass, found.* FROM (SELECT oid FROM {chosen} "
        f"WHERE relkind IN ('r', 't') OFFSET 0) c, {check} found;" for check in checks) + f"""
        SET maintenance_work_mem = '1MB';
        SELECT bt_index_parent_check(oid, true, true) FROM {chosen}
        WHERE relkind = 'i' AND relam = 403
        AND (SELECT indisvalid FROM pg_index WHERE indexrelid = c.oid)""").strip() == ""


def wide_text(chooser: Random, size: int) -> str:
    """Text of about that size, from incompressible to very repetitive."""
    noise = chooser.randbytes(size // 2 + 1).hex()
    words = [noise[at:at + chooser.randint(2, 12)] + chooser.choice(" é,\n")
             for at in range(chooser.choice((1, 5, 50, 500)))]
    return chooser.choice((noise, "".join(chooser.choices(words, k=size // 7 + 1))))[:size]
