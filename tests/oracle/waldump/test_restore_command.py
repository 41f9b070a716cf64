"""WAL fetched by a shell command."""

import pytest

from harness import make_directory
from waldump_support import assert_same_text, json_lines, pg_waldump, segments_in

pytestmark = pytest.mark.one_release


@pytest.fixture
def replay(workloads, tools, scratch):
    workload = workloads("random")
    # Scratch files go below one of these, and the shell must take the name as text.
    awkward = make_directory(scratch / "it's \"$(touch ran)\" `touch ran` \\ *")
    data = workload.copy_base(awkward / "data")

    def run(command, status=0):
        result = tools.walreplay("-D", data, "-N", "-j", 3, "--restore-command", command,
                                 env={"WAL": str(workload.wal), "TMPDIR": str(awkward)},
                                 cwd=scratch, status=status)
        assert not list(scratch.rglob("walkit-restore*")) and not list(scratch.rglob("ran"))
        if status == 0:
            workload.assert_recovered(data)
        return result

    run.third = segments_in(workload.wal)[2].name
    return run


@pytest.mark.parametrize("command", [
    'cp "$WAL"/%f %p', 'cp "$WAL/%f" "%p" && echo %r 100%%',
    """test -f "$WAL/%f" && zstd -1 < "$WAL"/'%f' > '%p'"""])
def test_placeholders_are_safe_bare_or_in_quotes(replay, command):
    assert "100%" not in replay(command).stdout


def test_a_miss_ahead_of_need_is_asked_for_again(replay):
    # Only commands run ahead of need have their errors discarded.
    replay('test ! /dev/stderr -ef /dev/null && cp "$WAL"/%f %p')


@pytest.mark.parametrize("failure, message", [("exit 126", "status 126"),
                                              ("kill -KILL $$", "signal 9")])
def test_a_broken_command_is_not_the_end_of_the_wal(replay, failure, message):
    result = replay(f'if [ %f = {replay.third} ]; then touch %p; {failure}; fi; cp "$WAL"/%f %p', 2)
    assert message in result.stderr and replay.third in result.stderr


@pytest.fixture
def dry_run(workloads, tools):
    workload = workloads("random")

    def run(command, *options, status=0):
        return tools.walreplay("-D", workload.base, "-n", "--restore-command", command, *options,
                               env={"WAL": str(workload.wal)}, status=status)

    run.names = [file.name for file in segments_in(workload.wal)]
    return run


def test_a_failure_that_differs_from_a_missing_file_is_an_error(dry_run):
    third = dry_run.names[2]
    result = dry_run(f'if [ %f = {third} ]; then echo one; echo bad checksum >&2; exit 42; fi;'
                     'cp "$WAL"/%f %p', status=2)
    assert f"{third} ended with status 42 (bad checksum)" in result.stderr


def test_a_command_that_has_stopped_working_is_an_error(dry_run, scratch):
    down, last = scratch / "down", dry_run.names[-1]
    command = (f'[ %f != {last} ] || [ /dev/stderr -ef /dev/null ] || touch {down};'
               f'[ %f != {last} ] && [ ! -e {down} ] && cp "$WAL"/%f %p || exit 74')
    assert "no longer delivers" in dry_run(command, status=2).stderr


def test_only_a_plain_status_1_passes_quietly(dry_run):
    quiet = dry_run('cp "$WAL"/%f %p')
    assert quiet.stderr == "" and "whole" not in quiet.stdout
    warned = json_lines(dry_run('cp "$WAL"/%f %p || exit 74', "--json"))[0]
    assert [text for text in warned["warnings"] if "status 74 (cp: " in text]
    assert f"to {warned['end_lsn']};" in quiet.stdout
    denied = f'[ %f != {dry_run.names[-1]} ] || {{ echo Permission denied; exit 1; }}'
    assert "status 1 (Permission denied)" in dry_run(f'{denied}; cp "$WAL"/%f %p').stderr


@pytest.mark.one_release
@pytest.mark.parametrize("text, is_absence", [
    ("An error occurred (404) when calling HeadObject", True), ("returned error: 404", True),
    ("cannot open /wal/000000010000000400000404: Permission denied", False),
    ("cannot write /tmp/404/file: No space left on device", False)])
def test_only_a_status_of_404_means_absence(dry_run, text, is_absence):
    result = dry_run(f'cp "$WAL"/%f %p 2>/dev/null || {{ echo "{text}"; exit 1; }}')
    assert (text not in result.stderr) == is_absence


@pytest.mark.one_release
def test_an_empty_tmpdir_is_not_the_current_folder(workloads, tools, scratch):
    work = workloads("random")
    tools.waldump("--restore-command", f"echo %p >> paths; cp {work.wal}/%f %p", "-n", 1,
                  "-s", work.start_lsn, env={"TMPDIR": ""}, cwd=scratch)
    assert (scratch / "paths").read_text().startswith("/tmp/walkit-restore-")


def test_waldump_takes_a_restore_command(workloads, release, tools):
    workload = workloads("random")
    files = segments_in(workload.wal)
    fetch = ["--restore-command", f"cp {workload.wal}/%f %p"]
    span = ["-s", workload.start_lsn, "-e", workload.end_lsn]
    assert_same_text(tools.waldump(*fetch, *span).stdout,
                     pg_waldump(release, "-p", workload.wal, *span))
    assert_same_text(tools.waldump(*fetch, files[1].name).stdout, pg_waldump(release, files[1]))
    assert "pg_catalog." in tools.waldump(*fetch, "-D", workload.base, "--stats=relation").stdout
    assert "needs --start" in tools.waldump(*fetch, status=2).stderr
    assert "no segment that holds" in tools.waldump(*fetch, "-s", "9/0", status=2).stderr


def test_pagediff_names_the_same_records_by_a_restore_command(workloads, tools):
    workload = workloads("random")

    def findings(*wal):
        result = tools.pagediff(workload.base, workload.primary, "--json", "-n", 300, *wal,
                                status=1)
        return [line for line in json_lines(result) if line["type"] == "finding"]

    by_command = findings("--restore-command", f"cp {workload.wal}/%f %p")
    assert by_command == findings("-p", workload.wal) != findings()


def test_unknown_placeholders_are_refused(replay):
    assert '"%s"' in replay("cp %s %p", status=2).stderr
