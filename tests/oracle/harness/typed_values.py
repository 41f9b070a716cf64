"""Texts for every type: edge cases and seeded random values. The server says which are valid."""

import json
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from . import scalar_values

Maker = Callable[[Random], str]


@dataclass(frozen=True)
class TypedValues:
    name: str  # In SQL, with any modifier.
    edges: Sequence[str]
    make: Maker | None = None
    since: int = 13
    readable: bool = True  # Whether walload takes the type.

    def texts(self, chooser: Random, count: int) -> list[str]:
        return [*self.edges, *(self.make(chooser) for _ in range(count) if self.make)]


# What the types of USER_TYPES and the names among the values stand on.
SCHEMA = """
    CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
    CREATE SCHEMA "Odd schema"; CREATE ROLE "Odd ""role"; CREATE ROLE "né"; CREATE ROLE "select";
    CREATE TYPE mood AS ENUM ('ok', 'sad, "very"', '', 'NULL', 'é\\');
    ALTER TYPE mood ADD VALUE 'first' BEFORE 'ok'; ALTER TYPE mood ADD VALUE 'so-so' AFTER 'ok';
    CREATE TYPE "Odd schema"."order" AS ENUM ('b', 'a');
    CREATE DOMAIN code AS varchar(5); CREATE DOMAIN inner_code AS code;
    CREATE DOMAIN prices AS numeric(5,2)[]; CREATE DOMAIN feeling AS mood;
    CREATE TYPE nothing AS (); CREATE TYPE pair AS (n smallint, x float8);
    CREATE TYPE item AS (id int, gone text, label varchar(200), tags text[], p pair, m mood);
    ALTER TYPE item DROP ATTRIBUTE gone; ALTER TYPE item ALTER ATTRIBUTE id TYPE bigint;
    CREATE DOMAIN sound_pair AS pair;
    CREATE TYPE textrange AS RANGE (subtype = text, collation = "C");
    CREATE TYPE floatrange AS RANGE (subtype = float8);
    CREATE TYPE shortrange AS RANGE (subtype = smallint);
    CREATE TYPE moodrange AS RANGE (subtype = mood);
    CREATE TYPE zonerange AS RANGE (subtype = timetz);
    CREATE TABLE table_row (a text); ALTER TABLE table_row ADD brief int;
    ALTER TABLE table_row DROP brief;
    CREATE TABLE public.pg_class (); CREATE TABLE "Odd schema"."T" (); CREATE TABLE "user" ();
    CREATE DOMAIN public.int4 AS text;
    CREATE FUNCTION public.now() RETURNS int LANGUAGE sql AS 'SELECT 1';
    CREATE FUNCTION public.pi(mood[], "char") RETURNS int LANGUAGE sql AS 'SELECT 1';
    CREATE OPERATOR "Odd schema".=== (function = int4um, rightarg = int);
    CREATE COLLATION "Odd schema".plain FROM "C";
"""


def one_of(*texts: str) -> Maker:
    return lambda chooser: chooser.choice(texts)


def several(chooser: Random, make: Maker, separator: str, least: int, most: int) -> str:
    return separator.join(make(chooser) for _ in range(chooser.randint(least, most)))


def pattern(template: str, make: Maker) -> Maker:
    """The template with a new value for each #."""
    return lambda chooser: "".join(make(chooser) if part == "#" else part for part in template)


def word(chooser: Random) -> str:
    return "".join(chooser.choices("abAB1 _,;:'\"\\(){}[]=>\t\né😀", k=chooser.randint(0, 5)))


def quoted(text: str, quote: str = '"') -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def double(chooser: Random) -> str:
    """Any bits, or few digits: the shortest form of those may lie halfway between two floats."""
    return chooser.choice((repr(struct.unpack("d", chooser.randbytes(8))[0]),
                           f"{chooser.randint(-999, 999)}e{chooser.randint(-6, 25)}",
                           str(chooser.randint(-9, 9))))


def clock(chooser: Random) -> str:
    pick = chooser.randint
    return f"{pick(0, 23)}:{pick(0, 59):02}:{pick(0, 59):02}.{pick(0, 10**pick(0, 7))}"


def zoned_clock(chooser: Random) -> str:
    return clock(chooser) + chooser.choice(("+00", "-00:30", "+02", "-11:59:59", "+05:45"))


def interval(chooser: Random) -> str:
    amounts = [f"{chooser.randint(-40, 40)} {unit}" for unit in ("years", "mon", "w", "days")]
    time = chooser.choice(("", "-")) + str(chooser.randint(0, 300)) + clock(chooser)
    return " ".join(part for part in (*amounts, time) if chooser.random() < 0.6)


def address(chooser: Random, network: bool = False) -> str:
    size = chooser.choice((32, 128))
    bits = chooser.choice((size, chooser.randint(0, size)))
    groups = [chooser.choice((0, 0, 1, 0xFFFF, chooser.getrandbits(16))) for _ in range(size // 16)]
    value = int.from_bytes(struct.pack(f">{len(groups)}H", *groups), "big")
    packed = (value >> size - bits << size - bits if network else value).to_bytes(size // 8, "big")
    return (".".join(map(str, packed)) if size == 32 else packed.hex(":", 2)) + f"/{bits}"


def json_text(chooser: Random, depth: int = 0) -> str:
    kind = chooser.choice("[{{sn" if depth < 2 else "snl")
    size = chooser.choice((0, 1, 2, 3, 40 if depth == 0 else 2))
    if kind == "[":
        return "[" + ", ".join(json_text(chooser, depth + 1) for _ in range(size)) + "]"
    if kind == "{":
        return "{" + ",".join(json.dumps(word(chooser)) + " :" + json_text(chooser, depth + 1)
                              for _ in range(size)) + "}"
    if kind == "s":
        return json.dumps(word(chooser), ensure_ascii=chooser.random() < 0.5)
    return chooser.choice(("true", "false", "null", "-0.0", "1.50", "1E+3", "12345678.9e-20", "7"))


def json_path(chooser: Random, depth: int = 0) -> str:
    def operand() -> str:
        return json_path(chooser, depth + 1) if depth < 3 else chooser.choice(("$", "1", '$"v"'))

    def test() -> str:
        return chooser.choice(("@ == #", "# < @.a", "!(@ >= #)", "exists(#)", "(@ != #) is unknown",
                               '# starts with "a"', '# like_regex "a\\"" flag "is"')
                              ).replace("#", operand())

    form = chooser.randint(0, 3)
    if form == 0:
        return f"{operand()} {chooser.choice('+-*/%')} {chooser.choice(('', '-'))}({operand()})"
    if form == 1:
        return f"({operand()}) ? (({test()} {chooser.choice(('&&', '||'))} {test()}) && {test()})"
    if form == 2:
        return f"$[{operand()} to last, 0]"
    return f"({operand()})" + chooser.choice((".a", ".*", "[*]", ".**{2}", ".size()", '."é\\n"'))


def lexeme(chooser: Random) -> str:
    return quoted(word(chooser)[:2] or "w", "'")


def positioned_lexeme(chooser: Random) -> str:
    positions = several(
        chooser, lambda c: f"{c.randint(1, 9)}{c.choice(('', 'A', 'b', 'C', 'D'))}", ",", 0, 4)
    return lexeme(chooser) + (positions and ":" + positions)


def text_query(chooser: Random, depth: int = 0) -> str:
    if depth > 3 or chooser.random() < 0.25:
        return lexeme(chooser) + chooser.choice(("", "", ":*", ":Ab", ":*CD"))
    operator = chooser.choice(("&", "|", "<->", "<0>", " <7> "))
    return chooser.choice(("{}", "({})", "!({})", "!!{}")).format(
        text_query(chooser, depth + 1) + operator + text_query(chooser, depth + 1))


def range_of(bound: Maker) -> Maker:
    def make(chooser: Random) -> str:
        lower, upper = sorted((bound(chooser), bound(chooser)))
        return "{}{},{}{}".format(chooser.choice("[("), chooser.choice((lower, lower, lower, "")),
                                  chooser.choice((upper, upper, upper, "")), chooser.choice("])"))
    return make


def multirange_of(bounds: Sequence[str]) -> Maker:
    """`bounds` are in order, so that some ranges touch, some overlap and many stay apart."""
    def one_range(chooser: Random) -> str:
        at = chooser.randrange(len(bounds) - 1)
        return f"{chooser.choice('[(')}{bounds[at]},{bounds[at + 1]}{chooser.choice('])')}"
    return lambda chooser: "{" + several(chooser, one_range, ",", 0, 12) + "}"


def points(brackets: str) -> Maker:
    return lambda c: brackets[0] + several(c, pattern("(#,#)", double), ",", 1, 5) + brackets[1]


CLOCKS = ["00:00", "24:00:00", "24:00:01", "23:59:60", "23:59:59.9999995", "12:00 AM", "1:05:09 pm",
          "0405", "040506.789", "12:60", "04:05:06+02", "04:05:06 PST", "", "x", "12:00:00.500"]
ZONED_CLOCKS = ["00:00+15:59:59", "24:00-15:59", "12:00Z", "13:00+01", "11:00-01", "1:05 pm EST",
                "12:00+16", "23:59:59.9999+0530"]
INTERVALS = [
    "0", "5", "-1.5", "1 day", "-1 days", "-1 mons +2 days", "1 year -1 day +00:00:01", "1 mon",
    "30 days", "720:00", "-00:00:00.000001", "59:59.5", "1:2", "3 4:05:06", "-1-2", "1-2 3 4:05",
    "@ 1 year 2 mons 3 days 4 hours 5 mins 6.5 secs ago", "1 day, 2:03:04", "1h30m", "1.5 weeks",
    "2.25 years", "1.5 mon", "0.1 day", "1 millennium 1 century 1 decade", "5 ms 7 us", "1 d 1 d",
    "P1Y2M3W4DT5H6M7.5S", "P-1Y-2M3DT-4H", "PT0S", "P", "178956970 years 7 mons", "178956971 y",
    "-178956970 years -8 mons", "2147483647 days", "-2147483648 days", "2147483648 days",
    "2147483646:59:59.999999", "23:59:59.995", "-23:59:59.995", "infinity", "-Infinity", "", "day"]
ADDRESSES = [
    "0.0.0.0/0", "255.255.255.255", "10.1/16", "10.0.0.0/8", "10.0.0.1/8", "10.0.0.0/33", "::",
    "::1", "::/0", "::ffff:1.2.3.4", "::1.2.3.4", "::2", "1::", "1:0:0:1:0:0:0:1",
    "1:0:1:0:1:0:1:0", "2001:DB8::/32", "1.2.3", "1.2.3.256", "1::1::1", " 1.2.3.4", ""]
MACS = ["08:00:2b:01:02:03", "08-00-2B-01-02-03", "08002b:010203", "08002b-010203",
        "0800.2b01.0203",
        "0800-2b01-0203", "08002b010203", "08:00:2b:01:02:03:04:05", "08002b0102030405", "08:00",
        ""]
BITS = ["", "0", "1", "101", "b110", "10100000", "101000000", "xA5f", "102", "1" * 300]
JSONS = [
    "null", " 1.0 ", '""', "[]", "{}", "[[],{}]", '{"a":1,"a":2,"":{"bb":0,"b":[]}}', "-0", "1e400",
    "1e999999", r'"\u0000"', r'"\ud83d\ude00\u00e9\/\b\f\u001f\u007f"', r'"\ud83d"', r'"\x"', "01",
    "1.", "+1", "[1,]", '{"a"}', "{1:2}", '"a\tb"', "tru", "truex", "[1 2]", "1 2", "", "[",
    "[" * 3000 + "]" * 3000]
JSON_PATHS = [
    "$", "strict $.a[*]", "lax $.**", "$.**{1 to last}.**{last}.**{2 to 5}.**{last to 1}", "null",
    "true", "false", '"a"', "-1.50", "(1).type()",
    "$.a.keyvalue().abs().floor().ceiling().double()",
    '$.datetime().datetime("HH24")', '$ ? (@ like_regex "a" flag "imq")', '$ like_regex "b"',
    "$.a > 1 || $.b <= 2", "+$ - -$ * ($ + $)", "$.bigint().boolean().date().integer().number()",
    "$.decimal().decimal(5).decimal(5,-2).string()",
    "$.time(2).time_tz().timestamp().timestamp_tz(0)", "$" + " + $" * 2000, "$" + ".a" * 2000]
XMLS = ["", "<a/>", "text &amp; <b>é</b>", "\n<a/>", '<?xml version="1.0"?><a/>',
        "<?xml version = '1.0' encoding='UTF-8' ?>\n\n<a/>", '<?xml version="1.1"?>\n<a/>',
        '<?xml version="1.0" standalone="yes"?><a/>', '<?xml-stylesheet href="a"?><a/>',
        "<?xml version='1.0' encoding='latin1' standalone='no'?><a/>"]
RANGES = ["empty", " EMPTY ", "(,)", "[,]", "[1,1]", "[1,1)", "(1,2)", "(1,3]", "[2,1]",
          '[ 1 ,"5")',
          "[1.0,1.00]", "(,2147483647]", "(9223372036854775807,)", "[1,2", "[1,2,3]", "[1,2) x", ""]
DAY_RANGES = ["empty", "[-infinity,infinity]", "(-infinity,infinity)", "(2024-02-28,2024-02-29]",
              "[0044-03-15 BC,)", "(,5874897-12-31]", '["2024-03-01 12:00:00.5+02",infinity)']
MULTIRANGES = ["{}", "{empty}", "{(,)}", " { [1,3) , [3,5) } ", "{(,1],(1,)}", "{[1,2),}", "[1,2)"]
NUMBERS = [str(number) for number in range(10, 90, 3)]
DAYS = [f"2024-03-{day:02} 12:00+00" for day in range(1, 30, 2)]
COUNTERS = ["0", "1", " 7 ", "2147483648", "4294967295"]
SNAPSHOTS = ["1:1:", "10:20:10,14,14,19", "4294967297:9000000000:5000000000", "10:20:20", "2:1:",
             ""]
ARRAYS = ["{}", " { } ", "{1}", "{ 1 , 2 }", "{NULL}", '{null,"NULL",N\\ULL}', "{{1,2},{3,NULL}}",
          "[0:1]={1,2}", "[-2:-2][3]={{1,2,3}}", "[1:3]={1,2}", "{{{{{{1}}}}}}", "{{{{{{{1}}}}}}}",
          '{"",a b,"a\\"b\\\\",\\ c\\ }', "{1,}", "{{1},{1,2}}", "{1}x", "1", "",
          "{" + "1,NULL," * 20 + "1}"]


def common_types() -> list[TypedValues]:
    """Rounded, the last timestamp would become one that the server cannot read back."""
    return [TypedValues(name, [text for text in edges if not ("(" in name and "294276" in text)],
                        make, 15 if name in ("numeric(3,-2)", "numeric(2,4)") else 13)
            for name, (edges, make) in scalar_values.TYPES.items()]


def each(names: str, edges: Sequence[str], make: Maker | None = None,
         since: int = 13) -> list[TypedValues]:
    return [TypedValues(name, edges, make, since) for name in names.split("; ")]


BUILT_IN_TYPES = [
    *common_types(),
    *each("double precision; float4", ["1e23", "9007199254740993", "5e22", "33554450"], double),
    *each("name; refcursor", ["", "a", "é", "x" * 64, "x" + "é" * 40, "é" * 40], word),
    *each('"char"', ["", "a", "ab", "\\", "\\351", "\\101", " ", '"', "~"]),
    *each("money", ["0", "-0.005", "$1,234.567", "($5)", ".5", "92233720368547758.07", "1e3",
                    "-92233720368547758.08", "92233720368547758.08"],
          scalar_values.random_integer),
    *each("time; time(2)", CLOCKS, clock),
    *each("timetz; timetz(0)", ZONED_CLOCKS, zoned_clock),
    *each("interval; interval(2); interval year; interval day to hour; "
          "interval minute to second(1)", INTERVALS, interval),
    *each("inet", ADDRESSES, address),
    *each("cidr", [text for text in ADDRESSES if text != "1.2.3"], lambda c: address(c, True)),
    *each("macaddr; macaddr8", MACS, lambda chooser: chooser.randbytes(6).hex(":")),
    *each("bit; bit(3); varbit; varbit(9)", BITS,
          lambda c: several(c, one_of("0", "1"), "", 0, 17)),
    *each("point", ["1,2", " ( NaN , -Infinity ) ", "(-0,0)", "(1,2", "((1,2))", "(1,2,3)"],
          pattern("(#,#)", double)),
    *each("lseg; box", ["1,2,3,4", "((3,2),(1,4))", "[(1,2),(3,4)]", "(NaN,0),(1,-0)", "(1,2)"],
          pattern("(#,#),(#,#)", double)),
    *each("path", ["1,2", "(1,2)", "(1,2,3,4)", "(1,2),(3,4)", "[]", "[(1,2)"], points("[]")),
    *each("polygon", ["1,2", "(1,2,3,4)", "((NaN,0),(1,-0),(0,0))", "[(1,2)]"], points("()")),
    *each("line", ["{0,0,1}", "{1e-7,0,1}", "{NaN,0,0}", "{1,2}"], pattern("{#,#,#}", double)),
    *each("circle", ["1,2,3", "((1,2),0)", "(1,2),NaN", "<(1,2),-1>"],
          pattern("<(#,#),#>", double)),
    *each("json; jsonb", JSONS, json_text),
    TypedValues("jsonpath", JSON_PATHS, json_path, readable=False),
    TypedValues("xml", XMLS, readable=False),
    *each("tsvector", ["", "b a a", "a:3,1A,1 a:2 é", "'it''s' a\\ b", "a:99999", "a:0", "''", "a:",
                       "a:" + ",".join(map(str, range(1, 300))), "x" * 2046, "x" * 2048],
          lambda chooser: several(chooser, positioned_lexeme, " ", 1, 8)),
    *each("tsquery",
          ["", "a", "!a", "a|b&c<->d", "a<->(b<->c)", "a <16384> b", "a <16385> b", "a b",
           "a &", "(a", "a)", "é:*", " & ".join(["a"] * 250)], text_query),
    *each("oid; xid; cid; xid8", COUNTERS, lambda chooser: str(chooser.getrandbits(32))),
    *each("tid", ["(0,0)", "(4294967295,65535)", "(65536,1)", "(1,65536)", "1,1"]),
    *each("pg_lsn", ["0/0", "FFFFFFFF/ffffffff", "16/B374D848", "1/100000000", "1", " 1/1"]),
    *each("int2vector; oidvector", ["", "0", " 1  2 3 ", "32767", "1,2", "9", "2 1", "1 256",
                                    "4294967295 1"]),
    *each("pg_snapshot; txid_snapshot", SNAPSHOTS),
    *each("aclitem", ["=r/postgres", "postgres=arwdDxtXUCTc/postgres", '"Odd ""role"=r*wa*/"né"',
                      "select=/postgres", "=sA*/postgres", "=m/postgres", "nobody=r/postgres"]),
    *each("regproc", ["-", "1", "version", "pg_catalog.now", "public.now", "public.pi", "abs"]),
    *each("regprocedure", ["-", "1", "abs(integer)", "public.now()", 'pi(mood[],"char")']),
    *each("regoper", ["0", "1", "||/", '"Odd schema".===', "+"]),
    *each("regoperator", ["0", "+(integer,integer)", '"Odd schema".===(NONE,integer)']),
    *each("regclass",
          ["-", "1", "pg_class", "public.pg_class", '"Odd schema"."T"', '"user"', "no"]),
    *each("regtype", ["-", "1", "integer", "public.int4", "character[]", "bit", '"char"', "mood[]",
                      "json", "time with time zone", '"Odd schema"."order"', "oidvector", '"any"']),
    *each("regconfig; regdictionary", ["-", "1", "simple", "english", "english_stem"]),
    *each("regnamespace; regrole",
          ["-", "1", "public", '"Odd schema"', '"Odd ""role"', '"select"']),
    *each("regcollation", ["-", "1", '"C"', '"default"', '"Odd schema".plain']),
    *each("int4range; int8range; numrange", RANGES, range_of(one_of(*NUMBERS))),
    *each("daterange; tsrange; tstzrange", DAY_RANGES, range_of(one_of(*DAYS))),
    *each("int4multirange; int8multirange; nummultirange", MULTIRANGES, multirange_of(NUMBERS), 14),
    *each("datemultirange; tsmultirange; tstzmultirange", ["{}"], multirange_of(DAYS), 14),
    *each("smallint[]; text[]; varchar(1)[]; float8[]", ARRAYS),
]

USER_TYPES = [
    *each("mood; feeling", ["ok", "first", "so-so", 'sad, "very"', "", "NULL", "é\\", "OK"]),
    *each('"Odd schema"."order"', ["a", "b"]),
    *each("code; inner_code", scalar_values.TEXTS),
    *each("prices", ["{1.005,NULL}", "{1000}", "{}"]),
    *each("nothing", ["()", " () ", "(1)", ""]),
    *each("pair; sound_pair", ["(,)", '( 1 ,"2")', "(1)", "(1,2,3)", "(x,1)"],
          pattern("(#,#)", one_of("", "1", "2", "-3"))),
    *each("item", ["(,,,,)", '(1,"",{},"(,)",ok)', f"(1,{'x' * 126},,,)", f"(1,{'x' * 127},,,)"],
          lambda c: f'(1,{quoted(word(c))},{quoted("{" + quoted(word(c)) + "}")},"(1,2)",first)'),
    *each("table_row", ["(a)", '("a""b")']),
    *each("textrange", ['["",""]', "[a,a)", f"[a,{'x' * 200}]"],
          range_of(lambda c: quoted(word(c)))),
    *each("floatrange; shortrange", RANGES, range_of(one_of(*NUMBERS))),
    *each("moodrange", ["[first,ok]", "[ok,first]", "(so-so,)"]),
    *each("zonerange", ["[1:00+00,2:00+00)", "[2:00+02,1:00+00]"]),
    *each("textmultirange", ["{}"], multirange_of([letter * 70 * size for letter in "abcdefgh"
                                                   for size in (1, 2)]), 14),
    *each("shortmultirange", MULTIRANGES, multirange_of(NUMBERS), 14),
    *each("citext", ["", "a", "A", "B", "_", "É"], word),
    *each("hstore",
          ["", "a=>1", ' b => NULL , "a"=>"NULL", a=>"NULL",', '""=>""', "a=>", "a", "a=1"],
          lambda c: ", ".join(f"{quoted(key)}=>{quoted(word(c))}"
                              for key in dict.fromkeys(word(c) for _ in range(5)))),
    *each("ltree", ["", "a", "a.b_1.C", "a-b", "a..b", "a.", "a b", "x" * 255, "x" * 256],
          lambda c: several(c, one_of("a", "ab", "abcdef", "abcdefg", "B"), ".", 1, 4)),
]

ALL_TYPES = BUILT_IN_TYPES + USER_TYPES

# These need the extensions vector and postgis.
VECTOR_TYPES = each("vector; vector(2)",
                    ["[1]", " [ -0 , 1e-5 ] ", "[1e38,1234567]", "[]", "[NaN]"],
                    pattern("[#,#]", scalar_values.random_decimal))
SHAPES = [
    "POINT(1 2)", "POINT EMPTY", "POINT Z EMPTY", "SRID=4326;POINT ZM(1 2 3 4)", "POINT M(1 2 3)",
    "LINESTRING(0 0,1 1)", "SRID=3857;LINESTRING Z(0 0 0,1 1 1,2 0 5)", "LINESTRING EMPTY",
    "POLYGON((0 0,9 0,9 9,0 0))", "POLYGON((0 0,9 0,9 9,0 0),(5 1,6 1,6 2,5 1))", "POLYGON EMPTY",
    "MULTIPOINT(1 2)", "MULTIPOINT(1 2,EMPTY,3 4)", "MULTILINESTRING((0 0,1 1))",
    "MULTIPOINT EMPTY",
    "SRID=4326;MULTIPOLYGON(((0 0,1 0,1 1,0 0)),EMPTY)", "GEOMETRYCOLLECTION(POINT EMPTY)",
    "GEOMETRYCOLLECTION(GEOMETRYCOLLECTION(POINT(0.1 0.2),LINESTRING(0 0,1 1)),POLYGON EMPTY)",
    "CIRCULARSTRING(0 0,1 1,2 0)", "COMPOUNDCURVE(CIRCULARSTRING(0 0,1 1,2 0),(2 0,3 3))",
    "CURVEPOLYGON(CIRCULARSTRING(0 0,2 0,0 0))", "MULTICURVE((0 0,1 1))", "TRIANGLE EMPTY",
    "MULTISURFACE(((0 0,1 0,1 1,0 0)))", "TRIANGLE((0 0,1 0,1 1,0 0))", "SRID=999000;POINT(0 0)",
    "TIN Z(((0 0 0,1 0 0,1 1 0,0 0 0)))", "POLYHEDRALSURFACE Z(((0 0 0,1 0 0,1 1 0,0 0 0)))"]
POSTGIS_TYPES = [TypedValues(name, SHAPES, pattern("SRID=4326;LINESTRING(# #,# #,# #)",
                                                   one_of("0.1", "-3", "45.678", "1e-9")),
                             readable=False)
                 for name in ("geometry", "geometry(LineString,4326)", "geometry(PointM)",
                              "geography")]
