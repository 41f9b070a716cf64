"""Each tool against what real servers and their programs left in fixtures/."""

import re
import shutil
from itertools import zip_longest

import pytest

from golden.fixture import FIXTURES, unpack_fixture
from golden.pages import differs_by_minor, page_hashes
from harness import RELEASES, copy_tree

# (rows, frozen) for each COPY command, as in fixtures/workload.sql.
COPIES = {
    "a": [(12, True)],
    "b": [(6, False), (6, True)],
    "c": [(5, True), (1, False), (6, True)],
    "d": [(3, True), (1, False), (8, True)],
}


def for_releases(names):
    return pytest.mark.parametrize(
        "golden", [pytest.param(name, marks=pytest.mark.xdist_group(f"golden-{name}"))
                   for name in names], indirect=True)


@pytest.fixture(scope="module")
def golden(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    yield unpack_fixture(request.param, folder)
    shutil.rmtree(folder)


@pytest.fixture
def work(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def replay(tools, golden, work, *options):
    data = copy_tree(golden.folder / "base", work / "data")
    (work / "tablespace").mkdir()
    tools.walreplay("-D", data, "-p", golden.folder / "wal", "--no-sync",
                    "-T", f"{golden.tablespace}={work / 'tablespace'}", *options)
    return data


def test_the_fixtures_are_small():
    assert 0 < sum(path.stat().st_size for path in FIXTURES.glob("*.zst")) <= 15_000_000


@for_releases(RELEASES)
def test_a_fixture_holds_all_22_resource_managers(golden):
    text = (golden.folder / "waldump-plain.txt").read_text()
    assert len(set(re.findall(r"^rmgr: (\w+)", text, re.M))) == 22


@pytest.mark.parametrize("name, options",
                         [("plain", []), ("blocks", ["-b"]), ("stats", ["--stats=record"])])
@for_releases(RELEASES)
def test_waldump_prints_what_pg_waldump_printed(tools, golden, name, options):
    printed = tools.waldump("-p", golden.folder / "wal", "-s", golden.start_lsn, *options).stdout
    expected = (golden.folder / f"waldump-{name}.txt").read_text()
    for ours, theirs in zip_longest(printed.split("\n"), expected.split("\n")):
        assert ours == theirs


@pytest.mark.parametrize("options", [["-j", 1], ["-j", 4, "--memory", "16MB"]], ids=["j1", "j4"])
@for_releases(RELEASES)
def test_walreplay_builds_the_pages_that_the_server_built(tools, golden, work, options):
    data = replay(tools, golden, work, *options)
    built = page_hashes(data, checksums=golden.checksums)
    assert built.keys() == golden.pages.keys()
    assert [f"{name} block {block}" for name, pages in golden.pages.items()
            for block, (ours, theirs) in enumerate(zip_longest(built[name], pages))
            if ours != theirs and not differs_by_minor(golden, data, name, block)] == []


@for_releases(RELEASES)
def test_pagediff_tells_harmless_differences_from_real_ones(tools, golden, work):
    primary, data = golden.folder / "primary", replay(tools, golden, work)
    tools.pagediff(primary, data)
    tools.pagediff("--check", primary)
    tools.pagediff("--exact", primary, data, status=1)

    table = next(data.glob(f"base/*/{golden.copy_files['a']}"))
    content = table.read_bytes()
    table.write_bytes(content.replace(b"x   ", b"y   ", 1))
    assert "copy_a" in tools.pagediff(primary, data, status=1).stdout


def heap2_records(text, file):
    """The Heap2 lines about one relation file, without what differs between clusters."""
    found = re.findall(rf"^rmgr: Heap2 +len \(rec/tot\): +(\d+)/.*?desc: (.*/{file} .*)$", text,
                       re.M)
    return [(length, re.sub(r"rel \d+/\d+/\d+", "rel", rest)) for length, rest in found]


@pytest.mark.parametrize("scenario", COPIES)
@for_releases([name for name in RELEASES if name != "18.4"])  # walload writes 18 as 18.6 does.
def test_walload_logs_what_copy_logged(tools, golden, work, scenario):
    arguments = []
    for number, (rows, frozen) in enumerate(COPIES[scenario]):
        (work / f"{number}.tsv").write_text("".join(f"{row + 1}\tx\n" for row in range(rows)))
        arguments += ["--freeze" if frozen else "--no-freeze", work / f"{number}.tsv"]
    tools.walload("--init", work / "data", "--pg-version", golden.major, "--no-sync")
    tools.walload("-D", work / "data", "--columns", "a int, b char(1500)", "--no-sync", *arguments)

    expected = heap2_records((golden.folder / "waldump-plain.txt").read_text(),
                             golden.copy_files[scenario])
    assert len(expected) >= 3
    assert heap2_records(tools.waldump("-p", work / "data/pg_wal").stdout, 16384) == expected
