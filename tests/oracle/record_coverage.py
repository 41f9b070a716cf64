"""Keeps docs/record-types.md true. Run it with `./dev coverage`.

A redo test that has passed hands its WAL to note_records. Normally that checks what the table
says of the test. Under this script it writes down what pg_waldump found, and the script makes the
table from those notes.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import RELEASES, Release

ROOT = Path(__file__).parent.parent.parent
TABLE = ROOT / "docs" / "record-types.md"
NOTES_VARIABLE = "WALKIT_COVERAGE_NOTES"
TEST_FILES = ("test_redo.py", "test_redo_rare.py")
UNTESTED = "none"

INTRODUCTION = """\
# Record types

walkit decodes, describes and replays every record type below. The last column names a test that
replays the type and requires the same bytes as the server's own recovery, in
`tests/oracle/test_redo.py` or `test_redo_rare.py`.

`./dev coverage` makes this page from what `pg_waldump` finds in each test's WAL. A test fails if
its WAL stops holding a type that is listed for it.

| Record type | Releases | Test |
|---|---|---|
"""


def record_types_in(release: Release, *waldump_arguments: object) -> set[str]:
    """Names such as "Btree/SPLIT_L", for the records that pg_waldump finds."""
    statistics = release.waldump("--stats=record", *waldump_arguments).stdout
    return set(re.findall(r"^(\w+/[\w+]+) +[1-9]", statistics, re.MULTILINE))


def note_records(test: str, release: Release, types: set[str], *,
                 may_be_unlisted: bool = False) -> None:
    if notes := os.environ.get(NOTES_VARIABLE):
        (Path(notes) / f"{test} {release.name}").write_text(json.dumps(sorted(types)))
        return
    rows = re.findall(rf"^\| (\S+) \| (\d+)(?: to (\d+))? \| `{test}` \|$", TABLE.read_text(),
                      re.MULTILINE)
    listed = {name for name, first, last in rows
              if int(first) <= release.major <= int(last or first)}
    named = set(re.findall(r"`(test_\w+)`", TABLE.read_text()))
    sources = "".join((Path(__file__).parent / name).read_text() for name in TEST_FILES)
    assert all(f"def {name}(" in sources for name in named), f"{TABLE.name} names a lost test"
    assert listed or (may_be_unlisted and test not in named), (
        f"{TABLE.name} has no row of release {release.major} for {test}")
    assert listed <= types, f"{TABLE.name} lists types that this test missed: {listed - types}"


def _known_types(build: Path) -> list[tuple[str, range]]:
    listing = subprocess.check_output([build / "bin" / "unit_tests", "[.list]"], text=True)
    return [(name, range(int(first), int(last) + 1))
            for name, first, last in re.findall(r"^type (\S+) (\d+) (\d+)$", listing, re.MULTILINE)]


def _tests_by_type(notes: Path) -> dict[tuple[str, str], set[str]]:
    """For each (record type, release), the tests that reached it."""
    tests = defaultdict(set)
    for note in notes.iterdir():
        test, release = note.name.split()
        for name in json.loads(note.read_text()):
            tests[name, release].add(test)
    return tests


def _rows(name: str, majors: range, tests: dict[tuple[str, str], set[str]],
          preferred: list[str]) -> list[str]:
    """One row if one test reaches the type in all releases, or else one for each major."""

    def common_test(span: range) -> str:
        reached = [tests[name, release] for release in RELEASES if int(release[:2]) in span]
        return next((f"`{test}`" for test in preferred if all(test in each for each in reached)),
                    UNTESTED)

    spans = [majors] if common_test(majors) != UNTESTED else [range(m, m + 1) for m in majors]
    return [f"| {name} | {span[0]}{f' to {span[-1]}' if len(span) > 1 else ''} "
            f"| {common_test(span)} |" for span in spans]


def main() -> int:
    build = Path(os.environ.get("WALKIT_BUILD", ROOT / "build"))
    files = [Path(__file__).parent / name for name in TEST_FILES]
    with tempfile.TemporaryDirectory() as notes:
        subprocess.run([sys.executable, "-m", "pytest", "-q", "--release=all", *files,
                        *sys.argv[1:]], env=os.environ | {NOTES_VARIABLE: notes}, check=True)
        tests = _tests_by_type(Path(notes))
    preferred = [test for file in files
                 for test in re.findall(r"^def (test_\w+)", file.read_text(), re.MULTILINE)]
    rows = [row for name, majors in _known_types(build)
            for row in _rows(name, majors, tests, preferred)]
    TABLE.write_text(INTRODUCTION + "\n".join(rows) + "\n")
    untested = [row for row in rows if row.endswith(f" {UNTESTED} |")]
    for row in untested:
        print(f"no test reaches {row}", file=sys.stderr)
    return 1 if untested else 0


if __name__ == "__main__":
    sys.exit(main())
