"""pagediff --check against pg_amcheck, on two copies of one cluster."""

import atexit
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from harness import Server, copy_tree
from harness.process import as_server_user

from .contests import Contests
from .measure import Contender, Contest, files_in, time_plain_io

MEMORY = "128MB"


def _make_corpus(contests: Contests, home: Path) -> None:
    """pgbench's tables, and one with a primary key, a text index and updated rows."""
    corpora = contests.corpora

    def fill(server: Server) -> None:
        server.client("pgbench", "--initialize", "--quiet", f"--scale={corpora._count(50)}")
        server.sql(f"""
            CREATE EXTENSION amcheck;
            CREATE TABLE orders AS SELECT g::bigint id, md5(g::text) code, g % 1000 / 4.0 total
                FROM generate_series(1, {corpora._count(3_000_000)}) g;
            ALTER TABLE orders ADD PRIMARY KEY (id);
            CREATE INDEX ON orders (code);
            UPDATE orders SET total = total + 1 WHERE id % 20 = 0;
            VACUUM ANALYZE orders""")

    copy_tree(corpora._cluster(home / "stopped", fill), home / "served")


def check_cluster(contests: Contests) -> Contest:
    """The peer's server stays up between its runs, so that its start is not timed."""
    release = contests.corpora.release
    home = contests.corpora._cached("checked", lambda folder: _make_corpus(contests, folder))
    running = ExitStack()
    atexit.register(running.close)
    socket = home / "socket"

    @cache
    def start() -> None:
        socket.unlink(missing_ok=True)
        socket.symlink_to(running.enter_context(Server(release, home / "served")).socket)

    def floor() -> float:
        running.close()
        return time_plain_io(files_in(home / "stopped/base"))

    # Status 0, which every run requires, says that nothing was found.
    ours = Contender(f"pagediff --check, {MEMORY}", [
        contests.tools.pagediff.path, "--check", "--memory", MEMORY, home / "stopped"])
    peer = Contender("pg_amcheck -j2 --heapallindexed", as_server_user(
        [release.bin / "pg_amcheck", "-j2", "--heapallindexed", "-h", socket, "-U", "postgres",
         "postgres"]), prepare=start)
    return Contest(ours, [peer], floor)
