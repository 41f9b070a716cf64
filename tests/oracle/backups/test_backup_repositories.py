"""pgBackRest's and Barman's backups, against each tool's own restore and the server's recovery.

Debian's builds of both refuse releases newer than themselves, so these run on Debian's server.
"""

import itertools
import json
import os
import re
import shutil
import time

import pytest

from backup_support import (assert_mended, assert_proved, assert_rows, assert_same_cluster, discard,
                            flip_bit, harmed, let_server_recover, restore, restored_name,
                            running_shop)
from backup_tools import PASSPHRASE, SECRET, Barman, PgBackRest
from harness import Clusters, Server, copy_tree, find_release, make_directory
from harness.bucket import CUT
from harness.compare import snapshot
from harness.process import temporary_directory
from pagediff_support import with_little_space

pytestmark = pytest.mark.xdist_group("backup-repositories")

KINDS = ("full", "diff", "incr")


@pytest.fixture(scope="module")
def debian():
    with temporary_directory() as folder:
        yield Clusters(find_release("debian"), folder / "templates"), folder


@pytest.fixture(scope="module")
def shop(debian):
    """Three rounds. Two repositories have a backup before each, and the others before the first."""
    clusters, folder = debian
    folder = make_directory(folder / "pgbackrest")
    repositories = [PgBackRest(folder, "gz", "gz"),
                    PgBackRest(folder, "sealed", "zst", True, ["--repo1-bundle"]),
                    PgBackRest(folder, "none", "none", options=["--repo1-bundle"]),
                    PgBackRest(folder, "lz4", "lz4", options=["--repo1-bundle"]),
                    PgBackRest(folder, "bz2", "bz2", options=["--repo1-bundle"])]
    # Until a stanza exists its command fails, and the server would wait before it tries again.
    archiving = " && ".join(repository.archive_command for repository in repositories[:2])
    also = f"if [ -e {folder}/ready ]; then {archiving}; fi"
    with running_shop(clusters, folder, also_archive=also) as running:
        for repository in repositories:
            repository.create(running)
        running.archive_all()
        (folder / "ready").touch()
        for kind in KINDS:
            with running.under_load():
                for repository in repositories if kind == "full" else repositories[:2]:
                    repository.back_up(running, kind)
            running.next_round()
        running.archive_all()
        running.still = running.server.sql("SELECT pg_relation_filepath('still')")
    running.repositories = {repository.name: repository for repository in repositories}
    return running


@pytest.mark.parametrize("name, number", [("gz", 0), ("gz", 2), ("sealed", 1), ("sealed", 2),
                                          ("none", 0), ("lz4", 0), ("bz2", 0)])
def test_pgbackrest_equals_its_own_restore_and_the_servers_recovery(shop, tools, scratch, name,
                                                                    number):
    repository, moment = shop.repositories[name], shop.moments[number]
    wal = [] if name in ("gz", "sealed") else ["-p", shop.wal]
    label = repository.labels()[number]
    before = snapshot(repository.path)
    assert restored_name(tools, repository.path, scratch / "ours", shop.tablespace, *wal,
                         "--target-name", moment.name, env=repository.env) == label
    theirs = let_server_recover(shop, repository.restore(label, scratch / "theirs"), moment)
    assert_same_cluster(theirs, scratch / "ours")
    assert_rows(tools, repository.path, moment, *wal, env=repository.env)
    assert snapshot(repository.path) == before


def test_pgbackrest_is_listed_and_chosen_from_by_time(shop, tools, scratch):
    repository = shop.repositories["gz"]
    labels = repository.labels()
    spans = [json.loads(line) for line in
             tools.walreplay("-D", repository.path, "--list", "--json").stdout.splitlines()]
    assert [(span["name"], span["kind"], span["parent"]) for span in spans] == [
        (labels[0], "full", None), (labels[1], "differential", labels[0]),
        (labels[2], "incremental", labels[1])]
    for label, moment in zip(labels, shop.moments):
        result = tools["walrows"]("-D", repository.path, "-t", "invoices", "--target-time",
                                  moment.time)
        assert f"reading backup {label} " in result.stderr
        assert sorted(result.stdout.splitlines()) == moment.rows["invoices"]
    data = scratch / "data"
    restore(tools, repository.path, data, shop.tablespace, "--target-time", shop.moments[1].time,
            "--promote")
    with Server(shop.release, data) as server:
        rows = server.sql("COPY notes TO STDOUT").splitlines()
    assert sorted(rows) == shop.moments[1].rows["notes"]


def test_a_stanza_or_a_set_can_be_named(shop, tools, scratch):
    repository = copy_tree(shop.repositories["gz"].path, scratch / "repository")
    first = shop.repositories["gz"].labels()[0]
    for source in (repository / "backup/main", repository / "backup/main" / first):
        assert_rows(tools, source, shop.moments[1])
    (repository / "backup/other").symlink_to("main")
    assert "choose with --stanza: main, other" in tools.walreplay("-D", repository, "-n",
                                                                  status=2).stderr
    assert_rows(tools, repository, shop.moments[1], "--stanza", "main", "--backup", first)


@pytest.mark.parametrize("env, words", [
    ({}, "PGBACKREST_REPO1_CIPHER_PASS"),
    ({"PGBACKREST_REPO1_CIPHER_PASS": PASSPHRASE + "s"}, "PGBACKREST_REPO1_CIPHER_PASS is wrong")])
def test_a_wrong_passphrase_is_named_and_never_shown(shop, tools, scratch, env, words):
    result = restore(tools, shop.repositories["sealed"].path, scratch / "out", shop.tablespace,
                     status=2, env=env)
    assert words in result.stderr and PASSPHRASE not in result.stdout + result.stderr


def test_damage_to_a_repository_is_named(shop, tools, scratch):
    def stored(name, number):
        repository = shop.repositories[name]
        return repository.path / "backup/main" / repository.labels()[number]

    def flip_in_bundle(bundle):
        manifest = (bundle.parents[1] / "backup.manifest").read_text()
        facts = json.loads(re.search(rf"^pg_data/{shop.still}=(.*)", manifest, re.MULTILINE)[1])
        assert str(facts["bni"]) == bundle.name
        flip_bit(bundle, facts.get("bno", 0) + 9000)

    def flip_both_manifests(folder):
        for file in folder.glob("backup.manifest*"):
            flip_bit(file)

    def flip_throughout(bundle):
        content = bytearray(bundle.read_bytes())
        content[::997] = bytes(byte ^ 1 for byte in content[::997])
        bundle.write_bytes(content)

    still = stored("gz", 0) / "pg_data" / f"{shop.still}.gz"
    for name, file, harm, words in [
            ("gz", still, flip_bit, f"{shop.still} of backup"),
            ("gz", still, os.remove, f"{still}\" is missing"),
            ("gz", stored("gz", 0), shutil.rmtree, "is missing"),
            ("gz", stored("gz", 2), flip_both_manifests, "backup.manifest\" is damaged"),
            ("none", stored("none", 0) / "bundle/1", flip_in_bundle, "its checksum is"),
            ("sealed", stored("sealed", 0) / "bundle/1", flip_throughout, "bundle/1")]:
        print(name, file, words)
        arguments = ["-p", shop.wal, "--target-name", "round 3"]
        path = shop.repositories[name].path
        with harmed(file, harm, scratch):
            assert words in restore(tools, path, scratch / "out", shop.tablespace, *arguments,
                                    status=1, env=SECRET).stderr
            assert words in tools["walrows"]("-D", path, "-t", "still", *arguments, status=1,
                                             env=SECRET).stderr
        assert os.listdir(scratch) == []
    with harmed(stored("gz", 2) / "backup.manifest", flip_bit, scratch):
        assert_rows(tools, shop.repositories["gz"].path, shop.moments[2])


def test_a_repository_is_proved_and_mends(shop, tools, scratch):
    repository = shop.repositories["gz"]
    assert_proved(shop, tools, repository.path)
    assert_mended(shop, tools, repository.path, scratch / "data")
    still = repository.path / f"backup/main/{repository.labels()[0]}/pg_data/{shop.still}.gz"
    with harmed(still, flip_bit, scratch):
        assert shop.still in tools.walreplay("--prove", "-D", repository.path, status=1).stdout
    assert "CIPHER_PASS" in tools.walreplay("--prove", "-D", repository.path, "-p",
                                            shop.repositories["sealed"].path, status=2).stderr


def test_a_proof_keeps_no_decoded_copy_of_the_whole_backup(debian, tools, scratch):
    repository = PgBackRest(scratch, "large", "lz4", options=["--repo1-bundle"])
    with running_shop(debian[0], scratch, has_tablespace=False) as large:
        large.server.sql("""SELECT format('CREATE TABLE t%s WITH (fillfactor = 10) AS
                                SELECT repeat(''x'', 700) FROM generate_series(1, 128)', n)
                              FROM generate_series(1, 48) n \\gexec""")
        repository.create(large)
        repository.back_up(large, "full")
        large.next_round()
        large.archive_all()
    # Those tables alone have 48 MB.
    assert_proved(large, with_little_space(tools, 20 << 20), repository.path, "-p", large.wal,
                  "--memory=16MB", "-j2")


@pytest.fixture(scope="module")
def in_bucket(shop, minio):
    return minio.upload(shop.repositories["sealed"].path, "pgbackrest")


def test_a_repository_in_a_bucket_with_passing_faults(shop, in_bucket, proxy, tools, scratch):
    faults = itertools.cycle([None, None, 500, None, CUT, None, None, 503, None, None, None])
    seen = set()

    def fault_once(request):
        key = (request.target, *re.findall(r"(?i)range: (.*)", request.head))
        return None if key in seen or seen.add(key) else next(faults)

    proxy.fault = fault_once
    for source, output in [(in_bucket, "far"), (shop.repositories["sealed"].path, "near")]:
        restore(tools, source, scratch / output, shop.tablespace, "--target-name", "round 3",
                env=proxy.env | SECRET)
    assert_same_cluster(scratch / "near", scratch / "far")
    assert_rows(tools, in_bucket, shop.moments[2], env=proxy.env | SECRET)


def test_a_repository_in_a_bucket_is_proved_and_mends(shop, in_bucket, proxy, tools, scratch):
    assert_proved(shop, tools, in_bucket, env=proxy.env | SECRET)
    assert_mended(shop, tools, in_bucket, scratch / "data", env=proxy.env | SECRET)


@pytest.mark.parametrize("denied", ["backup.info", "backup.manifest", "/bundle/"])
def test_a_denied_request_is_not_a_missing_file(shop, in_bucket, proxy, tools, scratch, denied):
    proxy.fault = lambda request: 403 if denied in request.target else None
    message = restore(tools, in_bucket, scratch / "out", shop.tablespace, status=2,
                      env=proxy.env | SECRET).stderr
    assert "403" in message and "missing" not in message and os.listdir(scratch) == []
    assert "403" in tools.walreplay("--prove", "-D", in_bucket, status=2,
                                    env=proxy.env | SECRET).stderr


def test_one_table_fetches_only_its_part_of_a_bundle(shop, in_bucket, proxy, tools):
    tools["walrows"]("-D", in_bucket, "-t", "round_1", "--target-name", "round 1",
                     env=proxy.env | SECRET)
    repository = shop.repositories["sealed"]
    bundles = (repository.path / "backup/main" / repository.labels()[0]).glob("bundle/*")
    fetched = sum(request.reply_bytes for request in proxy.requests if "/bundle/" in request.target)
    assert 0 < fetched < sum(bundle.stat().st_size for bundle in bundles) / 2


def test_barman_equals_its_own_restore_and_the_servers_recovery(debian, tools, scratch):
    barman = Barman(scratch)
    methods = [{"backup_method": "local-rsync"}, {"backup_method": "postgres"},
               {"backup_method": "postgres", "backup_compression": "gzip",
                "backup_compression_level": "1", "recovery_staging_path": str(scratch / "stage")}]
    names = []
    with running_shop(debian[0], scratch, also_archive=barman.archive_command) as shop:
        shop.archive_all()
        for settings in methods:
            # A backup's name is the second in which it began.
            while names and time.strftime("%Y%m%dT%H%M%S", time.gmtime()) <= names[-1]:
                time.sleep(0.1)
            with shop.under_load():
                names.append(barman.back_up(shop, **settings))
            shop.next_round()
        shop.archive_all()
        barman.run("archive-wal", "main")
    ours, theirs = scratch / "ours", scratch / "theirs"
    for name, moment in zip(names, shop.moments):
        assert restored_name(tools, barman.path, ours, shop.tablespace, "--target-name",
                             moment.name) == name
        assert_same_cluster(let_server_recover(shop, barman.restore(name, theirs), moment), ours)
        assert_rows(tools, barman.home, moment)
        discard(ours, theirs)
    assert f"reading backup {names[1]} " in tools["walrows"](
        "-D", barman.path, "-t", "notes", "--target-time", shop.moments[1].time).stderr

    info = barman.path / "base" / names[2] / "backup.info"
    info.write_text(re.sub(r"status=\w+", "status=FAILED", info.read_text()))
    result = tools.walreplay("-D", barman.path, "-n")
    assert f"{names[2]} is passed over" in result.stderr and f"backup {names[1]} " in result.stdout
    flip_bit(barman.path / "base" / names[1] / "data/global/1262")
    assert "1262\" is damaged" in restore(tools, barman.path, ours, shop.tablespace,
                                          status=1).stderr
