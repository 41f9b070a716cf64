"""A repository with block increments, which Debian's pgBackRest is too old to write.

pgBackRest 2.59.1 wrote it from PostgreSQL 18.6 under load: a full, a differential and an
incremental backup, bundled, gzipped and encrypted, with blocks of 8 and 16 kB. expected.json has
digests of the server's rows, and of the files after pgBackRest's restore and the server's recovery.
"""

import hashlib
import json
from pathlib import Path

import pytest

from backup_support import flip_bit, harmed, restore, restored_name
from backup_tools import SECRET
from harness import logged_files, run
from harness.compare import logged_bytes
from harness.process import temporary_directory

FIXTURE = Path(__file__).parents[2] / "fixtures" / "pgbackrest-blocks.tar.zst"


@pytest.fixture(scope="module")
def stored():
    with temporary_directory() as folder:
        run(["tar", "--no-same-owner", "-xf", FIXTURE, "-C", folder])
        yield folder / "repository", json.loads((folder / "expected.json").read_text())


def digest(content):
    return hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("number", range(3), ids=["full", "differential", "incremental"])
def test_block_increments_give_the_servers_files_and_rows(stored, tools, scratch, number):
    repository, expected = stored[0], stored[1][number]
    target, data = ["--target-name", expected["target"]], scratch / "data"
    assert restored_name(tools, repository, data, expected["tablespace"], *target,
                         env=SECRET) == expected["backup"]
    assert {name: digest(logged_bytes(data, name))[:16]
            for name in logged_files(data, checksums=False)} == expected["files"]
    for table, facts in expected["rows"].items():
        rows = sorted(tools.walrows("-D", repository, "-t", table, *target,
                                    env=SECRET).stdout.splitlines())
        assert {"count": len(rows), "sha256": digest("\n".join(rows).encode())} == facts


@pytest.mark.parametrize("number, places", [(1, range(9000, 300000, 50000)), (2, [40]), (2, [-20])],
                         ids=["old blocks", "new block", "map"])
def test_a_flipped_bit_in_a_block_increment_is_named(stored, tools, scratch, number, places):
    repository, expected = stored
    [file] = (repository / "backup/main" / expected[number]["backup"]).rglob("16385.pgbi")
    with harmed(file, lambda path: [flip_bit(path, at) for at in places], scratch):
        message = restore(tools, repository, scratch / "data", expected[2]["tablespace"], status=1,
                          env=SECRET).stderr
    assert "base/5/16385 of backup" in message and not (scratch / "data").exists()
