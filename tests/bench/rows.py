"""What is measured, by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from .backups import one_table_from_bucket, restore_from_bucket, restore_pgbackrest, restore_tar
from .buckets import replay_from_bucket
from .checks import check_cluster
from .contests import Contests
from .indexed_load import load_with_indexes
from .measure import Contest
from .production import restore_production
from .restores import restore_dump
from .tenfold import TENFOLD_COMMANDS, tenfold
from .walrows import (export_csv, export_from_backup, list_changes, undo_by_cluster_size,
                      undo_in_server)


def against(ours: Contest, label: str, other: Contest, other_label: str) -> Contest:
    """walkit against itself under other conditions."""
    return Contest(replace(ours.ours, label=label), [replace(other.ours, label=other_label)],
                   ours.floor)


@dataclass(frozen=True)
class Row:
    name: str
    contest: Callable[[Contests], Contest]
    needed: float | None = None  # Set for the headline rows.


def rows() -> list[Row]:
    def replays(name: str, needed: float) -> list[Row]:
        return [
            Row(f"replay-{name}", lambda c: c.replay(name), needed),
            Row(f"sync-replay-{name}", lambda c: c.replay(name, sync=True)),
            Row(f"cold-replay-{name}", lambda c: c.replay(name, cold=True)),
            Row(f"zstd-replay-{name}", lambda c: c.replay(name, zstd=True)),
            Row(f"jobs-replay-{name}", lambda c: against(
                c.replay(name, jobs=2), "-j 2", c.replay(name, jobs=1), "-j 1")),
        ]

    listed = [
        Row("production-gzip", lambda c: restore_production(c, gzip=True), 7),
        Row("production-plain", lambda c: restore_production(c, gzip=False), 5),
        *replays("oltp", 6), *replays("freeze", 5), *replays("matview", 8), *replays("indexed", 8),
        # Its base holds about 160 MB of tables and indexes, nearly all of which change.
        Row("replay-tenfold-data", lambda c: c.replay("oltp", memory="16MB", cold=True), 5),
        Row("replay-drops", lambda c: c.replay("drops"), 2),
        Row("dump-oltp", lambda c: c.dump("oltp"), 14),
        Row("dump-indexed", lambda c: c.dump("indexed"), 14),
        Row("stats-oltp", lambda c: c.dump("oltp", "-z"), 3),
        Row("stats-freeze", lambda c: c.dump("freeze", "-z"), 2),
        Row("stats-matview", lambda c: c.dump("matview", "-z"), 3),
        Row("load-freeze", lambda c: c.load("--freeze"), 7),
        Row("load-indexed", load_with_indexes, 5),
        Row("load-indexed-english", lambda c: load_with_indexes(c, "en_US.utf8")),
        Row("load-dump", restore_dump, 4),
        Row("rows-csv", export_csv, 5),
        Row("rows-from-backup", export_from_backup, 10),
        Row("rows-changes", list_changes, 2),
        Row("undo-by-cluster-size", undo_by_cluster_size),
        Row("undo-million-updates", lambda c: undo_in_server(c, "update")),
        Row("undo-million-deletes", lambda c: undo_in_server(c, "delete")),
        Row("restore-tar", restore_tar, 3),
        Row("restore-pgbackrest", restore_pgbackrest, 3),
        Row("bucket-restore", restore_from_bucket),
        Row("bucket-one-table", one_table_from_bucket),
        Row("compare-equal", lambda c: c.compare(), 1),
        Row("check-complete", check_cluster, 3),
        Row("bucket-replay-oltp", lambda c: replay_from_bucket(c, "oltp")),
        Row("sync-load", lambda c: c.load("--freeze", sync=True)),
        Row("jobs-dump-oltp", lambda c: against(
            c.dump("oltp", jobs=2), "-j 2", c.dump("oltp", jobs=1), "-j 1")),
        Row("jobs-load", lambda c: against(
            c.load("--freeze", "-j", "2"), "-j 2", c.load("--freeze", "-j", "1"), "-j 1")),
        Row("tenfold-wal", lambda c: against(
            c.replay("matview-tenth", memory="16MB"), "a tenth of matview",
            c.replay("matview", memory="16MB"), "all of matview")),
        *(Row(f"tenfold-{command.__name__}", partial(tenfold, command))
          for command in TENFOLD_COMMANDS),
        Row("memory-16MB-oltp", lambda c: c.replay("oltp", memory="16MB")),
        Row("memory-16MB-indexed", lambda c: c.replay("indexed", memory="16MB")),
        Row("drops-batched", lambda c: c.replay("drops-batched")),
        Row("drops-by-memory", lambda c: against(
            c.replay("drops", memory="2GB"), "--memory 2GB",
            c.replay("drops", memory="16MB"), "--memory 16MB")),
        Row("vacuum-after-load", lambda c: c.vacuum_after_load()),
        Row("single-row", lambda c: against(
            c.load("--single-row", "--freeze"), "--single-row --freeze",
            c.load("--single-row"), "--single-row")),
    ]
    return ([row for row in listed if row.needed]
            + sorted((row for row in listed if not row.needed), key=lambda row: row.name))
