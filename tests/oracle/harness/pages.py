"""The few facts about pages that comparisons need."""

import functools
import operator
import struct

PAGE_SIZE = 8192
BLOCKS_PER_FILE = 131072
CHECKSUM = slice(8, 10)
CHECKSUM_SEEDS = struct.unpack(">32I", bytes.fromhex(
    "5B1F36E9 B8525960 02AB50AA 1DE66D2A 79FF467A 9BB9F8A3 217E7CD2 83E13D2C"
    "F8D4474F E39EB970 42C6AE16 993216FA 7B093B5D 98DAFF3C F718902A 0B1C9CDB"
    "E58F764B 187636BC 5D7B3BB1 E73DE7DE 92BEC979 CCA6C0B2 304A0979 85AA43D4"
    "783125BB 6CA8EAA2 E407EAC6 4B5CFC3E 9FBF8C76 15CA20BE F2CA9FD3 959BD756"))


def pages_of(content: bytes) -> list[bytes]:
    return [content[at:at + PAGE_SIZE] for at in range(0, len(content), PAGE_SIZE)]


def first_block_of(file_name: str) -> int:
    suffix = file_name.rpartition(".")[2]
    return int(suffix) * BLOCKS_PER_FILE if "." in file_name and suffix.isdigit() else 0


def _checksum(page: bytearray, block: int) -> int:
    rows = page[:CHECKSUM.start] + bytes(2) + page[CHECKSUM.stop:] + bytes(256)
    sums = list(CHECKSUM_SEEDS)
    for row in struct.iter_unpack("<32I", rows):
        sums = [(mixed * 16777619 ^ mixed >> 17) & 0xFFFFFFFF
                for mixed in map(operator.xor, sums, row)]
    folded: int = functools.reduce(operator.xor, sums, block)
    return folded % 65535 + 1


def with_gist_tuples_deleted(page: bytes, block: int) -> bytes:
    """A GiST page with that flag set, and a new checksum if it had a right one. Others stay."""
    changed = bytearray(page)
    if len(page) == PAGE_SIZE and page[16:18] == b"\xf0\x1f" and page[-2:] == b"\x81\xff":
        changed[-4] |= 0x04
        if page[CHECKSUM] == struct.pack("<H", _checksum(bytearray(page), block)):
            changed[CHECKSUM] = struct.pack("<H", _checksum(changed, block))
    return bytes(changed)
