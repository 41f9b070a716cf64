"""Compares what WAL determines in two data directories, as plain bytes and without walkit."""

import filecmp
import hashlib
import os
import re
from pathlib import Path

from .minors import GIST_TUPLES_DELETED, version_that_ran_in
from .pages import PAGE_SIZE as PAGE_SIZE
from .pages import first_block_of, pages_of, with_gist_tuples_deleted

LOGGED_DIRECTORIES = ("base", "global", "pg_tblspc", "pg_xact", "pg_multixact", "pg_commit_ts",
                      "pg_twophase", "pg_logical")
# The control file holds the time of the run; the other is a cache that each start deletes.
NOT_LOGGED = ("pg_control", "pg_internal.init")
FSM_SEARCH_HINT = slice(24, 28)


def is_free_space_map(name: str) -> bool:
    return re.search(r"_fsm(\.\d+)?$", name) is not None


def logged_files(data: Path, *, checksums: bool) -> list[str]:
    """The files that recovery determines, relative to `data` and through tablespace links.

    With checksums the server drops some changes to the free space map, so its content is no
    reference.
    """
    return sorted(
        os.path.relpath(os.path.join(folder, name), data)
        for top in LOGGED_DIRECTORIES
        for folder, _, names in os.walk(data / top, followlinks=True)
        for name in names
        if name not in NOT_LOGGED and not (checksums and is_free_space_map(name)))


def logged_bytes(data: Path, name: str) -> bytes:
    """A file's content, with the search hints zeroed if it is a free space map."""
    content = (data / name).read_bytes()
    if not is_free_space_map(name):
        return content
    pages = [bytearray(content[at:at + PAGE_SIZE]) for at in range(0, len(content), PAGE_SIZE)]
    for page in pages:
        page[FSM_SEARCH_HINT] = bytes(len(page[FSM_SEARCH_HINT]))
    return b"".join(pages)


def snapshot(directory: Path) -> dict[str, bytes]:
    """A digest of every file, and every link's target, to show that nothing has changed."""
    return {str(path.relative_to(directory)):
            bytes(path.readlink()) if path.is_symlink()
            else b"" if path.is_dir() else hashlib.sha1(path.read_bytes()).digest()
            for path in directory.rglob("*")}


def _describe(expected: bytes, actual: bytes) -> str:
    if len(expected) != len(actual):
        return f"{len(actual)} bytes, expected {len(expected)}"
    starts = [at for at in range(0, len(expected), PAGE_SIZE)
              if expected[at:at + PAGE_SIZE] != actual[at:at + PAGE_SIZE]]
    places = [at for at in range(starts[0], min(starts[0] + PAGE_SIZE, len(expected)))
              if expected[at] != actual[at]]
    shown = ", ".join(f"{at % PAGE_SIZE}: {actual[at]:02x} not {expected[at]:02x}"
                      for at in places[:8])
    return (f"{len(starts)} blocks differ; block {starts[0] // PAGE_SIZE} in {len(places)} bytes "
            f"({shown})")


def as_that_minor_writes(found: bytes, wanted: bytes, name: str, expected: Path) -> bytes:
    """Sets the one bit that the server in `expected` sets and its major's newest minor does not."""
    version = version_that_ran_in(expected)
    if version is None or not GIST_TUPLES_DELETED.affects(*version) or len(found) != len(wanted):
        return found
    return b"".join(
        theirs if theirs == ours or theirs == with_gist_tuples_deleted(ours, block) else ours
        for block, (ours, theirs) in enumerate(zip(pages_of(found), pages_of(wanted)),
                                               first_block_of(name)))


def logged_file_differences(expected: Path, actual: Path, *, checksums: bool) -> list[str]:
    """With checksums, free space maps are compared only by their existence and length."""
    expected_names = set(logged_files(expected, checksums=False))
    actual_names = set(logged_files(actual, checksums=False))
    filecmp.clear_cache()
    assert expected_names, f"{expected} holds no logged file"
    differences = [f"{name}: missing" for name in expected_names - actual_names]
    differences += [f"{name}: should not exist" for name in actual_names - expected_names]
    for name in expected_names & actual_names:
        # Without holding a file of a gigabyte in memory.
        if filecmp.cmp(expected / name, actual / name, shallow=False):
            continue
        wanted, found = logged_bytes(expected, name), logged_bytes(actual, name)
        if checksums and is_free_space_map(name) and len(wanted) == len(found):
            continue
        found = as_that_minor_writes(found, wanted, name, expected)
        if wanted != found:
            differences.append(f"{name}: {_describe(wanted, found)}")
    return sorted(differences)


def assert_same_logged_files(expected: Path, actual: Path, *, checksums: bool) -> None:
    differences = logged_file_differences(expected, actual, checksums=checksums)
    assert not differences, f"{len(differences)} files differ:\n" + "\n".join(differences[:40])
