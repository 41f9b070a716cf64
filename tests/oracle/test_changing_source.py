"""A cluster whose server walkit cannot see, as in a container, is never taken for a stopped one."""

import shlex

import pytest

from harness import Server, copy_tree

pytestmark = pytest.mark.one_release


def test_a_source_that_changes_while_it_is_read_gives_no_result(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    backup = scratch / "backup"
    with Server(release, primary) as server:
        server.sql("CREATE TABLE t AS SELECT 1 AS a")
        server.client("pg_basebackup", "-N", "-c", "fast", "-Xnone", "--no-manifest", "-D", backup)
    fetch = f"cp {shlex.quote(str(primary / 'pg_wal'))}/%f %p"
    for number, (tool, *options) in enumerate([
            ("walrows", "-t", "t", "-o"), ("walreplay", "--relation", "postgres.public.t", "-o"),
            ("walreplay", "--prove", "--metrics")]):
        source = copy_tree(backup, scratch / f"source{number}")
        tools[tool]("-D", source, "--restore-command", fetch, *options, scratch / f"still{number}")
        checkpoint = shlex.join(["cp", f"{primary}/global/pg_control", f"{source}/global"])
        result = tools[tool]("-D", source, "--restore-command", f"{checkpoint}; {fetch}", *options,
                             scratch / f"changed{number}", status=2)
        assert "changed while it was being read" in result.stdout + result.stderr
        assert not any(path.is_file() for path in (scratch / f"changed{number}").rglob("*"))
