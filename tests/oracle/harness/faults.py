"""Runs a tool on a file system that goes wrong at a chosen step. See tests/crash."""

import random
from dataclasses import dataclass
from typing import Literal

from .process import Result, temporary_directory
from .tools import Tools

# kill: the process ends. power: unsynced writes and directory changes are also lost or torn.
# error: one step fails. full: from that step on there is no space.
Fault = Literal["none", "kill", "power", "error", "full"]
FAULTS: tuple[Fault, ...] = ("kill", "power", "error", "full")
STOPPED_BY_FAULT = 86
# With this step, the power is cut just after the tool has ended.
AFTER_THE_END = 2**62


@dataclass(frozen=True)
class FaultyRun:
    result: Result
    # "write PATH", "sync PATH" and so on; empty if the fault ended the process.
    steps: list[str]

    @property
    def succeeded(self) -> bool:
        return self.result.returncode == 0


def run_faulty(tools: Tools, tool: str, *arguments: object, fault: Fault = "none", step: int = 0,
               seed: int = 0, input: str | bytes = b"") -> FaultyRun:
    """Steps count from 1. Syncs cost nothing here, so leave --no-sync out.

    The files that the tool writes must be in a scratch directory.
    """
    with temporary_directory() as stash:
        result = tools[f"faulty_{tool}"](fault, step, seed, stash, *arguments, status=None,
                                         input=input)
        assert result.returncode in (0, 1, 2, STOPPED_BY_FAULT), result
        stopped = result.returncode == STOPPED_BY_FAULT
        return FaultyRun(result, [] if stopped else (stash / "steps").read_text().splitlines())


def sample_steps(steps: list[str], count: int, seed: int) -> list[int]:
    """Step numbers spread over the kinds of step, so that rare kinds are not drowned by pages."""
    chooser = random.Random(seed)
    kinds: dict[str, list[int]] = {}
    for number, step in enumerate(steps, start=1):
        kinds.setdefault("".join(c for c in step if not c.isdigit()), []).append(number)
    pools = [chooser.sample(numbers, len(numbers)) for numbers in kinds.values()]
    chosen: list[int] = []
    while len(chosen) < min(count, len(steps)):
        chooser.shuffle(pools)
        chosen += [pool.pop() for pool in pools if pool]
    return sorted(chosen[:count])
