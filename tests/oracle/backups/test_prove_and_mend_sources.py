"""--prove and --mend on tar files, incremental backups and buckets, all with a tablespace."""

import shutil

import pytest

from backup_support import (assert_mended, assert_proved, assert_rows_at_end, copy_of_primary,
                            flip_bit, harmed, record_shop, space_of)
from harness import make_directory
from harness.compare import snapshot

pytestmark = pytest.mark.one_release


@pytest.fixture(scope="module")
def shop(clusters, release_scratch):
    return record_shop(clusters, release_scratch / "shop")


@pytest.mark.parametrize("name", ["gzip", "chain", "chain/sunday"])
def test_a_source_is_proved_and_mends(shop, tools, scratch, name):
    source = shop.folder / name
    assert_proved(shop, tools, source, "-p", shop.wal)
    assert_mended(shop, tools, source, scratch / "data", "-p", shop.wal)


def test_damage_anywhere_in_a_source_fails_the_proof(shop, release, tools, scratch):
    tablespace = shop.files["notes"].split("/")[1]
    # The newest backup of a chain has none of this table's blocks.
    oldest = "sunday" if release.major >= 17 else "friday"
    for name, file, at in [("gzip", f"gzip/{tablespace}.tar.gz", None),
                           ("gzip", f"gzip/{tablespace}.tar.gz", -6),  # In gzip's own checksum.
                           ("chain", f"chain/{oldest}/{shop.files['still']}", None),
                           ("chain/sunday", f"chain/sunday/{shop.files['notes']}", None)]:
        with harmed(shop.folder / file, lambda path: flip_bit(path, at), scratch):
            text = tools.walreplay("--prove", "-D", shop.folder / name, "-p", shop.wal,
                                   status=1).stdout
        assert text.startswith("manifest  FAILED") and file.rpartition("/")[2] in text


def test_a_lost_tablespace_is_mended_once_its_link_leads_somewhere(shop, tools, scratch):
    data = copy_of_primary(shop, scratch / "data")
    shutil.rmtree(space_of(data))
    arguments = ("--mend", "-N", data, "--from", shop.folder / "gzip", "-p", shop.wal)
    before = snapshot(data)
    assert "leads nowhere; make it a link" in tools.pagediff(*arguments, status=2).stderr
    assert snapshot(data) == before
    make_directory(space_of(data))
    tools.pagediff(*arguments)
    assert_rows_at_end(shop, data)


def test_a_bucket_serves_and_its_failures_are_no_verdict(shop, minio, proxy, tools, scratch):
    backup = minio.upload(shop.folder / "gzip", "proof/backup")
    wal = minio.upload(shop.wal, "proof/wal")
    assert_proved(shop, tools, backup, "-p", wal, env=proxy.env)
    assert_mended(shop, tools, backup, scratch / "data", "-p", wal, env=proxy.env)
    last = max(shop.wal.glob("?" * 24)).name
    for victim in (last, "backup_manifest", "base.tar.gz"):
        proxy.fault = lambda request: 403 if victim in request.target else None
        assert "403" in tools.walreplay("--prove", "-D", backup, "-p", wal, env=proxy.env,
                                        status=2).stderr
    proxy.fault = lambda request: 403 if last in request.target else None
    local = shop.folder / "chain/sunday"
    assert "403" in tools.pagediff("--check", local, "-p", wal, env=proxy.env, status=2).stderr
    no_key = proxy.env | {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    assert "no credentials" in tools.walreplay("--prove", "-D", local, "-p", wal, env=no_key,
                                               status=2).stderr
