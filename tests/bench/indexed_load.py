"""walload into a table with a primary key and a text index, against COPY and CREATE INDEX."""

from pathlib import Path

from harness import Server

from .contests import SERVER_BUFFERS, Contests
from .corpora import LOAD_TABLE, copy_command
from .measure import Contender, Contest, files_in, time_plain_io
from .restores import served


def load_with_indexes(contests: Contests, collation: str = "C") -> Contest:
    """The server builds the indexes after the rows, with a parallel worker and in memory."""
    corpora, data = contests.corpora, contests.data
    indexes = ("ALTER TABLE loaded ADD PRIMARY KEY (id);"
               f' CREATE INDEX ON loaded (name COLLATE "{collation}");')
    csv, bare = corpora.csv(), corpora.empty_table()
    keyed = corpora._cached(f"keyed-{collation}", lambda home: corpora._cluster(
        home / "data", lambda server: server.sql(f"{LOAD_TABLE}; {indexes}"))) / "data"
    contents: list[str] = []
    written: list[int] = []

    def prepare(cluster: Path) -> None:
        contests._fresh_copy(cluster)
        contests._settle()

    def check(_: str) -> None:
        written.append(sum(path.stat().st_size for path in files_in(data))
                       - sum(path.stat().st_size for path in files_in(keyed)))
        with Server(corpora.release, data) as server:
            contents.append(server.sql("""
                CREATE EXTENSION amcheck;
                SELECT count(*), sum(hashtextextended(loaded::text, 0)) FROM loaded;
                SELECT bt_index_check(indexrelid, true), pg_relation_size(indexrelid)
                FROM pg_index WHERE indrelid = 'loaded'::regclass ORDER BY indisprimary"""))
        assert len(set(contents)) == 1, f"the tables or their indexes differ: {contents}"

    def peer(buffers: str) -> Contender:
        command = served(contests, ["psql", "-Xq", "-c", copy_command(csv, freeze=True) + indexes],
                         f"shared_buffers={buffers}", "maintenance_work_mem=1GB")
        return Contender(f"COPY FREEZE, CREATE INDEX, {buffers}", command,
                         prepare=lambda: prepare(bare), check=check)

    def floor() -> float:
        prepare(keyed)
        return time_plain_io([csv], data / "floor", written[0])

    ours = Contender("walload --freeze",
                     [contests.tools.walload.path, "-D", data, "-d", "postgres", "-t", "loaded",
                      "--format", "csv", "--no-sync", "--freeze", csv],
                     prepare=lambda: prepare(keyed), check=check)
    return Contest(ours, [peer(buffers) for buffers in SERVER_BUFFERS], floor)
