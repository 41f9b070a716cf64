"""Whatever goes wrong at whichever write or sync, the server starts with all the rows or none."""

import filecmp
import os
import random
import re
import shutil

import pytest

from harness import Server, copy_tree, give_to_server
from harness.faults import AFTER_THE_END, FAULTS, run_faulty, sample_steps
from walload_support import (EXTENSIONS, assert_all_sound, copy_text, digest_query, load,
                             prepare, wide_text, write_input)

MINIMAL = {"wal_level": "minimal", "max_wal_senders": 0}
# The table's rows beforehand, the server's settings, and walload's options.
MODES = {
    "freeze": (0, {"track_commit_timestamp": "on"}, ["--freeze"]),
    "append": (20, {}, []),
    "no-wal-freeze": (0, MINIMAL, ["--no-wal", "--freeze"]),
    "no-wal-append": (20, MINIMAL, ["--no-wal"]),
    "keys": (20, {}, ["--freeze", "--columns", "id, v", "--defer-indexes"]),
    "no-wal-keys": (20, MINIMAL, ["--no-wal", "--freeze", "--columns", "id, v", "--defer-indexes"]),
}
# The second has a sequence, keys, a deferred index, and a frozen partition beside a filled one.
PLAIN = "CREATE TABLE t (id int, v text);"
KEYED = """CREATE TABLE t (id int, v text, n serial, UNIQUE (id, n)) PARTITION BY RANGE (id);
           CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (300);
           CREATE TABLE high PARTITION OF t DEFAULT; CREATE INDEX ON high USING hash (n);"""


def file_names(directory):
    return {os.path.join(folder, name)[len(str(directory)) + 1:]
            for folder, _, names in os.walk(directory) for name in names}


def changed_files(base, data):
    return [name for name in file_names(base) | file_names(data)
            if not ((base / name).exists() and (data / name).exists()
                    and filecmp.cmp(base / name, data / name))]


def restore(base, data):
    """Far quicker than a new copy."""
    for name in changed_files(base, data):
        (data / name).unlink(missing_ok=True)
        if (base / name).exists():
            give_to_server(shutil.copy2(base / name, data / name))


def is_as_before(base, data):
    """The lock file and temporary files aside, which the server removes or ignores."""
    return all(re.search(r"postmaster.pid|xlogtemp|/t0_", name)
               for name in changed_files(base, data))


def check_faults(release, clusters, tools, scratch, mode, choose_faults):
    old_count, settings, options = MODES[mode]
    keyed = mode.endswith("keys")
    state = digest_query("t")
    chooser = random.Random(release.major)
    old, new = (write_input(scratch / name, copy_text(
        (n, wide_text(chooser, 9000 if n % 4 == 0 else 1500)) for n in range(count)))
        for name, count in (("old", old_count), ("new", 600)))
    base = clusters.create(scratch / "base", checksums=True, settings=settings)
    # Without the templates, there are a third as many files to compare.
    none, everything = prepare(release, base, f"""{EXTENSIONS}
        UPDATE pg_database SET datistemplate = false;
        DROP DATABASE template0; DROP DATABASE template1;
        {KEYED if keyed else PLAIN} COPY t (id, v) FROM '{old}'; VACUUM FREEZE t; {state}
        BEGIN; COPY t (id, v) FROM '{new}'; {state} ROLLBACK;
        {"VACUUM FULL t; VACUUM t, pg_class" if old_count else "TRUNCATE t"};
        {"ALTER SEQUENCE t_n_seq RESTART 21" if keyed else ""}""").split("\n")
    data = copy_tree(base, scratch / "data")

    def run(**fault):
        restore(base, data)
        return run_faulty(tools, "walload", "-D", data, "-d", "postgres", "-t", "t", "-j", 1,
                          *options, new, **fault)

    outcomes = set()
    for fault, step in [("power", AFTER_THE_END), *choose_faults(run().steps)]:
        attempt = run(fault=fault, step=step, seed=step)
        context = (fault, step, attempt.result.stderr)
        as_before = is_as_before(base, data)
        if attempt.result.returncode == 2 and "being committed" not in attempt.result.stderr:
            assert as_before, context
        if as_before and none in outcomes:
            assert not attempt.succeeded, context
            continue
        # No valid segment may lie past the end of the log.
        tools.waldump("-p", data / "pg_wal", "--verify")
        with Server(release, data) as server:
            found = server.sql(state)
            assert found in ([everything] if attempt.succeeded else [none, everything]), context
            assert_all_sound(server)
            if keyed:
                assert server.sql("""SELECT nextval('t_n_seq') > max(n) FROM t;
                                     SELECT count(*) FROM pg_index WHERE NOT indisvalid""") \
                    == f"t\n{int(found == everything)}", context
            # A reused transaction id or a stray page would bring rows to light here.
            assert server.sql(f"CREATE TABLE u (); VACUUM t; {state}") == found, context
        outcomes.add(found)
    assert outcomes == {none, everything}


def test_sampled_faults_on_every_release(release, clusters, tools, scratch):
    def sampled(steps):
        chosen = [1, *sample_steps(steps, 10, release.minor)]
        return [(FAULTS[index % len(FAULTS)], step) for index, step in enumerate(chosen)]

    mode = list(MODES)[(release.major + release.minor) % len(MODES)]
    check_faults(release, clusters, tools, scratch, mode, sampled)


@pytest.mark.one_release
@pytest.mark.parametrize("mode", MODES)
def test_a_power_cut_at_every_step(release, clusters, tools, scratch, mode):
    """WALKIT_ALL_FAULTS=1 adds kills, errors and a full disk at every step. Without it, the many
    steps of a load with keys are sampled, from the start of the commit on."""
    def chosen(steps):
        if os.environ.get("WALKIT_ALL_FAULTS"):
            return [(fault, step + 1) for step in range(len(steps)) for fault in FAULTS]
        if not mode.endswith("keys"):
            return [("power", step + 1) for step in range(len(steps))]
        first = next(at for at, step in enumerate(steps) if step.endswith("pg_control"))
        return [("power", step) for step in range(first, len(steps), (len(steps) - first) // 12)]

    check_faults(release, clusters, tools, scratch, mode, chosen)


@pytest.mark.one_release
def test_a_killed_load_can_simply_be_run_again(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, "CREATE TABLE t (id int)")
    rows = copy_text((n,) for n in range(200000))
    killed = run_faulty(tools, "walload", "-D", data, "-d", "postgres", "-t", "t", "-j", 1,
                        "--freeze", "-", fault="kill", step=20, input=rows)
    assert not killed.succeeded and list(data.rglob("t0_*"))
    load(tools, data, "t", "--freeze", "-", input="7\n")
    assert not [*data.rglob("t0_*"), *data.rglob("xlogtemp*")]
    assert prepare(release, data, "TABLE t") == "7"
