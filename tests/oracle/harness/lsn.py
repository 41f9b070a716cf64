"""Positions in the WAL, between PostgreSQL's notation and numbers."""


def parse_lsn(text: str) -> int:
    high, low = text.split("/")
    return int(high, 16) << 32 | int(low, 16)


def format_lsn(position: int) -> str:
    return f"{position >> 32:X}/{position & 0xFFFFFFFF:X}"


def segment_name(position: int, segment_size: int, timeline: int = 1) -> str:
    return f"{timeline:08X}{position >> 32:08X}{(position & 0xFFFFFFFF) // segment_size:08X}"
