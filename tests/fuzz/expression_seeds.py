"""The first inputs of the target for stored expressions: a real server's trees, with rows."""

import lzma
import re
from collections.abc import Iterator

from golden.fixture import EXPRESSION_TREES

# The table of fixtures/expressions.sql: each column's type, a usual value and one at an edge.
COLUMNS = [
    ("smallint", "7", "-32768"), ("int", "5", "2147483647"),
    ("bigint", "3", "-9223372036854775808"), ("numeric", "-2.5", "1e-70"), ("real", "0.1", "NaN"),
    ("float8", "3.5", "1e308"), ("text", "12", " é_ "), ("varchar", "YES", "%a_\\%"),
    ("char(4)", "a", "é"), ("boolean", "t", "f"), ("date", "2024-02-29", "infinity"),
    ("timestamp", "2024-03-31 02:30", "294276-12-31 23:59"),
    ("timestamptz", "2024-10-27 00:30Z", "4714-11-24 00:00Z BC"),
    ("int[]", "{1,NULL}", "{{1,2},{3,4}}"), ("jsonb", '{"a": [1]}', "null"), ("bytea", "a", "")]


def expression_seeds(major: int) -> Iterator[bytes]:
    for tree in lzma.decompress(EXPRESSION_TREES.read_bytes()).decode().splitlines():
        used = [COLUMNS[number - 1]
                for number in sorted({int(n) for n in re.findall(r":varattno (\d+)", tree)})]
        # Fields that the compiler does not read would only draw changes away from the others.
        tree = re.sub(r" :(location|\w*collid(?<!inputcollid)|var(?!attno|type )\w+) "
                      r"(\(b\)|[-\w]+)", "", tree)
        row = "".join(f"{column[0]}\0{column[1 + major % 2]}\0" for column in used)
        yield bytes([major]) + f"{tree}\0{row}".encode()
