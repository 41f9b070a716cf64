"""walload --encoding, against the server's conversions."""

import re

import pytest

from harness import Server
from walload_support import load, write_input

pytestmark = pytest.mark.one_release


def test_text_is_converted_to_the_databases_encoding(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
        for database in ("postgres", "latin"):
            server.sql("CREATE TABLE t (v char(4))", database=database)

    def load_into(database, text, *options, status=0):
        return tools.walload("-D", data, "-d", database, "-t", "t", "-N", *options, "-", input=text,
                             status=status).stderr

    load_into("postgres", "é€\n".encode("cp1252"), "--encoding", "win1252")
    load_into("postgres", "😀\n".encode("utf-16"), "--encoding", "UTF-16")
    load_into("latin", "éü\n".encode("latin-1"))
    load_into("latin", "\ufeffßßßß\n", "--encoding", "utf8")
    assert "line 2: the character that starts with byte 0xE2" in load_into(
        "latin", "a\n€\n", "--encoding", "utf8", status=2)
    assert "line 2: this system would convert the UTF8 character 0xF3A08181" in load_into(
        "latin", "é\n\U000e0041\n", "--encoding", "utf8", status=2)
    assert "set --encoding UTF8" in load_into("latin", "\ufeffa\n", status=2)
    assert "set --encoding UTF8" in load_into(
        "postgres", "\ufeffa\n", "--encoding", "latin1", status=2)
    for bad in (b"\xe9", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82", b"\\351"):
        assert "not valid in UTF8" in load_into("postgres", b"a\n" + bad + b"\n", status=2)
    with Server(release, data) as server:
        assert server.sql("TABLE t") == "é€  \n😀   "
        assert server.sql("TABLE t", database="latin") == "éü  \nßßßß"


def test_a_letter_and_its_accent_stay_two_characters(release, clusters, tools, scratch):
    files = {"WIN1255": "\u05d1\u05bc\u05e9\u05c1\n\u05d0".encode("cp1255"),
             "WIN1258": "Vi\u00ea\u0323t ca\u0301\na".encode("cp1258")}
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("CREATE TABLE ours (v text); CREATE TABLE theirs (v text)")
        for encoding, content in files.items():
            file = write_input(scratch / encoding, content)
            server.sql(f"COPY theirs FROM '{file}' (encoding '{encoding}')")
    for encoding in files:
        load(tools, data, "ours", "--encoding", encoding, scratch / encoding)
    assert "line 2: the character that starts with byte 0x81" in load(
        tools, data, "ours", "--encoding", "WIN1255", "-", input=b"a\nb\x81\n", status=2).stderr
    with Server(release, data) as server:
        assert server.sql("TABLE ours") == server.sql("TABLE theirs") != ""


ONE_BYTE = "SELECT to_hex(n) FROM generate_series(128, 255) n"
TWO_BYTES = """SELECT to_hex(a * 256 + b) FROM generate_series(129, 254) a,
                                               generate_series(64, 254) b"""
FOUR_BYTES = """SELECT '8135' || to_hex(a * 256 + b) FROM generate_series(129, 254) a,
                                                          generate_series(48, 57) b"""
THREE_BYTES = "SELECT '8fa1' || to_hex(n) FROM generate_series(161, 254) n"


@pytest.mark.parametrize("source, target, codes, refused", [
    ("BIG5", "UTF8", TWO_BYTES, 267),
    ("GB18030", "UTF8", f"{TWO_BYTES} UNION ALL {FOUR_BYTES}", 26),
    ("EUC_JIS_2004", "UTF8", f"{THREE_BYTES} UNION ALL {TWO_BYTES}", 2),
    ("KOI8R", "WIN866", ONE_BYTE, 8),
    ("WIN866", "KOI8R", ONE_BYTE, 3),
    ("WIN866", "WIN1251", ONE_BYTE, 1),
], ids=["big5", "gb18030", "jis", "koi-866", "866-koi", "866-1251"])
def test_a_character_is_stored_as_the_server_converts_it_or_refused(
        release, clusters, tools, scratch, source, target, codes, refused):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql(f"CREATE DATABASE d ENCODING '{target}' TEMPLATE template0")
        pairs = server.sql(f"""
            CREATE TABLE t (v text);
            CREATE FUNCTION converted(code text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
                RETURN encode(convert(decode(code, 'hex'), '{source}', '{target}'), 'hex');
                EXCEPTION WHEN data_exception THEN RETURN NULL; END $$;
            SELECT code, converted(code) FROM ({codes}) c (code)""", database="d")
    theirs = dict(line.split("|") for line in pairs.split("\n") if not line.endswith("|"))
    left = list(theirs)
    disputed = 0
    while True:
        done = tools.walload("-D", data, "-d", "d", "-t", "t", "-N", "--encoding", source, "-",
                             input=bytes.fromhex("0a".join(left)), status=None)
        if done.returncode == 0:
            break
        code = left.pop(int(re.search(r"line (\d+):", done.stderr)[1]) - 1)
        disputed += f"0x{code.upper()} to {target} otherwise" in done.stderr
    assert disputed == refused
    with Server(release, data) as server:
        ours = server.sql(f"SELECT encode(convert_to(v, '{target}'), 'hex') FROM t", database="d")
    assert ours.split("\n") == [theirs[code] for code in left]
