"""Every tool on randomly damaged WAL and data, in 2 GB of address space.

Each must end soon, with status 0, 1 or 2 and a message, and never succeed with a wrong result.
"""

import re
import shutil
from contextlib import contextmanager
from functools import partial

import pytest

from damage.support import PAGE, TRIALS, run_capped, scribble, seeded_trials
from golden.fixture import unpack_fixture
from golden.pages import page_hashes
from harness import copy_tree, parse_lsn
from harness.crafting import edit_record

SEGMENT = 1 << 20
# 13 and 17 have no checksums, so their damaged pages get parsed.
pytestmark = pytest.mark.parametrize(
    "golden", [pytest.param(name, marks=pytest.mark.xdist_group(f"damage-{name}"))
               for name in ("13.23", "17.10", "18.6")], indirect=True)


@pytest.fixture(scope="module")
def golden(request, tmp_path_factory):
    fixture = unpack_fixture(request.param, tmp_path_factory.mktemp("damage"))
    for segment in (fixture.folder / "wal").iterdir():
        shutil.copy(segment, fixture.folder / "primary/pg_wal")
    for prepared in (fixture.folder / "primary/pg_twophase").iterdir():
        prepared.unlink()  # Or walload would refuse before it read a page.
    yield fixture
    shutil.rmtree(fixture.folder)


@pytest.fixture
def trials(request):
    return seeded_trials(f"{request.node.originalname} {request.node.callspec.id}", TRIALS)


@pytest.fixture
def capped(tools):
    return partial(run_capped, tools)


@contextmanager
def copy_of(directory):
    copy = copy_tree(directory, directory.with_name(f"{directory.name}-copy"))
    try:
        yield copy
    finally:
        shutil.rmtree(copy)


def damage_pages(path, rng):
    """Returns the blocks that changed."""
    original = path.read_bytes()
    content = bytearray(original)
    blocks = {rng.randrange(len(content) // PAGE) for _ in range(3)}
    for block in blocks:
        start, end = rng.choice([(10, 24), (24, 200), (0, PAGE), (PAGE - 400, PAGE)])
        scribble(content, block * PAGE + start, block * PAGE + end, rng)
    path.write_bytes(content)
    return {block for block in blocks
            if content[block * PAGE:][:PAGE] != original[block * PAGE:][:PAGE]}


def replay(capped, golden, data, wal, *options):
    tablespace = golden.folder / "tablespace"
    shutil.rmtree(tablespace, ignore_errors=True)
    tablespace.mkdir()
    return capped("walreplay", "-D", data, "-p", wal, "-N", "-T",
                  f"{golden.tablespace}={tablespace}", *options)


def read_all_ways(capped, golden, wal, base):
    dump = ("waldump", "-p", wal, "-s", golden.start_lsn)
    capped(*dump, "--json")
    capped(*dump, "--transactions", "-D", base)
    capped(*dump, "--stats=relation", "-D", base)
    capped("pagediff", "-p", wal, base, golden.folder / "primary")
    capped("walrows", "--changes", "-D", base, "-p", wal, "--format=json")
    capped("walrows", "--undo", "-D", base, "-p", wal, "-t", "postgres.public.heap", "--op=update")
    return capped("walrows", "-D", base, "-p", wal, "-t", "postgres.public.heap")


def test_damage_in_the_middle_of_wal_is_never_a_quiet_success(golden, capped, trials):
    base = golden.folder / "base"
    sound_dump = capped("waldump", "-p", golden.folder / "wal", "-s", golden.start_lsn).stdout
    first, last = parse_lsn(golden.start_lsn), parse_lsn(golden.end_lsn)
    sound_rows = read_all_ways(capped, golden, golden.folder / "wal", base).stdout
    noticed = 0
    for rng in trials:
        with copy_of(golden.folder / "wal") as wal, copy_of(base) as data:
            position = rng.randrange(first + PAGE, last - 3 * PAGE) // PAGE * PAGE
            segments = sorted(wal.iterdir())
            segment = segments[position // SEGMENT - first // SEGMENT]
            content = bytearray(segment.read_bytes())
            start = position % SEGMENT
            kind = rng.choice(["header", "content", "content", "stale page", "cut", "missing"])
            if kind == "stale page":
                content[start:start + PAGE] = segments[0].read_bytes()[:PAGE]
            elif kind == "cut" and segment != segments[-1]:
                del content[start + rng.randrange(PAGE):]
            else:
                scribble(content, start, start + (24 if kind == "header" else PAGE), rng)
            segment.write_bytes(content)
            if kind == "missing" and segment not in (segments[0], segments[-1]):
                segment.unlink()

            dump = capped("waldump", "-p", wal, "-s", golden.start_lsn)
            verified = capped("waldump", "--verify", "-p", wal)
            replayed = replay(capped, golden, data, wal)
            # Padding, and the rest of a switched segment, are not part of the log.
            if dump.stdout != sound_dump:
                noticed += 1
                assert dump.returncode and verified.returncode and replayed.returncode, kind
                assert re.search(r"0/[0-9A-F]+|0000000100", replayed.stderr)
            if replayed.returncode == 0:
                assert page_hashes(data, checksums=golden.checksums) == golden.pages
            rows = read_all_ways(capped, golden, wal, base)
            assert rows.returncode != 0 or rows.stdout == sound_rows != ""
    assert noticed > 0


def test_records_that_are_wrong_behind_a_right_crc(golden, capped, trials):
    base = golden.folder / "base"
    by_type = {}
    for length, lsn, name in re.findall(r"tot\): +\d+/ *(\d+),.*?lsn: (\S+),.*?desc: (\S+)",
                                        (golden.folder / "waldump-plain.txt").read_text()):
        if int(length) > 24 and parse_lsn(lsn) % PAGE + int(length) <= PAGE:
            by_type.setdefault(name, []).append(parse_lsn(lsn))
    for rng in trials:
        with copy_of(golden.folder / "wal") as wal, copy_of(base) as data:
            for name in rng.sample(sorted(by_type), 2):
                with edit_record(wal, rng.choice(by_type[name]), SEGMENT) as record:
                    at = rng.randrange(len(record.body))
                    record.body[rng.choice([at, -1 - at % min(16, len(record.body))])] ^= (
                        1 << rng.randrange(8))
            capped("waldump", "-p", wal, "-s", golden.start_lsn, "-b")
            read_all_ways(capped, golden, wal, base)
            replay(capped, golden, data, wal)


def test_replay_onto_damaged_pages(golden, capped, trials):
    base, wal = golden.folder / "base", golden.folder / "wal"
    before = page_hashes(base, checksums=golden.checksums)
    changing = [name for name, hashes in before.items()
                if hashes and golden.pages.get(name, hashes) != hashes and name.startswith("base/")]
    for rng in trials:
        with copy_of(base) as data:
            damaged = {name: damage_pages(data / name, rng) for name in rng.sample(changing, 4)}
            damaged_hashes = page_hashes(data, checksums=golden.checksums)
            read_all_ways(capped, golden, wal, data)
            rebuilt = golden.folder / "rebuilt"
            capped("walreplay", "-D", data, "-p", wal, "--relation", "postgres.public.copy_a",
                   "--output", rebuilt, "-N")
            shutil.rmtree(rebuilt, ignore_errors=True)
            result = replay(capped, golden, data, wal)
            if result.returncode != 0:
                assert "block" in result.stderr
            elif golden.checksums:
                # A damaged page was replaced whole or left alone, but never built upon.
                after = page_hashes(data, checksums=True)
                for name, blocks in damaged.items():
                    for block in blocks if not name.endswith("_vm") else ():
                        assert after[name][block:block + 1] in (
                            golden.pages[name][block:block + 1], [damaged_hashes[name][block]])


def test_damaged_data_and_catalogs(golden, capped, trials):
    primary, wal = golden.folder / "primary", golden.folder / "wal"
    database = next(primary.glob(f"base/*/{golden.copy_files['a']}")).parent.relative_to(primary)
    relations = sorted(path.relative_to(primary) for path in (primary / database).glob("[0-9]*")
                       if path.stat().st_size)
    own = [path for path in relations if int(path.name.split("_")[0]) >= 16384]
    catalogs = [database / name for name in ("1259", "1249", "2615", "2610", "1247")]
    catalogs = [path for path in catalogs if path in relations] + ["global/1262"]
    table = database / golden.copy_files["a"]
    for rng in trials:
        with copy_of(primary) as data:
            names = [table, *rng.sample(own, 10), *rng.sample(catalogs, rng.randrange(3))]
            damaged = {name: damage_pages(data / name, rng) for name in dict.fromkeys(names)}
            if rng.random() < 0.5:
                other = rng.choice([data / "global/pg_control", data / database / "pg_filenode.map",
                                    *sorted(data.glob("pg_xact/*")),
                                    *sorted(data.glob("pg_multixact/*/*"))])
                content = bytearray(other.read_bytes())
                scribble(content, 0, min(300, len(content)), rng)
                other.write_bytes(content[:rng.choice([len(content), len(content), 100])])

            assert capped("pagediff", "--exact", "--json", primary, data).returncode != 0
            capped("pagediff", "--html", golden.folder / "report.html", data, primary)
            checked = capped("pagediff", "--check", "-p", wal, data)
            assert checked.returncode != 0 or not golden.checksums
            for name in names[:3]:
                for block in damaged[name]:
                    capped("pagediff", "--show", "-B", block, data / name)
            capped("waldump", "-p", wal, "-s", golden.start_lsn, "-D", data, "-R", "copy_a")
            rows = capped("walrows", "-D", data, "-d", "postgres", "-t", "copy_a")
            assert rows.returncode != 0 or not golden.checksums or not damaged[table]
            capped("walrows", "-D", data, "-d", "postgres", "--salvage", "--format=sql")
            capped("walrows", "-D", data, "-d", "postgres", "-t", "copy_a", "--deleted")
            capped("walrows", "--salvage", "--types", "int, text", data / table)
            capped("walload", "-D", data, "-d", "postgres", "-t", "copy_a", "-N", "-",
                   input="1\tx\n" * 20)
            capped("pagediff", "--repair", "-N", data)


def test_the_same_commands_succeed_without_damage(golden, capped):
    """Or the trials above would only ever reach a refusal of the command line."""

    def succeeding(tool, *arguments, **options):
        result = capped(tool, *arguments, **options)
        assert result.returncode == 0 or tool == "pagediff" and result.returncode == 1, result
        return result

    base, wal = golden.folder / "base", golden.folder / "wal"
    read_all_ways(succeeding, golden, wal, base)
    with copy_of(base) as data:
        succeeding("walreplay", "-D", data, "-p", wal, "--relation", "postgres.public.copy_a",
                   "--output", golden.folder / "sound", "-N")
        replay(succeeding, golden, data, wal)
    with copy_of(golden.folder / "primary") as data:
        succeeding("waldump", "--verify", "-p", wal)
        succeeding("walload", "-D", data, "-d", "postgres", "-t", "copy_a", "-N", "-",
                   input="1\tx\n")
        assert succeeding("pagediff", "--repair", "-N", data).returncode == 0
