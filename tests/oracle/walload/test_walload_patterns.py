"""Regular expressions, LIKE and lower give the server's answers under each kind of locale."""

from random import Random

import pytest

from harness import Server
from walload_support import copy_text, load, prepare, write_input

PATTERNS = [
    r"^[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}$", r"^(a+)+$", r"^([a-z]+[._-]?)*@", "", "$",
    r"^.$", r"^.{2,3}?$", r"\Aa|b\Z", "(?i)^aB", "^(?:a|b|)(@|)$", "[]a]", "[^]a]$", "^[-a]*$",
    "[a-]$", "[+--]", r"[a\-z]", r"\.|\n|\t", "a}]", "^[[:xdigit:]]+$", "a{0}b{1}1{2,}", "()a"]
CLASSES = [r"^\d+$", r"\D\d", r"\s", r"^\S+$", r"^\w+$", r"\W", r"^[\w-]+$", r"[^\d\s]",
           *(f"^[[:{name}:]]" for name in "alnum alpha digit lower punct space upper".split())]
LETTERS = "aaabbABIi11-_.@ \n]}$éÉßжΣİ٣\u2003"
DATABASES = {"plain": "LOCALE 'C'", "english": "LOCALE 'en_US.utf8'",
             "turkish": "LOCALE 'tr_TR' ENCODING LATIN5"}


def random_pattern(chooser, depth=0):
    def piece():
        if chooser.random() < 0.1:
            return chooser.choice("^$")
        atom = (f"({random_pattern(chooser, depth + 1)})" if depth < 2 and chooser.random() < 0.3
                else chooser.choice(("a", "a", "b", "B", ".", "[a1]", "[^a]", "[A-Z]", r"\.")))
        return atom + chooser.choice(("", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{1,}"))

    return "|".join("".join(piece() for _ in range(chooser.randint(1, 4)))
                    for _ in range(chooser.choice((1, 1, 2))))


def conditions_in(database, chooser):
    found = [f"t {operator} '{pattern}'" for operator, pattern in (
        ("ILIKE", "a%"), ("NOT ILIKE", "%É_"), ("ILIKE", "%i%"), ("~", "[à-ÿ]"), ("!~", "^[^é]"))]
    found += ["lower(t)", "t::citext LIKE 'A%'", "t::citext NOT LIKE '_B'", "t::char(4) ~ ' $'",
              "t::citext ~ '^[a-b]+$'", "t::citext !~ 'i'"]
    patterns = PATTERNS + [random_pattern(chooser) for _ in range(40)]
    patterns += {"turkish": [], "builtin": CLASSES[:2]}.get(database, CLASSES)
    return found + [f"t {operator} '{pattern}'" for pattern in patterns for operator in ("~", "~*")]


def test_patterns_match_as_on_the_server(release, clusters, tools, scratch):
    chooser = Random(release.major)
    databases = dict(DATABASES)
    if release.major >= 17:
        databases["builtin"] = "LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8'"
    if release.bin.is_relative_to("/usr"):  # Its ICU is the one that walkit is linked with.
        databases["icu"] = "LOCALE_PROVIDER icu ICU_LOCALE 'en'"
    texts = ["ann.b@example.org", "a" * 60 + "!", *LETTERS,
             *("".join(chooser.choices(LETTERS, k=chooser.randint(0, 5))) for _ in range(150))]
    conditions = {name: conditions_in(name, chooser) for name in databases}
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        for name, locale in databases.items():
            columns = ", ".join(f"c{at} text GENERATED ALWAYS AS (({condition})::text) STORED"
                                for at, condition in enumerate(conditions[name]))
            server.sql(f"CREATE DATABASE {name} TEMPLATE template0 {locale}")
            server.sql(f"""SET client_encoding = UTF8; CREATE EXTENSION citext;
                           CREATE TABLE t (t text, {columns})""", database=name)
    for name in databases:
        rows = [[text.encode("iso8859-9", "ignore").decode("iso8859-9")
                 if name == "turkish" else text] for text in texts]
        tools.walload("-D", data, "-d", name, "-t", "t", "-N", "--encoding", "UTF8",
                      write_input(scratch / "rows", copy_text(rows)))
    with Server(release, data) as server:
        for name in databases:
            differences = "".join(
                f"SELECT $q${condition}$q$, t FROM t WHERE c{at} <> ({condition})::text LIMIT 1;"
                for at, condition in enumerate(conditions[name]))
            assert server.sql(f"SET client_encoding = UTF8; SELECT count(*) FROM t; {differences}",
                              database=name) == str(len(texts)), name


@pytest.mark.one_release
def test_a_pattern_is_enforced_or_else_refused_by_name(release, clusters, tools, scratch):
    rare = [r"(a)\1", "a(?=b)", r"\mword", "[[=a=]]", "a{,2}", "***=a", "(?x)a", "[[:graph:]]",
            "(?i)é", "((a{255}){255}){255}"]
    invalid = ["(a", "a)", "[a", "[b-a]", "a**", "a{2,1}", "a{256}", "[a-c-e]", "^*", "\\"]
    data = clusters.create(scratch / "data")
    prepare(release, data, r"""CREATE EXTENSION citext;
        CREATE DOMAIN mail AS citext CHECK (VALUE ~ '^\w+@[a-z]+$');
        CREATE TABLE t (m mail); CREATE TABLE odd (t text, CHECK (t ~ t))""" + "".join(
        f"; ALTER TABLE odd ADD CHECK (t ~ '{pattern}') NOT VALID" for pattern in rare + invalid))
    assert 'line 2: column "m", value "b@": it violates' in load(
        tools, data, "t", "--trust", "-", input="a@X\nb@\n", status=2).stderr
    assert "regular expression" in load(tools, data, "odd", "-", input="a", status=2).stderr
    report = load(tools, data, "odd", "--trust", "-", input="a").stdout
    assert report.count("skipped the CHECK constraint") == len(rare + invalid) + 1
