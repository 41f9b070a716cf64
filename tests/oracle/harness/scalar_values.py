"""Texts for the commonest types: edge cases, seeded random values, and near misses of both."""

from collections.abc import Callable
from random import Random

INTEGERS = [
    "0", "-0", "+7", " 42 ", "\t1\n", "007", "", " ", "-", "+", "1 2", "--1", "+-1", "1.0", "1e3",
    "1,000", "0x1F", "0X_1f", "-0x8000", "0x", "0o17", "0o8", "0b101", "0b2", "1_000", "_1", "1_",
    "1__0", "0_1", "0x1_", "１", "9" * 30,
    *(str(sign * 2**bits + step) for bits in (15, 31, 63) for sign in (1, -1) for step in (-1, 0))]
FLOATS = [
    "0", "-0", "1.5", "+1.5", " .5 ", "5.", ".", "", "1e10", "1E-10", "1e", "e1", "1,5", "1_0",
    "NaN", "nan", "-nan", "inf", "-Infinity", "+INF", "infinit", "0x1p3", "0x", "3.4028235e38",
    "3.4028236e38", "1e39", "1e-45", "1e-46", "1.17549435e-38", "1.7976931348623157e308", "1.8e308",
    "4.9e-324", "2e-324", "1e-400", "0e999", "7.038531e-26", "16777217", "0.1" + "0" * 400 + "1"]
NUMERICS = [
    *INTEGERS, "0.000", "-0.00", "1.50", ".5", "5.", ".", "1..2", "1._5", "1_.5", "1.5_5", "1e+2",
    "1.25e1", "1.25e-1", "1e", "1e 2", "1e1_0", "0e10", "0e-10", "NaN", " nan ", "+NaN", "-nan",
    "inf", "-Infinity", "+infinity", "99.995", "999.995", "999.994", "0.005", "-0.005", "0.0049",
    "-0.0049", "0.00005", "9999.5", "49", "50", "99950", "1e255", "1e256", "1e-63", "1e-64",
    "1e-256", "1e-257", "1e131071", "1e131072", "1e-16383", "1e-16384", "1e999999999999",
    "0x" + "f" * 100, "0x1.5", "1" * 300 + "." + "2" * 300]
TEXTS = ["", " ", "abc", "abcde", "abcdef", "abcde   ", "abcde x", "é€😀", "é€😀é€", "é€😀é€😀",
         "é€😀é€  ", "\\", "\\N", "\\.", "a\tb\r\n", *("x" * size for size in (125, 126, 127, 128))]
BYTEAS = ["", "abc", "\\x", "\\x00fF", "\\x 00 \n11 ", "\\x0", "\\x0 0", "\\xgg", "\\X00", "\\\\",
          "\\000\\377", "\\400", "\\08a", "\\1", "\\", "é"]
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
UUIDS = [UUID, UUID.upper(), "{" + UUID + "}", "{" + UUID, UUID.replace("-", ""), UUID + "-",
         "-" + UUID, UUID[:-1], UUID + "0", " " + UUID, "a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11",
         "a0-eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "", "{}", "{"]
BOOLEANS = ["t", "TRUE", " tr ", "truex", "f", "False", "y", "yes", "n", "NO", "on", "of", "off",
            "o", "1", "0", "01", "2", ""]
MOMENTS = [
    "2024-02-29", "2023-02-29", "1900-02-29", "2024-13-01", "2024-00-10", "2024-04-31",
    " 2024-1-5 ",
    "2024/03/01", "2024.03.01", "20240301", "240301", "2024.060", "J2451187", "01/02/2024",
    "13/02/2024", "02/13/2024", "01-02-03", "1.2.69", "1.2.70", "March 1, 2024", "1 mar 2024",
    "01-Mar-2024", "01-Mar-24", "2024-Mar-01", "Mar-01-2024", "Sept 5 2024", "Fri, 01 Mar 2024",
    "Wed Dec 17 07:37:16 1997 PST", "0001-01-01", "0001-12-31 BC", "0000-01-01", "0044-03-15 bc",
    "2024-03-01 AD", "4714-11-24 BC", "4714-11-23 BC", "294276-12-31 23:59:59.999999",
    "294277-01-01", "5874897-12-31", "5874898-01-01", "infinity", "-Infinity", "+infinity", "epoch",
    "", "x", "2024", "2024-03", "12:00:00", "2024-03-01T12:30:45", "2024-03-01t12:30:45z",
    "20240301T123045", "2024-03-01 1230", "2024-03-01 12:30", "2024-03-01 24:00:00",
    "2024-03-01 24:00:01", "2024-03-01 23:59:60", "2024-03-01 12:60:00", "2024-03-01 25:00",
    "2024-03-01 12:30:45.5", "2024-03-01 12:30:45.0000005", "2024-03-01 12:30:45.0000015",
    "2024-03-01 23:59:59.9999999", "1999-12-31 23:59:59.995", "2024-03-01 12:30:45.995",
    "2024-03-01 12:30 AM", "2024-03-01 12:30 pm", "3/1/2024 1:05:09 PM", "2024-03-01 13:30 PM",
    "2024-03-01 12:30+02", "2024-03-01 12:30:00 -0530", "2024-03-01 12:30:00+05:30:15",
    "2024-03-01 12:30+15:59", "2024-03-01 12:30+16", "2024-03-01 12:30 UTC",
    "2024-03-01 12:30 Nowhere/Land", "2024-07-01 12:30 america/new_york",
    "2024-03-10 02:30 America/New_York", "2024-11-03 01:30 America/New_York", "2024-03-31 02:30",
    "2024-10-27 02:30", "1880-01-01 12:00", "1945-07-01 12:00", "2500-07-01 12:00",
    "0001-12-31 23:00:00+00 BC", "pm 2024-Mar-01 12:30", "2024-Mar-01est", "ad 24-Mar-01",
    "Mar.1.24T12:30", "Mar-1-2024+02", "Fri Fri Mar-1-2024", "1 Mar Europe/Paris 1230",
    "Wed Dec 17 07:37:16 PST 1997", "2024-10-27 01:59:59.9999999", "2024-03-31 02:59:59.9999999",
    *(f"2024-03-01 12:30 {zone}" for zone in """zulu UT GMT WET BST CET CEST MEZ MESZ EET EEST JST
      KST AEST AEDT NZST NZDT EST EDT CST CDT MST MDT PDT AKST HST""".split())]


def random_decimal(chooser: Random) -> str:
    digits = "".join(chooser.choices("0099912345678", k=chooser.randint(1, 24)))
    point = chooser.randint(0, min(len(digits), chooser.choice((3, 30))))
    exponent = f"e{chooser.randint(-40, 40)}" if chooser.random() < 0.3 else ""
    return f"{chooser.choice(('', '-'))}{digits[:point]}.{digits[point:]}{exponent}"


def random_moment(chooser: Random) -> str:
    pick = chooser.randint
    return (f"{chooser.choice((pick(1, 9999), pick(1890, 2100))):04}-{pick(1, 12):02}-"
            f"{pick(1, 31):02} {pick(0, 23):02}:{pick(0, 59):02}:{pick(0, 59):02}."
            f"{pick(0, 10**pick(1, 8))}{chooser.choice(('', '', '+01', '-09:30'))}")


def random_integer(chooser: Random) -> str:
    return str(chooser.choice((1, -1)) * chooser.getrandbits(chooser.choice((7, 15, 31, 63))))


def random_text(chooser: Random) -> str:
    return "".join(chooser.choices("ab \\\té😀", k=chooser.randint(0, 6)))


TYPES: dict[str, tuple[list[str], Callable[[Random], str]]] = {
    **dict.fromkeys(("smallint", "int", "bigint"), (INTEGERS, random_integer)),
    **dict.fromkeys(("real", "float8"), (FLOATS, random_decimal)),
    **dict.fromkeys(("numeric", "numeric(5,2)", "numeric(4)", "numeric(3,-2)", "numeric(2,4)"),
                    (NUMERICS, random_decimal)),
    **dict.fromkeys(("text", "varchar", "varchar(5)", "char(5)", "char", "bpchar"),
                    (TEXTS, random_text)),
    "bytea": (BYTEAS, lambda chooser: "\\x" + chooser.randbytes(chooser.randint(0, 200)).hex()),
    "uuid": (UUIDS, lambda chooser: chooser.randbytes(16).hex()),
    "bool": (BOOLEANS, lambda chooser: chooser.choice(BOOLEANS)),
    **dict.fromkeys(("date", "timestamp", "timestamp(2)", "timestamptz", "timestamptz(0)"),
                    (MOMENTS, random_moment)),
}


def near_miss(chooser: Random, texts: list[str]) -> str:
    """One of the texts with a character dropped, added or replaced."""
    text: str = chooser.choice([text for text in texts if len(text) < 60])
    at = chooser.randint(0, len(text))
    added: str = chooser.choice(["", *chooser.choice(texts)[:40]])
    return text[:at] + added + text[at + chooser.randint(0, 1):]
