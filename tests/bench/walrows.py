"""walrows against the server's own ways to the same rows."""

import atexit
import filecmp
import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from harness import Server, configure, run
from harness.process import as_server_user

from .contests import SERVER_BUFFERS, Contests, output_hash
from .corpora import LOAD_TABLE, copy_command
from .measure import Contender, Contest, files_in, time_plain_io

BAD_STATEMENTS = {"update": "UPDATE pgbench_accounts SET abalance = abalance + 1",
                  "delete": "DELETE FROM pgbench_accounts"}
BALANCES = "SELECT count(*), sum(abalance) FROM pgbench_accounts"


def _walrows(contests: Contests, *arguments: object) -> list[object]:
    return [contests.tools.walrows.path, *arguments]


def export_csv(contests: Contests) -> Contest:
    """Ten million rows. The table was loaded from the very file that it must come out as."""
    corpora = contests.corpora
    csv = corpora.csv()
    data = corpora._cached("loaded", lambda home: corpora._cluster(
        home / "data", lambda server: server.sql(
            f"{LOAD_TABLE}; {copy_command(csv, freeze=True)}"))) / "data"
    ours = _walrows(contests, "-D", data, "-t", "loaded", "--format=csv")

    def check(_: str) -> None:
        assert output_hash(ours) == output_hash(["cat", csv]), "the rows differ"

    contests._fresh_copy(data)
    peers = [replace(contests._server("COPY TO", buffers),
                     input="COPY loaded TO '/dev/null' (FORMAT csv)") for buffers in SERVER_BUFFERS]
    table = max(files_in(data / "base"), key=lambda path: path.stat().st_size)
    return Contest(Contender("walrows", ours, check=check), peers, lambda: time_plain_io([table]))


def export_from_backup(contests: Contests) -> Contest:
    """One small table. The server needs a copy of the backup, and must recover all of it."""
    workload = contests.corpora.wal("large")
    out = contests.corpora.folder / "tellers"
    ours = _walrows(contests, "-D", workload.base, "-p", workload.wal, "-t", "pgbench_tellers",
                    "-o", out, "--no-sync")

    def peer(buffers: str) -> Contender:
        server = contests._server("copy, recovery, COPY", buffers, "fsync=off")
        copy = shlex.join(["cp", "-a", str(workload.folder / "crashed"), str(contests.data)])
        link = f"cp -al {shlex.quote(str(workload.wal))}/. {shlex.quote(f'{contests.data}/pg_wal')}"
        # The server appends to the last segment, so that one is copied.
        last = shlex.join(["cp", "-a", "--remove-destination", str(max(workload.wal.iterdir())),
                           f"{contests.data}/pg_wal"])
        script = f"{copy} && {link} && {last} && {shlex.join(map(str, server.command))}"
        return replace(server, command=["sh", "-c", script], prepare=contests.remove_copy,
                       input=f"COPY pgbench_tellers TO '{contests.data}/tellers'", check=check)

    def check(_: str) -> None:
        assert filecmp.cmp(out / "public.pgbench_tellers.tsv", contests.data / "tellers",
                           shallow=False), "the rows differ"

    return Contest(Contender("walrows", ours), [peer(buffers) for buffers in SERVER_BUFFERS],
                   lambda: time_plain_io(files_in(workload.wal)))


def list_changes(contests: Contests) -> Contest:
    """Both read the same WAL. The server only counts its changes, and sends them nowhere."""
    corpora = contests.corpora
    count = corpora._count(75_000)

    def make(home: Path) -> None:
        data = corpora._cluster(home / "data", lambda server: server.client(
            "pgbench", "--initialize", "--quiet", f"--scale={corpora._count(10)}"))
        configure(data, {"wal_level": "logical"})
        with Server(corpora.release, data) as server:
            (home / "start").write_text(server.sql(
                "SELECT lsn FROM pg_create_logical_replication_slot('s', 'test_decoding')"))
            server.client("pgbench", "--no-vacuum", "--client=2", "--jobs=2", "--protocol=prepared",
                          "--random-seed=1", f"--transactions={count}")

    home = corpora._cached("decoded", make)
    ours = _walrows(contests, "--changes", "--format=json", "-D", home / "data",
                    "-s", (home / "start").read_text())

    def check(_: str) -> None:
        lines = run(["sh", "-c", shlex.join(map(str, ours)) + " | wc -l"]).stdout
        assert int(lines) == 2 * 4 * count, f"{lines} changes"

    contests._fresh_copy(home / "data")
    # Each transaction has four changes, a beginning and an end.
    peer = replace(contests._server("test_decoding", "128MB"), input=(
        f"SELECT 1 / (count(*) = {2 * 6 * count})::int"
        " FROM pg_logical_slot_peek_changes('s', NULL, NULL)"))
    return Contest(Contender("walrows --changes", ours, check=check), [peer],
                   lambda: time_plain_io(files_in(home / "data/pg_wal")))


def _mistaken(contests: Contests, name: str, scale: int, statement: str) -> tuple[Path, str]:
    """A stopped cluster of pgbench's tables, and the transaction that last ran on it."""
    corpora = contests.corpora

    def make(home: Path) -> None:
        data = corpora._clusters.create(home / "data", checksums=True, segment_mb=16)
        with Server(corpora.release, data, {"wal_level": "minimal", "max_wal_senders": 0,
                                            "wal_keep_size": 0, "wal_recycle": "off"}) as server:
            server.client("pgbench", "--initialize", "--quiet", "--init-steps=dtgp",
                          f"--scale={corpora._count(scale)}")
        with Server(corpora.release, data) as server:
            server.sql("CHECKPOINT")
            (home / "xid").write_text(server.sql(
                f"BEGIN; {statement}; SELECT pg_current_xact_id(); COMMIT"))

    home = corpora._cached(name, make)
    return home / "data", (home / "xid").read_text()


def undo_by_cluster_size(contests: Contests) -> Contest:
    """walrows against itself: the same thousand rows, in a table of 10 GB and one of 1 GB."""
    def contender(gigabytes: int) -> Contender:
        data, xid = _mistaken(contests, f"mistaken-{gigabytes}", 67 * gigabytes,
                              BAD_STATEMENTS["update"] + " WHERE aid <= 1000")
        command = _walrows(contests, "--undo", "-D", data, "-x", xid)

        def check(_: str) -> None:
            assert "0 inserted, 1000 updated" in run(command).stdout

        return Contender(f"--undo in {gigabytes} GB", command, check=check)

    return Contest(contender(10), [contender(1)], lambda: 0)


def undo_in_server(contests: Contests, kind: str) -> Contest:
    """The server's time for the script that undoes a million rows, and for the bad statement."""
    release = contests.corpora.release
    before, _ = _mistaken(contests, "unmistaken", 10, "SELECT")
    after, xid = _mistaken(contests, f"mistaken-{kind}", 10, BAD_STATEMENTS[kind])
    script, socket = after.with_name("undo.sql"), after.with_name("socket")
    script.write_text(contests.tools.walrows("--undo", "-D", after, "-x", xid).stdout)
    running = ExitStack()
    atexit.register(running.close)
    servers: list[Server] = []

    def start(cluster: Path) -> None:
        running.close()
        contests._fresh_copy(cluster)
        servers.append(running.enter_context(
            Server(release, contests.data, {"shared_buffers": "1GB"})))
        socket.unlink(missing_ok=True)
        socket.symlink_to(servers[-1].socket)
        servers[-1].sql(BALANCES)

    def check(_: str) -> None:
        assert servers[-1].sql(BALANCES) == f"{100_000 * contests.corpora._count(10)}|0"

    def psql(arguments: Sequence[object]) -> list[str]:
        return as_server_user([release.bin / "psql", "-Xq", "-h", socket, "-U", "postgres",
                               *arguments])

    def stop() -> float:
        running.close()
        return 0

    return Contest(
        Contender("the undo script", psql(["-f", script]), prepare=lambda: start(after),
                  check=check),
        [Contender(f"the {kind.upper()}", psql(["-c", BAD_STATEMENTS[kind]]),
                   prepare=lambda: start(before))], stop)
