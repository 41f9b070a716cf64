"""pg_basebackup's backups, against tar or pg_combinebackup and the server's recovery."""

import datetime
import hashlib
import io
import json
import os
import re
import shutil
import tarfile

import pytest

from backup_support import (assert_rows, assert_same_cluster, discard, flip_bit, harmed,
                            let_server_recover, record_shop, restore, restored_name, running_shop,
                            space_of, tar_options, untar)
from harness import Server, copy_tree, give_to_server, make_directory, run
from harness.compare import snapshot
from harness.faults import AFTER_THE_END, FAULTS, run_faulty, sample_steps
from harness.process import as_server_user


@pytest.fixture(scope="session")
def shop(clusters, release_scratch):
    return record_shop(clusters, release_scratch / "shop")


def old_space(shop, name):
    """A plain backup's link leads to its own copy of the tablespace."""
    is_plain = name in ("sunday", "friday")
    return space_of(shop.folder / "chain" / name) if is_plain else shop.tablespace


def until(shop, number):
    return ["-p", shop.wal, "--target-name", shop.moments[number].name]


def test_tar_backups_equal_tar_and_the_servers_recovery(shop, release, tools, scratch):
    for name in tar_options(release):
        backup, ours = shop.folder / name, scratch / "ours"
        before = snapshot(backup)
        text = restore(tools, backup, ours, shop.tablespace, *until(shop, 0)).stdout
        assert f"backup {name} (full)" in text and "all of them checked" in text
        theirs = let_server_recover(shop, untar(backup, scratch / "theirs"), shop.moments[0])
        assert_same_cluster(theirs, ours)
        assert_rows(tools, backup, shop.moments[1], "-p", shop.wal)
        assert snapshot(backup) == before
        discard(ours, theirs)


@pytest.mark.since(17)
def test_a_chain_equals_pg_combinebackup_and_the_servers_recovery(shop, release, tools, scratch):
    chain = shop.folder / "chain"
    # pg_combinebackup reads no tar file.
    monday = untar(chain / "monday", scratch / "monday")
    shutil.copy(chain / "monday" / "backup_manifest", monday)
    oid = (monday / "tablespace_map").read_text().split()[0]
    (monday / "pg_tblspc" / oid).symlink_to(space_of(monday))
    give_to_server(monday)
    assert list(monday.glob("base/*/INCREMENTAL.*"))
    theirs, ours = scratch / "theirs", scratch / "ours"
    release.run("pg_combinebackup", "-N", "-o", theirs, "-T",
                f"{old_space(shop, 'friday')}={space_of(theirs)}", chain / "sunday", monday,
                chain / "friday")
    for source in (chain, chain / "friday"):
        discard(ours)
        assert restored_name(tools, source, ours, old_space(shop, "friday"),
                             *until(shop, 2)) == "friday"
        if source == chain:
            let_server_recover(shop, theirs, shop.moments[2])
        assert_same_cluster(theirs, ours)


def test_walrows_reads_each_backup_of_a_folder(shop, tools):
    for moment in shop.moments:
        assert_rows(tools, shop.folder / "chain", moment, "-p", shop.wal)


def test_a_promoted_restore_starts_with_the_servers_rows(shop, release, tools, scratch):
    moment, data = shop.moments[1], make_directory(scratch / "data")
    restore(tools, shop.folder / "chain", data, shop.tablespace, "-p", shop.wal, "--target-xid",
            moment.xid, "--promote")
    with Server(release, data) as server:
        for table, rows in moment.rows.items():
            assert sorted(server.sql(f"COPY {table} TO STDOUT").splitlines()) == rows
        assert server.sql("SELECT pg_tablespace_location(oid) FROM pg_tablespace "
                          "WHERE spcname = 'far'") == str(space_of(data))
    assert "redo starts" not in server.log


@pytest.mark.one_release
@pytest.mark.parametrize("kind", ["name", "xid", "time", "lsn"])
def test_the_newest_backup_that_is_consistent_by_the_target_is_chosen(shop, tools, kind):
    for moment, name in zip(shop.moments, ["sunday", "monday", "friday"]):
        result = tools["walrows"]("-D", shop.folder / "chain", "-p", shop.wal, "-t", "invoices",
                                  f"--target-{kind}", getattr(moment, kind))
        assert f"reading backup {name} " in result.stderr
        assert sorted(result.stdout.splitlines()) == moment.rows["invoices"]


@pytest.mark.one_release
def test_a_backup_can_be_named_and_a_target_before_all_is_refused(shop, tools):
    chain = ["-D", shop.folder / "chain", "-p", shop.wal]
    assert_rows(tools, shop.folder / "chain", shop.moments[2], "-p", shop.wal, "--backup",
                "sunday/")
    assert "backup friday " in tools.walreplay(*chain, "-n").stdout
    assert "no backup \"today\"" in tools.walreplay(*chain, "-n", "--backup", "today",
                                                    status=2).stderr
    for target in (["--target-time", "2001-01-01 00:00Z"], ["--target-lsn", "0/100"]):
        assert "not even the oldest, sunday" in tools.walreplay(*chain, "-n", *target,
                                                                status=2).stderr
    assert "after any backup" in tools.walreplay(*chain, "-n", "--target-name", "never",
                                                 status=2).stderr
    assert "add -o DIR" in tools.walreplay(*chain, status=2).stderr


@pytest.mark.one_release
def test_a_backup_that_the_latest_timeline_has_left_is_passed_over(shop, release, tools, scratch):
    wal = copy_tree(shop.wal, scratch / "wal")
    branch = scratch / "branch"
    restore(tools, shop.folder / "chain", branch, old_space(shop, "sunday"), *until(shop, 0),
            "--promote")
    with Server(release, branch) as server:
        server.sql("DELETE FROM invoices WHERE id > 1")
        rows = server.sql("COPY invoices TO STDOUT")
    for file in branch.glob("pg_wal/00000002*"):
        shutil.copy(file, wal)
    command = ["-D", shop.folder / "chain", "-p", wal, "-t", "invoices"]
    result = tools["walrows"](*command)
    assert result.stdout == rows + "\n"
    assert "friday is passed over" in result.stderr and "reading backup sunday" in result.stderr
    assert "reading backup friday" in tools["walrows"](*command, "--target-timeline", 1).stderr


def test_list_shows_spans_whose_ends_can_be_reached(shop, release, tools):
    chain = ["-D", shop.folder / "chain", "-p", shop.wal]
    spans = [json.loads(line)
             for line in tools.walreplay(*chain, "--list", "--json").stdout.splitlines()]
    assert [span["name"] for span in spans] == ["sunday", "monday", "friday"]
    if release.major >= 17:
        assert [span["parent"] for span in spans] == [None, "sunday", "monday"]
    commits = release.waldump("-p", shop.wal, "-s", shop.moments[2].lsn, "-r", "Transaction",
                              status=None).stdout
    day, clock = re.findall(r"COMMIT (\S+) (\S+)", commits)[-1]
    for span in spans:
        manifest = json.loads((chain[1] / span["name"] / "backup_manifest").read_text())
        assert span["consistent_lsn"] == manifest["WAL-Ranges"][0]["End-LSN"]
        assert span["last_commit_time"] == f"{day}T{clock}Z"
    assert spans[0]["consistent_time"] < datetime.datetime.fromisoformat(
        shop.moments[2].time).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    tools.walreplay(*chain, "-n", "--backup", "sunday",
                    "--target-time", spans[0]["consistent_time"])
    assert f"to   {day} {clock} UTC" in tools.walreplay(*chain, "--list").stdout


@pytest.mark.one_release
def test_list_tells_of_a_gap_in_the_wal(shop, release, tools, scratch):
    label = (shop.folder / "chain" / "friday" / "backup_label").read_text()
    first = re.search(r"\(file (\w+)\)", label)[1]
    lost = max(file for file in shop.wal.glob("?" * 24) if file.name < first)
    with harmed(lost, os.remove, scratch):
        text = tools.walreplay("-D", shop.folder / "chain", "-p", shop.wal, "--list").stdout
    sunday, _, friday = re.split(r"^monday.*$|^friday.*$", text, flags=re.MULTILINE)
    assert f"segment {lost.name} is missing" in sunday and "missing" not in friday


@pytest.mark.one_release
def test_a_backup_with_no_archive_is_restored_from_its_own_wal(shop, release, tools, scratch):
    for name in ("gzip", "fetch"):
        data = scratch / name
        restore(tools, next((shop.folder / name).glob("base.tar*")), data, shop.tablespace,
                "--promote")
        counts = []
        for cluster in (data, untar(shop.folder / name, scratch / f"{name}.tar")):
            with Server(release, cluster) as server:
                counts.append(server.sql("SELECT count(*), sum(amount) FROM invoices"))
        assert counts[0] == counts[1]


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def flip_in_member(name):
    def flip(path):
        with tarfile.open(path) as tar:
            flip_bit(path, tar.getmember(name).offset_data + 8000)
    return flip


def incremental(path):
    return re.sub(r"(\d+)$", r"INCREMENTAL.\1", path)


def assert_refused(shop, tools, scratch, source, space, words):
    """Both the restore and walrows name the cause, and the restore leaves nothing.

    The WAL holds no page of the table `still`, so walrows cannot do without its file.
    """
    output = scratch / "out"
    message = restore(tools, source, output, space, *until(shop, 2), status=1).stderr
    assert words in message
    assert not output.exists() and not space_of(output).exists()
    result = tools["walrows"]("-D", source, "-t", "still", *until(shop, 2), status=1)
    assert words in result.stderr and not result.stdout


@pytest.mark.one_release
def test_damage_to_a_full_backup_is_named(shop, tools, scratch):
    still = shop.files["still"]
    sunday = shop.folder / "chain" / "sunday"
    space_tar = next((shop.folder / "gzip").glob("[0-9]*.tar.gz")).name
    for backup, file, harm, words in [
            (sunday, still, flip_bit, f"{still}\" is damaged: its checksum"),
            (sunday, still, os.remove, f"{still}\" is missing"),
            (sunday, still, cut_short, "but the backup recorded"),
            (sunday, "backup_manifest", flip_bit, "backup_manifest\" is damaged"),
            (shop.folder / "fetch", "base.tar", flip_in_member(still), "its checksum"),
            (shop.folder / "fetch", "base.tar", cut_short, "base.tar\" is"),
            (shop.folder / "gzip", "base.tar.gz", flip_bit, "base.tar.gz"),
            (shop.folder / "gzip", "base.tar.gz", lambda path: flip_bit(path, -6), "base.tar.gz"),
            (shop.folder / "gzip", "base.tar.gz", cut_short, "is cut short"),
            (shop.folder / "gzip", space_tar, os.remove, "is missing: there is no")]:
        print(backup, file, words)
        with harmed(backup / file, harm, scratch):
            assert_refused(shop, tools, scratch, backup, old_space(shop, backup.name), words)


@pytest.mark.one_release
@pytest.mark.since(17)
def test_damage_to_a_chain_is_named(shop, tools, scratch):
    chain = shop.folder / "chain"
    still = shop.files["still"]
    for file, harm, words in [
            ("monday", shutil.rmtree, "that friday builds on"),
            ("sunday", shutil.rmtree, "that monday builds on"),
            (f"sunday/{still}", flip_bit, "its checksum"),
            (f"sunday/{still}", os.remove, f"{still}\" is missing"),
            (f"friday/{incremental(still)}", lambda path: flip_bit(path, 8), "its checksum"),
            (f"friday/{incremental(still)}", lambda path: flip_bit(path, 4), "does not fit"),
            (f"friday/{incremental(still)}", os.remove, "is missing")]:
        print(file, words)
        with harmed(chain / file, harm, scratch):
            assert_refused(shop, tools, scratch, chain, old_space(shop, "friday"), words)
    with harmed(chain / "monday", shutil.rmtree, scratch):
        text = tools.walreplay("-D", chain, "-p", shop.wal, "--list", status=1).stdout
    assert "cannot be recovered: the backup that friday builds on" in text


@pytest.mark.one_release
def test_damage_to_one_table_leaves_the_others_readable(shop, tools, scratch):
    with harmed(shop.folder / "fetch" / "base.tar", flip_in_member(shop.files["still"]), scratch):
        assert_rows(tools, shop.folder / "fetch", shop.moments[0], "-p", shop.wal)


@pytest.mark.one_release
def test_a_backup_written_to_a_pipe_is_held_against_its_last_member(clusters, tools, scratch):
    with running_shop(clusters, scratch, has_tablespace=False) as piped:
        run(as_server_user(["sh", "-c", '"$0" -N -c fast -Ft -Xfetch -D - > "$1"',
                            clusters.release.bin / "pg_basebackup", scratch / "all.tar"]),
            env=piped.server.client_env, cwd=scratch)
        piped.next_round()
        piped.archive_all()
        invoices = piped.server.sql("SELECT pg_relation_filepath('invoices')")
    for status, words in [(0, "all of them checked"), (1, "its checksum")]:
        run(["gzip", "-1kf", scratch / "all.tar"])
        for name in ("all.tar", "all.tar.gz"):
            result = restore(tools, scratch / name, scratch / "out", None, *until(piped, 0),
                             status=status)
            assert words in result.stdout + result.stderr
            discard(scratch / "out")
        flip_in_member(invoices)(scratch / "all.tar")


@pytest.mark.one_release
@pytest.mark.parametrize("name, kind, status, words", [
    ("../escaped", tarfile.REGTYPE, 1, "leads outside"),
    ("{scratch}/escaped", tarfile.REGTYPE, 1, "leads outside"),
    ("base/../../escaped", tarfile.DIRTYPE, 1, "leads outside"),
    ("door", tarfile.SYMTYPE, 2, "is a link"), ("door", tarfile.LNKTYPE, 2, "is a link"),
    ("door", tarfile.FIFOTYPE, 2, "is a link"), ("PG_VERSION", tarfile.REGTYPE, 2, "twice")])
def test_no_member_leads_outside(shop, tools, scratch, name, kind, status, words):
    backup = copy_tree(shop.folder / "fetch", scratch / "backup")
    with tarfile.open(backup / "base.tar", "a") as tar:
        member = tarfile.TarInfo(name.format(scratch=scratch))
        member.type, member.linkname = kind, str(scratch) * (kind in b"12")
        tar.addfile(member, io.BytesIO())
        tar.addfile(tarfile.TarInfo("door/escaped"), io.BytesIO())
    assert words in restore(tools, backup, scratch / "out", shop.tablespace, status=status).stderr
    assert os.listdir(scratch) == ["backup"]


def rewrite_manifest(change):
    def rewrite(path):
        body = change(path.read_text().rpartition('"Manifest-Checksum"')[0])
        checksum = hashlib.sha256(body.encode()).hexdigest()
        path.write_text(f'{body}"Manifest-Checksum": "{checksum}"}}\n')
    return rewrite


@pytest.mark.one_release
def test_what_a_manifest_says_is_checked_before_the_first_write(shop, tools, scratch):
    backup = shop.folder / "gzip"
    for change, status, words in [
            (lambda text: text.replace('"PG_VERSION"', '"../escaped"'), 1, "leads outside"),
            (lambda text: re.sub(r'"Size": \d+', f'"Size": {2**43}', text), 2, "is free")]:
        with harmed(backup / "backup_manifest", rewrite_manifest(change), scratch):
            refused = run_faulty(tools, "walreplay", "-D", backup, "-o", scratch / "out", "-T",
                                 f"{shop.tablespace}={scratch}/space")
        assert refused.result.returncode == status and words in refused.result.stderr
        assert refused.steps == []


@pytest.mark.one_release
def test_places_that_are_in_use_are_refused(shop, release, tools, scratch):
    backup, output = shop.folder / "gzip", make_directory(scratch / "out")
    assert f'-T "{shop.tablespace}=NEW"' in restore(tools, backup, output, None, status=2).stderr
    before = snapshot(shop.tablespace)
    assert "not an empty directory" in restore(
        tools, backup, output, None, "-T", f"{shop.tablespace}={shop.tablespace}", status=2).stderr
    assert snapshot(shop.tablespace) == before
    # A place that only the WAL could fill is emptied too if the restore fails.
    (make_directory(scratch / "used") / "precious").touch()
    assert "not an empty" in restore(tools, backup, output, shop.tablespace,
                                     "-T", f"/later={scratch}/used", status=2).stderr
    assert os.listdir(scratch / "used") == ["precious"]
    assert "must lie apart" in restore(tools, backup, backup / "out", shop.tablespace,
                                       status=2).stderr
    (output / "precious").touch()
    assert "not an empty" in restore(tools, backup, output, shop.tablespace, status=2).stderr
    assert os.listdir(output) == ["precious"]
    primary = shop.folder / "primary"
    running = scratch / "running"
    restore(tools, primary, running, shop.tablespace, "--promote")
    with Server(release, running):
        assert "is running" in restore(tools, running, scratch / "copy", space_of(running),
                                       status=2).stderr


@pytest.mark.one_release
def test_wal_that_falls_short_leaves_nothing(shop, tools, scratch):
    for name in ("gzip", "fetch"):
        assert "does not reach the target" in restore(
            tools, shop.folder / name, scratch / "out", shop.tablespace, "-p", shop.wal,
            "--target-name", "never", status=2).stderr
        assert os.listdir(scratch) == []


@pytest.mark.one_release
def test_a_stopped_restore_cannot_be_started_and_the_same_command_finishes(shop, release, tools,
                                                                           scratch):
    def arguments(output):
        return ["-D", shop.folder / "gzip", "-o", output, "-j1", "--promote", *until(shop, 0),
                "-T", f"{shop.tablespace}={space_of(output)}"]

    whole, output = scratch / "whole", scratch / "out"
    steps = run_faulty(tools, "walreplay", *arguments(whole)).steps
    commit = max(n for n, step in enumerate(steps, start=1) if step.startswith("rename"))
    chosen = {*sample_steps(steps[:commit], 4, 1), 3, commit // 4, commit}
    for number, step in enumerate(sorted(chosen)):
        # A full disk stops only what writes.
        faults = FAULTS if steps[step - 1].startswith("write") else ("power", "error", "kill")
        for fault, at in [(faults[-1 - number % len(faults)], step), ("kill", 40)]:
            print(fault, at, steps[step - 1])
            assert not run_faulty(tools, "walreplay", *arguments(output), fault=fault, step=at,
                                  seed=step).succeeded
            assert re.search("not a valid data directory|No such file",
                             release.run("postgres", "--single", "-D", output, status=None).stderr)
        tools.walreplay(*arguments(output), "-N")
        assert_same_cluster(whole, output)
        discard(output)
    run_faulty(tools, "walreplay", *arguments(output), fault="power", step=AFTER_THE_END)
    assert_same_cluster(whole, output)


@pytest.mark.one_release
def test_pagediff_and_waldump_read_backups(release, shop, tools, scratch):
    backup, chain = shop.folder / "gzip", shop.folder / "chain"
    unpacked = untar(backup, scratch / "unpacked")
    oid = (unpacked / "tablespace_map").read_text().split()[0]
    (unpacked / "pg_tblspc" / oid).symlink_to(space_of(unpacked))
    tools.pagediff("--exact", backup, unpacked)
    flip_bit(unpacked / shop.files["still"], 8100)
    assert "public.still" in tools.pagediff("--exact", unpacked, backup / "base.tar.gz",
                                            status=1).stdout
    assert "reading backup friday" in tools.pagediff("--check", chain, "-p", shop.wal).stderr
    newest_full = "sunday" if release.major >= 17 else "friday"
    with harmed(chain / newest_full / shop.files["still"], flip_bit, scratch):
        result = tools.pagediff("--check", chain, "-p", shop.wal, "--backup", "friday", status=None)
        assert result.returncode != 0 and "its checksum" in result.stdout + result.stderr
    assert "only be read" in tools.pagediff("--repair", backup, status=2).stderr

    for start, name in [([], "sunday"), (["-s", shop.moments[1].lsn], "monday")]:
        result = tools.waldump("-D", chain, "-p", shop.wal, *start, "--stats=relation")
        assert f"reading backup {name}" in result.stderr and "public.round_3" in result.stdout


@pytest.mark.one_release
def test_a_compressed_tar_file_is_passed_over_once_or_twice(clusters, minio, proxy, tools, scratch):
    with running_shop(clusters, scratch, has_tablespace=False) as large:
        large.server.sql("".join(f"CREATE TABLE {name} AS SELECT sha512(int4send(n)) "
                                 "FROM generate_series(1, 90000) n;"
                                 for name in "abc"))
        large.basebackup(scratch / "backup", "-Ft", "-Z1")
    path = minio.upload(scratch / "backup", f"passes-{large.release.name}")
    size = (scratch / "backup/base.tar.gz").stat().st_size
    for command, passes in [
            (["walrows", "-D", path, "-t", "invoices"], 1),
            (["walrows", "-D", path, "-t", "a", "-t", "b", "-t", "c", "-o", scratch / "rows"], 2),
            (["walreplay", "-D", path, "-N", "-o", scratch / "data"], 1),
            (["pagediff", "--check", path], 1)]:
        proxy.requests.clear()
        tools[command[0]](*command[1:], env=proxy.env)
        fetched = sum(request.reply_bytes for request in proxy.requests
                      if "base.tar.gz" in request.target)
        assert passes - 0.5 < fetched / size < passes + 0.5, command


@pytest.mark.one_release
def test_a_folder_of_backups_in_a_bucket(shop, minio, proxy, tools, scratch):
    staged = make_directory(scratch / "staged")
    copy_tree(shop.folder / "gzip", staged / "gzip")
    copy_tree(shop.wal, staged / "wal")
    path = minio.upload(staged, f"base-backups-{shop.release.name}")
    assert_rows(tools, path, shop.moments[0], env=proxy.env)
    for source, output in [(path, "far"), (staged, "near")]:
        restore(tools, source, scratch / output, shop.tablespace, "--target-name", "round 1",
                env=proxy.env)
    assert_same_cluster(scratch / "near", scratch / "far")


@pytest.mark.parametrize("files, words", [
    (["basebackups_005/base_000000010000000000000002/metadata.json"], "wal-g backup-fetch"),
    (["backups/main/pg_probackup.conf"], "pg_probackup restore"),
    (["main/PG_VERSION"], "is not a data directory")])
def test_formats_that_are_not_read_are_named(tools, scratch, files, words):
    for file in files:
        make_directory((scratch / "source" / file).parent)
        (scratch / "source" / file).touch()
    assert words in restore(tools, scratch / "source", scratch / "out", None, status=2).stderr
    assert words in tools["walrows"]("-D", scratch / "source", "--list", status=2).stderr
