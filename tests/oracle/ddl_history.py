"""A recorded run of DDL, with the server's own names for every file after each step."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import (Clusters, Release, Server, Workload, copy_tree, give_to_server, parse_lsn,
                     record_workload)

File = tuple[int, int, int]  # Tablespace, database and file number.
Ddl = tuple[str, ...]  # Action, object, name and, for a rename, the old name.


@dataclass(frozen=True)
class Step:
    """`ddl` is what its commits must report."""

    name: str
    database: str
    sql: str
    ddl: list[Ddl]


def create(kind: str, name: str) -> Ddl:
    return ("CREATE", kind, name)


def drop(kind: str, name: str) -> Ddl:
    return ("DROP", kind, name)


def rewrite(name: str, kind: str = "table") -> Ddl:
    return ("REWRITE", kind, name)


def rename(kind: str, old: str, new: str) -> Ddl:
    return ("RENAME", kind, new, old)


STEPS = [
    Step("database", "postgres", "CREATE DATABASE shop", [create("database", "shop")]),
    Step("create", "shop", """BEGIN; CREATE SCHEMA sales;
         CREATE TABLE sales.bills (id int UNIQUE, note text);
         INSERT INTO sales.bills SELECT n, md5(n::text) FROM generate_series(1, 3000) n; COMMIT""",
         [create("schema", "shop.sales"), create("table", "shop.sales.bills"),
          create("index", "shop.sales.bills_id_key")]),
    Step("prepare", "shop", """CREATE TABLE slow (id int);
         BEGIN; ALTER TABLE slow RENAME TO slower; SAVEPOINT a; ALTER TABLE slower RENAME TO late;
         SAVEPOINT b; ALTER TABLE late RENAME TO never; ROLLBACK TO b; PREPARE TRANSACTION 'p'""",
         [create("table", "shop.public.slow")]),
    Step("commit prepared", "shop", "COMMIT PREPARED 'p'",
         [rename("table", "shop.public.slow", "shop.public.late")]),
    Step("rewrite", "shop", "ALTER TABLE sales.bills ALTER id TYPE bigint",
         [rewrite("shop.sales.bills")]),
    Step("rename", "shop", "ALTER TABLE sales.bills RENAME TO invoices",
         [rename("table", "shop.sales.bills", "shop.sales.invoices")]),
    Step("grant", "shop", "GRANT SELECT ON sales.invoices TO PUBLIC", []),
    Step("rewrite catalogs", "shop", "VACUUM FULL pg_class, pg_namespace, pg_database",
         [rewrite("shop.pg_catalog.pg_class"), rewrite("shop.pg_catalog.pg_namespace"),
          rewrite("pg_catalog.pg_database")]),
    Step("rename schema", "shop", 'ALTER SCHEMA sales RENAME TO "Sales.2"',
         [rename("schema", "shop.sales", 'shop."Sales.2"')]),
    Step("roll back", "shop", """BEGIN; CREATE TABLE ghost AS SELECT 1 id; TRUNCATE late;
         ALTER TABLE late RENAME TO wrong; ROLLBACK""", []),
    Step("come and go", "shop", """BEGIN; CREATE TABLE brief AS SELECT 1 id; DROP TABLE brief;
         CREATE TEMPORARY TABLE mine (id int); COMMIT""", []),
    Step("truncate and rewrite", "shop",
         "BEGIN; TRUNCATE late; ALTER TABLE late ALTER id TYPE bigint; COMMIT",
         [("TRUNCATE", "table", "shop.public.late"), rewrite("shop.public.late")]),
    Step("vacuum", "shop", """DELETE FROM "Sales.2".invoices WHERE id > 2000 OR id % 3 = 0;
         VACUUM FREEZE "Sales.2".invoices; REINDEX INDEX "Sales.2".bills_id_key""",
         [rewrite('shop."Sales.2".bills_id_key', "index")]),
    Step("template", "postgres", "CREATE DATABASE twin TEMPLATE shop :logged",
         [create("database", "twin")]),
    Step("copy", "postgres", "CREATE DATABASE clone TEMPLATE shop :copied",
         [create("database", "clone")]),
    Step("change twin", "twin", "ALTER TABLE late RENAME TO early",
         [rename("table", "twin.public.late", "twin.public.early")]),
    Step("change clone", "clone", """UPDATE "Sales.2".invoices SET note = 'x' WHERE id < 200;
         ALTER TABLE late SET SCHEMA "Sales.2";""",
         [rename("table", "clone.public.late", 'clone."Sales.2".late')]),
    Step("tablespace", "shop", """CREATE TABLESPACE far LOCATION :'tablespace';
         ALTER TABLE late SET TABLESPACE far""", [rewrite("shop.public.late")]),
    Step("move database", "postgres", """ALTER DATABASE clone SET TABLESPACE far;
         ALTER DATABASE clone RENAME TO moved""",
         [rewrite("clone", "database"), rename("database", "clone", "moved")]),
    Step("change moved", "moved", 'ALTER TABLE "Sales.2".late RENAME TO last',
         [rename("table", 'moved."Sales.2".late', 'moved."Sales.2".last')]),
    Step("drop", "shop", 'DROP SCHEMA "Sales.2" CASCADE',
         [drop("schema", 'shop."Sales.2"'), drop("table", 'shop."Sales.2".invoices'),
          drop("index", 'shop."Sales.2".bills_id_key')]),
    Step("drop database", "postgres", "DROP DATABASE twin", [drop("database", "twin")]),
]

NAMES = """
    SELECT coalesce(nullif(reltablespace, 0), dattablespace),
           CASE WHEN relisshared THEN 0 ELSE d.oid END, pg_relation_filenode(c.oid),
           CASE WHEN relisshared THEN '' ELSE datname || '.' END
               || quote_ident(nspname) || '.' || quote_ident(relname)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, pg_database d
    WHERE datname = current_database() AND pg_relation_filenode(c.oid) IS NOT NULL;"""

# A record for each table, unless the prepared transaction holds it.
TOUCH = r"""
    SELECT format('INSERT INTO %s DEFAULT VALUES', oid::regclass) FROM pg_class
    WHERE relkind = 'r' AND oid >= 16384 AND relpersistence = 'p'
        AND oid NOT IN (SELECT relation FROM pg_locks WHERE pid IS NULL AND relation > 0) \gexec
"""
POSITION = "SELECT pg_current_wal_insert_lsn();"


@dataclass
class Outcome:
    """The step wrote from `start` to `end`; then each table got a row, up to `touched`."""

    start: int
    end: int
    touched: int
    names: dict[File, str]  # Of the step's database, and the shared catalogs.


@dataclass
class History:
    workload: Workload
    online_backup: Path  # By pg_basebackup, while a transaction is prepared.
    smeared_backup: Path  # Started at the same step, but its relations are several steps later.
    files_after_rewrite: Path  # The folder base, once the catalogs have been rewritten.
    outcomes: dict[str, Outcome]


def parse_names(rows: list[str]) -> dict[File, str]:
    fields = (row.split("|", 3) for row in rows)
    return {(int(space), int(database), int(file)): name for space, database, file, name in fields}


@functools.cache
def ddl_history(release: Release, clusters: Clusters, home: Path) -> History:
    outcomes = {}
    online, smeared = home / "ddl-online", home / "ddl-smeared"

    def script(server: Server, tablespace: Path) -> None:
        has_strategy = release.major >= 15
        variables = {"tablespace": tablespace, "logged": "STRATEGY wal_log" if has_strategy else "",
                     "copied": "STRATEGY file_copy" if has_strategy else ""}
        for step in STEPS:
            start, end, *rows, touched = server.sql(
                f"{POSITION} {step.sql}; {POSITION} {NAMES} {TOUCH} {POSITION}",
                database=step.database, variables=variables).split("\n")
            outcomes[step.name] = Outcome(parse_lsn(start), parse_lsn(end), parse_lsn(touched),
                                          parse_names(rows))
            if step.name == "prepare":
                server.client("pg_basebackup", "-D", online, "--checkpoint=fast", "--no-sync",
                              "--wal-method=none", "--no-manifest")
            elif step.name == "grant":
                server.sql("CHECKPOINT")
                copy_tree(online, smeared)
                shutil.rmtree(smeared / "base")
                copy_tree(server.data / "base", smeared / "base")
                give_to_server(smeared)
            elif step.name == "rewrite catalogs":
                server.sql("CHECKPOINT")
                copy_tree(server.data / "base", home / "ddl-after-rewrite")

    cluster = clusters.create(home / "ddl-new")
    return History(record_workload(release, cluster, home / "ddl", script), online, smeared,
                   home / "ddl-after-rewrite", outcomes)
