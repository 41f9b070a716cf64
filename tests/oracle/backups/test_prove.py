"""walreplay --prove says of a backup what a server that restores it would find."""

import json
import os
import random
import shlex
import shutil
import time
from datetime import datetime

import pytest

from backup_history import HARMS, dumped_rows, record_backup_history
from harness import Server, copy_tree, give_to_server, parse_lsn, run
from harness.compare import snapshot
from pagediff_support import PAGE, flip, overwrite, report

TRIALS = int(os.environ.get("WALKIT_HARM_TRIALS", 4))


@pytest.fixture(scope="module")
def history(clusters, release_scratch):
    return record_backup_history(clusters, release_scratch / "backup-history", False)


def prove(tools, backup, wal, *options, status=0):
    """The proof's line, and those of its findings."""
    output = tools.walreplay("--prove", "--json", "-D", backup, "-p", wal, *options, status=status)
    proof, *lines = map(json.loads, output.stdout.splitlines())
    proof["pages"] = lines[0]["pages"] if lines else None
    return proof, [line for line in lines if line["type"] == "finding"]


def outcomes(proof):
    return [proof[step]["outcome"] for step in ("manifest", "wal", "check", "age")]


def restored_rows(history, data, **target):
    """None if a server cannot recover the backup, read all of it and pass amcheck."""
    (data / "recovery.signal").touch()
    give_to_server(data)
    settings = {"restore_command": f"cp {shlex.quote(str(history.archive))}/%f %p",
                "recovery_target_action": "promote", "hot_standby": "off", **target}
    with Server(history.release, data, settings, wait=False) as server:
        while "ready to accept" not in server.log and "is shut down" not in server.log:
            time.sleep(0.01)
        rows = dumped_rows(server) if "ready to accept" in server.log else None
        server.crash()
    return rows


def without_manifest(history, data):
    (copy_tree(history.backup, data) / "backup_manifest").unlink()
    return data


def test_a_sound_backup_is_proved_and_left_as_it_was(release, history, tools, scratch):
    before = snapshot(history.backup), snapshot(history.archive)
    proof, findings = prove(tools, history.backup, history.archive, "--max-age", "1 hour 30m")
    assert outcomes(proof) == ["passed"] * 4 and proof["outcome"] == "proved" and not findings
    manifest = json.loads((history.backup / "backup_manifest").read_text())
    vouched = [file for file in manifest["Files"] if file["Path"] != "postgresql.auto.conf"]
    assert proof["manifest"]["files"] == len(vouched)
    span = proof["recoverable"]
    assert span["first_lsn"] == manifest["WAL-Ranges"][0]["End-LSN"]
    commits = release.waldump("-p", history.archive, "-s", span["first_lsn"], "-r", "Transaction",
                              status=None).stdout
    last_commit = commits.rsplit("desc: COMMIT ", 1)[1][:26]
    assert span["last_time"] == last_commit.replace(" ", "T") + "Z"
    segments = sorted(path.name for path in history.archive.glob("?" * 24))
    records = release.waldump("-p", history.archive, segments[0], segments[-1], status=None).stdout
    earlier_commits = records.partition("desc: BACKUP_END")[0]
    before_backup = earlier_commits.rsplit("desc: COMMIT ", 1)[1][:26].replace(" ", "T") + "Z"
    assert before_backup <= span["first_time"] <= span["last_time"]
    assert (snapshot(history.backup), snapshot(history.archive)) == before

    earlier = prove(tools, history.backup, history.archive, "--target-time", history.middle_time)[0]
    assert outcomes(earlier) == ["passed", "passed", "passed", "not_checked"]
    assert (parse_lsn(span["first_lsn"]) < parse_lsn(earlier["recoverable"]["last_lsn"])
            < parse_lsn(span["last_lsn"]))


def test_whatever_a_restored_server_trips_over_is_found(release, history, tools, scratch):
    chooser = random.Random(int(os.environ.get("WALKIT_SEED", release.major)))
    trials = [(history.paths["cold"], "removed"),
              *((history.random_path(chooser), chooser.choice(HARMS)) for _ in range(TRIALS))]
    broken = 0
    for path, how in trials:
        data = without_manifest(history, scratch / "data")
        history.harm(data, path, how, chooser)
        proof, findings = prove(tools, data, history.archive, status=None)
        assert proof["outcome"] != "failed" and proof["manifest"]["outcome"] == "not_checked"
        if restored_rows(history, data) is None:
            broken += 1
            assert proof["outcome"] == "not_proved", (path, how)
        shutil.rmtree(data)
    assert broken > 0


@pytest.mark.one_release
def test_a_lost_file_that_replay_makes_anew_is_found(history, tools, scratch):
    """The server is content with the few pages that the WAL has of it."""
    data = without_manifest(history, scratch / "data")
    (data / history.paths["diary"]).unlink()
    proof, findings = prove(tools, data, history.archive, status=1)
    assert [(finding["relation"], finding["problem"]) for finding in findings] == [
        ("postgres.public.diary", "missing_file")]
    found, = report(tools, "--check", "-p", history.archive, data).findings
    assert (found["relation"], found["problem"]) == ("postgres.public.diary", "missing_file")


@pytest.mark.one_release
def test_a_checkpoint_during_the_backup_loses_no_status_file(release, clusters, tools, scratch):
    """pg_control is copied last, and by then it counts transactions that pg_xact's copy lacks."""
    data, backup = clusters.create(scratch / "data"), scratch / "backup"
    start, stop = (("pg_backup_start('b', true)", "pg_backup_stop(false)") if release.major >= 15
                   else ("pg_start_backup('b', true, false)", "pg_stop_backup(false, false)"))
    with Server(release, data) as server:
        label = server.sql(f"""
            SELECT FROM {start};
            \\! cp -a {data} {backup}
            SET synchronous_commit = off;
            DO 'BEGIN FOR i IN 1..33000 LOOP PERFORM txid_current(); COMMIT; END LOOP; END';
            CHECKPOINT;
            \\! cp {data}/global/pg_control {backup}/global && rm {backup}/postmaster.pid
            SELECT labelfile FROM {stop}""")
    (backup / "backup_label").write_text(label)
    assert (backup / "pg_xact/0000").stat().st_size == PAGE
    prove(tools, backup, data / "pg_wal")
    (backup / "pg_xact/0000").unlink()
    assert [finding["relation"] for finding in prove(tools, backup, data / "pg_wal",
                                                     status=1)[1]] == ["pg_xact/0000"]


@pytest.mark.one_release
def test_a_restore_command_that_fails_is_trouble_and_no_verdict(history, tools):
    middle = sorted(history.archive.glob("?" * 24))[-2].name
    fetch = f"cp {shlex.quote(str(history.archive))}/%f %p"
    denied = "echo Permission denied; exit 1"
    for command, status in [(fetch, 0), ("cp /nowhere/%f %p", 1), ("nowhere %f %p", 2),
                            (": %p; exit 3", 2), (f": %p; {denied}", 2),
                            (f"if [ %f = {middle} ]; then kill $$; fi; {fetch}", 2),
                            (f"if [ %f = {middle} ]; then {denied}; fi; {fetch}", 2)]:
        result = tools.walreplay("--prove", "-D", history.backup, "--restore-command", command,
                                 status=status)
        assert status != 2 or ("restore command" in result.stderr and not result.stdout)


@pytest.mark.one_release
def test_a_blank_page_that_a_later_image_replaces_is_found(release, clusters, tools, scratch):
    """Without checksums, VACUUM logs no image of a page that it marks all-visible."""
    data, backup = clusters.create(scratch / "data", checksums=False), scratch / "backup"
    with Server(release, data) as server:
        path = server.sql("CREATE TABLE t AS SELECT 1 AS id; SELECT pg_relation_filepath('t')")
        server.client("pg_basebackup", "-D", backup, "--checkpoint=fast", "--no-sync",
                      "--no-manifest", "--wal-method=none")
        server.sql("VACUUM t; UPDATE t SET id = 2")
        server.crash()
    overwrite(backup / path, 0, bytes(PAGE))
    proof = prove(tools, backup, data / "pg_wal", status=1)[0]
    assert outcomes(proof)[1:3] == ["failed", "passed"] and proof["recoverable"] is None
    assert "missing or blank" in proof["wal"]["message"]


@pytest.mark.one_release
def test_each_step_fails_by_itself(history, tools, scratch):
    data = copy_tree(history.backup, scratch / "data")
    flip(data / history.paths["diary"], PAGE - 10, 1)
    proof = prove(tools, data, history.archive, status=1)[0]
    assert outcomes(proof) == ["failed", "passed", "passed", "not_checked"]
    assert history.paths["diary"] in proof["manifest"]["details"][0]

    archive = copy_tree(history.archive, scratch / "archive")
    segments = sorted(archive.glob("?" * 24))
    segments[-2].unlink()
    proof = prove(tools, history.backup, archive, status=1)[0]
    assert outcomes(proof) == ["passed", "failed", "not_checked", "not_checked"]
    assert segments[-2].name in proof["wal"]["message"] and proof["recoverable"] is None
    assert "does not reach" in prove(tools, history.backup, history.archive, "--target-time",
                                     "2099-01-01", status=1)[0]["wal"]["message"]

    time.sleep(1)
    text = tools.walreplay("--prove", "-D", history.backup, "-p", history.archive,
                           "--max-age", "0s", status=1).stdout
    assert "\nrecoverable from " in text and text.endswith("(failed: age)\n")
    for age in ("1", "h", "1x", "-1h"):
        assert "such as 90s" in tools.walreplay("--prove", "-D", history.backup,
                                                f"--max-age={age}", status=2).stderr


@pytest.mark.one_release
def test_metrics_never_stay_green(history, tools, scratch):
    file = scratch / "walkit.prom"

    def metrics():
        lines = [line.rsplit(" ", 1) for line in file.read_text().splitlines() if line[0] != "#"]
        return {name.removeprefix("walkit_prove_"): float(value) for name, value in lines}

    backup = scratch / 'a "b"\\'
    backup.symlink_to(history.backup)
    label = f'{{backup="{scratch}/a \\"b\\"\\\\"}}'
    proof = prove(tools, backup, history.archive, "--metrics", file)[0]
    last = datetime.fromisoformat(proof["recoverable"]["last_time"]).timestamp()
    assert metrics()["status" + label] == metrics()["findings" + label] == 0
    assert metrics()["recoverable_to_timestamp_seconds" + label] == int(last)
    assert metrics()["step_passed" + label[:-1] + ',step="wal"}'] == 1
    proof = prove(tools, backup, scratch / "nowhere", "--metrics", file, status=2)[0]
    assert proof["outcome"] == "failed" and "nowhere" in proof["error"]
    assert metrics()["status" + label] == 2 and "findings" + label not in metrics()


@pytest.mark.one_release
def test_the_shards_add_up_to_one_run(history, tools, scratch):
    data = copy_tree(history.backup, scratch / "data")
    for name in ("cold", "cold_pkey", "made_1"):
        overwrite(data / history.paths[name], PAGE, b"\xff" * 100)
    (data / history.paths["vacant"]).unlink()
    whole, findings = prove(tools, data, history.archive, status=1)
    lines = run(["parallel", "--will-cite", "-j2", tools.walreplay.path, "--prove", "--json", "-D",
                 data, "-p", history.archive, "--shard", "{}/3", ":::", 1, 2, 3],
                status=None).stdout.splitlines()

    def of_type(name):
        return [line for line in map(json.loads, lines) if line["type"] == name]

    def in_order(found):
        return sorted(found, key=json.dumps)

    assert len(findings) >= 4 and in_order(of_type("finding")) == in_order(findings)
    pages = [summary["pages"] for summary in of_type("summary")]
    assert sum(pages) == whole["pages"] and len(pages) == 3 and min(pages) > 0
    manifests = [proof["manifest"] for proof in of_type("proof")]
    for count in ("files", "bytes"):
        assert sum(manifest[count] for manifest in manifests) == whole["manifest"][count]
    assert (sorted(detail for manifest in manifests for detail in manifest["details"]) ==
            sorted(whole["manifest"]["details"]))


def test_healthy_workloads_are_proved(workloads, tools):
    workload = workloads("random")
    assert outcomes(prove(tools, workload.base, workload.wal)[0])[1:3] == ["passed"] * 2
