"""The fuzz targets, without libFuzzer: on inputs that once failed, and on variants of the seeds."""

import os
import re
import shutil

import pytest

from fuzz.seeds import CRASHES, TARGETS, write_seeds

VARIANTS = {"record": 300, "log": 20, "files": 200, "pages": 10, "rows": 200,
            "indexes": 10, "dump": 200, "backup": 100, "values": 60, "tables": 40,
            "expressions": 60}
pytestmark = pytest.mark.xdist_group("fuzz")


@pytest.fixture(scope="module")
def seeds(tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    write_seeds(folder, tools["fuzz_replay"].path, ["13.23", "18.6"])
    yield folder
    shutil.rmtree(folder)


def replay(tools, target, folder, variants, tmp_path):
    """How many inputs the target took to their end, and how many it refused."""
    last = tmp_path / "last-input"
    result = tools["fuzz_replay"](target, folder, variants, status=None,
                                  env={"WALKIT_FUZZ_LAST": str(last)})
    assert result.returncode == 0, f"failed on {last}:\n{result.stderr[-4000:]}"
    return [int(count) for count in re.findall(r"\d+", result.stdout)]


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_accepts_its_seeds_and_survives_the_rest(target, seeds, tools, tmp_path):
    replay(tools, target, CRASHES / target, 0, tmp_path)
    accepted, refused = replay(tools, target, seeds / target, 0, tmp_path)
    # A few files are meant for one of two parsers, and a few records need a real cluster.
    assert accepted > 10 * refused and accepted > 15
    variants = VARIANTS[target] * int(os.environ.get("WALKIT_FUZZ_EFFORT", 1))
    replay(tools, target, seeds / target, variants, tmp_path)
