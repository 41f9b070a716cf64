"""Every kind of backup, archive and dump, randomly damaged, in 2 GB of address space.

A run may fail. One that succeeds gives the rows that the server had.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pytest

from backup_support import discard, harmed, running_shop, space_of
from backup_tools import SECRET, Barman, PgBackRest
from damage.support import TRIALS, run_capped, scribble, seeded_trials
from golden.fixture import FIXTURES
from harness import Clusters, Server, copy_tree, find_release, make_directory, parse_lsn, run
from harness.lsn import segment_name
from harness.process import temporary_directory

DESCRIBING_FILE = re.compile(r"manifest|\.info|label|pg_control|filenode\.map|PG_VERSION|toc\.dat")
COMPRESSORS = {"gz": "gzip", "bz2": "bzip2", "xz": "xz", "zst": "zstd", "lz4": "lz4"}
on_debian = pytest.mark.xdist_group("damage-repositories")


@dataclass
class Source:
    folder: Path  # Its files are damaged.
    place: list  # What names the cluster and its WAL.
    target: str
    digest: str  # Of the server's sorted rows of invoices.
    needed: Path | None = None  # A file that no restore can do without. The default is the largest.
    env: dict = field(default_factory=dict)
    mapping: list = field(default_factory=list)

    @classmethod
    def of(cls, shop, folder, *place, **more):
        moment = shop.moments[-1]
        return cls(folder, list(place), moment.name, digest_of(moment.rows["invoices"]), **more)


def digest_of(lines):
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[:path.stat().st_size // 2])


def damage_file(rng, path):
    content = bytearray(path.read_bytes())
    kind = rng.choice(["start", "end", "anywhere", "anywhere", "cut", "removed"])
    if kind == "removed":
        path.unlink()
        return
    if kind == "cut":
        del content[rng.randrange(len(content)):]
    else:
        scribble(content, max(len(content) - 600, 0) if kind == "end" else 0,
                 min(len(content), 600) if kind == "start" else len(content), rng)
    path.write_bytes(content)


def harms(request, folder, needed=None):
    """A file with its harm, and whether that must be noticed. Large files are chosen more often."""
    sizes = {path: path.stat().st_size for path in sorted(folder.rglob("*"))
             if path.is_file() and path.stat().st_size}
    describing = [path for path in sizes if DESCRIBING_FILE.search(path.name)]
    yield needed or max(sizes, key=sizes.get), cut_in_half, True
    for number, rng in enumerate(seeded_trials(request.node.name, max(TRIALS // 3, 2))):
        path = (rng.choice(describing) if describing and number % 2 else
                rng.choices(list(sizes), list(sizes.values()))[0])
        yield path, partial(damage_file, rng), False


def read_all_ways(tools, source, scratch):
    """Returns the status of each command."""
    capped = partial(run_capped, tools, env=source.env)
    place, restored = source.place, scratch / "restored"
    moment = [*place, "--target-name", source.target]
    results = {
        "rows": capped("walrows", *moment, "-t", "invoices"),
        "changes": capped("walrows", *place, "--changes", "-t", "notes"),
        "check": capped("pagediff", "--check", *place[1:]),
        "prove": capped("walreplay", *moment, "--prove"),
        "restore": capped("walreplay", *moment, "-o", restored, "-N", "--promote",
                          *source.mapping)}
    if "--restore-command" not in place:
        results["list"] = capped("walreplay", *place, "--list")
    if results["restore"].returncode == 0:
        results["restored rows"] = capped("walrows", "-D", restored, "-t", "invoices")
    else:
        assert results["prove"].returncode != 0, results["restore"].stderr
    for name in ("rows", "restored rows"):
        if name in results and results[name].returncode == 0:
            assert digest_of(results[name].stdout.splitlines()) == source.digest, name
    discard(restored)
    return {name: result.returncode for name, result in results.items()}


def try_source(request, tools, source, scratch, publish=lambda path: None):
    statuses = read_all_ways(tools, source, scratch)
    assert not any(statuses.values()), statuses
    for path, harm, must_be_noticed in harms(request, source.folder, source.needed):
        print(f"harming {path}")
        with harmed(path, harm, scratch):
            publish(path)
            assert read_all_ways(tools, source, scratch)["restore"] != 0 or not must_be_noticed
        publish(path)


@pytest.fixture(scope="module")
def shop(clusters, release, release_scratch):
    folder = make_directory(release_scratch / "damaged-sources")
    with running_shop(clusters, folder, has_tablespace=False) as running:
        chain = make_directory(folder / "chain")
        running.basebackup(chain / "full", "-Xnone")
        running.basebackup(folder / "tar", "-Xnone", "-Ft")
        running.basebackup(folder / "gzip", "-Xnone", "-Ft", "-Z1")
        running.next_round()
        if release.major >= 17:
            running.basebackup(chain / "later", "-Xnone", "-i", chain / "full/backup_manifest")
        running.next_round()
        running.archive_all()
        dumps = make_directory(folder / "dumps")
        for form in ("plain", "custom", "directory", "tar"):
            running.server.client("pg_dump", "-F", form, "--no-sync", "-f",
                                  make_directory(dumps / form) / "dump")
        with Server(release, clusters.create(folder / "empty")) as empty:
            empty.client("pg_restore", "--schema-only", "-d", "postgres", dumps / "custom/dump")
    return running


@pytest.mark.one_release
@pytest.mark.parametrize("name", ["chain/full", "tar", "gzip"])
def test_a_base_backup(request, shop, tools, scratch, name):
    backup = shop.folder / name
    try_source(request, tools, Source.of(shop, backup, "-D", backup, "-p", shop.wal), scratch)


@pytest.mark.one_release
@pytest.mark.since(17)
def test_an_incremental_chain(request, shop, tools, scratch):
    later = shop.folder / "chain/later"
    needed = max(later.rglob("INCREMENTAL.*"), key=lambda path: path.stat().st_size)
    try_source(request, tools, Source.of(shop, later, "-D", later, "-p", shop.wal, needed=needed),
               scratch)


@pytest.mark.one_release
@pytest.mark.parametrize("kind", ["compressed", "tar", "command"])
def test_an_archive(request, shop, tools, scratch, kind):
    wal = copy_tree(shop.wal, scratch / "wal")
    place, needed = ["-p", wal], wal / segment_name(parse_lsn(shop.moments[-1].lsn), 1 << 20)
    if kind == "tar":
        place[1] = needed = make_directory(scratch / "packed") / "wal.tar.gz"
        run(["tar", "-I", "gzip -1", "-cf", needed, "-C", wal, "."])
    else:
        suffixes = list(COMPRESSORS)
        if kind == "command":
            place, suffixes = ["--restore-command", f"cp {wal}/%f.gz %p"], ["gz"]
        for number, segment in enumerate(sorted(wal.glob("?" * 24))):
            suffix = suffixes[number % len(suffixes)]
            run(["sh", "-c", f"{COMPRESSORS[suffix]} -1 <$0 >$0.{suffix} && rm $0", segment])
        [needed] = wal.glob(f"{needed.name}.*")
    try_source(request, tools, Source.of(shop, needed.parent, "-D", shop.folder / "chain/full",
                                         *place, needed=needed), scratch)


@pytest.mark.one_release
def test_a_backup_in_a_bucket(request, shop, tools, minio, proxy, scratch):
    def publish(path):
        if path.exists():
            minio.put(f"damaged/backup/{path.name}", path.read_bytes())
        else:
            assert minio.send("DELETE", f"damaged/backup/{path.name}") == 204

    backup = shop.folder / "gzip"
    source = Source.of(shop, backup, "-D", minio.upload(backup, "damaged/backup"),
                       "-p", minio.upload(shop.wal, "damaged/wal"), env=proxy.env)
    try_source(request, tools, source, scratch, publish)


@pytest.mark.one_release
@pytest.mark.parametrize("form", ["plain", "custom", "directory", "tar"])
def test_a_dump(request, shop, tools, scratch, form):
    folder = shop.folder / "dumps" / form

    def load():
        discard(scratch / "data")
        data = copy_tree(shop.folder / "empty", scratch / "data")
        return run_capped(tools, "walload", "-D", data, "-d", "postgres", "-N", "--dump",
                          folder / "dump")

    assert load().returncode == 0
    for path, harm, must_be_noticed in harms(request, folder):
        with harmed(path, harm, scratch):
            assert load().returncode != 0 or not must_be_noticed


@pytest.fixture(scope="module")
def repositories():
    """Debian's pgBackRest and Barman refuse releases newer than themselves."""
    with temporary_directory() as folder:
        pgbackrest = PgBackRest(folder, "repository", "zst", options=["--repo1-bundle"])
        barman = Barman(folder)
        clusters = Clusters(find_release("debian"), folder / "templates")
        with running_shop(clusters, folder, also_archive=barman.archive_command,
                          has_tablespace=False) as running:
            pgbackrest.create(running)
            pgbackrest.back_up(running, "full")
            running.archive_all()
            barman.back_up(running, backup_method="postgres")
            running.next_round()
            running.archive_all()
            barman.run("archive-wal", "main")
        yield {"pgbackrest": Source.of(running, pgbackrest.path / "backup", "-D", pgbackrest.path,
                                       "-p", running.wal),
               "barman": Source.of(running, barman.path / "base", "-D", barman.path)}


@on_debian
@pytest.mark.parametrize("tool", ["pgbackrest", "barman"])
def test_a_repository(request, repositories, tools, scratch, tool):
    try_source(request, tools, repositories[tool], scratch)


@on_debian
def test_an_encrypted_repository_with_block_increments(request, tools, scratch):
    run(["tar", "--no-same-owner", "-xf", FIXTURES / "pgbackrest-blocks.tar.zst", "-C", scratch])
    repository = scratch / "repository"
    newest = json.loads((scratch / "expected.json").read_text())[-1]
    [needed] = (repository / "backup/main" / newest["backup"]).rglob("16385.pgbi")
    mapping = ["-T", f"{newest['tablespace']}={space_of(scratch / 'restored')}"]
    source = Source(repository, ["-D", repository], newest["target"],
                    newest["rows"]["invoices"]["sha256"], needed, SECRET, mapping)
    try_source(request, tools, source, scratch)
