"""B-tree files, read and changed as plain bytes."""

import struct
from dataclasses import dataclass
from pathlib import Path

from harness import Server
from pagediff_support import PAGE, line_pointer, overwrite

LEAF, DELETED, HALF_DEAD, INCOMPLETE_SPLIT = 0x01, 0x04, 0x10, 0x80
SPECIAL = PAGE - 16


@dataclass(frozen=True)
class BtreePage:
    block: int
    content: bytes
    previous: int
    next: int
    level: int
    flags: int

    @property
    def items(self) -> range:
        """All but the high key."""
        lower, = struct.unpack_from("<H", self.content, 12)
        return range(2 if self.next else 1, (lower - 24) // 4 + 1)

    def item(self, number: int) -> bytes:
        offset, _, length = line_pointer(self.content, number)
        return self.content[offset:offset + length]

    @property
    def logged_part(self) -> bytes:
        """Without the LSN, the checksum and the hole."""
        lower, upper = struct.unpack_from("<HH", self.content, 12)
        return self.content[10:lower] + self.content[upper:]


def btree_pages(path: Path) -> list[BtreePage]:
    content = path.read_bytes()
    return [BtreePage(start // PAGE, content[start:start + PAGE],
                      *struct.unpack_from("<IIIH", content, start + SPECIAL))
            for start in range(0, len(content), PAGE)]


def leaves(path: Path) -> list[BtreePage]:
    """From left to right."""
    pages = btree_pages(path)
    chain = [next(page for page in pages if page.flags & ~0x42 == LEAF and page.previous == 0)]
    while chain[-1].next:
        chain.append(pages[chain[-1].next])
    return chain


def change_item(path: Path, page: BtreePage, item: int, offset: int, content: bytes) -> None:
    overwrite(path, page.block * PAGE + line_pointer(page.content, item)[0] + offset, content)


def index_files(server: Server, table: str, database: str = "postgres") -> dict[str, Path]:
    """By the index's definition."""
    lines = server.sql("SELECT pg_relation_filepath(indexrelid), pg_get_indexdef(indexrelid)"
                       f" FROM pg_index WHERE indrelid = '{table}'::regclass", database=database)
    return {line.split("|", 1)[1]: server.data / line.split("|")[0] for line in lines.split("\n")}


def assert_amcheck_passes(server: Server, table: str, database: str = "postgres") -> None:
    unique = ", true" if server.release.major >= 17 else ""
    checked = server.sql(f"SELECT count(bt_index_parent_check(indexrelid, true, true{unique}))"
                         f" FROM pg_index WHERE indrelid = '{table}'::regclass", database=database)
    assert int(checked) > 0


def assert_equal_to_reindex(server: Server, table: str, database: str = "postgres") -> None:
    def contents() -> dict[str, list[bytes]]:
        return {definition: [page.logged_part for page in btree_pages(path)]
                for definition, path in index_files(server, table, database).items()}

    ours = contents()
    assert_amcheck_passes(server, table, database)
    server.sql(f"REINDEX TABLE {table}; CHECKPOINT", database=database)
    differing = []
    for definition, pages in contents().items():
        blocks = [block for block, pair in enumerate(zip(ours[definition], pages))
                  if pair[0] != pair[1]]
        if blocks or len(pages) != len(ours[definition]):
            differing.append((definition, len(ours[definition]), len(pages), blocks[:5]))
    assert differing == []
