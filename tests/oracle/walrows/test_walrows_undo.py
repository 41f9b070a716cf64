"""walrows --undo: after its script, a database equals a twin that never ran the bad transaction."""

import random
import re
import shlex
from types import SimpleNamespace

import pytest

from harness import Server, copy_tree, make_directory, run
from harness.incident import archive_everything, archive_settings
from rows_support import SHOP, all_rows

EXTRAS = r"""
CREATE TABLE audit (what text, at int);
CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN INSERT INTO audit VALUES (TG_OP, OLD.id); RETURN NULL; END $$;
CREATE TRIGGER noted AFTER DELETE OR UPDATE OF name ON users
FOR EACH ROW EXECUTE FUNCTION note_change();
CREATE DOMAIN mood AS billing.state;
CREATE TABLE "a ""b
\q" ("from" mood, "x'
\q" text, rank int UNIQUE DEFERRABLE, area box, PRIMARY KEY ("from", "x'
\q"));
INSERT INTO "a ""b
\q" SELECT 'paid', E'\\.\n$$''' || g, g, box(point(0, g)) FROM generate_series(1, 9) g;
CREATE TABLE mails (address citext UNIQUE, n int);
INSERT INTO mails VALUES ('A@x', 1), (NULL, 2), (NULL, 2), ('b@x', 3);
"""
WEIRD = '"a ""b\n\\q"'

# They touch the rows of users 1 to 100, and never `visits` or `sent_at`, which the site uses.
MISTAKES = [
    "UPDATE users SET name = 'oops', tags = NULL WHERE id <= 100 AND id % {n} = 0",
    "UPDATE users SET email = 'x' || email, admin = true WHERE id <= {m}",
    "DELETE FROM users WHERE id BETWEEN {m} AND {m} + 9 * {n}",
    "UPDATE billing.invoices SET total = total * {n}, state = 'paid' WHERE user_id <= 100",
    "UPDATE billing.invoices SET notes = noise({m}, 6000), remark = '[ ]' WHERE user_id < 4 + {n}",
    "UPDATE billing.invoices SET id = DEFAULT, fee = 1 WHERE user_id = {m}",
    "DELETE FROM billing.invoices WHERE user_id <= 100 AND id % 40 <= {n}",
    "UPDATE events SET day = (day + 7) % 20, kind = 'moved' WHERE user_id <= {m}",
    "INSERT INTO events SELECT 1000 + g + {step} * 100, g % 20 FROM generate_series(1, {m}) g",
    "INSERT INTO users (email, created_at) VALUES ('new{step}@x', '2020-01-01')",
    "UPDATE hits SET place = point(7, {n}), n = NULL WHERE page = 'p{n}'",
    "DELETE FROM hits WHERE ctid IN (SELECT ctid FROM hits WHERE page = 'p{n}' LIMIT 5)",
    "INSERT INTO hits SELECT * FROM hits WHERE page = 'p{n}'",
    f"UPDATE {WEIRD} SET rank = rank + 1, area = box(point({{n}}, 0))",
    f"DELETE FROM {WEIRD} WHERE rank % 3 = {{n}} % 3",
    "UPDATE mails SET n = n + 1, address = upper(address)",
    "SAVEPOINT s; DELETE FROM users; ROLLBACK TO s",
    "SAVEPOINT s; UPDATE users SET extra = NULL WHERE id <= {m}; RELEASE s",
]
SITE = """
UPDATE users SET visits = visits + 1 WHERE id BETWEEN 101 AND 200 OR id IN ({kept_users});
UPDATE billing.invoices SET sent_at = NULL WHERE user_id > 100 OR id IN ({kept_invoices});
INSERT INTO hits VALUES ('p1', '(1,0.1)', 1, '[ 1 ]');
DELETE FROM users WHERE id BETWEEN 150 AND 160;
ALTER TABLE billing.invoices RENAME total TO amount;
ALTER TABLE users ADD plan text DEFAULT 'free';
ALTER TYPE billing.state RENAME VALUE 'draft' TO 'new';
VACUUM;
CHECKPOINT;
"""


def bad_transaction(chance, steps):
    return "; ".join(chance.choice(MISTAKES).format(n=chance.randint(1, 4), step=step,
                                                    m=chance.randint(20, 60)) for step in steps)


def commit(server, sql, database):
    return server.sql(f"BEGIN; {sql}; SELECT pg_current_xact_id(); COMMIT", database=database)


def run_script(server, script, database, status=0):
    return server.client("psql", "-Xq", "-d", database, input=script, status=status)


@pytest.mark.parametrize("source", ["the running server", "a backup"])
def test_random_bad_transactions_are_undone(release, clusters, tools, scratch, source):
    chance = random.Random(f"{release.name} {source}")
    data, archive = clusters.create(scratch / "data"), make_directory(scratch / "archive")
    with Server(release, data, archive_settings(archive)) as server:
        server.sql(SHOP + EXTRAS + "CREATE DATABASE shop TEMPLATE postgres")
        if source == "a backup":
            server.client("pg_basebackup", "-D", scratch / "backup", "--checkpoint=fast", "-N")
        xids = [commit(server, bad_transaction(chance, range(first, first + 12)), "shop")
                for first in (0, 12)]
        kept = server.sql("""SELECT string_agg(id::text, ',') FROM users WHERE id <= 100;
                             SELECT string_agg(id::text, ',') FROM billing.invoices
                             WHERE id <= 400""", database="shop").splitlines()
        for database in "postgres", "shop":
            server.sql(SITE.format(kept_users=kept[0], kept_invoices=kept[1]), database=database)
        twin = all_rows(server)
        assert all_rows(server, "shop") != twin
        archive_everything(server)
        where = ["-D", scratch / "backup", "-p", archive] if source == "a backup" else ["-D", data]
        script = tools.walrows("--undo", *where, "-x", xids[0], "-x", xids[1]).stdout
        run_script(server, script, "shop")
        assert all_rows(server, "shop") == twin
        assert "Nothing was undone" in run_script(server, script, "shop", status=3).stderr
        assert all_rows(server, "shop") == twin


@pytest.fixture(scope="session")
def shop_template(release, clusters, release_scratch):
    data = clusters.create(release_scratch / "undo-template")
    with Server(release, data) as server:
        server.sql(SHOP + EXTRAS)
    return data


@pytest.fixture
def site(release, shop_template, tools, scratch):
    with Server(release, copy_tree(shop_template, scratch / "data")) as server:
        def undo(*options, status=0):
            return tools.walrows("--undo", "-D", server.data, *options, status=status).stdout

        yield SimpleNamespace(
            server=server, sql=server.sql, undo=undo, rows=lambda: all_rows(server),
            commit=lambda sql: commit(server, sql, "postgres"),
            run=lambda script, status=0: run_script(server, script, "postgres", status).stderr)


def test_a_real_conflict_changes_nothing(site):
    xid = site.commit("DELETE FROM hits; UPDATE users SET visits = 5")
    site.sql("UPDATE users SET visits = 6 WHERE id = 77")
    before = site.rows()
    message = site.run(site.undo("-x", xid), status=3)
    assert "the row (id)=(77) of public.users is no longer as the change left it" in message
    assert site.rows() == before

    visits = "SELECT sum(visits), (SELECT count(*) FROM hits) FROM users"
    assert "skipped 1 of 200" in site.run(site.undo("-x", xid, "--on-conflict=skip"))
    assert site.sql(visits) == "6|120"
    site.run(site.undo("-x", xid, "-t", "users", "--on-conflict=overwrite"))
    assert site.sql(visits) == "0|120"


@pytest.mark.one_release
def test_each_mistake_alone_and_then_again(site):
    before = site.rows()
    for mistake in MISTAKES:
        script = site.undo("-x", site.commit(mistake.format(n=2, m=40, step=0)))
        for _ in range(2):
            site.run(script, status=None)
            assert site.rows() == before, mistake


@pytest.mark.one_release
def test_a_foreign_key_is_never_left_broken(site):
    inserted = site.commit("INSERT INTO users (id, email, created_at) VALUES (900, 'n', now())")
    deleted = site.commit("DELETE FROM events WHERE user_id = 5")
    site.sql("INSERT INTO events VALUES (900, 1, 900); DELETE FROM users WHERE id = 5")
    before = site.rows()
    for xid, key in (inserted, 900), (deleted, 5):
        assert f"public.users has no row with ({key})" in site.run(site.undo("-x", xid), status=3)
    assert site.rows() == before


@pytest.mark.one_release
def test_a_foreign_key_of_padded_characters_is_checked_whole(site):
    site.sql("""CREATE TABLE codes (code char(4) PRIMARY KEY);
                CREATE TABLE uses (code char(4) REFERENCES codes);
                INSERT INTO codes VALUES ('a'), ('ab'); INSERT INTO uses TABLE codes""")
    script = site.undo("-x", site.commit("DELETE FROM uses"))
    site.sql("DELETE FROM codes WHERE code = 'ab'")
    assert 'public.codes has no row with ("ab  ")' in site.run(script, status=3)


@pytest.mark.one_release
def test_transactions_with_other_writes_between_them(site):
    before = site.rows()
    first = site.commit("UPDATE users SET admin = NULL, token = NULL; UPDATE hits SET n = 8")
    site.sql("UPDATE users SET visits = 1")
    second = site.commit("UPDATE users SET admin = true; DELETE FROM users WHERE id < 9")
    third = site.commit("UPDATE hits SET n = 9")
    site.run(site.undo("-x", third))
    site.run(site.undo("-x", first, "-x", second))
    assert site.sql("SELECT sum(visits) FROM users; UPDATE users SET visits = 0") == "200"
    assert site.rows() == before


@pytest.mark.one_release
def test_a_transaction_larger_than_the_memory(site):
    site.sql("""CREATE TABLE big (id int PRIMARY KEY, pad text);
                INSERT INTO big SELECT g, repeat(md5(g::text), 8) FROM generate_series(1, 30000) g;
                CHECKPOINT""")
    before = site.rows()
    script = site.undo("--memory=16MB", "-x", site.commit(
        "UPDATE big SET pad = upper(pad); DELETE FROM big WHERE id % 3 = 0"))
    assert script.count("\nCOPY ") > 3
    site.run(script)
    assert site.rows() == before


@pytest.mark.one_release
def test_the_head_gives_the_command_for_truncate_and_drop(site, tools, scratch):
    site.server.client("pg_basebackup", "-D", scratch / "backup", "--checkpoint=fast", "-N")
    before = site.rows()
    xid = site.commit(f"TRUNCATE hits; DROP TABLE {WEIRD}; DELETE FROM mails")
    script = tools.walrows("--undo", "-D", scratch / "backup", "-p", site.server.data / "pg_wal",
                           "-x", xid, status=1).stdout
    assert "postgres.public.mails: 0 inserted, 0 updated, 4 deleted" in script
    assert "DROP of indexes and sequences" in script and "there were 2" in script
    site.run(script)
    for command in re.findall(r"^-- +walrows (.*)", script, re.M):
        site.run(run(
            ["bash", "-c", f"{shlex.quote(str(tools.walrows.path))} {command}"]).stdout)
    site.sql("INSERT INTO hits TABLE recovered; DROP TABLE recovered")
    assert site.rows() == before


def test_many_deleted_rows_go_straight_into_their_tables(site):
    site.sql("""
        CREATE TABLE lines (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code char(6),
            user_id bigint REFERENCES users, twice bigint GENERATED ALWAYS AS (id * 2) STORED);
        INSERT INTO lines (code, user_id)
        SELECT (ARRAY['', ' a ', NULL, 'é\\', 'sixsix'])[1 + g % 5], nullif(g % 150, 0)
        FROM generate_series(1, 3000) g;
        CREATE TABLE tokens (id uuid PRIMARY KEY, doc jsonb);
        INSERT INTO tokens SELECT md5(g::text)::uuid, to_jsonb(g) FROM generate_series(1, 1100) g;
        INSERT INTO events SELECT g, g % 20 FROM generate_series(501, 2500) g""")
    before = site.rows()
    xid = site.commit("DELETE FROM lines WHERE id > 9; DELETE FROM tokens; DELETE FROM events")
    script = site.undo("-x", xid)
    assert script.count("\nCOPY public.") == 4

    site.sql("""INSERT INTO tokens VALUES (md5('7')::uuid);
                ALTER TABLE tokens DROP CONSTRAINT tokens_pkey""")
    harmed = site.rows()
    assert "needs the unique index public.tokens_pkey" in site.run(script, status=3)
    site.sql("ALTER TABLE tokens ADD PRIMARY KEY (id)")
    assert "Key (id)=(8f14e45f-ceea-167a-5a36-dedd4bea2543)" in site.run(script, status=3)
    assert site.rows() == harmed
    site.sql("DELETE FROM tokens")

    site.sql("SET session_replication_role = replica; UPDATE users SET id = -77 WHERE id = 77")
    assert "public.users has no row with (77)" in site.run(script, status=3)
    site.sql("SET session_replication_role = replica; UPDATE users SET id = 77 WHERE id = -77")
    site.run(script)
    assert site.rows() == before


@pytest.mark.one_release
@pytest.mark.parametrize("rows", [3, 1000])
def test_a_column_added_since_gets_what_the_other_rows_got(site, rows):
    site.sql(f"""CREATE TABLE twin (id int PRIMARY KEY); CREATE TABLE t (LIKE twin INCLUDING ALL);
                 INSERT INTO twin SELECT generate_series(1, {rows}); INSERT INTO t TABLE twin""")
    xid = site.commit("DELETE FROM t")
    for table in "t", "twin":
        site.sql(f"""ALTER TABLE {table} ADD a text NOT NULL DEFAULT 'then', ADD b int DEFAULT 1,
                         ADD c int;
                     ALTER TABLE {table} ALTER a DROP DEFAULT, ALTER b SET DEFAULT 2,
                         ALTER c SET DEFAULT 3""")
    site.run(site.undo("-x", xid))
    after = site.rows()
    assert after["public.t"] == after["public.twin"] != []


@pytest.mark.one_release
def test_half_of_a_move_between_partitions_is_not_undone(site):
    before = site.rows()
    xid = site.commit("UPDATE events SET day = 15 WHERE id = 1")
    moved = site.rows()
    for half in (["-t", "events_early"], ["-t", "events_late"], ["--op=insert"], ["--op=delete"],
                 ["--where", "day=1"], ["--where", "day=15"]):
        script = site.undo("-x", xid, *half, status=1)
        assert "moved it between partitions" in script
        site.run(script)
        assert site.rows() == moved, half
    site.run(site.undo("-x", xid, "-t", "events_early", "-t", "events_late", "--where", "id=1"))
    assert site.rows() == before

    xid = site.commit("""UPDATE events SET day = 15 WHERE id = 1;
                         INSERT INTO events VALUES (901, 1), (902, 11)""")
    site.run(site.undo("-x", xid, "-t", "events_early", status=1))
    assert site.sql("SELECT id, day FROM events WHERE id IN (1, 901, 902) ORDER BY 1").split() == [
        "1|15", "902|11"]


@pytest.mark.one_release
def test_a_condition_that_cannot_be_tested_undoes_nothing(site, tools):
    site.sql("""CREATE EXTENSION cube; CREATE TABLE t (id int PRIMARY KEY, shape cube, n int);
                INSERT INTO t VALUES (1, '(1)', 0), (2, '(2)', 0)""")
    selection = ["-x", site.commit("UPDATE t SET n = 1"), "--where", "shape=(1)"]
    site.run(site.undo(*selection, status=1))
    assert site.sql("SELECT sum(n) FROM t") == "2"
    for form in "text", "sql":
        assert "cannot be tested" in tools.walrows(
            "--changes", "-D", site.server.data, *selection, "-F", form, status=1).stderr


@pytest.mark.one_release
def test_the_script_waits_for_a_delete_of_a_referenced_row(site):
    script = site.undo("-x", site.commit("DELETE FROM events WHERE user_id = 5"))
    site.sql("BEGIN; DELETE FROM users WHERE id = 5; PREPARE TRANSACTION 'under way'")
    assert "lock timeout" in site.run("SET lock_timeout = 50;\n" + script, status=3)
    site.sql("COMMIT PREPARED 'under way'")
    assert "public.users has no row with (5)" in site.run(script, status=3)


@pytest.mark.one_release
def test_changes_under_a_deferrable_key_can_be_made_again(site, tools):
    site.sql("""CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, name text);
                INSERT INTO t SELECT g, 'n' || g FROM generate_series(1, 5) g""")
    xid = site.commit("UPDATE t SET id = id + 1")
    after = site.rows()
    changes = ["--changes", "-D", site.server.data, "-x", xid, "--format=sql"]
    script = tools.walrows(*changes).stdout
    site.sql("UPDATE t SET id = id - 1")
    site.run(script)
    assert site.rows() == after
    assert "hexadecimal" in tools.walrows(*changes, "--raw", status=2).stderr
