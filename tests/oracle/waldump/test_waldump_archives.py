"""Every archive layout gives pg_waldump's text, and damage is found and named."""

import ctypes
import hashlib
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import (Clusters, Server, copy_tree, find_release, format_lsn, give_to_server,
                     make_directory, parse_lsn, run)
from harness.process import as_server_user, environment
from waldump_support import assert_same_text, flip_byte, json_lines, pg_waldump, segments_in

pytestmark = pytest.mark.one_release

SEGMENT_SIZE = 1 << 20
COMPRESSORS = {"gz": "gzip -1", "bz2": "bzip2 -1", "xz": "xz -0", "lzma": "xz -0 --format=lzma",
               "zst": "zstd -1", "zstd": "pzstd -1", "lz4": "lz4", "br": "brotli -1"}


def compress(suffix, content):
    return subprocess.run([*COMPRESSORS[suffix].split(), "-c"], input=content, check=True,
                          capture_output=True).stdout


def chained_lz4_blocks(content):
    """pgmoneta's format, made by the calls to liblz4 that define it."""
    lz4 = ctypes.CDLL("liblz4.so.1")
    lz4.LZ4_createStream.restype = ctypes.c_void_p
    stream = ctypes.c_void_p(lz4.LZ4_createStream())
    halves, out, blocks = ctypes.create_string_buffer(8192), ctypes.create_string_buffer(5000), []
    for at in range(0, len(content), 4096):
        block, half = content[at:at + 4096], ctypes.byref(halves, at % 8192)
        ctypes.memmove(half, block, len(block))
        size = lz4.LZ4_compress_fast_continue(stream, half, out, len(block), len(out), 1)
        blocks.append(struct.pack("<i", size) + out.raw[:size])
    lz4.LZ4_freeStream(stream)
    return b"".join(blocks)


def start_of(segment):
    return format_lsn(int(segment.name[16:24], 16) * SEGMENT_SIZE)


@dataclass
class Branched:
    """An archive in which a recovery branched timeline 2 off the middle of timeline 1."""

    wal: Path
    switch: str
    old_text: str  # pg_waldump's, along timeline 1.
    new_text: str  # And along the history of timeline 2.

    def copy(self, scratch):
        return copy_tree(self.wal, scratch / "wal")

    def files(self, timeline):
        return [file for file in segments_in(self.wal) if int(file.name[:8]) == timeline]


@pytest.fixture(scope="session")
def branched(release, clusters, release_scratch):
    home = make_directory(release_scratch / "branched")
    wal = make_directory(home / "wal")
    data = clusters.create(home / "data", settings={
        "archive_mode": "on", "archive_command": f"cp %p {wal}/%f", "wal_keep_size": 0})
    fill = "INSERT INTO t SELECT repeat(g::text, 100) FROM generate_series(1, 3000) g;"
    with Server(release, data) as server:
        server.client("pg_basebackup", "-D", home / "copy", "-X", "none", "-c", "fast", "-N")
        first = server.sql("SELECT pg_walfile_name(pg_current_wal_insert_lsn())")
        server.sql("CREATE TABLE t (a text); SELECT pg_switch_wal();"
                   "SELECT pg_logical_emit_message(true, 'p', repeat('x', 2200000));" + fill * 2
                   + "SELECT pg_create_restore_point('fork');" + fill * 2)
    give_to_server(Path(shutil.copy(os.devnull, home / "copy" / "recovery.signal")))
    with Server(release, home / "copy", {
            "restore_command": f"cp {wal}/%f %p", "recovery_target_name": "fork",
            "recovery_target_action": "promote"}) as server:
        server.wait_for("SELECT NOT pg_is_in_recovery()")
        server.sql(fill * 4)
    for old in segments_in(wal):
        if old.name < first:
            old.unlink()

    result = Branched(wal, (wal / "00000002.history").read_text().split()[1], "", "")
    old, new = result.files(1), result.files(2)
    result.old_text = pg_waldump(release, old[0], old[-1])
    result.new_text = (
        pg_waldump(release, "-p", wal, "-s", start_of(old[0]), "-e", result.switch)
        + pg_waldump(release, new[0], new[-1], "-s", result.switch))
    return result


def test_history_is_followed(branched, tools):
    newest = tools.waldump("-p", branched.wal)
    assert_same_text(newest.stdout, branched.new_text)
    assert "timeline 1" in newest.stderr
    assert_same_text(tools.waldump("-p", branched.wal, "-t", 1).stdout, branched.old_text)
    assert_same_text(tools.waldump(branched.files(1)[0], branched.files(2)[-1]).stdout,
                     branched.new_text)


def test_the_oldest_segment_may_lie_inside_a_long_record(branched, tools, scratch):
    wal = branched.copy(scratch)
    for file in segments_in(wal)[:2]:
        file.unlink()
    after_message = branched.new_text.partition("desc: MESSAGE")[2].partition("\n")[2]
    assert_same_text(tools.waldump("-p", wal).stdout, after_message)
    tools.waldump("-p", wal, "--verify")


def wal_g(suffix):
    return lambda name, content: (f"wal_005/{name}.{suffix}", compress(suffix, content))


def barman(suffix, shown=""):
    def place(name, content):
        folder = "wals" if name.endswith("history") else f"wals/{name[:16]}"
        return f"{folder}/{name}{shown}", compress(suffix, content)
    return place


def segments_only(folder, suffix, encode):
    return lambda name, content: ((f"{folder}/{name}", content) if "." in name
                                  else (f"{folder}/{name}.{suffix}", encode(content)))


def pgbackrest(name, content):
    if name.endswith("history"):
        return f"archive/main/18-1/{name}", content
    digest = hashlib.sha1(content).hexdigest()
    return f"archive/main/18-1/{name[:16]}/{name}-{digest}.bz2", compress("bz2", content)


LAYOUTS = {
    **{f"wal-g-{suffix}": wal_g(suffix) for suffix in ("lz4", "zst", "br", "lzma")},
    **{f"barman-{suffix}": barman(suffix) for suffix in ("gz", "xz")},
    "barman-cloud": barman("zst", ".zst"),
    "pgbackrest": pgbackrest,
    "pg_probackup": segments_only("wal/main", "gz", lambda content: compress("gz", content)),
    "pgmoneta-zstd": segments_only("wal", "zstd", lambda content: compress("zstd", content)),
    "pgmoneta-lz4": segments_only("wal", "lz4", chained_lz4_blocks),
    "joined-streams": segments_only(".", "gz", lambda content: compress("gz", content[:5000])
                                    + compress("gz", content[5000:])),
}


def lay_out(wal, root, layout):
    for file in wal.iterdir():
        name, content = layout(file.name, file.read_bytes())
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


@pytest.mark.parametrize("layout", LAYOUTS)
def test_documented_layouts(branched, tools, scratch, layout):
    lay_out(branched.wal, scratch, LAYOUTS[layout])
    assert_same_text(tools.waldump("-p", scratch, "-j", 3).stdout, branched.new_text)
    tools.waldump("-p", scratch, "--verify", "-j", 1)


def test_compressed_bytes_may_resemble_a_segment_or_encryption(branched, tools, scratch):
    wal = branched.copy(scratch)
    file = wal / branched.files(1)[1].name
    content = file.read_bytes()
    # An LZ4 block of 14 bytes, 9 repeated zeros and more bytes, which keep their positions.
    block = b"\xE5" + content[:14] + b"\x01\x00\xF0" + bytes([113 - 15]) + content[23:136]
    stored = struct.pack("<i", len(block)) + block + chained_lz4_blocks(content[136:])
    assert stored[0] == 0x84 and stored[24:40] == content[24:40]
    file.with_suffix(".lz4").write_bytes(stored)
    file.unlink()
    assert_same_text(tools.waldump("-p", wal).stdout, branched.new_text)


@pytest.mark.parametrize("suffix", ["", "gz", "zst"])
def test_tar_files_in_any_order(branched, tools, scratch, suffix):
    files = sorted(branched.wal.iterdir())
    random.Random(1).shuffle(files)
    path = scratch / "wal.tar"
    with tarfile.open(path, "w") as tar:
        for file in files:
            tar.add(file, "long-" * 30 + f"/{file.name}")
    if suffix:
        path.write_bytes(compress(suffix, path.read_bytes()))
    assert_same_text(tools.waldump("-p", path).stdout, branched.new_text)
    os.truncate(path, path.stat().st_size // 2)
    assert str(path) in tools.waldump("-p", path, "--verify", status=1).stderr


def test_a_tar_file_ends_only_at_its_last_end_mark(branched, tools, scratch):
    def tar_of(files):
        run(["tar", "-cf", scratch / "part.tar", "-C", branched.wal, *(it.name for it in files)])
        return (scratch / "part.tar").read_bytes()

    files, path = branched.files(1), scratch / "wal.tar"
    whole, third = tar_of(files), 2 * (512 + SEGMENT_SIZE)
    for sound in (tar_of(files[:2]) + tar_of(files[2:]), compress("gz", whole) + bytes(5000)):
        path.write_bytes(sound)
        assert_same_text(tools.waldump("-p", path).stdout, branched.old_text)
    for damaged in (whole[:third], whole[:third] + bytes(3072) + whole[third + 3072:]):
        for content in (damaged, compress("zst", damaged)):
            path.write_bytes(content)
            assert str(path) in tools.waldump("-p", path, "--verify", status=1).stderr


def test_a_compressed_tar_file_larger_than_what_is_kept_of_it(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", segment_mb=16)
    with Server(release, data) as server:
        server.sql("SELECT pg_create_restore_point('a'), pg_switch_wal();" * 11)
    files = segments_in(data / "pg_wal")
    shuffled = random.Random(2).sample([file.name for file in files], len(files))
    run(["tar", "-I", "lz4", "-cf", scratch / "wal.tar.lz4", "-C", data / "pg_wal", *shuffled])
    assert_same_text(tools.waldump("-p", scratch / "wal.tar.lz4", "-z").stdout,
                     pg_waldump(release, files[0], files[-1], "-z"))


def test_archives_made_by_the_real_programs(clusters, release, tools, scratch):
    data = clusters.create(scratch / "data")
    receivers = []
    with Server(release, data) as server:
        first = server.sql("SELECT pg_switch_wal(); CREATE TABLE t (a text);"
                           "SELECT pg_walfile_name(pg_current_wal_flush_lsn())").split()[-1]
        methods = ["0", "1"] + (["lz4"] if release.major >= 15 else [])
        try:
            for method in methods:
                command = [release.bin / "pg_receivewal", "--no-sync", "-Z", method,
                           "-D", make_directory(scratch / f"received-{method}")]
                receivers.append(subprocess.Popen(as_server_user(command), cwd="/",
                                                  env=environment(server.client_env)))
            server.wait_for(f"SELECT count(*) = {len(methods)} FROM pg_stat_replication "
                            "WHERE state = 'streaming'")
            for name, options in {"stream": ["-z"], "plain": [], "fetch": ["-Xf", "-Z1"]}.items():
                server.client("pg_basebackup", "-Ft", "-N", "-c", "fast", "-D", scratch / name,
                              *options)
            end = server.sql("INSERT INTO t SELECT repeat('x', 500) FROM generate_series(1, 3000);"
                             "SELECT pg_current_wal_flush_lsn()")
            server.stop()  # It waits until the receivers have everything.
        finally:
            for receiver in receivers:
                receiver.send_signal(signal.SIGINT)
                receiver.wait()

    files = [file for file in segments_in(data / "pg_wal") if file.name >= first]
    text = pg_waldump(release, "-p", data, "-s", start_of(files[0]), "-e", end)
    for method in methods:
        folder = scratch / f"received-{method}"
        assert any(folder.glob("*.partial"))
        assert_same_text(tools.waldump("-p", folder, "-e", end).stdout, text)
        tools.waldump("-p", folder, "--verify")
    for name in ("stream", "plain", "fetch"):
        ours = tools.waldump("-p", scratch / name).stdout
        assert "BACKUP_END" in ours and ours in text


@pytest.mark.parametrize("options", ["--compress-type=zst", "--compress-type=lz4",
                                     "--compress-type=none", "--repo1-cipher-type=aes-256-cbc"])
def test_a_pgbackrest_repository(tools, scratch, options):
    # Debian's pgBackRest refuses releases newer than itself.
    release = find_release("debian")
    data = Clusters(release, scratch / "templates").create(scratch / "data")
    repository = make_directory(scratch / "repository")
    with Server(release, data) as server:
        server.sql("CREATE TABLE t AS SELECT generate_series(1, 20000)")
    last = release.controldata(data)["Latest checkpoint's REDO WAL file"]
    files = [file for file in segments_in(data / "pg_wal") if file.name <= last]
    command = ["pgbackrest", "--no-config", "--stanza=main", f"--pg1-path={data}",
               f"--repo1-path={repository}", f"--lock-path={scratch}/lock", "--log-level-file=off"]
    cipher = "cipher" in options
    env = {"PGBACKREST_REPO1_CIPHER_PASS": "secret"} if cipher else {}
    run(as_server_user([*command, *[options] * cipher, "--no-online", "stanza-create"]), env=env)
    for file in files:
        run(as_server_user([*command, options, "archive-push", file]), env=env)
    assert_same_text(tools.waldump("-p", repository, env=env).stdout,
                     pg_waldump(release, files[0], files[-1]))
    stored = sorted(repository.rglob(f"{files[0].name}-*"))[0]
    if cipher:
        assert "rmgr" in tools.waldump("-p", stored.parent, env=env).stdout
        assert "PGBACKREST_REPO1_CIPHER_PASS" in tools.waldump("-p", repository, status=2).stderr
        refusal = tools.waldump("-p", repository, "--verify", status=2,
                                env={"PGBACKREST_REPO1_CIPHER_PASS": "hidden-word"}).stderr
        assert "passphrase" in refusal and "hidden-word" not in refusal
        content = stored.read_bytes()
        for damaged in (content[:-16], content[:-7], content[:5000] + bytes(9) + content[5009:]):
            stored.write_bytes(damaged)
            assert "unreadable_file" in tools.waldump("-p", repository, "--verify", env=env,
                                                      status=1).stdout
        stored.write_bytes(content)
    stored.rename(stored.with_name(re.sub("-[0-9a-f]{40}", "-" + "0" * 40, stored.name)))
    assert "SHA-1" in tools.waldump("-p", repository, "--verify", env=env, status=1).stdout


@pytest.mark.parametrize("suffix, content, message", [
    (".zstd.aes", b"\x07" * 99, "is encrypted"), ("", b"\x85\x01\x8c\x03" * 99, "is encrypted"),
    (".lz4", b"\x91\x27" * 99, "encrypted or damaged"),
    (".snappy", b"\xff\x06\x00\x00sNaPpY" * 9, "Snappy, which is not supported"),
], ids=["pgmoneta", "barman", "wal-g", "snappy"])
def test_unreadable_formats_are_refused_as_such(tools, scratch, release, suffix, content, message):
    (scratch / f"000000010000000000000001{suffix}").write_bytes(content)
    assert message in tools.waldump("-p", scratch, status=2).stderr


def test_a_window_past_the_limit_is_no_damage(branched, tools, scratch):
    wal = branched.copy(scratch)
    file = wal / branched.files(1)[3].name
    file.write_bytes(subprocess.run(["zstd", "-1", "--long=28"], input=file.read_bytes(),
                                    check=True, capture_output=True).stdout)
    message = tools.waldump("-p", wal, "--verify", status=2).stderr
    assert file.name in message and "128 MB" in message


def test_verify_reports_each_timelines_range(branched, tools):
    *ranges, summary = json_lines(tools.waldump("-p", branched.wal, "--verify", "--json"))
    switch_line = f"lsn: 0/{parse_lsn(branched.switch):08X}"
    texts = [branched.old_text, switch_line + branched.new_text.partition(switch_line)[2]]
    assert summary["whole"] and [found["timeline"] for found in ranges] == [1, 2]
    for found, text in zip(ranges, texts):
        commits = [f"{day}T{clock}Z" for day, clock in re.findall(r"COMMIT (\S+) (\S+)", text)]
        assert (found["first_commit"], found["last_commit"]) == (commits[0], commits[-1])
        assert found["records"] == text.count("\n")
        assert parse_lsn(found["start_lsn"]) == parse_lsn(re.search(r"lsn: (\w+/\w+)", text)[1])


def test_verify_passes_a_pg_wal_with_recycled_segments(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"wal_keep_size": 0, "wal_init_zero": "on"})
    with Server(release, data) as server:
        server.sql("CREATE TABLE t AS SELECT generate_series(1, 50000); CHECKPOINT")
    current = release.controldata(data)["Latest checkpoint's REDO WAL file"]
    assert segments_in(data / "pg_wal")[-2].name > current
    assert "whole" in tools.waldump("-p", data, "--verify").stdout
    assert "CHECKPOINT_SHUTDOWN" in tools.waldump("-p", data).stdout


def remove(file, _):
    file.unlink()


def flip(file, _):
    """In a row's digits: in a header it would be another fault, and in padding none."""
    flip_byte(file, re.compile(rb"\d{100}").search(file.read_bytes(), 8192 * 3 + 4000).end() - 1)


def cut(file, _):
    os.truncate(file, 300000)


def zero(file, _):
    file.write_bytes(bytes(SEGMENT_SIZE))


def replace_with_foreign(file, foreign):
    shutil.copy(foreign, file)


def add_conflicting_copy(file, _):
    file.with_suffix(".gz").write_bytes(compress("gz", file.read_bytes()))
    flip_byte(file, SEGMENT_SIZE - 1)


def cut_compressed(file, _):
    file.with_suffix(".zst").write_bytes(compress("zst", file.read_bytes())[:-9])
    file.unlink()


def inflate(file, _):
    file.with_suffix(".zst").write_bytes(compress("zst", file.read_bytes() + bytes(50 << 20)))
    file.unlink()


DAMAGE = {remove: "gap", flip: "bad_crc", cut: "short_file", zero: "gap",
          replace_with_foreign: "foreign_segment", add_conflicting_copy: "conflicting_duplicate",
          cut_compressed: "unreadable_file", inflate: "unreadable_file"}


def faults(tools, wal):
    lines = json_lines(tools.waldump("-p", wal, "--verify", "--json", status=1))
    return [(line["file"], line["fault"]) for line in lines if line["kind"] == "fault"]


@pytest.fixture(scope="session")
def foreign(clusters, release_scratch):
    return segments_in(clusters.create(release_scratch / "foreign", checksums=True) / "pg_wal")[0]


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_named_and_is_never_the_end(branched, foreign, tools, scratch, damage):
    wal = branched.copy(scratch)
    name = branched.files(1)[4].name
    damage(wal / name, foreign)
    assert faults(tools, wal) == [(name, DAMAGE[damage])]
    assert name in tools.waldump("-p", wal, "--verify", status=1).stdout
    for mode in ("-b", "-q", "-z", "--json", "--transactions", "--stats=time", "--since=2001-01-01",
                 "--follow"):
        assert "damaged" in tools.waldump("-p", wal, mode, status=1).stderr
    assert branched.new_text.startswith(tools.waldump("-p", wal, status=1).stdout)


def test_a_bad_record_is_named_with_every_segment_that_it_reaches(branched, tools, scratch):
    wal = branched.copy(scratch)
    first, _, last = (file.name for file in branched.files(1)[1:4])
    flip_byte(wal / last, 100)
    assert re.search(f"bad_crc in {first} .* runs on to segment {last}",
                     tools.waldump("-p", wal, "--verify", status=1).stdout)


def test_verify_goes_on_after_damage(branched, foreign, tools, scratch):
    wal = branched.copy(scratch)
    old, new = branched.files(1), branched.files(2)
    victims = {old[0]: replace_with_foreign, old[2]: remove, old[3]: cut, old[4]: flip,
               new[0]: remove}
    assert len(new) > 1
    for file, damage in victims.items():
        damage(wal / file.name, foreign)
    assert faults(tools, wal) == [(file.name, DAMAGE[damage]) for file, damage in victims.items()]


def test_random_damage_is_reported_or_changes_nothing(branched, tools, scratch):
    wal = branched.copy(scratch)
    sound = tools.waldump("-p", wal, "-t", 1, "--stats=record").stdout
    chance = random.Random(4)
    for _ in range(int(os.environ.get("WALKIT_ROUNDS", 40))):
        file = wal / chance.choice(branched.files(1)[:-2]).name
        content = file.read_bytes()
        # Headers are a small part of the bytes, and most of the ways to go wrong.
        at = chance.choice([0, 8192, 8192 * chance.randrange(128)]) + chance.randrange(
            chance.choice([40, 8192]))
        noise = chance.choice([chance.randbytes, bytes])(chance.choice([1, 1, 8, 20000]))
        file.write_bytes((content[:at] + noise + content[at + len(noise):])[:SEGMENT_SIZE])
        result = tools.waldump("-p", wal, "-t", 1, "--stats=record", status=None, timeout=60)
        place = (file.name, at, len(noise), result.stderr)
        assert result.returncode == 1 or (result.returncode, result.stdout) == (0, sound), place
        verified = tools.waldump("-p", wal, "--verify", status=None)
        assert verified.returncode == result.returncode, place
        file.write_bytes(content)


def test_verify_sees_what_no_record_touches(branched, tools, scratch):
    wal = branched.copy(scratch)
    switched = branched.files(1)[0].name
    os.truncate(wal / switched, SEGMENT_SIZE - 1)
    (wal / "00000002.history").unlink()
    assert faults(tools, wal) == [(switched, "short_file"), ("00000002.history", "missing_history")]


def test_equal_copies_and_leftovers_are_no_damage(branched, tools, scratch):
    wal = branched.copy(scratch)
    first, second, last = (wal / branched.files(t)[n].name for t, n in ((1, 0), (1, 1), (2, -1)))
    first.with_suffix(".lz4").write_bytes(compress("lz4", first.read_bytes()))
    for suffix in (".partial", ".gz.part", ".tmp", ".bak"):
        Path(f"{second}{suffix}").write_bytes(second.read_bytes()[:9000])
    Path(f"{last}.gz.partial").write_bytes(compress("gz", last.read_bytes())[:500])
    last.rename(f"{last}.partial")
    assert_same_text(tools.waldump("-p", wal).stdout, branched.new_text)
    tools.waldump("-p", wal, "--verify")
