"""Another project builds the last commit from its git URL. This compiles all of walkit again."""

import shutil
from pathlib import Path

from harness import Tools, run

ROOT = Path(__file__).parents[2]

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(walkit GIT_REPOSITORY "{url}" GIT_TAG {commit})
FetchContent_MakeAvailable(walkit)
add_executable(count_records count_records.cpp)
target_link_libraries(count_records PRIVATE walkit::wal)
"""


def test_fetch_content_gives_the_library_and_the_tools(tmp_path):
    commit = run(["git", "-C", ROOT, "rev-parse", "HEAD"]).stdout.strip()
    (tmp_path / "CMakeLists.txt").write_text(PROJECT.format(url=ROOT.as_uri(), commit=commit))
    shutil.copy(ROOT / "examples/count_records.cpp", tmp_path)
    build = tmp_path / "build"
    run(["cmake", "-S", tmp_path, "-B", build, "-G", "Ninja"])
    run(["cmake", "--build", build], timeout=1800)

    tools = build / "_deps/walkit-build/bin"
    run(["bash", ROOT / "scripts/demo.sh"], cwd=tmp_path, env={"PATH": f"{tools}:/usr/bin:/bin"})
    assert all((tools / name).exists() for name in Tools.NAMES)
    run([tools / "walload", "--init", tmp_path / "empty", "--pg-version", 17, "--no-sync"])
    counted = run([build / "count_records", tmp_path / "empty/pg_wal"]).stdout
    assert counted == "XLOG/CHECKPOINT_SHUTDOWN 1\n"
    shutil.rmtree(build)
