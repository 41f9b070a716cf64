"""Seeded random DML, DDL and vacuum over every index method, from concurrent clients.

The seed fixes each client's statements. How they interleave is up to the scheduler.
"""

import random
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from .server import Server

COLUMNS = """(id int, n int, word text, tags int[] DEFAULT '{1,2}', place point DEFAULT '(0,0)',
              body text)"""
INDEXES = (
    "btree (id)", "btree (n)", "btree (word) INCLUDE (n)", "hash (n)", "gin (tags)",
    "gin (tags) WITH (fastupdate = off)", "gist (place)", "spgist (word)", "spgist (place)",
    "brin (id) WITH (pages_per_range = 2)", "bloom (id, n)",
)
SHARED_TABLES = ("shared_0", "shared_1", "shared_2")
HIGHEST_ID = 3000
# A deadlock, and the statements that follow it in its transaction.
EXPECTED_ERRORS = {"40P01", "25P02", "3B001"}

SETUP = """
CREATE EXTENSION bloom;
CREATE SEQUENCE tickets;
CREATE TABLE counters (id int PRIMARY KEY, hits bigint) WITH (fillfactor = 50);
CREATE FUNCTION noise(seed int, len int) RETURNS text LANGUAGE sql IMMUTABLE AS
$$ SELECT left(string_agg(md5(seed || ':' || g), ''), len) FROM generate_series(0, len / 32) g $$;
"""


class Client:
    """Writes one client's script. Only this client drops or alters its own table."""

    def __init__(self, seed: int, number: int) -> None:
        self._random = random.Random(f"{seed}:{number}")
        self._own = f"own_{number}"
        self._names = 0

    def script(self, steps: int) -> str:
        actions: dict[Callable[[], str], int] = {
            self._change: 50, self._transaction: 20, self._prepared: 2, self._vacuum: 12,
            self._copy_freeze: 4, self._rewrite: 3, self._define: 8, self._checkpoint: 1,
        }
        chosen = self._random.choices(list(actions), list(actions.values()), k=steps)
        return "\n".join([f"CREATE TABLE {self._own} {COLUMNS};",
                          *(action() for action in chosen)]) + "\n"

    def _table(self) -> str:
        return self._random.choice([*SHARED_TABLES, self._own])

    def _name(self) -> str:
        self._names += 1
        return f"{self._own}_{self._names}"

    def _range(self) -> tuple[int, int]:
        first = self._random.randrange(HIGHEST_ID)
        return first, first + self._random.choice([0, 5, 40, 200])

    def _rows(self) -> str:
        first, last = self._range()
        return f"id BETWEEN {first} AND {last + 60} AND id % {self._random.randint(1, 3)} = 0"

    def _insert(self, table: str) -> str:
        first, last = self._range()
        return (f"INSERT INTO {table} SELECT g, nullif(g % {self._random.choice([3, 50, 999])}, 1),"
                f" left(md5(g::text), {self._random.randint(1, 32)}), ARRAY[g % 7, g % 300],"
                f" point(g % 61, g % 47), repeat('x', {self._random.choice([0, 10, 300])})"
                f" FROM generate_series({first}, {last}) g;")

    def _copy(self, table: str, options: str = "") -> str:
        first, last = self._range()
        body = "y" * self._random.choice([0, 20, 400])
        # Through a program, because psql would read inline rows as SQL after a deadlock.
        return (f"COPY {table} (id, n, word, body) FROM PROGRAM"
                f" $$seq -f '%g,{first % 9},w{first},{body}' {first} {last}$$"
                f" (FORMAT csv{options});")

    def _change(self) -> str:
        table, rows, (first, last) = self._table(), self._rows(), self._range()
        lock = self._random.choice(["UPDATE", "NO KEY UPDATE", "SHARE", "KEY SHARE"])
        toast = self._random.choice([f"noise({first}, 9000)", f"repeat(noise({first}, 70), 3000)"])
        return self._random.choice([
            self._insert(table),
            self._insert(table),
            self._copy(table),
            f"INSERT INTO {table} (id, body) VALUES ({first}, {toast});",
            f"UPDATE {table} SET body = left(md5(id::text), {first % 33}) WHERE {rows};",
            f"UPDATE {table} SET n = n + 1, tags = ARRAY[{first}, n] WHERE {rows};",
            f"UPDATE {table} SET body = {toast} WHERE id = {first};",
            f"DELETE FROM {table} WHERE {rows};",
            f"DELETE FROM {table} WHERE id > {HIGHEST_ID - first // 3};",
            f"SELECT FROM {table} WHERE {rows} FOR {lock};",
            f"SELECT count(*) FROM {table} WHERE n = {first % 50};",
            f"INSERT INTO counters SELECT g, nextval('tickets') FROM generate_series("
            f"{first % 300}, {first % 300 + last - first}) g"
            f" ON CONFLICT (id) DO UPDATE SET hits = counters.hits + 1;",
        ])

    def _transaction(self) -> str:
        lines = ["BEGIN;"]
        for _ in range(self._random.randint(1, 3)):
            lines.append(self._change())
            if self._random.random() < 0.3:
                ending = self._random.choice(["RELEASE", "ROLLBACK TO"])
                lines += ["SAVEPOINT s;", self._change(), f"{ending} s;"]
        if self._random.random() < 0.3:
            # A share lock and then a change from a subtransaction make a multixact.
            table, rows = self._table(), self._rows()
            lines += [f"SELECT FROM {table} WHERE {rows} FOR KEY SHARE;", "SAVEPOINT m;",
                      f"UPDATE {table} SET body = 'locked' WHERE {rows};"]
        return "\n".join([*lines, self._random.choice(["COMMIT;"] * 3 + ["ROLLBACK;"])])

    def _prepared(self) -> str:
        name, outcome = self._name(), self._random.choice(["COMMIT", "ROLLBACK"])
        return (f"BEGIN; {self._insert(self._own)} PREPARE TRANSACTION '{name}';\n"
                f"{outcome} PREPARED '{name}';")

    def _vacuum(self) -> str:
        options = self._random.choice(["", "", "FREEZE", "FREEZE", "ANALYZE"])
        return f"VACUUM {options} {self._random.choice([self._table(), 'counters'])};"

    def _copy_freeze(self) -> str:
        copies = [self._copy(self._own, self._random.choice([", FREEZE", ", FREEZE", ""]))
                  for _ in range(self._random.randint(1, 3))]
        return "\n".join([f"BEGIN; TRUNCATE {self._own};", *copies, "COMMIT;"])

    def _rewrite(self) -> str:
        command = self._random.choice(["VACUUM FULL", "VACUUM FULL", "REINDEX TABLE", "TRUNCATE"])
        # The first shared table is never rewritten, so that its indexes grow old.
        return f"{command} {self._random.choice([*SHARED_TABLES[1:], self._own])};"

    def _define(self) -> str:
        name, own = self._name(), self._own
        return self._random.choice([
            f"CREATE INDEX ON {own} USING {self._random.choice(INDEXES)};",
            f"CREATE INDEX ON {own} USING {self._random.choice(INDEXES)};",
            f"DROP TABLE {own}; CREATE TABLE {own} {COLUMNS};",
            f"ALTER TABLE {own} ADD COLUMN {name} int DEFAULT 7;",
            f"ALTER TABLE {own} SET UNLOGGED; ALTER TABLE {own} SET LOGGED;",
            f"CREATE TABLE {name} AS TABLE {own};",
            f"BEGIN; CREATE TABLE {name} AS TABLE {own}; ROLLBACK;",
            f"CREATE MATERIALIZED VIEW {name} AS TABLE counters; REFRESH MATERIALIZED VIEW {name};",
        ])

    def _checkpoint(self) -> str:
        return "CHECKPOINT;"


def run_random_sql(server: Server, seed: int, *, clients: int = 3, steps: int = 150) -> None:
    setup = [SETUP]
    for number, table in enumerate(SHARED_TABLES):
        setup.append(f"CREATE TABLE {table} {COLUMNS};")
        indexes = INDEXES if number == 0 else INDEXES[number - 1::3]
        setup += [f"CREATE INDEX ON {table} USING {index};" for index in indexes]
    server.sql("\n".join(setup))

    def run_client(number: int) -> str:
        return server.client("psql", "-Xq", "--set=VERBOSITY=sqlstate", "--output=/dev/null",
                             input=Client(seed, number).script(steps)).stderr

    with ThreadPoolExecutor(clients) as pool:
        messages = "".join(pool.map(run_client, range(clients)))
    unexpected = set(re.findall(r"ERROR: +(\w+)", messages)) - EXPECTED_ERRORS
    assert not unexpected, f"seed {seed}: errors {unexpected}\n{server.log[-4000:]}"
