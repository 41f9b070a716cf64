"""Files as people save them load right, or are refused with the cause and the way round."""

import gzip
import os
import pty
import random
import select
import shutil
import signal
import subprocess
import sys

import pytest

from harness import Server, copy_tree, run
from harness.compare import snapshot
from waldump_support import read_screen
from walload_support import load, tuples, write_input

COLUMNS = "id int not null, full_name text, born date"
CLEAN = 'id,full_name,born\n1,"Ann, ""A""",2001-02-03\n2,"two\nlines",\n3,Zoë,1999-12-31\n'
CSV = ("--format", "csv", "--header")


@pytest.fixture
def scratch_load(tools, scratch):
    """Loads one file into a new scratch cluster. Returns the tuples, and standard error."""
    tools.walload("--init", scratch / "empty", "--pg-version", 18, "-N")

    def load_file(content, *options, columns=COLUMNS, status=0):
        shutil.rmtree(scratch / "data", ignore_errors=True)
        data = copy_tree(scratch / "empty", scratch / "data")
        result = tools.walload("-D", data, "--columns", columns, "-N", *options,
                               write_input(scratch / "in.csv", content), status=status)
        return tuples(data / "base/5/16384"), result.stderr

    return load_file


def line_ends(ending):
    return CLEAN.replace("\n", ending).replace(f"two{ending}", "two\n")


def test_saved_forms_give_the_rows_of_the_clean_file(scratch_load):
    clean = scratch_load(CLEAN, *CSV)
    assert len(clean[0][0]) == 3 and clean[1] == ""
    forms = [
        ("\ufeff" + CLEAN,), (line_ends("\r\n"),), (line_ends("\r"),), (CLEAN[:-1],),
        (CLEAN + "\n \r\n\n",), ("\n" + CLEAN.replace("\n3", "\n\n3"),),
        (gzip.compress(CLEAN.encode()),),
        (CLEAN.replace("id,full_name,born", 'ID," Full Name",Born'),),
        ('born,id,full_name\n2001-02-03,1,"Ann, ""A"""\n,2,"two\nlines"\n1999-12-31,3,Zoë\n',),
        (CLEAN.replace("2001-02-03", "3 Feb 2001").replace("1999-12-31", "12/31/1999"),),
        (CLEAN.replace("2001-02-03", "03.02.2001"), "--datestyle", "dmy"),
        (CLEAN.replace(",", ";").replace("Ann;", "Ann,"), "--delimiter", ";"),
        (CLEAN.encode("cp1252"), "--encoding", "WIN1252"),
        (CLEAN.encode("utf-16"), "--encoding", "UTF16"),
    ]
    for content, *options in forms:
        assert scratch_load(content, *CSV, *options) == clean, content


def test_a_title_above_the_header_is_skipped_and_rows_never_are(scratch_load):
    clean = scratch_load(CLEAN, *CSV)[0]
    for title, line in (("Customers\n", 2), ("sep=,\r\n", 2), ('"a\nb",,\nas of May,,\n,,\n\n', 6)):
        stored, error = scratch_load(title + CLEAN, *CSV)
        assert stored == clean and f"the header is in line {line};" in error
    for content, columns in (("x,y\n1,2\na,b\n", "a text, b text"), ("x\na\nz\n", "a text"),
                             ("a,b\n1,\na,b\n", "a text, b text")):
        assert len(scratch_load(content, *CSV, columns=columns)[0][0]) == 2


def test_what_is_ambiguous_or_wrong_is_refused_with_its_cause(scratch_load):
    cases = [
        (CLEAN.replace(",", ";"), CSV, "line 1: the header has 1 field, not 3; they seem to be "
                                       "separated by \";\": set --delimiter ';'"),
        (CLEAN, ["--header"], "set --format csv --delimiter ','"),
        (CLEAN, CSV[:2], "this line names the columns, so add --header"),
        ("Customers 2024\n" + CLEAN, CSV[:2], "remove the line if it is a title"),
        ("Customers 2024,,\n" + CLEAN.replace("id,", "no,"), CSV, "if it is a title, remove it"),
        ("Customers\n\n" + CLEAN.replace("Zoë", "Zoë, B"), CSV, "line 7: 4 fields, not 3"),
        (CLEAN.replace("born", "born,note"), CSV, '"note" is not a column to load'),
        (CLEAN.replace(",born", ""), CSV, 'it lacks "born"'),
        (CLEAN.replace("id,full_name", "full_name,key"), CSV, 'would go to column "id"'),
        (CLEAN.replace("1999-12-31", "01/02/1999"), CSV,
         'in.csv, line 5: column "born" (date), value "01/02/1999": the order of day, month and '
         'year is ambiguous; set --datestyle'),
        (CLEAN.replace("1999-12-31", "31.12.1999"), CSV, "set --datestyle DMY"),
        (CLEAN.replace("3,Z", "3.0-,Z"), CSV, "with any sign before them"),
        (CLEAN.replace("3,Z", '"3,000",Z'), CSV, "no thousands separator"),
        (CLEAN.replace("Zoë", '"Zoë'), CSV, "line 5: a quote opens and is never closed"),
        (CLEAN.replace("Zoë", "Zoë, B"), CSV, "line 5: 4 fields, not 3"),
        (CLEAN.replace("Zoë", "Z\ro"), CSV, "a stray carriage return"),
        (CLEAN.encode("cp1252"), CSV,
         "line 5: byte 0xEB is not valid in UTF8; name the file's encoding"),
        (CLEAN.encode("utf-16-le"), CSV, "set --encoding UTF16"),
        (gzip.compress(CLEAN.encode())[:-12], CSV, "in.csv"),
        ("1\ta\t\\N\n\\.\n2\tb\t\\N\n", [], 'line 3: a line "\\." before this one ends the data'),
        ("\x1b[2J\ta\t\\N\n", [], r'value "\x1B[2J"'),
    ]
    for content, options, cause in cases:
        stored, error = scratch_load(content, *options, status=2)
        assert cause in error and not stored
    assert "with --timezone" in scratch_load("2024-01-01 12:00\n",
                                             columns="t timestamptz", status=2)[1]
    # The server would read this as half past one in the morning, five hours east.
    assert "write it like" in scratch_load("2024-01-01 1:30 PM-05\n",
                                           columns="t timestamptz", status=2)[1]


def test_what_copy_would_load_without_a_word_gets_a_warning(scratch_load):
    for content, options, count, warning in (
            ("x,y\n,\n", [], 2, "without any value were loaded as rows: 1"),
            ('"x","y"\n"z",""\n', [], 2, "empty text, not as NULL: 1"),
            ("x,y\nz, w\n", [], 2, 'were kept, as in line 2, column "b", value " w"'),
            ("a,b\nx,y\n", [], 2, "--header skips it"),
            ("x,y\nz,w\n", ["--header"], 1, "names no column and was skipped")):
        stored, error = scratch_load(content, "--format", "csv", *options, columns="a text, b text")
        assert len(stored[0]) == count and warning in error


def random_field(chooser, dialect):
    """A field in any of the ways that COPY allows, now and then longer than a chunk."""
    size = 150000 if chooser.random() < 0.0003 else chooser.choice((0, 1, 3, 30))
    if dialect == "text":
        pieces = ["a", "é", " ", '"', r"\\", r"\t", r"\n", r"\N", r"\101", r"\x41", r"\xg", r"\q",
                  r"\b\f\v", r"\303\251", "\\\n", "\\\t"]
        return "".join(chooser.choices(pieces, k=size))
    quote, escape = ('"', '"') if dialect == "csv" else ("'", "\\")
    inner = ["a", "é", ",", ";", "\n", "\r\n", "\\z", "nil", escape + quote, escape + escape]
    quoted = quote + "".join(chooser.choices(inner, k=size)) + quote
    return chooser.choice((quoted, quoted, "", "nil", "a\\b", f" {quoted} x"))


@pytest.mark.parametrize("dialect, options", [
    ("text", {}), ("csv", {"format": "csv"}),
    ("other", {"format": "csv", "delimiter": ";", "null": "nil", "quote": "'", "escape": "\\"})])
def test_random_files_split_as_in_copy(release, clusters, tools, scratch, dialect, options):
    chooser = random.Random(release.major)
    delimiter = options.get("delimiter", "," if options else "\t")
    ending = chooser.choice(("\n", "\r\n"))
    file = write_input(scratch / "rows", "".join(
        delimiter.join((str(number), *(random_field(chooser, dialect) for _ in "ab")))
        + ending for number in range(12000)))
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        listed = ", ".join(f"{name} $${value}$$"
                           for name, value in ({"format": "text"} | options).items())
        server.sql(f"""CREATE TABLE theirs (id int, a text, b text);
                       COPY theirs FROM '{file}' ({listed});
                       CREATE TABLE from_file (LIKE theirs);
                       CREATE TABLE from_pipe (LIKE theirs)""")
    words = [f"--{name}={value}" for name, value in options.items()]
    load(tools, data, "from_file", *words, "-j", 3, file)
    load(tools, data, "from_pipe", *words, "-", input=file.read_bytes())
    with Server(release, data) as server:
        theirs, *ours = (
            server.sql(f"SELECT count(*), md5(string_agg(t::text, '' ORDER BY {order})) "
                       f"FROM {table} t")
            for table, order in (("theirs", "id"), ("from_file", "ctid"), ("from_pipe", "ctid")))
    assert theirs.startswith("12000|") and ours == [theirs, theirs]


@pytest.mark.parametrize("columns, row, count, options", [
    ("a int, b text", "1234567\t" + "x" * 40, 2_000_000, []), ("a char(1500)", "", 100_000, []),
    ("a int", "1", 4_000_000, ["--single-row"])], ids=["plain", "padded", "tiny"])
def test_memory_does_not_grow_with_the_input(tools, scratch, columns, row, count, options):
    tools.walload("--init", scratch / "data", "--pg-version", 18, "-N")
    with (scratch / "rows").open("w") as rows:
        rows.writelines((row + "\n") * 1000 for _ in range(count // 1000))
    # A child's peak includes its parent's at the fork, so a small parent measures it.
    peak = run([sys.executable, "-c", "import resource, subprocess, sys;"
                "subprocess.check_call(sys.argv[1:]);"
                "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)",
                tools.walload.path, "-D", scratch / "data", "--columns", columns, "-N", "-j", 64,
                "--freeze", *options, scratch / "rows"]).stdout.split()[-1]
    assert (scratch / "data/base/5/16384").stat().st_size > 128 * 2**20
    assert int(peak) < 128 * 1024


def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_no_trace(tools, scratch):
    data = scratch / "data"
    tools.walload("--init", data, "--pg-version", 18, "-N")
    before = snapshot(data)
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([tools.walload.path, "-D", data, "--columns", "a int", "-N", "-"],
                          stdin=subprocess.PIPE, stderr=terminal) as process:
        while b" rows, " not in shown:
            process.stdin.write(b"1\n" * 100000)
            if select.select([screen], [], [], 0)[0]:
                shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        assert process.wait() == 2
    assert b"interrupted; nothing was loaded" in read_screen(screen, terminal)
    assert snapshot(data) == before
    os.close(screen)
    os.close(terminal)
