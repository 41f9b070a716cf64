"""Two types of one name break the program silently: the linker merges their inline members."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEFINITION = re.compile(
    r"^(?:struct|class|enum class) (?:alignas\(\d+\) )?(\w+)(?: final)?(?: : .*)? \{", re.M)


def test_each_type_in_the_shared_namespace_has_one_definition():
    headers = [path.read_text() for top in ("heapfile", "libwal", "tools")
               for path in (ROOT / top).rglob("*.h")]
    names = Counter(name for text in headers if "namespace walkit {" in text
                    for name in DEFINITION.findall(text))
    assert names["Record"] == 1
    assert [name for name, count in names.items() if count > 1] == []
