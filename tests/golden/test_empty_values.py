"""A shell variable that is not set leaves an option with an empty value."""

import re

import pytest

from harness import Tools, run
from pagediff_support import snapshot
from walload_support import tuples


def test_init_does_not_take_an_empty_path_for_the_current_cluster(tools, tmp_path):
    tools.walload("--init", tmp_path, "--pg-version", 18, "-N")
    before = snapshot(tmp_path)
    run([tools.walload.path, "--init", "", "--pg-version", 17], cwd=tmp_path, status=2)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", Tools.NAMES)
def test_only_null_and_quote_take_an_empty_value(tools, tmp_path, name):
    tool = getattr(tools, name)
    options = re.findall(r"^  (?:-.,|   ) (--[-\w]+)=", tool("--help").stdout, re.M)
    assert len(options) > 5
    for option in set(options) - {"--null", "--quote"}:
        refusal = run([tool.path, option, ""], cwd=tmp_path, status=2).stderr
        assert f"the value of {option} is empty" in refusal


@pytest.mark.parametrize("spelling", [["--null", ""], ["--null="]])
def test_null_may_be_empty(tools, tmp_path, spelling):
    tools.walload("--init", tmp_path, "--pg-version", 18, "-N")
    tools.walload("-D", tmp_path, "--columns", "a int, b int", "-N", *spelling, "-", input="7\t\n")
    [[row]] = tuples(tmp_path / "base/5/16384")
    assert row[5:] == b"\x01\x07\0\0\0"  # The bitmap of columns that are not NULL, and the first.
