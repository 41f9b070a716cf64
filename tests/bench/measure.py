"""Times whole processes, walkit and its peers by turns, and keeps the medians."""

import mmap
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.process import environment

MOST_STOLEN_SHARE = 0.05
MOST_TRIES = 4
BUFFER_SIZE = 1 << 20
MADV_POPULATE_WRITE = 23  # Linux's number, which Python 3.11 has no name for.


def nothing(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Contender:
    label: str
    command: Sequence[object]
    input: str = ""
    prepare: Callable[[], object] = nothing  # Before each run, and not timed.
    check: Callable[[str], object] = nothing  # After the first run; gets its standard error.
    env: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Contest:
    ours: Contender
    peers: Sequence[Contender]  # The fastest one counts.
    floor: Callable[[], float]  # Seconds just to read the input and write the output.


@dataclass(frozen=True)
class Figure:
    label: str
    seconds: float
    peak_mb: float


@dataclass(frozen=True)
class Outcome:
    ours: Figure
    peer: Figure
    floor: float
    runs: int

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds


def touch_free_memory() -> None:
    """A virtual machine's host takes free memory back, and the next touch then costs seconds for
    each gigabyte. Whichever run met such memory would lose by chance."""
    with mmap.mmap(-1, 2 << 30, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory.madvise(MADV_POPULATE_WRITE)


def run_once(contender: Contender, *, check: bool) -> tuple[Figure, float]:
    """Also returns the seconds that were stolen meanwhile."""
    contender.prepare()
    touch_free_memory()
    with tempfile.NamedTemporaryFile("r") as peak:
        # GNU time is small; a child of this interpreter would inherit its peak memory.
        command = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, contender.command)]
        stolen_before = stolen_seconds()
        start = time.perf_counter()
        done = subprocess.run(command, input=contender.input, text=True, cwd="/",
                              env=environment(contender.env),
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
        stolen = stolen_seconds() - stolen_before
        assert done.returncode == 0, f"{contender.label} failed:\n{done.stderr[-4000:]}"
        peak_mb = int(peak.read()) / 1024
    if check:
        contender.check(done.stderr)
    return Figure(contender.label, seconds, peak_mb), stolen


def stolen_seconds() -> float:
    """How long a virtual machine's host has kept its processors waiting, on average."""
    ticks = int(Path("/proc/stat").read_text().split(maxsplit=9)[8])
    return ticks / os.sysconf("SC_CLK_TCK") / (os.cpu_count() or 1)


def run_undisturbed(contender: Contender, *, check: bool) -> Figure:
    """Repeats a run during which the host paused the machine."""
    for _ in range(MOST_TRIES):
        figure, stolen = run_once(contender, check=check)
        if stolen <= MOST_STOLEN_SHARE * figure.seconds:
            break
        print(f"{contender.label}: the host took {stolen:.2f} s of a run of {figure.seconds:.2f} s",
              file=sys.stderr)
    return figure


def measure(contest: Contest, runs: int) -> Outcome:
    contenders = [contest.ours, *contest.peers]
    run_once(contest.ours, check=False)  # Brings the input into the page cache.
    rounds = [[run_undisturbed(contender, check=number == 0) for contender in contenders]
              for number in range(runs)]
    ours, *peers = (
        Figure(figures[0].label, statistics.median(figure.seconds for figure in figures),
               max(figure.peak_mb for figure in figures))
        for figures in zip(*rounds))
    return Outcome(ours, min(peers, key=lambda figure: figure.seconds),
                   statistics.median(contest.floor() for _ in range(runs)), runs)


def files_in(*folders: Path) -> list[Path]:
    return [path for folder in folders for path in folder.rglob("*") if path.is_file()]


def evict(files: Iterable[Path]) -> None:
    """Drops synced files from the page cache, and no one else's."""
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def time_plain_io(inputs: Iterable[Path], output: Path | None = None, output_bytes: int = 0, *,
                  removed: Iterable[Path] = (), sync: bool = False) -> float:
    """Seconds for one thread to read these files, write one of that size and remove some."""
    buffer = memoryview(bytearray(BUFFER_SIZE))
    if output is not None:
        touch_free_memory()
    start = time.perf_counter()
    for path in inputs:
        with path.open("rb", buffering=0) as source:
            while source.readinto(buffer):
                pass
    if output is not None:
        with output.open("wb", buffering=0) as sink:
            for at in range(0, output_bytes, BUFFER_SIZE):
                sink.write(buffer[:output_bytes - at])
            if sync:
                os.fsync(sink.fileno())
    for path in removed:
        path.unlink()
    return time.perf_counter() - start
