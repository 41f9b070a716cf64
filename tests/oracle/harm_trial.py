"""A cluster at two moments, ways to harm one of its files, and the server's verdict on it."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Clusters, Release, Server, copy_tree, give_to_server
from pagediff_support import PAGE, overwrite, read_page

EARLIER = """
    CREATE EXTENSION amcheck;
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE orders (id int PRIMARY KEY, customer text, mood mood, price numeric)
        WITH (fillfactor = 80);
    CREATE INDEX orders_customer ON orders (customer);
    INSERT INTO orders SELECT n, 'customer ' || n % 700, 'glad', n / 4.0
        FROM generate_series(1, 3000) n;
    CREATE TABLE notes (id serial PRIMARY KEY, body text);
    INSERT INTO notes (body) SELECT (SELECT string_agg(md5(n || '-' || m) || repeat('x', 40), '')
        FROM generate_series(1, 300) m) FROM generate_series(1, 12) n;
    CREATE TABLE events (id int, what text);
    INSERT INTO events SELECT n, 'event ' || n FROM generate_series(1, 2000) n;
    CREATE TABLE queue (id int PRIMARY KEY, filler char(100));
    INSERT INTO queue SELECT n, '' FROM generate_series(1, 1000) n;
    CREATE TABLE tags (id int PRIMARY KEY, tags int[], place point, name text);
    INSERT INTO tags SELECT n, ARRAY[n % 10, n % 7], point(n, -n), 'Tag ' || n
        FROM generate_series(1, 600) n;
    CREATE INDEX ON tags USING gin (tags); CREATE INDEX ON tags USING gist (place);
    CREATE INDEX ON tags USING hash (name); CREATE INDEX ON tags (id) WHERE id > 100;
    CREATE TABLE doomed (id serial PRIMARY KEY, v text DEFAULT 'x' CHECK (v <> ''));
    CREATE VIEW cheap AS SELECT id FROM orders WHERE price < 10;
    VACUUM ANALYZE orders, events;"""

LATER = """
    UPDATE orders SET price = price + 1 WHERE id % 9 = 0;
    UPDATE orders SET customer = 'moved ' || id WHERE id % 50 = 0;
    DELETE FROM orders WHERE id % 31 = 0;
    INSERT INTO orders SELECT n, 'new ' || n, 'sad', 1 FROM generate_series(3001, 3600) n;
    ALTER TABLE orders ADD COLUMN state int DEFAULT 7;
    DELETE FROM notes WHERE id < 4; VACUUM notes;
    UPDATE notes SET body = body || 'more' WHERE id IN (5, 6);
    INSERT INTO events SELECT n, 'event ' || n FROM generate_series(2001, 2500) n;
    DELETE FROM queue WHERE id > 600; VACUUM FREEZE queue; VACUUM orders, events;
    INSERT INTO tags SELECT n, ARRAY[n], point(n, n), 'Tag ' || n FROM generate_series(601, 900) n;
    DROP TABLE doomed;
    CREATE TABLE young (id int PRIMARY KEY, v text);
    INSERT INTO young SELECT n, 'young ' || n FROM generate_series(1, 800) n;
    BEGIN; UPDATE young SET v = 'never' WHERE id BETWEEN 10 AND 50; ROLLBACK;
    BEGIN; SELECT FROM young WHERE id = 5 FOR KEY SHARE;
    SAVEPOINT s; UPDATE young SET v = 'locked' WHERE id = 5; COMMIT;"""

# Release 13 has no pg_amcheck, and nothing that checks a heap.
CHECK_BTREES = """SELECT count(bt_index_check(indexrelid, true)) FROM pg_index
                  JOIN pg_class ON oid = indexrelid WHERE relam = 403"""


@dataclass
class TwoMoments:
    """Both stopped, and without checksums."""

    earlier: Path
    later: Path
    paths: dict[str, str]  # Of the relations of the database postgres, by name.


def make_two_moments(release: Release, clusters: Clusters, folder: Path) -> TwoMoments:
    data = clusters.create(folder / "later")
    with Server(release, data) as server:
        server.sql(EARLIER)
    earlier = copy_tree(data, folder / "earlier")
    with Server(release, data) as server:
        server.sql(LATER)
        rows = server.sql("""
            SELECT relname, pg_relation_filepath(oid) FROM pg_class UNION ALL
            SELECT relname || ' toast', pg_relation_filepath(reltoastrelid) FROM pg_class""")
    pairs = (row.split("|") for row in rows.split("\n"))
    return TwoMoments(earlier, data, {name: path for name, path in pairs if path})


def server_complaint(release: Release, data: Path) -> str:
    """Why pg_dump or amcheck fails on this cluster, or else nothing. It changes the cluster."""
    try:
        with Server(release, data) as server:
            runs = [server.client("pg_dump", status=None),
                    server.client("pg_amcheck", "--heapallindexed", status=None)
                    if release.major >= 14 else
                    server.client("psql", "-Xc", CHECK_BTREES, status=None)]
            server.crash()
    except AssertionError as error:
        return str(error)
    return "".join(run.stderr + run.stdout[-300:] for run in runs if run.returncode)


def _pick_file(moments: TwoMoments, rng: random.Random) -> Path:
    database = Path(moments.paths["orders"]).parent
    files = [path.relative_to(moments.later) for path in sorted(moments.later.rglob("*"))
             if path.is_file()]
    own = [path for path in files if path.parent == database and path.name[0].isdigit()
           and int(path.name.split("_")[0]) >= 16384]
    catalogs = [path for path in files
                if path.parent in (database, Path("global")) and path not in own]
    changed = [path for path in catalogs if (moments.earlier / path).exists()
               and (moments.earlier / path).read_bytes() != (moments.later / path).read_bytes()]
    state = [path for path in files
             if path.parts[0] in ("pg_xact", "pg_multixact", "pg_wal", "PG_VERSION")]
    return rng.choice(rng.choices([own, changed, catalogs, state], [10, 6, 2, 2])[0])


def _harm(file: Path, old: Path, rng: random.Random) -> str:
    content = file.read_bytes()
    past = old.read_bytes() if old.exists() else content
    blocks = range(len(content) // PAGE)
    stale = [block for block in blocks[:len(past) // PAGE]
             if past[block * PAGE:][:PAGE] != content[block * PAGE:][:PAGE]]
    # Without pg_control a directory is not taken for a cluster at all.
    kind = rng.choice([*["remove"] * (file.name != "pg_control"), *["cut"] * bool(content),
                       *["zero"] * 2 * bool(blocks), *["old page"] * 4 * bool(stale),
                       *["old file"] * 2 * (past != content)])
    if kind == "remove":
        file.unlink()
    elif kind == "cut":
        size = rng.randrange(len(content))
        size -= size % PAGE if rng.random() < 0.7 else 0
        os.truncate(file, size)
        return f"cut to {size}"
    elif kind == "old file":
        file.write_bytes(past)
    else:
        block = rng.choice(blocks if kind == "zero" else stale)
        overwrite(file, block * PAGE, bytes(PAGE) if kind == "zero" else read_page(old, block))
        return f"{kind} {block}"
    return kind


@contextmanager
def restored_afterwards(*files: Path) -> Iterator[None]:
    contents = [file.read_bytes() for file in files]
    try:
        yield
    finally:
        for file, content in zip(files, contents):
            file.write_bytes(content)
            give_to_server(file)


@contextmanager
def one_file_harmed(moments: TwoMoments, seed: int) -> Iterator[str]:
    """Harms the later cluster for the length of the block, and says how."""
    rng = random.Random(seed)
    path = _pick_file(moments, rng)
    names = {file: name for name, file in moments.paths.items()}
    with restored_afterwards(moments.later / path):
        how = _harm(moments.later / path, moments.earlier / path, rng)
        yield f"seed {seed}: {path} ({names.get(str(path), '-')}): {how}"
