"""Runs the formatter and the linters on the whole tree, or on the named folders.

clang-tidy spends most of its time in library headers, so it reads each folder as the one unit
that CMake's unity build makes of it.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Check = tuple[str, Sequence[object]]


def source_files(folders: Sequence[str]) -> list[Path]:
    names = subprocess.check_output(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *folders],
        cwd=ROOT, text=True)
    return [ROOT / name for name in names.splitlines() if (ROOT / name).exists()]


def translation_units(build: Path) -> dict[Path, list[Path]]:
    """Each file that the compiler is given, with the sources in it."""
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit.is_relative_to(build):
            units[unit] = [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]
        else:
            units[unit] = [unit]
    return units


def cpp_checks(files: Sequence[Path], build: Path, folders: Sequence[str]) -> list[Check]:
    code = [file for file in files if file.suffix in (".cpp", ".h")]
    sources = {file for file in code if file.suffix == ".cpp"}
    units = translation_units(build)
    if unbuilt := sources.difference(*units.values()):
        sys.exit(f"lint: no target builds {', '.join(map(str, sorted(unbuilt)))}")
    # Findings in another folder's headers are left to that folder.
    own = "|".join(re.escape(os.path.normpath(ROOT / folder)) for folder in folders or ["."])
    tidy = ["clang-tidy", "--quiet", "-p", build, f"--config-file={ROOT / '.clang-tidy'}",
            f"--header-filter=^({own})", "--extra-arg=-Wno-unknown-warning-option"]
    # A source that several programs share is read once, and the longest units start first.
    distinct = {tuple(members): unit for unit, members in units.items()
                if sources.intersection(members)}
    checks: list[Check] = [
        (f"clang-tidy {members[0].parent.relative_to(ROOT)}", [*tidy, distinct[members]])
        for members in sorted(distinct, key=len, reverse=True)]
    if code:
        checks.append(("clang-format", ["clang-format", "--dry-run", "--Werror", *code]))
    return checks


def script_checks(files: Sequence[Path]) -> list[Check]:
    python = [file for file in files if file.suffix == ".py"]
    typed = [file for file in python if not file.name.startswith(("test_", "conftest"))]
    shell = [file for file in files
             if file.suffix in (".sh", ".bash") or file in (ROOT / "dev", ROOT / ".ci/run")]
    linters = [
        ("flake8", [sys.executable, "-m", "flake8"], python),
        ("mypy", [sys.executable, "-m", "mypy"], typed),
        ("shellcheck", ["shellcheck", "--external-sources"], shell),
    ]
    return [(name, [*command, *inputs]) for name, command, inputs in linters if inputs]


def passes(check: Check) -> bool:
    name, command = check
    done = subprocess.run([str(word) for word in command], cwd=ROOT, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode != 0:
        print(f"FAILED {name}\n{done.stdout.replace(f'{ROOT}/', '')}", flush=True)
    return done.returncode == 0


def main() -> int:
    build, folders = Path(sys.argv[1]).resolve(), sys.argv[2:]
    files = source_files(folders)
    checks = script_checks(files) + cpp_checks(files, build, folders)
    if not checks:
        sys.exit(f"lint: nothing to check in {' '.join(folders)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, checks))
    print(f"lint: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
