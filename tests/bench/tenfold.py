"""Each command against itself on ten times the data, with less memory than the smaller needs."""

import atexit
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from harness import Server, copy_tree, run

from .contests import Contests, output_hash
from .measure import Contender, Contest

MEMORY = "16MB"
SMALL_ROWS = 150_000  # About 30 MB with their indexes.
TABLE = "CREATE TABLE orders (id bigint, code text, total numeric(10,2), note text);"
INDEXES = "ALTER TABLE orders ADD PRIMARY KEY (id); CREATE INDEX ON orders (code);"
DIGEST = "SELECT count(*), sum(hashtextextended(orders::text, 0)) FROM orders"


def _make_corpus(contests: Contests, home: Path, rows: int) -> None:
    """A backup, and the WAL of one transaction that updates every fifth row, on every page."""
    corpora = contests.corpora
    corpora._cluster(home / "empty", lambda server: server.sql(TABLE + INDEXES))
    data = corpora._cluster(home / "data", lambda server: server.sql(f"""{TABLE}
        INSERT INTO orders SELECT g, md5(g::text), g % 1000 / 4.0, 'the order with the number ' || g
        FROM generate_series(1, {rows}) g; {INDEXES} VACUUM orders"""))
    with Server(corpora.release, data, {"synchronize_seqscans": "off"}) as server:
        server.client("pg_basebackup", "-N", "-c", "fast", "-Xnone", "-D", home / "backup")
        (home / "xid").write_text(server.sql("""BEGIN;
            UPDATE orders SET total = total + 1 WHERE id % 5 = 0;
            SELECT pg_current_xact_id(); COMMIT"""))
        (home / "digest").write_text(server.sql(DIGEST))
        (home / "file").write_text(server.sql("SELECT pg_relation_filepath('orders')"))
        server.sql("COPY orders TO :'file' (FORMAT csv)", variables={"file": home / "rows.csv"})
        server.client("pg_dump", "-Fc", "-Z1", "--no-sync", "-f", home / "dump")
    copy_tree(data / "pg_wal", home / "wal")
    with Server(corpora.release, data, {"wal_keep_size": 0, "wal_recycle": "off"}) as server:
        server.sql("CHECKPOINT")
    copy_tree(data / "pg_wal", home / "wal")  # What that run added.


class Tenfold:
    """The commands at one size. Each must end with status 0."""

    def __init__(self, contests: Contests, factor: int, running: ExitStack) -> None:
        self._contests = contests
        self._running = running
        self._rows = contests.corpora._count(SMALL_ROWS * factor)
        self._home = contests.corpora._cached(
            f"tenfold-{factor}", lambda home: _make_corpus(contests, home, self._rows))
        self._backup = ["-D", self._home / "backup", "-p", self._home / "wal"]

    def export(self) -> Contender:
        command = self._command("walrows", *self._backup, "-t", "orders", "--format=csv")

        def check(_: str) -> None:
            assert output_hash(command) == output_hash(["cat", self._home / "rows.csv"])

        return Contender(self._label("walrows"), command, check=check)

    def changes(self) -> Contender:
        command = self._command("walrows", "--changes", "--format=json", *self._backup)
        return Contender(self._label("--changes"), command, check=lambda _: self._require_output(
            command, "wc -l", f"{self._rows // 5}\n"))

    def undo(self) -> Contender:
        command = self._command("walrows", "--undo", *self._backup, "-x", self._fact("xid"))
        return Contender(self._label("--undo"), command, check=lambda _: self._require_output(
            command, "sed -n '/ updated/p'", f" {self._rows // 5} updated"))

    def check(self) -> Contender:
        return Contender(self._label("--check"),
                         self._command("pagediff", "--check", self._home / "data"))

    def online(self) -> Contender:
        """Every page has changed since the server's last checkpoint."""
        contests = self._contests

        def serve() -> None:
            self._running.close()
            contests._fresh_copy(self._home / "data")
            server = self._running.enter_context(Server(contests.corpora.release, contests.data))
            server.sql("DELETE FROM orders WHERE id % 50 = 1")

        return Contender(self._label("--online --check"),
                         self._command("pagediff", "--online", "--check", contests.data),
                         prepare=serve)

    def mend(self) -> Contender:
        data = self._contests.data

        def lose_table() -> None:
            self._contests._fresh_copy(self._home / "data")
            (data / self._fact("file")).unlink()

        return self._writer("--mend", lose_table, "pagediff", "--mend", "--from",
                            self._home / "backup", "-p", self._home / "wal", data)

    def prove(self) -> Contender:
        return Contender(self._label("--prove"),
                         self._command("walreplay", "--prove", *self._backup))

    def restore(self) -> Contender:
        return self._writer("walreplay -o", self._contests.remove_copy, "walreplay", *self._backup,
                            "-o", self._contests.data, "--promote")

    def load(self) -> Contender:
        return self._loader("walload", "-t", "orders", "--format=csv", self._home / "rows.csv")

    def dump(self) -> Contender:
        return self._loader("--dump", "--dump", self._home / "dump")

    def _loader(self, name: str, *arguments: object) -> Contender:
        return self._writer(name, lambda: self._contests._fresh_copy(self._home / "empty"),
                            "walload", "-D", self._contests.data, "-d", "postgres", *arguments)

    def _writer(self, name: str, prepare: Callable[[], object], tool: str,
                *arguments: object) -> Contender:
        def check(_: str) -> None:
            with Server(self._contests.corpora.release, self._contests.data) as server:
                assert server.sql(DIGEST) == self._fact("digest"), "the rows differ"

        return Contender(self._label(name), self._command(tool, "--no-sync", *arguments),
                         prepare=prepare, check=check)

    def _command(self, tool: str, *arguments: object) -> list[object]:
        return [self._contests.tools[tool].path, "--memory", MEMORY, *arguments]

    def _label(self, name: str) -> str:
        return f"{name}, {self._rows:,} rows"

    def _fact(self, name: str) -> str:
        return (self._home / name).read_text()

    @staticmethod
    def _require_output(command: list[object], through: str, wanted: str) -> None:
        printed = run(["sh", "-c", f"{shlex.join(map(str, command))} | {through}"]).stdout
        assert wanted in printed, printed


TENFOLD_COMMANDS = [Tenfold.export, Tenfold.changes, Tenfold.undo, Tenfold.check, Tenfold.online,
                    Tenfold.mend, Tenfold.prove, Tenfold.restore, Tenfold.load, Tenfold.dump]


def tenfold(command: Callable[[Tenfold], Contender], contests: Contests) -> Contest:
    """The ratio is how many times longer the larger run takes."""
    running = ExitStack()
    atexit.register(running.close)

    def stop() -> float:
        running.close()
        return 0

    small, large = (command(Tenfold(contests, factor, running)) for factor in (1, 10))
    return Contest(small, [large], stop)
