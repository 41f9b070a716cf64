"""What the damage trials share. WALKIT_SEED picks other damage, and WALKIT_DAMAGE_TRIALS more."""

import os
import re
from collections.abc import Mapping
from random import Random

from harness import Result, Tools, run

PAGE = 8192
TRIALS = int(os.environ.get("WALKIT_DAMAGE_TRIALS", 6))


def seeded_trials(name: str, count: int) -> list[Random]:
    return [Random(f"{os.environ.get('WALKIT_SEED', 0)} {name} {trial}") for trial in range(count)]


def run_capped(tools: Tools, tool: str, *arguments: object, input: str | bytes = b"",
               env: Mapping[str, str] | None = None) -> Result:
    """In 2 GB of address space, a tool must end soon, with status 0, 1 or 2 and a message."""
    result = run(["prlimit", f"--as={2 << 30}", tools[tool].path, *arguments], status=None,
                 input=input, env=env, timeout=60)
    context = (tool, *arguments, result.returncode, result.stderr[-2000:])
    assert result.returncode in (0, 1, 2), context
    assert result.returncode == 0 or result.stderr or result.stdout, context
    assert result.returncode != 2 or ": error: " in result.stderr, context
    # These are the standard library's words, which name no file, position or cause.
    assert not re.search(r"out of memory|_M_|std::|basic_string|bad optional|::at\b",
                         result.stderr), context
    return result


def scribble(content: bytearray, start: int, end: int, rng: Random) -> None:
    """Damages `content` in place, somewhere from `start` to `end`."""
    at = rng.randrange(start, end)
    kind = rng.choice(["bit", "bits", "word", "zeros", "noise"])
    if kind.startswith("bit"):
        for _ in range(1 if kind == "bit" else 20):
            content[rng.randrange(start, end)] ^= 1 << rng.randrange(8)
        return
    length = min(4 if kind == "word" else rng.choice([16, 512, PAGE]), end - at)
    content[at:at + length] = {"word": b"\xff" * length, "zeros": bytes(length),
                               "noise": rng.randbytes(length)}[kind]
