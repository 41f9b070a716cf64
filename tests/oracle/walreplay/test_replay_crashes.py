"""walreplay, stopped anywhere: the same command, or a server, goes on to the right data."""

import os
import random
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import (Server, assert_same_logged_files, copy_tree, logged_file_differences,
                     record_workload, run)
from harness.faults import AFTER_THE_END, FAULTS, run_faulty, sample_steps
from harness.incident import CONTENT, check_indexes
from harness.workload import tablespace_of

# Raise it for a longer search.
ROUNDS = int(os.environ.get("WALKIT_CRASH_ROUNDS", 1))
SEED = int(os.environ.get("WALKIT_SEED", 1))
CONTROL = "global/pg_control"


def discard(data):
    for directory in (data, tablespace_of(data)):
        shutil.rmtree(directory)


def stop_with_fault(tools, arguments, fault, step):
    print(f"fault {fault} at step {step}")
    faulty = run_faulty(tools, "walreplay", *arguments, fault=fault, step=step, seed=step + SEED)
    print(faulty.result.stderr)
    # Only the removal of the lock, the very last step, may fail without harm.
    assert not faulty.succeeded or step >= len(faulty.steps) or fault == "full"


def names_in(data):
    return sorted(run(["find", "-L", "."], cwd=data).stdout.split())


def has_early_two_phase_file(release, data):
    next_xid = int(release.controldata(data)["Latest checkpoint's NextXID"].split(":")[1])
    return any(int(path.name, 16) >= next_xid for path in data.glob("pg_twophase/" + "?" * 16))


class Restore:
    """The incident's restore, with a run of it that nothing disturbed."""

    def __init__(self, incident, tools, scratch, *options):
        self.incident = incident
        self.options = ["--target-xid", incident.bad_xid, "--exclusive", "-j", 1, *options]
        self.reference = incident.copy_backup(scratch / "reference")
        clean = run_faulty(tools, "walreplay", *self.arguments(self.reference))
        assert clean.succeeded, clean.result
        self.steps = clean.steps

    def assert_same(self, data):
        # Free space maps too: only the server's are left to chance by checksums.
        assert_same_logged_files(self.reference, data, checksums=False)

    def arguments(self, data):
        return [*self.incident.arguments(data), *self.options]

    def faults(self, count, seed, steps=None):
        chosen = steps or sample_steps(self.steps, count, seed)
        kinds = ["power", *FAULTS]
        return [(kinds[(seed + at) % len(kinds)], step) for at, step in enumerate(chosen)]


def test_the_same_command_ends_in_the_same_bytes(incident, release, tools, scratch):
    restore = Restore(incident, tools, scratch)
    # The most is repeated when all maps are stored but pg_control does not say so yet.
    last_rename = max(at for at, step in enumerate(restore.steps, 1)
                      if re.fullmatch(r"rename .*_(fsm|vm)", step))
    faults = [*restore.faults(4 * ROUNDS, SEED + release.major),
              ("kill", last_rename + 1), ("power", AFTER_THE_END)]
    for fault, step in faults:
        data = incident.copy_backup(scratch / "data")
        stop_with_fault(tools, restore.arguments(data), fault, step)
        if step != AFTER_THE_END:
            tools.walreplay(*restore.arguments(data), "-N")
        restore.assert_same(data)
        assert (data / CONTROL).read_bytes() == (restore.reference / CONTROL).read_bytes()
        discard(data)


@pytest.mark.one_release
def test_a_power_cut_tears_no_map_page(incident, tools, scratch):
    restore = Restore(incident, tools, scratch)
    map_writes = [at for at, step in enumerate(restore.steps, 1)
                  if re.fullmatch(r"write .*_(fsm|vm)", step)]
    for step in random.Random(SEED).sample(map_writes, 4):
        data = incident.copy_backup(scratch / "data")
        stop_with_fault(tools, restore.arguments(data), "power", step + 1)
        rerun = tools.walreplay(*restore.arguments(data), "-N")
        assert "starts again blank" not in rerun.stderr
        restore.assert_same(data)
        discard(data)


@pytest.mark.one_release
def test_the_power_cut_does_lose_what_is_not_synced(incident, tools, scratch):
    restore = Restore(incident, tools, scratch, "--no-sync")
    data = incident.copy_backup(scratch / "data")
    stop_with_fault(tools, restore.arguments(data), "power", AFTER_THE_END)
    assert logged_file_differences(restore.reference, data, checksums=True)


def test_a_server_can_finish_instead(incident, release, tools, scratch):
    restore = Restore(incident, tools, scratch, "--promote")
    for fault, step in restore.faults(2 * ROUNDS, SEED + release.major):
        data = incident.copy_backup(scratch / "data")
        stop_with_fault(tools, restore.arguments(data), fault, step)
        if release.major >= 17 and has_early_two_phase_file(release, data):
            # These servers lose such a transaction: see docs/limits.md.
            tools.walreplay(*restore.arguments(data), "-N")
        target = {"recovery_target_xid": incident.bad_xid, "recovery_target_inclusive": "off",
                  "recovery_target_timeline": "current"}
        promoted = release.controldata(data)["Latest checkpoint's TimeLineID"] == "2"
        with incident.recovering_server(data, {} if promoted else target) as server:
            assert server.sql(CONTENT) == incident.content_before
            check_indexes(server)
        assert not list(data.glob("base/*/t999999_*"))
        discard(data)


@pytest.mark.one_release
def test_promotion_survives_a_fault_at_each_step(incident, release, tools, scratch):
    restore = Restore(incident, tools, scratch, "--promote")
    first = next(at for at, step in enumerate(restore.steps, 1) if step.endswith(".draft"))
    steps = [*range(first - 2, len(restore.steps) + 1), AFTER_THE_END]
    for seed in range(SEED, SEED + ROUNDS):
        for fault, step in restore.faults(0, seed, steps):
            data = incident.copy_backup(scratch / "data")
            stop_with_fault(tools, restore.arguments(data), fault, step)
            tools.walreplay(*restore.arguments(data), "-N")
            restore.assert_same(data)
            assert names_in(data) == names_in(restore.reference)
            if step % 8 == 0:
                with Server(release, data) as server:
                    assert "redo starts" not in server.log
                    assert server.sql(CONTENT) == incident.content_before
            discard(data)


@pytest.mark.one_release
def test_a_power_cut_after_a_rerun_loses_nothing_of_the_killed_run(incident, tools, scratch):
    restore = Restore(incident, tools, scratch)
    last_write = max(at for at, step in enumerate(restore.steps, 1)
                     if step.startswith("write") and "/base/" in step)
    data = incident.copy_backup(scratch / "data")
    stop_with_fault(tools, restore.arguments(data), "kill", last_write + 1)
    rerun = run_faulty(tools, "walreplay", *restore.arguments(data))

    def paths(steps, action, root):
        return {step.split(" ", 1)[1].removeprefix(str(root)) for step in steps
                if step.startswith(f"{action} /")}

    before_kill = restore.steps[:last_write]
    unsynced = (paths(before_kill, "write", restore.reference)
                - paths(before_kill, "sync", restore.reference))
    kept = {path for path in unsynced if os.path.exists(f"{data}{path}")}
    assert kept and kept <= paths(rerun.steps, "sync", data)


@pytest.mark.one_release
def test_recovery_from_a_crash_can_itself_crash(release, clusters, tools, scratch):
    crashed = clusters.create(scratch / "crashed", checksums=True)
    with Server(release, crashed) as server:
        server.sql("""CREATE TABLE t (n int PRIMARY KEY); CHECKPOINT;
                      INSERT INTO t SELECT generate_series(1, 5000); DELETE FROM t WHERE n > 4000;
                      VACUUM t; INSERT INTO t VALUES (0)""")
        server.crash()
    steps = run_faulty(tools, "walreplay", "-D", copy_tree(crashed, scratch / "clean"), "--promote",
                       "-j", 1).steps
    for at, step in enumerate(sample_steps(steps, 4 * ROUNDS, SEED)):
        data = copy_tree(crashed, scratch / "data")
        arguments = ["-D", data, "--promote", "-j", 1]
        stop_with_fault(tools, arguments, "power", step)
        if at % 2 == 0:
            tools.walreplay(*arguments, "-N")
        with Server(release, data) as server:
            assert server.sql("SELECT count(*), min(n) FROM t") == "4001|0"
        shutil.rmtree(data)


def reuse_places(server, place):
    """Work that comes out differently if it is repeated on top of its own later results."""
    server.sql("""
        CREATE DATABASE mould; \\c mould
        CREATE TABLE t AS SELECT 1 n; \\c postgres
        SELECT 'CREATE DATABASE cast_of TEMPLATE mould' || CASE WHEN :SERVER_VERSION_NUM >= 150000
               THEN ' STRATEGY file_copy' ELSE '' END \\gexec
        \\c mould
        INSERT INTO t VALUES (2); CREATE TABLE later (n int); \\c postgres
        CREATE TABLESPACE first LOCATION :'place'; DROP TABLESPACE first;
        CREATE TABLESPACE second LOCATION :'place'; CREATE TABLE t TABLESPACE second AS SELECT 3 n
        """, variables={"place": place})


@pytest.mark.one_release
def test_copies_and_drops_are_safe_to_repeat(release, clusters, tools, scratch):
    workload = record_workload(release, clusters.create(scratch / "new"), scratch / "workload",
                               reuse_places)
    data = workload.copy_base(scratch / "data")
    arguments = [word for word in workload.replay_arguments(data) if word != "--no-sync"]
    steps = run_faulty(tools, "walreplay", *arguments, "-j", 1).steps
    # The most is repeated when a run stops just short of moving its checkpoint.
    control_writes = [at for at, step in enumerate(steps, 1) if step == f"write {data}/{CONTROL}"]
    for step in control_writes[-4:]:
        discard(data)
        workload.copy_base(data)
        workload.replay_arguments(data)
        stop_with_fault(tools, [*arguments, "-j", 1], "kill", step - 1)
        tools.walreplay(*arguments, "-N")
        workload.assert_recovered(data)
        assert os.listdir(data / "pg_tblspc") == os.listdir(workload.recovered / "pg_tblspc")


@pytest.mark.one_release
@pytest.mark.parametrize("name", ["everything", "random"])
def test_faults_in_a_long_replay_with_little_memory(workloads, tools, scratch, name):
    workload = workloads(name)
    data = scratch / "data"
    arguments = [word for word in workload.replay_arguments(data) if word != "--no-sync"]
    arguments += ["--memory", "16MB", "-j", 2]
    workload.copy_base(data)
    steps = run_faulty(tools, "walreplay", *arguments).steps
    chooser = random.Random(SEED)
    for _ in range(2 * ROUNDS):
        discard(data)
        workload.copy_base(data)
        workload.replay_arguments(data)
        # Each run goes on from the ruins of the one before.
        for fault in chooser.sample(FAULTS, 2):
            run_faulty(tools, "walreplay", *arguments, fault=fault, seed=chooser.randrange(2**32),
                       step=chooser.randrange(1, len(steps) // 2))
        tools.walreplay(*arguments, "-N")
        # The free space map is no reference here: see "A second run" in docs/limits.md.
        assert_same_logged_files(workload.recovered, data, checksums=True)


@pytest.mark.one_release
@pytest.mark.parametrize("finisher", ["walreplay", "server"])
def test_a_real_kill_loses_nothing(workloads, release, tools, scratch, finisher):
    workload = workloads("random")
    data = workload.copy_base(scratch / "data")
    arguments = workload.replay_arguments(data)
    segments = sorted(path.name for path in workload.wal.iterdir())
    mapping = f"{workload.tablespace}={tablespace_of(data)}"
    gate = scratch / "gate"
    os.mkfifo(gate)
    # Each run can get no further than one segment, and is killed once it has changed the cluster.
    for held, delay in (segments[-4], 0), (segments[-3], 0.005), (segments[-2], 0.02):
        fetch = f"[ %f != {held} ] || read line < {gate}; cp {workload.wal}/%f %p 2>/dev/null"
        before = (data / CONTROL).stat().st_mtime_ns
        with open(gate, "r+b", buffering=0), subprocess.Popen(
                [tools.walreplay.path, "-D", data, "--restore-command", fetch, "-T", mapping, "-N",
                 "--memory", "16MB"], env={**os.environ, "TMPDIR": str(scratch)}) as process:
            while process.poll() is None and (data / CONTROL).stat().st_mtime_ns == before:
                time.sleep(0.0005)
            time.sleep(delay)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert release.controldata(data)["Database cluster state"] == "in archive recovery"

    if finisher == "walreplay":
        tools.walreplay(*arguments)
    else:
        workload.recover(data, {"recovery_target_lsn": workload.end_lsn}, flushed=False)
    workload.assert_recovered(data)
