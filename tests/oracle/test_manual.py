"""Runs the commands of the README and the manual's pages on rows, in the scene they describe."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import Server, give_to_server, make_directory, run
from harness.incident import archive_everything, archive_settings
from rows_support import all_rows

pytestmark = pytest.mark.one_release

DOCS = Path(__file__).parents[2] / "docs"
SHOP = """
CREATE DATABASE shop; \\c shop
CREATE TABLE customers (id bigserial PRIMARY KEY, email text NOT NULL UNIQUE,
                        plan text NOT NULL DEFAULT 'free', logins int NOT NULL DEFAULT 0);
CREATE TABLE invoices (id bigserial PRIMARY KEY, total numeric(10, 2), details jsonb,
                       customer_id bigint REFERENCES customers ON DELETE CASCADE);
INSERT INTO customers (email, plan) SELECT 'user' || g || '@example.com',
    CASE WHEN g % 2 = 1 THEN 'pro' ELSE 'team' END FROM generate_series(1, 1200) g;
INSERT INTO invoices SELECT g, g * 1.5, '{"paid": true}', g FROM generate_series(1, 1200) g;
"""


def shape(text):
    """What is left of output without the numbers, which differ from run to run."""
    number = r"\b[0-9A-F]+/[0-9A-F]+\b|\d+( seconds?)?"
    return re.sub(r" +", " ", re.sub(number, "N", text)).strip()


@pytest.fixture
def scene(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", checksums=True)
    with Server(release, data, archive_settings(make_directory(scratch / "archive"))) as server:
        server.sql(SHOP)
        server.client("pg_basebackup", "-D", scratch / "backup", "--checkpoint=fast", "-N")
        env = {"PATH": f"{tools.bin}:{release.bin}:/usr/bin:/bin", **server.client_env}

        def follow(page, numbers, status=0):
            blocks = re.findall(r"```console\n(.*?)```", (DOCS / page).read_text(), re.S)
            steps = [step.split("\n", 1) for block in blocks
                     for step in re.split(r"^\$ ", block, flags=re.M)[1:]]
            assert steps
            for command, shown in steps:
                for written, real in numbers.items():
                    command = command.replace(written, real)
                result = run(["bash", "-o", "pipefail", "-c", command], cwd=scratch, env=env,
                             status=status)
                printed = shape(result.stdout + result.stderr)
                assert all(shape(line) in printed for line in shown.splitlines()), printed
            give_to_server(scratch)

        def commit(sql):
            return server.sql(f"BEGIN; {sql}; SELECT pg_current_xact_id(); COMMIT", database="shop")

        yield SimpleNamespace(server=server, follow=follow, commit=commit, data=data)


def test_undo_a_transaction(scene):
    xid = scene.commit("UPDATE customers SET plan = 'free'")
    scene.commit("UPDATE customers SET logins = 1 WHERE id = 7")
    scene.follow("undo-a-transaction.md", {"757": xid})
    assert scene.server.sql("SELECT count(*), sum(logins) FROM customers WHERE plan = 'pro'",
                            database="shop") == "600|1"


def test_undo_a_dropped_table(scene):
    before = all_rows(scene.server, "shop")
    xid = scene.commit("DROP TABLE invoices")
    archive_everything(scene.server)
    scene.follow("undo-a-dropped-table.md", {"763": xid})
    assert all_rows(scene.server, "shop") == before


def test_the_readme(scene):
    before = all_rows(scene.server, "shop")["public.customers"]
    update = scene.commit("UPDATE customers SET plan = 'free'")
    drop = scene.commit("DROP TABLE invoices")
    archive_everything(scene.server)
    scene.follow("../README.md", {"757": update, "763": drop})
    assert all_rows(scene.server, "shop") == {"public.customers": before}


def test_a_cluster_that_will_not_start(scene, scratch):
    before = all_rows(scene.server, "shop")
    scene.server.crash()
    (scene.data / "global" / "pg_control").unlink()
    scene.follow("cluster-that-will-not-start.md", {}, status=1)
    assert {path.stem: sorted(path.read_text().splitlines())
            for path in (scratch / "rows").iterdir()} == before
