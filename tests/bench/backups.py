"""From a backup as it lies to a promoted cluster, against the usual tools and the server."""

import atexit
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from harness import Release, Server, find_release, make_directory, run
from harness.bucket import Proxy, running_minio
from harness.process import as_server_user

from .buckets import LATENCY_SECONDS
from .contests import SERVER_BUFFERS, Contests
from .corpora import Corpora
from .measure import Contender, Contest, files_in, time_plain_io

DIGEST = ("SELECT count(*), sum(abalance), (SELECT count(*) FROM pgbench_history)"
          " FROM pgbench_accounts")


def _pgbackrest(home: Path, data: Path, *arguments: object) -> list[object]:
    return ["pgbackrest", "--no-config", "--stanza=main", f"--repo1-path={home}/repository",
            f"--pg1-path={data}", f"--lock-path={home}/lock", "--log-level-file=off", *arguments]


def _shell(*commands: Sequence[object]) -> str:
    return " && ".join(shlex.join(map(str, command)) for command in commands)


def _make_corpus(corpora: Corpora, home: Path, scale: int, transactions: int,
                 by_pgbackrest: bool) -> None:
    """A backup of pgbench's tables, and the archive of the transactions after it."""
    def fill(server: Server) -> None:
        server.client("pgbench", "--initialize", "--quiet", f"--scale={corpora._count(scale)}")

    data = corpora._cluster(home / "primary", fill)
    archiving = f"cp %p {shlex.quote(str(make_directory(home / 'wal')))}/%f"
    if by_pgbackrest:
        make_directory(home / "repository")
        run(as_server_user(_pgbackrest(home, data, "--no-online", "stanza-create")))
        archiving = _shell(_pgbackrest(home, data, "archive-push")) + " %p"
    with Server(corpora.release, data,
                {"archive_mode": "on", "archive_command": archiving}) as server:
        if by_pgbackrest:
            run(as_server_user(_pgbackrest(
                home, data, f"--pg1-socket-path={server.socket}", "--pg1-user=postgres", "backup",
                "--type=full", "--start-fast", "--repo1-bundle", "--process-max=2")))
        else:
            server.client("pg_basebackup", "-N", "-c", "fast", "-Ft", "-z", "-Xnone", "-D",
                          home / "backup")
        server.client("pgbench", "--no-vacuum", "--client=2", "--jobs=2", "--protocol=prepared",
                      "--random-seed=1", f"--transactions={corpora._count(transactions // 2)}")
        (home / "digest").write_text(server.sql(DIGEST))
        (home / "tellers").write_text(server.sql("COPY pgbench_tellers TO STDOUT") + "\n")
        (home / "size").write_text(server.sql("SELECT sum(pg_database_size(oid)) FROM pg_database"))
        last = server.sql("SELECT pg_walfile_name(pg_switch_wal())")
        server.wait_for(f"SELECT last_archived_wal >= '{last}' FROM pg_stat_archiver")
    shutil.rmtree(data)


def _corpus(contests: Contests, name: str, scale: int, transactions: int) -> tuple[Path, Release]:
    """Debian's pgBackRest refuses releases newer than itself, so it gets Debian's server."""
    corpora = contests.corpora
    by_pgbackrest = name.startswith("pgbackrest")
    if by_pgbackrest:
        corpora = Corpora(find_release("debian"), make_directory(corpora.folder.parent / "debian"),
                          corpora._scale)
    return corpora._cached(name, lambda home: _make_corpus(
        corpora, home, scale, transactions, by_pgbackrest)), corpora.release


def _restore_contest(contests: Contests, home: Path, release: Release, source: Sequence[object],
                     label: str, unpack: Sequence[Sequence[object]], fetch: str) -> Contest:
    data = contests.data

    def prepare() -> None:
        contests.remove_copy()
        make_directory(data).chmod(0o700)
        run(["sync", "--file-system", data])

    def check(_: str) -> None:
        with Server(release, data) as server:
            assert server.sql(DIGEST) == (home / "digest").read_text(), "the rows differ"
        assert "redo starts" not in server.log, "it was not left promoted"

    def peer(buffers: str) -> Contender:
        # The single-user server recovers, promotes, and ends when its input does.
        server = [release.bin / "postgres", "--single", "-D", data, f"--shared_buffers={buffers}",
                  "--hot_standby=off", "--exit_on_error=on", f"--restore_command={fetch}",
                  "postgres"]
        script = _shell(*unpack, ["touch", data / "recovery.signal"], server)
        return Contender(f"{label} and recovery, {buffers}", as_server_user(["sh", "-c", script]),
                         prepare=prepare, check=check)

    def floor() -> float:
        prepare()
        return time_plain_io(files_in(home), data / "floor", int((home / "size").read_text()))

    ours = Contender("walreplay -o", [contests.tools.walreplay.path, *source, "-o", data,
                                      "--promote", "--no-sync"], prepare=prepare, check=check)
    return Contest(ours, [peer(buffers) for buffers in SERVER_BUFFERS], floor)


def restore_tar(contests: Contests) -> Contest:
    home, release = _corpus(contests, "tar-backup", 20, 100_000)
    unpack = ["tar", "-xzf", home / "backup/base.tar.gz", "-C", contests.data]
    return _restore_contest(contests, home, release, ["-D", home / "backup", "-p", home / "wal"],
                            "tar", [unpack], f"cp {shlex.quote(str(home))}/wal/%f %p")


def restore_pgbackrest(contests: Contests) -> Contest:
    home, release = _corpus(contests, "pgbackrest", 20, 100_000)
    unpack = _pgbackrest(home, contests.data, "restore", "--process-max=2", "--type=none")
    fetch = _shell(_pgbackrest(home, contests.data, "archive-get")) + " %f %p"
    return _restore_contest(contests, home, release, ["-D", home / "repository"],
                            "pgBackRest on 2 processes", [unpack], fetch)


def _in_bucket(repository: Path, name: str) -> tuple[str, Proxy]:
    servers = ExitStack()
    atexit.register(servers.close)
    minio = servers.enter_context(running_minio())
    proxy = servers.enter_context(Proxy(minio, latency=LATENCY_SECONDS))
    return minio.upload(repository, name), proxy


def _against_local(local: Contest, repository: Path, path: str, proxy: Proxy) -> Contest:
    remote = [path if word == repository else word for word in local.ours.command]
    return Contest(replace(local.ours, label="S3, 20 ms a request", command=remote, env=proxy.env),
                   [replace(local.ours, label="local files")], local.floor)


def restore_from_bucket(contests: Contests) -> Contest:
    """MinIO and the proxy run on the same cores as walreplay, which a real bucket does not."""
    repository = _corpus(contests, "pgbackrest", 20, 100_000)[0] / "repository"
    return _against_local(restore_pgbackrest(contests), repository,
                          *_in_bucket(repository, "restore"))


def one_table_from_bucket(contests: Contests) -> Contest:
    """Also says what share of the backup's bytes a small table of a 1 GB cluster fetches."""
    home, _ = _corpus(contests, "pgbackrest-1GB", 67, 2000)
    repository = home / "repository"
    path, proxy = _in_bucket(repository, "table")
    arguments = ["-t", "pgbench_tellers"]

    def check(_: str) -> None:
        proxy.requests.clear()
        rows = contests.tools.walrows("-D", path, *arguments, env=proxy.env).stdout
        assert sorted(rows.splitlines()) == sorted((home / "tellers").read_text().splitlines())
        fetched = sum(request.reply_bytes for request in proxy.requests
                      if "/archive/" not in request.target)
        stored = sum(file.stat().st_size for file in files_in(repository / "backup/main")
                     if "backup.history" not in file.parts)
        print(f"bench: one table fetched {fetched} of the backup's {stored} bytes, "
              f"{fetched / stored:.1%} (the aim is under 5%), and {proxy.fetched_bytes - fetched} "
              f"of WAL, in {len(proxy.requests)} requests", file=sys.stderr)

    local = Contender("walrows", [contests.tools.walrows.path, "-D", repository, *arguments])
    contest = _against_local(Contest(local, [], lambda: time_plain_io(files_in(repository))),
                             repository, path, proxy)
    return replace(contest, ours=replace(contest.ours, check=check))
