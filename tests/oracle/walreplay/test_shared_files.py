"""A copy that still shares files with its original: no tool changes the original through it."""

import shutil

import pytest

from harness import Server, run
from harness.compare import snapshot
from harness.process import as_server_user
from walload_support import load, prepare

pytestmark = pytest.mark.one_release


@pytest.fixture
def sample(workloads):
    return workloads("random")


def test_no_tool_writes_to_a_copy_made_of_hard_links(sample, tools, scratch):
    original = sample.copy_base(scratch / "original")
    data = scratch / "data"
    run(["cp", "-al", original, data])
    before = snapshot(original)
    for refusal in (tools.walreplay(*sample.replay_arguments(data), status=2),
                    tools.walload("-D", data, "-t", "t", "-", input="1\n", status=2),
                    tools.pagediff("--check", "--repair", data, status=2)):
        assert f'"{data}" shares files with another copy' in refusal.stderr
    tools.walreplay(*sample.replay_arguments(data), "-n")
    tools.pagediff("--check", data)
    assert snapshot(original) == snapshot(data) == before

    own = scratch / "own"
    run(["cp", "-a", data, own])
    tools.walreplay(*sample.replay_arguments(own))
    sample.assert_recovered(own)


def test_a_cluster_upgraded_by_hard_links_is_no_such_copy(release, clusters, tools, scratch):
    old, new = (clusters.create(scratch / name) for name in ("old", "new"))
    prepare(release, old, "CREATE TABLE t AS SELECT 1 n")
    run(as_server_user([release.bin / "pg_upgrade", "--link", "-b", release.bin, "-d", old,
                        "-D", new]), cwd=scratch)
    assert any(file.stat().st_nlink == 2 for file in new.glob("base/*/*"))
    load(tools, new, "t", "-", input="2\n")
    with Server(release, new) as server:
        assert server.sql("SELECT sum(n) FROM t") == "3"


@pytest.mark.parametrize("moved", ["base", "base/1", "global/1262", "pg_multixact/members"])
def test_replay_follows_a_link_out_of_the_directory_only_if_allowed(sample, tools, scratch, moved):
    data = sample.copy_base(scratch / "data")
    outside = shutil.move(data / moved, scratch / "outside")
    (data / moved).symlink_to(outside)
    arguments = sample.replay_arguments(data)
    before = snapshot(scratch)
    for mapping in [], ["-T", f"{outside}={scratch}/elsewhere"]:
        message = tools.walreplay(*arguments, *mapping, status=2).stderr
        assert f'"{data / moved}" is a link to "{outside}"' in message
    assert snapshot(scratch) == before
    tools.walreplay(*arguments, "-T", f"{outside}={outside}")
    sample.assert_recovered(data)


def test_links_that_stay_inside_or_that_replay_does_not_use_are_fine(sample, tools, scratch):
    data = sample.copy_base(scratch / "data")
    (data / "pg_xact").rename(data / "moved")
    (data / "pg_xact").symlink_to("moved")
    (data / "log").symlink_to(scratch)
    tools.walreplay(*sample.replay_arguments(data))
    sample.assert_recovered(data)
