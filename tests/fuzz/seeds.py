"""Makes each fuzz target's first inputs, from the fixtures. targets.h gives their formats."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from fuzz.backup_seeds import backup_seeds
from fuzz.expression_seeds import expression_seeds
from golden.fixture import unpack_fixture
from harness.typed_values import BUILT_IN_TYPES

TARGETS = ("record", "log", "files", "pages", "indexes", "rows", "dump", "backup", "values",
           "tables", "expressions")
CRASHES = Path(__file__).parent / "crashes"
PAGE = 8192

# In the order of fuzz_rows.cpp.
VALUES = ["-32768", "0x7FFF_FFFF", " 9223372036854775807 ", "off", "1.5e-38", "-Infinity",
          "-12345.678e10", "999999.994", "né\\t\\x41\\101", "abcde  ", "ab", "\\x00ff",
          "{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}", "0044-03-15 BC", "2024-02-29T23:59:60.5",
          "Jan 8 04:05:06 1999", "2024-10-27 02:30:00+05:45", "wide"]

# By the parser's place in fuzz_files.cpp.
TEXT_FILES = [
    (1, "1\t0/3000000\tno recovery target specified\n\n# note\n4\t0/5000A28\tat restore point\n"),
    (2, "START WAL LOCATION: 0/2000028 (file 000000010000000000000002)\n"
        "CHECKPOINT LOCATION: 0/2000060\nBACKUP METHOD: streamed\nBACKUP FROM: primary\n"
        "START TIME: 2024-03-01 12:00:00 UTC\nLABEL: nightly\nSTART TIMELINE: 1\n"),
    (2, "16384 /srv/fast\n16385 /srv/odd\\\nname\n"),
    (6, "archive_mode = 'on' # why\ninclude_if_exists 'more.conf'\ninclude_dir = 'base'\n"
        "default_toast_compression lz4\n"),
    (8, "\x0b\0\x02a\x07\x01"),
    (9, "2024-03-01 12:00:00.5+01:30"), (9, "1 March 2024 12:00 CET"), (9, "16/B374D848"),
    (9, 'shop."My ""schema""".t'), (9, 'a int, "b c" numeric(10, 2), d character varying (5)'),
]

# Types that fuzz_values.cpp makes, and those of extensions.
OWN_VALUES = [
    ("mood", "ok"), ("textrange", '[a,"b c")'),
    ("textmultirange", "{[a,b),[c,d],(e,f),(g,h),[i,)}"),
    ("item", '(ok,"[a,b)","{1,NULL}")'), ("items", '{"(,,)",NULL,"(ok,empty,{})"}'),
    ("citext", "A"),
    ("hstore", 'a=>1, "b c"=>NULL'), ("ltree", "a.bcdefgh"), ("vector(2)", "[1,2.5]"),
    ("geometry", "0107000020E61000000200000001030000000100000001000000" + "0" * 32 + "0101000000"
     + "0" * 32),
    ("geography", "0102000020E610000002000000" + "0" * 64)]
# Stored values of types that have no input. The path is
# $.**{1}[0 to -1]?(@ like_regex "a" flag "i" || @.a.decimal(2) > $x).
STORED_VALUES = [
    ("pg_mcv_list", b"\xc2\x51\xa6\xe1"), ("pg_node_tree", b"{CONST}"),
    ("xml", b"<?xml version='1.1' standalone='no'?><a/>"),
    ("pg_ndistinct", struct.pack("<IIIdIhh", 0xA352BFA4, 1, 1, 9.0, 2, 1, 2)),
    ("pg_dependencies", struct.pack("<IIIdHhh", 0xB4549A2C, 1, 1, 0.5, 2, 1, 2)),
    ("jsonpath", bytes.fromhex(
        "010000801b000000080000001800000010000000010000000100000017000000300000000100000014000000"
        "2200000002000000000000001800000000800200000000002000000000a001001d000000000000000c000000"
        "0500000000000000100000002c0000002a0000000000000001000000160000000100000061001a0000000000"
        "0b0000000000000010000000440000001a00000008000000190000000e0000000100000061002e0000000000"
        "0e00000000000000020000000000000020000000008002001c00000000000000010000007800"))]


def pages_of(path: Path) -> Iterator[bytes]:
    content = path.read_bytes()
    return (content[start:start + PAGE] for start in range(0, len(content), PAGE))


def log_seeds(fixture: Path) -> Iterator[bytes]:
    segment = min((fixture / "wal").iterdir())
    start = segment.read_bytes()[:3 * PAGE]
    whole = start.ljust(segment.stat().st_size, b"\0")
    yield b"\1" + start
    for compressed in (gzip.compress(whole, mtime=0), bz2.compress(whole), lzma.compress(whole)):
        yield b"\0" + compressed
    for program in ("zstd", "lz4"):
        yield b"\0" + subprocess.check_output([program, "-c"], input=whole)
    yield b"\2" + lzma.compress(whole, lzma.FORMAT_ALONE)
    yield b"\3" + subprocess.check_output(["brotli", "-c", "-q", "1"], input=whole)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo(f"pg_wal/{segment.name}.partial")
        member.size = len(start)
        tar.addfile(member, io.BytesIO(start))
    yield b"\4" + archive.getvalue()


def file_seeds(fixture: Path, major: int) -> Iterator[bytes]:
    base = fixture / "base"
    files = [(number, text.encode()) for number, text in TEXT_FILES] + [
        (0, (base / "global/pg_control").read_bytes()[:512]),
        (3, (base / "global/pg_filenode.map").read_bytes()),
        (5, (base / "pg_logical/replorigin_checkpoint").read_bytes()[:-4]),
        *((4, path.read_bytes()[:-4]) for path in fixture.glob("primary/pg_twophase/*")),
        *((7, next(pages_of(base / catalog)))
          for catalog in ("global/1262", "base/1/1249", "base/1/1259", "base/1/2615"))]
    return (bytes([major, number]) + content for number, content in files)


def index_seeds(major: int) -> Iterator[bytes]:
    """Trees that are whole, and trees with a change in the header, pointers, items or links."""
    for number in range(8):
        yield bytes([major * 8 + number])
        yield bytes([number]) + b"".join(
            struct.pack("<BHB", number + step, place, 1 << number)
            for step, place in enumerate((12, 28, 32, PAGE - 40, PAGE - 12)))


def page_seeds(fixture: Path) -> Iterator[bytes]:
    """One page for each fork and each ending, which tells kinds of page and their flags apart."""
    seen = set()
    for path in sorted(fixture.glob("primary/base/*/1[6-9][0-9][0-9][0-9]*")):
        fork = {"fsm": 1, "vm": 2}.get(path.name.partition("_")[2], 0)
        for page in pages_of(path):
            special = struct.unpack_from("<H", page, 16)[0]
            kind = (fork, page[special:][-4:], page[10], special == PAGE and path.name[-1])
            if kind not in seen:
                seen.add(kind)
                yield bytes([0xC4 | fork]) + page + struct.pack("<HBHB", 25, 1, PAGE - 20, 4)


def table_seeds(fixture: Path) -> Iterator[bytes]:
    """The pages of the table `heap` with its TOAST table, which are known by their rows."""
    files = [path.read_bytes()
             for path in sorted(fixture.glob("primary/base/*/1[6-9][0-9][0-9][0-9]"))]
    toast = next(file for file in files if file[PAGE - 2032:PAGE - 1996].endswith(
        struct.pack("<I", (1996 + 4) << 2)))
    table = next(file for file in files if b"00499abc" in file
                 and file[16:18] == struct.pack("<H", PAGE))
    for number, start in enumerate(range(0, len(table), PAGE)):
        yield bytes([6 + number % 3, 3, 18, 18, 2]) + table[start:start + PAGE] + toast


def row_seeds(major: int) -> Iterator[bytes]:
    for number, value in enumerate(VALUES):
        yield bytes([major, 0x40, number]) + value.encode()
        yield bytes([major, 0x40, number]) + f"{value}\tone\n\\N\t{'two' * 30}\n\\.\n".encode()
        yield bytes([major, 0x83, number]) + f'\ufeffb,a\r\n"x""\n,y","{value}"\r\n,\r\n'.encode()


def value_seeds(major: int) -> Iterator[bytes]:
    chooser = Random(major)
    texts = [(typed.name, typed.make(chooser) if typed.make else typed.edges[1])
             for typed in BUILT_IN_TYPES if typed.since <= major]
    for name, text in texts + OWN_VALUES:
        yield bytes([major]) + f"{name}\0{text[:400]}\0".encode() + chooser.randbytes(3)
    for name, payload in STORED_VALUES:
        yield bytes([major]) + f"{name}\0".encode() + payload


def dump_seeds(major: int) -> Iterator[bytes]:
    copy, rows = 'COPY public."t t" (a, "b""") FROM stdin;\n', b"1\t\\N\n2\tx\n\\.\n\n"
    statements = {"ENCODING": "SET client_encoding = 'LATIN1';\n",
                  "SEQUENCE SET": "SELECT pg_catalog.setval('public.\"é\"', -5, true);\n",
                  "MATERIALIZED VIEW DATA": "REFRESH MATERIALIZED VIEW public.m;\n"}

    def number(value: int) -> bytes:
        return struct.pack("<BI", value < 0, abs(value))

    def texts(*values: str) -> bytes:
        return b"".join(number(len(value)) + value.encode("latin-1") for value in values)

    def archive(form: int, level: int) -> bytes:
        newer = major >= 17
        content = b"PGDMP\1" + bytes([16 if newer else 14, 0, 4, 8, form])
        content += (bytes([level]) if newer else number(level)) + number(1) * 7 + texts(*"abc")
        entries = [("TABLE DATA", "", copy)] * 2 + [(*entry, "") for entry in statements.items()]
        content += number(len(entries))
        for entry, (kind, definition, command) in enumerate(entries):
            content += number(entry) + number(bool(command)) + texts("0", "0", "t", kind)
            content += number(3) + texts(definition, "", command, "public", "", "")
            content += number(0) * newer + texts("me", "false", "7") + number(-1)
            content += b"\1" + bytes(8) if form == 1 else texts("1.dat")
        data = zlib.compress(rows) if level else rows
        content += b"\3" + number(9) + number(7000) + texts("large", "") + number(0)
        for entry in range(2):
            content += b"\1" + number(entry) + number(len(data)) + data + number(0)
        return content

    script = ("--\n-- PostgreSQL database dump\n--\n\\connect shop\n" + "".join(statements.values())
              + "CREATE FUNCTION f() AS $_$ '; $_$; -- '\n").encode("latin-1")
    script += (copy.encode() + rows) * 2 + b"-- PostgreSQL database dump complete\n"
    for options in (0x00, 0x22, 0xF4):
        yield from (bytes([options]) + dump for dump in (script, archive(1, 0), archive(1, 1)))
        yield bytes([options | 1]) + archive(3, 0)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, content in ("toc.dat", archive(3, 0)), ("1.dat", rows), ("1.dat", rows):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    yield b"\x20" + packed.getvalue()


def write_seeds(folder: Path, fuzz_replay: Path, releases: Sequence[str]) -> None:
    """Fills a subfolder for each target."""
    for target in TARGETS:
        (folder / target).mkdir(parents=True, exist_ok=True)
    for release in releases:
        major = int(release.split(".")[0])
        with tempfile.TemporaryDirectory() as name:
            fixture = unpack_fixture(release, Path(name)).folder
            subprocess.run([fuzz_replay, "seeds", fixture / "base", fixture / "wal",
                            folder / "record"], check=True)
            for target, seeds in [
                    ("log", log_seeds(fixture)), ("files", file_seeds(fixture, major)),
                    ("pages", page_seeds(fixture)), ("rows", row_seeds(major)),
                    ("backup", backup_seeds()), ("tables", table_seeds(fixture)),
                    ("indexes", index_seeds(major)), ("expressions", expression_seeds(major)),
                    ("dump", dump_seeds(major)), ("values", value_seeds(major))]:
                for number, seed in enumerate(seeds):
                    (folder / target / f"{release}-{number}").write_bytes(seed)
