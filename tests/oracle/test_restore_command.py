"""WAL fetched by a shell command."""

import pytest

from harness import make_directory
from waldump_support import segments_in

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


def test_unknown_placeholders_are_refused(replay):
    assert '"%s"' in replay("cp %s %p", status=2).stderr
