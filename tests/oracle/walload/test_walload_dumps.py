"""What pg_dump wrote loads, and pg_dump then writes the same again."""

import gzip
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import Server, copy_tree, make_directory, run
from harness.compare import snapshot
from rows_support import SHOP, SHOP_TABLES, all_rows
from walload_support import write_input

RAILS = (Path(__file__).parents[1] / "workloads/rails.sql").read_text()


def dumped_data(server, database, *options):
    """A plain dump's data, without the lines that change from run to run."""
    text = server.client("pg_dump", "--data-only", *options, database).stdout
    return re.sub(r"^\\(un)?restrict .*\n", "", text, flags=re.M)


@dataclass
class Shop:
    folder: Path
    data: str
    forms: list[str]

    def empty_copy(self, data):
        """The schema in the databases shop and latin, and no rows."""
        return copy_tree(self.folder / "empty", data)


@pytest.fixture(scope="module")
def shop(release, clusters, release_scratch):
    folder = make_directory(release_scratch / "dumped-shop")
    forms = {"custom": ["-Fc"], "custom-bare": ["-Fc", "-Z0"], "directory": ["-Fd", "-j2"],
             "tar": ["-Ft"],
             "plain": [], "plain.gz": ["-Z1"], "via-root": ["-Fc", "--load-via-partition-root"]}
    if release.major >= 16:
        forms |= {f"{name}-{codec}": [option, "-Z", codec] for codec in ("lz4", "zstd")
                  for name, option in (("custom", "-Fc"), ("directory", "-Fd"), ("plain", "-Fp"))
                  if release.is_built_with(codec)}
    others = {"inserts": ["--inserts", "-t", "lines"], "schema": ["-s"],
              "inserts-custom": ["-Fc", "--inserts", "-t", "lines"], "latin": ["-E", "LATIN1"]}
    with Server(release, clusters.create(folder / "empty", checksums=True)) as server:
        server.sql("CREATE DATABASE source; CREATE DATABASE shop; "
                   "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
        server.sql(RAILS, database="source")
        for name, options in (forms | others).items():
            server.client("pg_dump", *options, "--no-sync", "-f", folder / name, "source")
        # Written to a pipe, an archive lacks the places of its blocks.
        piped = server.client("pg_dump", "-Fc", "source").stdout
        (folder / "piped").write_bytes(piped.encode(errors="surrogateescape"))
        (folder / "tar.gz").write_bytes(gzip.compress((folder / "tar").read_bytes(), 1))
        for database in ("shop", "latin"):
            server.client("pg_restore", "--schema-only", "-d", database, folder / "custom")
        data = dumped_data(server, "source")
        server.sql("DROP DATABASE source")
    return Shop(folder, data, [*forms, "piped", "latin", "tar.gz"])


def load_dump(tools, data, dump, *options, database="shop", **more):
    return tools.walload("-D", data, "-d", database, "-N", "--defer-indexes", "--dump", dump,
                         *options, **more)


def finish(server, output, database="shop"):
    """Does what walload's summary says."""
    for command in re.findall(r"^once the server is up, run: (.*)$", output, re.M):
        if command.endswith(";"):
            server.sql(command, database=database)
        else:
            run(["bash", "-eo", "pipefail", "-c", command],
                env=server.client_env | {"PATH": f"{server.release.bin}:/usr/bin:/bin"})


@pytest.mark.parametrize("form, database", [("custom", "shop"), ("plain", "latin"),
                                            ("tar", "shop")])
def test_a_dump_loads_and_dumps_again_the_same(release, shop, tools, scratch, form, database):
    data = shop.empty_copy(scratch / "data")
    output = load_dump(tools, data, shop.folder / form, database=database).stdout
    for left in ("the materialized view public.totals", "the large objects", 'trigger "stamp"'):
        assert re.search(f"^skipped .*{left}", output, re.M)
    with Server(release, data) as server:
        server.sql("CREATE EXTENSION pg_visibility; CREATE EXTENSION amcheck", database=database)
        unfrozen = server.sql("SELECT count(*) FROM pg_visibility_map('users') "
                              "WHERE NOT all_frozen", database=database)
        assert (unfrozen == "0") == (release.major >= 14)
        finish(server, output, database)
        assert dumped_data(server, database, "-E", "UTF8") == shop.data
        assert server.sql("""
            SELECT count(bt_index_parent_check(oid, true)) FROM pg_class
             WHERE relam = 403 AND relkind = 'i' AND oid >= 16384 AND relname !~ '^pg_toast';
            SELECT count(*) FROM pg_index WHERE NOT indisvalid;
            SELECT count(*) FROM totals;
            SELECT count(*) FROM orders WHERE gross = net * 2;
            """, database=database).split() == ["7", "0", "2000", "5000"]


def test_every_form_gives_the_same_files(shop, tools, scratch):
    def loaded(dump, **more):
        data = shop.empty_copy(scratch / "data")
        load_dump(tools, data, dump, "-j", 1, "-t", "users", **more)
        files = snapshot(data / "base")
        run(["rm", "-r", data])
        return files

    expected = loaded(shop.folder / "custom")
    assert expected != snapshot(shop.folder / "empty/base")
    for form in shop.forms[1:]:
        assert loaded(shop.folder / form) == expected, form
    plain = (shop.folder / "plain").read_bytes()
    for content in (plain.replace(b"\n", b"\r\n"), (shop.folder / "piped").read_bytes(),
                    gzip.compress((shop.folder / "custom").read_bytes(), 1)):
        assert loaded("-", input=content) == expected


@pytest.mark.one_release
@pytest.mark.parametrize("form", ["directory", "via-root", "plain"])
def test_picked_tables_bring_their_partitions_and_sequences(release, shop, tools, scratch, form):
    data = shop.empty_copy(scratch / "data")
    output = load_dump(tools, data, shop.folder / form, "-t", "events", "-t", "lines").stdout
    assert "large objects" not in output
    with Server(release, data) as server:
        assert server.sql("""SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM lines),
            (SELECT count(*) FROM users), nextval('events_id_seq'), nextval('users_id_seq')""",
                          database="shop") == "500|7|0|501|1"


@pytest.mark.one_release
def test_a_dump_that_is_not_whole_loads_nothing(shop, tools, scratch):
    data = shop.empty_copy(scratch / "data")
    before = snapshot(data)

    def refusal(dump, *options, **more):
        return load_dump(tools, data, dump, *options, status=2, **more).stderr

    for form in ("custom", "custom-bare", "custom-lz4", "custom-zstd", "plain", "plain.gz", "tar"):
        if form in shop.forms:
            content = (shop.folder / form).read_bytes()
            for share in (0.002, 0.5):
                cut = write_input(scratch / "cut", content[:int(len(content) * share)])
                assert "cut short" in refusal(cut), (form, share)
    plain = (shop.folder / "plain").read_bytes()
    assert "closing comment" in refusal("-", input=plain[:plain.index(b"COPY public.users")])
    custom = bytearray((shop.folder / "custom").read_bytes())
    custom[len(custom) // 2] ^= 1
    assert "rows of public.orders" in refusal("-", input=bytes(custom))
    custom[6] = 99
    assert "archive version 1.99" in refusal("-", input=bytes(custom))
    directory = copy_tree(shop.folder / "directory", scratch / "directory")
    largest = max(directory.iterdir(), key=lambda path: path.stat().st_size)
    rows = gzip.decompress(largest.read_bytes())
    largest.unlink()
    assert "is missing" in refusal(directory)
    largest.with_suffix("").write_bytes(rows[:rows.index(b"\n", 5000) + 1])
    assert "cut short before the end of these rows" in refusal(directory)
    assert "name its file" in refusal("-", input=(shop.folder / "tar").read_bytes())
    # Only gzip's checksum, far behind the last row, shows that this name has changed.
    for form in ("custom-bare", "tar"):
        packed = gzip.compress((shop.folder / form).read_bytes() + bytes(1 << 20), 0)
        changed = write_input(scratch / "changed", packed.replace(b"User77@", b"Uxer77@", 1))
        assert "incorrect data check" in refusal(changed), form
    for form, cause in (("inserts", "--inserts"), ("schema", "schema alone"),
                        ("inserts-custom", "--inserts"), ("directory/toc.dat", "name its folder")):
        assert cause in refusal(shop.folder / form)
    assert "restore the schema first" in refusal(shop.folder / "custom", database="postgres")
    assert "holds no rows for totals" in refusal(shop.folder / "custom", "-t", "totals")
    assert "does not go with --dump" in refusal(shop.folder / "custom", "--format", "csv")
    for form in ("custom", "directory", "plain", "plain.gz", "tar"):
        assert "load it with --dump" in tools.walload(
            "-D", data, "-d", "shop", "-t", "lines", shop.folder / form, status=2).stderr
    assert snapshot(data) == before


@pytest.mark.one_release
def test_rejects_overwrite_nothing_that_is_still_needed(shop, tools, scratch):
    data = shop.empty_copy(scratch / "data")
    directory = copy_tree(shop.folder / "directory", scratch / "directory")
    dump = write_input(scratch / "dump", (shop.folder / "custom").read_bytes())
    earlier = write_input(scratch / "earlier", "the rows that another load set aside\n")
    (scratch / "link").symlink_to(dump)
    cut = write_input(scratch / "cut", dump.read_bytes()[:dump.stat().st_size // 2])
    before = snapshot(scratch)
    for source, rejects, cause in ((dump, scratch / "link", "would overwrite the dump"),
                                   (directory, directory / "toc.dat", "would overwrite the dump"),
                                   (dump, data / "PG_VERSION", "overwrite the data directory"),
                                   (dump, "/dev/null", "needs a plain file"),
                                   (cut, earlier, "cut short")):
        assert cause in load_dump(tools, data, source, "--rejects", rejects, status=2).stderr
    assert snapshot(scratch) == before


@pytest.mark.one_release
def test_a_dump_that_is_loaded_twice_gets_a_warning(shop, tools, scratch):
    data = shop.empty_copy(scratch / "data")
    first, second = (load_dump(tools, data, shop.folder / "custom", "-t", "lines", "-P").stderr
                     for _ in range(2))
    assert re.fullmatch(r"7 rows, .* read, \d+ s\n", first)
    assert "public.lines was not empty" in second


def test_the_tables_of_everything_sql_dump_again_the_same(release, workloads, clusters, tools,
                                                          scratch):
    source = workloads("everything").copy_primary(scratch / "source")
    dump, data = scratch / "dump", clusters.create(scratch / "data")
    with Server(release, source) as server:
        for gid in server.sql("SELECT gid FROM pg_prepared_xacts").split("\n"):
            if gid:
                server.sql(f"ROLLBACK PREPARED '{gid}'")
        server.client("pg_dump", "-Fc", "--no-sync", "-f", dump)
        expected = dumped_data(server, "postgres")
    restore = ("pg_restore", "--no-tablespaces", "--no-owner", "--no-acl", "-d", "postgres", dump)
    with Server(release, data) as server:
        server.client(*restore, "--section=pre-data")
    load_dump(tools, data, dump, database="postgres")
    with Server(release, data) as server:
        # Before the rest, which draws from a sequence. Without foreign keys the order may differ.
        found = dumped_data(server, "postgres").split("\n--\n")
        assert len(found) > 30 and sorted(found) == sorted(expected.split("\n--\n"))
        server.client(*restore, "--section=post-data")


@pytest.mark.one_release
def test_what_walrows_wrote_loads_back_unchanged(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    formats = {"text": [], "csv": ["--format", "csv", "--header"]}
    with Server(release, data) as server:
        server.sql(SHOP)
        expected = all_rows(server)
        for name in formats:
            server.sql(f"CREATE DATABASE {name}")
            server.sql(server.client("pg_dump", "-s").stdout, database=name)
    for name, options in formats.items():
        for table in SHOP_TABLES:
            written = tools.walrows("-D", data, "-d", "postgres", "-t", table, *options,
                                    "-o", scratch / f"{name}-{table}").stdout
            files = [line.split("\t")[0] for line in written.splitlines() if "\t" in line]
            tools.walload("-D", data, "-d", name, "-N", "-t", table, *options, *files)
    with Server(release, data) as server:
        assert [all_rows(server, name) for name in formats] == [expected] * 2
