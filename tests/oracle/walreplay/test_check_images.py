"""walreplay --check-images, on WAL that a server wrote with wal_consistency_checking."""

import json
import re

import pytest

from harness import Server, copy_tree, parse_lsn, record_workload
from harness.crafting import edit_page, edit_record
from harness.random_sql import run_random_sql

CHECKED = {"wal_consistency_checking": "all"}


def images_for_checking(workload):
    text = workload.release.waldump("-p", workload.wal, "-s", workload.start_lsn,
                                    "-e", workload.end_lsn).stdout
    return text.count("FPW for WAL verification")


def test_every_page_that_redo_builds_equals_its_image(release, clusters, tools, scratch):
    cluster = clusters.create(scratch / "new", checksums=True,
                              settings=CHECKED | {"deadlock_timeout": "5ms"})
    workload = record_workload(release, cluster, scratch / "workload",
                               lambda server, _: run_random_sql(server, release.major, steps=25))
    data = workload.copy_base(scratch / "data")

    result = tools.walreplay(*workload.replay_arguments(data), "--check-images", "--json", "-j", 4)

    summary = json.loads(result.stdout)
    assert summary["images_checked"] == images_for_checking(workload) > 5000
    assert (summary["images_different"], summary["image_findings"]) == (0, [])
    # An image that is only there for checking must not stand in for redo.
    workload.assert_recovered(data)


@pytest.fixture(scope="session")
def three_inserts(release, clusters, release_scratch):
    """With the table's file, and the LSNs of the three records. No image is there to be applied."""
    cluster = clusters.create(release_scratch / "three-inserts-new",
                              settings=CHECKED | {"full_page_writes": "off"})
    with Server(release, cluster) as server:
        file = server.sql("""CREATE TABLE t (word text); INSERT INTO t VALUES ('in the base');
                             SELECT pg_relation_filepath('t')""")
    workload = record_workload(
        release, cluster, release_scratch / "three-inserts", lambda server, _: server.sql(
            "SELECT pg_switch_wal(); INSERT INTO t VALUES ('first'), ('second'), ('third')"))
    text = release.waldump("-p", workload.wal, "-s", workload.start_lsn,
                           "-e", workload.end_lsn).stdout
    return workload, file, re.findall(r"lsn: (\S+), .*desc: INSERT", text)


@pytest.mark.one_release
def test_a_record_that_contradicts_its_image_is_named(three_inserts, tools, scratch):
    workload, file, inserts = three_inserts
    data, wal = workload.copy_base(scratch / "data"), copy_tree(workload.wal, scratch / "wal")
    with edit_record(wal, parse_lsn(inserts[1]), workload.segment_size) as record:
        record.body[record.body.rindex(b"second")] = ord("S")

    result = tools.walreplay("-D", data, "-p", wal, "-N", "--check-images", "--json", status=1)

    summary = json.loads(result.stdout)
    assert summary["images_different"] == 2
    [finding] = summary["image_findings"]
    assert parse_lsn(finding["lsn"]) == parse_lsn(inserts[1])
    assert (finding["record"], finding["fork"], finding["block"]) == ("Heap/INSERT", "main", 0)
    assert file.endswith(f"/{finding['relation']['relfilenode']}")
    [difference] = finding["differences"]
    assert (difference["item"], difference["field"]) == (3, "data")
    assert b"Second".hex() in difference["redo"] and b"second".hex() in difference["image"]


@pytest.mark.one_release
def test_a_wrong_field_in_the_base_is_named(three_inserts, tools, scratch):
    workload, file, _ = three_inserts
    data = workload.copy_base(scratch / "data")
    with edit_page(data / file, 0) as page:
        xmax = int.from_bytes(page[14:16], "little") + 4
        page[xmax:xmax + 4] = (741).to_bytes(4, "little")

    result = tools.walreplay(*workload.replay_arguments(data), "--check-images", status=1)

    assert re.search(r"Heap/INSERT record at \S+, \S+ block 0 \(redo / image\):\n"
                     r"  item 1, xmax: 741 / 0\n", result.stdout)
    assert "3 different" in result.stdout


@pytest.mark.one_release
def test_wal_without_images_to_check_is_pointed_out(workloads, tools, scratch):
    workload = workloads("pgbench")
    result = tools.walreplay(*workload.replay_arguments(workload.copy_base(scratch / "data")),
                             "--check-images")
    assert "wal_consistency_checking" in result.stderr
