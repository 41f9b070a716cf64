"""walload --dump against pg_restore, for the same archive and the same empty schema."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from harness import Server, copy_tree, run
from harness.process import as_server_user

from .contests import SERVER_BUFFERS, Contests
from .measure import Contender, Contest, files_in, time_plain_io

TABLES = [f"orders_{number}" for number in range(4)]
ROWS = 2_500_000  # In each table. Together they are 1 GB as COPY's text.
DIGEST = " UNION ALL ".join(f"SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {table} t"
                            for table in TABLES)


def _make_corpus(contests: Contests, home: Path) -> None:
    """`bare` has the tables alone, and `keyed` their keys and indexes too."""
    corpora = contests.corpora

    def fill(server: Server) -> None:
        for table in TABLES:
            server.sql(f"""
                CREATE TABLE {table} AS SELECT g::bigint id, hashint4(g) & 1048575 customer,
                    (g % 100000 / 100.0)::numeric(10,2) total,
                    timestamptz '2024-01-01' + g * interval '1 s' placed,
                    'order ' || g || ' for ' || md5(g::text) note
                FROM generate_series(1, {corpora._count(ROWS)}) g;
                ALTER TABLE {table} ADD PRIMARY KEY (id);
                CREATE INDEX ON {table} (customer)""")
        server.client("pg_dump", "-Fc", "--no-sync", "-f", home / "dump")
        (home / "digest").write_text(server.sql(DIGEST))

    run(["rm", "-r", corpora._cluster(home / "source", fill)])
    for name, option in (("bare", "--section=pre-data"), ("keyed", "--schema-only")):
        with Server(corpora.release, corpora._cluster(home / name, lambda _: None)) as server:
            server.client("pg_restore", option, "-d", "postgres", home / "dump")


def served(contests: Contests, client: Sequence[object], *settings: str) -> Sequence[object]:
    """One command that starts a server, runs one of its release's clients, and stops it."""
    programs, data = contests.corpora.release.bin, contests.data
    control = [programs / "pg_ctl", "-D", data, "-s"]
    options = " -c ".join([f"-k {shlex.quote(str(data))} -h ''", "synchronous_commit=off",
                           *settings])
    start, work, stop = (shlex.join(map(str, words)) for words in (
        [*control, "-l", data / "log", "-o", options, "start"],
        [programs / str(client[0]), "-h", data, "-U", "postgres", "-d", "postgres", *client[1:]],
        [*control, "stop"]))
    script = f"{start} && {{ {work}; status=$?; {stop}; exit $status; }}"
    return as_server_user(["sh", "-c", script])


def restore_dump(contests: Contests) -> Contest:
    """pg_restore builds the indexes after the rows, which is its fastest way."""
    release, data = contests.corpora.release, contests.data
    home = contests.corpora._cached("dump", lambda folder: _make_corpus(contests, folder))
    written: list[int] = []

    def prepare(cluster: str) -> None:
        contests.remove_copy()
        copy_tree(home / cluster, data)
        run(["sync", "--file-system", data])

    def check(_: str) -> None:
        written.append(sum(path.stat().st_size for path in files_in(data))
                       - sum(path.stat().st_size for path in files_in(home / "keyed")))
        with Server(release, data) as server:
            assert server.sql(DIGEST) == (home / "digest").read_text(), "the rows differ"
            assert server.sql("SELECT count(*) FROM pg_index WHERE indisvalid AND "
                              "indrelid::regclass::text ~ '^orders'") == str(2 * len(TABLES))

    def peer(buffers: str) -> Contender:
        command = served(contests, ["pg_restore", "-j2", "--section=data", "--section=post-data",
                                    home / "dump"],
                         f"shared_buffers={buffers}", "maintenance_work_mem=256MB")
        return Contender(f"pg_restore -j2, {buffers}", command, prepare=lambda: prepare("bare"),
                         check=check)

    def floor() -> float:
        prepare("keyed")
        return time_plain_io([home / "dump"], data / "floor", written[0])

    ours = Contender("walload --dump", [contests.tools.walload.path, "-D", data, "-d", "postgres",
                                        "--no-sync", "--dump", home / "dump"],
                     prepare=lambda: prepare("keyed"), check=check)
    return Contest(ours, [peer(buffers) for buffers in SERVER_BUFFERS], floor)
