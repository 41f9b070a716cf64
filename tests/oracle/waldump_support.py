"""What the tests of waldump share."""

import itertools
import json
import os
import pty
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import Release
from harness.process import Result
from harness.tools import Program


def assert_same_text(ours: str, theirs: str) -> None:
    """Reports the first line that differs, which pytest's own diff is too slow for."""
    if ours != theirs:
        pairs = itertools.zip_longest(ours.split("\n"), theirs.split("\n"))
        number, (mine, other) = next((n, p) for n, p in enumerate(pairs, 1) if p[0] != p[1])
        raise AssertionError(f"line {number}\nwaldump:    {mine}\npg_waldump: {other}")


def pg_waldump(release: Release, *arguments: object, env: Mapping[str, str] | None = None) -> str:
    """The server's output, which must not be empty. It calls the end of WAL an error."""
    result = release.waldump(*arguments, status=None, env=env)
    assert result.stdout, result.stderr
    return result.stdout


def json_lines(result: Result) -> list[Any]:
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def segments_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9A-F]" * 24))


def flip_byte(path: Path, offset: int) -> None:
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x10
    path.write_bytes(content)


def read_screen(screen: int, terminal: int) -> bytes:
    """All that has been written to a terminal, which a single read may return only part of."""
    os.write(terminal, b"\0")
    text = b""
    while not text.endswith(b"\0"):
        text += os.read(screen, 4096)
    return text[:-1]


def on_terminal(program: Program, *arguments: object) -> str:
    """What a program writes to a terminal. It must fit in the terminal's buffer."""
    screen, terminal = pty.openpty()
    try:
        subprocess.run([program.path, *map(str, arguments)], stdout=terminal, check=True)
        return read_screen(screen, terminal).decode()
    finally:
        os.close(screen)
        os.close(terminal)
