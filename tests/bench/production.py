"""The restore that users do: WAL that is mostly page images, an archive, and a time target."""

import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from harness import (Server, Workload, assert_same_logged_files, format_lsn, give_to_server,
                     parse_lsn, record_workload, run)
from harness.workload import load_workload

from .contests import SERVER_BUFFERS, Contests, changes
from .corpora import Corpora
from .measure import Contender, Contest, files_in, time_plain_io

ROUNDS = 4


def _record(corpora: Corpora) -> Workload:
    def fill(server: Server) -> None:
        server.client("pgbench", "--initialize", "--quiet", f"--scale={corpora._count(50)}")

    def work(server: Server, _: Path) -> None:
        for seed in range(1, ROUNDS + 1):
            server.client("pgbench", "--no-vacuum", "--client=2", "--jobs=2",
                          "--protocol=prepared", f"--random-seed={seed}",
                          f"--transactions={corpora._count(25_000)}")
            server.sql("CHECKPOINT")

    def make(home: Path) -> None:
        workload = record_workload(corpora.release, corpora._cluster(home / "new", fill), home,
                                   work)
        shutil.rmtree(workload.primary)

    return load_workload(corpora.release, corpora._cached("production", make))


def _gzipped(corpora: Corpora, workload: Workload) -> Path:
    def make(home: Path) -> None:
        for segment in workload.wal.iterdir():
            shutil.copy(segment, home)
        run(["xargs", "-0", "-P2", "-n8", "gzip"], input="\0".join(map(str, home.iterdir())))
        give_to_server(home)

    return corpora._cached("production-gzip", make)


def _late_commit_time(workload: Workload) -> str:
    start = max(parse_lsn(workload.start_lsn), parse_lsn(workload.end_lsn) - (4 << 20))
    text = workload.release.waldump("-p", workload.wal, "-s", format_lsn(start), "-e",
                                    workload.end_lsn, "-r", "Transaction", env={"TZ": "UTC"}).stdout
    times: list[str] = re.findall(r"desc: COMMIT (\S+ \S+ UTC)", text)
    return times[len(times) // 2]


def restore_production(contests: Contests, *, gzip: bool) -> Contest:
    """Both sides stop at the same commit and promote. walreplay must leave the server's bytes."""
    data = contests.data
    workload = _record(contests.corpora)
    archive = _gzipped(contests.corpora, workload) if gzip else workload.wal
    target = _late_commit_time(workload)
    folder = shlex.quote(str(archive))
    fetch = f"gunzip < {folder}/%f.gz > %p" if gzip else f"cp {folder}/%f %p"
    reference = contests.corpora._cached("production-at-target", lambda home: workload.recover(
        workload.copy_base(home / "data"), {"recovery_target_time": target})) / "data"

    def prepare(*, signal: bool = False) -> None:
        contests._fresh_copy(workload.base)
        if signal:
            (data / "recovery.signal").touch()
            give_to_server(data / "recovery.signal")
        contests._settle()

    def check_server(log: str) -> None:
        assert "recovery stopping before commit" in log, log

    changed_bytes = changes(workload)[0]

    def floor() -> float:
        prepare()
        return time_plain_io(files_in(archive), data / "floor", changed_bytes)

    ours = Contender("walreplay", [contests.tools.walreplay.path, "-D", data, "-p", archive,
                                   "--target-time", target, "--promote", "--no-sync"],
                     prepare=prepare,
                     check=lambda _: assert_same_logged_files(reference, data, checksums=True))
    settings = ["fsync=off", "hot_standby=off", f"restore_command={fetch}",
                f"recovery_target_time={target}", "recovery_target_action=promote"]
    peers = [replace(contests._server("recovery", buffers, *settings),
                     prepare=lambda: prepare(signal=True), check=check_server)
             for buffers in SERVER_BUFFERS]
    return Contest(ours, peers, floor)
