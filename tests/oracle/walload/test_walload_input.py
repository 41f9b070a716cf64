"""Files as people save them load right, or are refused with the cause and the way round."""

import gzip
import os
import pty
import random
import re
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


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"Ann{separator}", "Ann,")


def with_fields(before, after):
    """CLEAN with more at the start and the end of each row: a value for each of the four."""
    rows = CLEAN.replace("two\n", "two\0").splitlines()
    return "".join(f"{first}{row}{last}\n" for first, row, last in
                   zip(before, rows, after)).replace("\0", "\n")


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
        (separated(";"),), (separated("\t"),), (separated("|"),),
        (with_fields([""] * 4, [","] * 4),), (with_fields([""] * 4, [",,,"] * 4),),
        (with_fields(["Row No,", "a,", '"b,",', ","], [",note", ",", ",x", ",y"]),
         "--skip-columns", "row_no, Note"),
        (with_fields([",", "0,", "1,", "2,"], [""] * 4), "--skip-columns", "1"),
        (CLEAN.replace('lines",', 'lines",0000-00-00'), "--null", "born=0000-00-00"),
        (CLEAN.replace('lines",', 'lines","-"'), "--null", "Born=-", "--null", "born=n/a"),
        (CLEAN.encode("cp1252"), "--encoding", "WIN1252"),
        (CLEAN.encode("utf-16"), "--encoding", "UTF16"),
    ]
    for content, *options in forms:
        assert scratch_load(content, *CSV, *options) == clean, content
    for separator in ",;\t|":
        plain = f'id{separator}full_name\n1{separator}a b\n'
        assert (scratch_load(plain, "--header", columns="id int, full_name text") ==
                scratch_load("1\ta b\n", columns="id int, full_name text"))
    assert scratch_load(separated(";"), "--header") == clean
    stored, error = scratch_load(CLEAN.replace("\n3", "\n,,\n3") + ",,\r\n,\n", *CSV)
    assert stored == clean[0] and "nothing but separators were skipped: 3" in error
    assert "empty, without even a header" in scratch_load("", *CSV)[1]
    assert scratch_load("sep=;\n" + separated(";"), "--header")[0] == clean[0]


def test_a_null_of_one_column_leaves_the_others_alone(scratch_load):
    columns = {"columns": "a text, b text"}
    assert (scratch_load("-,-\n,x\n", "--format", "csv", "--null", "b=-", **columns) ==
            scratch_load("-\t\\N\n\\N\tx\n", **columns))
    stored, error = scratch_load("c=-\tx\n", "--null", "c=-", **columns)
    assert stored == scratch_load("\\N\tx\n", **columns)[0] and '"c" is no column' in error


def test_a_file_that_never_quotes(scratch_load):
    content, columns = 'a,b\n1,5" nail\n2,7" nail\n3,"x"\n', {"columns": "a int, b text"}
    assert (scratch_load(content, *CSV, "--quote", "", **columns) ==
            scratch_load(content[4:].replace(",", "\t"), **columns))
    stored, error = scratch_load(content, *CSV, **columns)
    assert len(stored[0]) == 2 and "a quote in mid-field took in line ends, as in line 2" in error


@pytest.mark.parametrize("options, header, separator, bad_rows", [
    (CSV, "id;full_name;born\r\n", ";",
     [b'x;"a ""b""\nc";\n', b";a;\n", b"1;a\n", b"1;\xff;\n", b"1;a\rb;\r\n",
      b"1;a;2001-02-30\n"]),
    ([], "", "\t", [b"x\ta\\tb\\\nc\t\\N\n", b"1\t\\0\t\\N\n", b"1\t\0\t\\N\n", b"1\n"])])
def test_rejects_hold_the_bad_rows_as_written(scratch_load, scratch, options, header, separator,
                                              bad_rows):
    chooser = random.Random(1)
    good = [separator.join((str(number), "é" * 20, "2001-02-03\n")).encode()
            for number in range(12000)]
    rows, expected = [], []
    line = header.count("\n") + 1
    for number, row in enumerate(good):
        if number == 0 or chooser.random() < 0.01:
            expected.append((line, chooser.choice(bad_rows)))
            rows.append(expected[-1][1])
            line += rows[-1].count(b"\n")
        rows.append(row)
        line += 1
    clean = scratch_load(header.encode() + b"".join(good), *options)
    rejects = scratch / "rejects"
    assert scratch_load(header.encode() + b"".join(rows), *options, "-j", 3, "--rejects", rejects,
                        status=1) == clean
    reason = (rb'"[^\n]*?in.csv, line %d: (?:[^"]|"")+";' if header else
              rb"[^\t]*, line %d: [^\t]+\t")
    rest = rejects.read_bytes().removeprefix(b'"rejected_because";' + header.encode())
    for line, row in expected:
        found = re.match(reason % line + re.escape(row), rest)
        assert found, rest[:300]
        rest = rest[found.end():]
    assert rest == b""


def test_a_spreadsheets_file_with_tabs_is_not_taken_for_text_in_silence(scratch_load):
    header = "id\tfull_name\tborn\n"
    for rows in ('1\t"5"" nail"\t2001-02-03\n', "1\t\t2001-02-03\n"):
        assert "set --format to csv or text" in scratch_load(header + rows, "--header")[1]
        assert scratch_load(header + rows, "--header", "--format", "text")[1] == ""
        assert scratch_load(header + rows + "2\t\\N\t\\N\n", "--header")[1] == ""
    assert "set --format csv" in scratch_load(header + "1\tAnn\t\n", "--header", status=2)[1]
    assert scratch_load(header + '1\t5" nail\t2001-02-03\n', "--header")[1] == ""


def test_mended_rejects_load(scratch_load, tools, scratch):
    rejects = ("--rejects", scratch / "rejects")
    scratch_load(CLEAN.replace("1999-12", "1999-13"), *CSV, *rejects, status=1)
    mended = (scratch / "rejects").read_text().replace("1999-13", "1999-12")
    assert (scratch_load(mended, *CSV, "--skip-columns", "1", *rejects) ==
            scratch_load("3\tZoë\t1999-12-31\n"))
    assert (scratch / "rejects").read_text() == ""
    # Nobody can tell where the rows after an open quote begin.
    stored, error = scratch_load(CLEAN + '4,"x,\n5,y,\n', *CSV, *rejects, status=2)
    assert not stored and "line 6: a quote opens" in error
    assert "would overwrite the input" in scratch_load(CLEAN, *CSV, "--rejects", scratch / "in.csv",
                                                       status=2)[1]
    assert (scratch / "in.csv").read_text() == CLEAN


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
        (CLEAN.replace(",", ";"), [*CSV, "--delimiter", ","],
         "line 1: the header has 1 field, not 3; they seem to be separated by \";\": "
         "set --delimiter ';'"),
        (CLEAN.replace("Zoë", "\\N"), ["--header"], "line 5: the header looks like CSV, but"),
        ("Customers\n" + separated(";").replace("born", "born;note"), CSV,
         'line 2: the header has 4 fields, not 3; "note" is not a column to load; --skip-columns'),
        (CLEAN, [*CSV, "--skip-columns", "note"], '--skip-columns names "note", but there is no'),
        (CLEAN, [*CSV[:2], "--skip-columns", "note"], "takes the fields' numbers"),
        ("id,full_name,born,\n1,a,,\n2,b,,c\n", CSV,
         'line 3: field 4 has the value "c", but no'),
        ("id,full_name,born,\n1,a,\n", CSV, "line 2: 3 fields, not 4"),
        ('id,full_name,born\n1,5" nail,\n2,x,"\n', CSV,
         "set --quote '' if the file never quotes"),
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
        ('id,full_name,born\n1,"Z\ro,\n', (*CSV, "--quote", ""), "line 2: a stray carriage"),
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
            ("a,c\nz,w\n", ["--header"], 1,
             'the header\'s "c" is no column; it was loaded into "b"'),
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
