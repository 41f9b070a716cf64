"""Turns outcomes into the tables of docs/performance.md and the README, and the chart."""

import html
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from .measure import Figure, Outcome
from .rows import Row

Results = Sequence[tuple[Row, Outcome]]
BEGIN, END = "<!-- begin: ./dev bench --write-docs -->", "<!-- end -->"
IN_README = [
    ("production-gzip", "a restore to a time, from a gzipped archive", "the server's recovery"),
    ("replay-oltp", "replay of pgbench", "the server's crash recovery"),
    ("rows-from-backup", "one table out of a backup", "a copy, recovery and `COPY TO`"),
    ("rows-csv", "a table as CSV", "`COPY TO`"),
    ("check-complete", "`pagediff --check`", "`pg_amcheck`"),
    ("dump-oltp", "`waldump`", "`pg_waldump`"),
    ("load-freeze", "`walload --freeze`", "`COPY FREEZE`"),
    ("load-dump", "`walload --dump`", "`pg_restore`"),
]


def machine() -> str:
    processor = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {processor[0] if processor else os.uname().machine}, {memory:.0f} GiB"


def _table(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n"
                   for cells in [headings, ["---"] * len(headings), *lines])


def _cost(figure: Figure) -> str:
    return f"{figure.seconds:.3f} s, {figure.peak_mb:.0f} MB"


def _cells(row: Row, outcome: Outcome) -> list[str]:
    is_floor = 0 < outcome.floor < min(outcome.ours.seconds, outcome.peer.seconds)
    return [row.name, outcome.ours.label, _cost(outcome.ours), outcome.peer.label,
            _cost(outcome.peer), f"**{outcome.ratio:.2f}×**",
            f"{outcome.floor:.3f} s" if is_floor else "none"]


def markdown(results: Results, facts: Mapping[str, object]) -> str:
    headings = ["Row", "Measured", "Time, peak memory", "Against", "Time, peak memory", "Ratio",
                "Floor"]
    headline = [[*_cells(row, outcome),
                 f"{row.needed:g}×" + ("" if outcome.ratio >= row.needed else ", missed")]
                for row, outcome in results if row.needed]
    others = [_cells(row, outcome) for row, outcome in results if not row.needed]
    runs = sorted({outcome.runs for _, outcome in results})
    facts = {**facts, "runs of each command": " to ".join(
        map(str, sorted({runs[0], runs[-1]})))}
    parts = ["; ".join(f"{name}: {value}" for name, value in facts.items()) + ".\n"]
    if headline:
        parts.append(_table([*headings, "Target"], headline))
    if others:
        parts.append(_table(headings, others))
    return "\n".join(parts)


def chart(results: Results) -> str:
    """One bar for each headline row: how many times faster than its peer."""
    shown = [(row, outcome) for row, outcome in results if row.needed]
    left, span, top, pitch = 270, 430, 44, 26
    bottom = top + pitch * len(shown)
    most = max((outcome.ratio for _, outcome in shown), default=1.0)
    step = max(1, 5 * round(most / 30))
    unit = span / (math.ceil(most / step) * step)

    def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
        return (f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" fill="#24292f"{style}>'
                f"{html.escape(words)}</text>")

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="770" height="{bottom + 30}"'
             ' font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="#fff"/>',
             text(16, 24, "Times faster than the peer (longer is better)",
                  style=' font-weight="bold"')]
    for tick in range(0, math.ceil(most / step) * step + 1, step):
        x = left + tick * unit
        parts += [f'<path d="M{x:.1f} {top - 4}V{bottom}" stroke="#d8dee4"/>',
                  text(x, bottom + 17, f"{tick}×", "middle")]
    for number, (row, outcome) in enumerate(shown):
        y, length = top + number * pitch, outcome.ratio * unit
        parts += [text(left - 8, y + 14, f"{row.name} / {outcome.peer.label.split(',')[0]}", "end"),
                  f'<rect x="{left}" y="{y}" width="{length:.1f}" height="18" fill="#336791"/>',
                  text(left + length + 6, y + 14, f"{outcome.ratio:.1f}×")]
    return "\n".join([*parts, "</svg>\n"])


def _replace_between_marks(page: Path, text: str) -> None:
    before, rest = page.read_text().split(BEGIN)
    page.write_text(f"{before}{BEGIN}\n\n{text}\n{END}{rest.split(END, 1)[1]}")


def write_docs(root: Path, results: Results, facts: Mapping[str, object]) -> None:
    _replace_between_marks(root / "docs/performance.md",
                           "![Speed against each peer](performance.svg)\n\n"
                           + markdown(results, facts))
    (root / "docs/performance.svg").write_text(chart(results))
    ratios = {row.name: outcome.ratio for row, outcome in results}
    _replace_between_marks(root / "README.md", _table(["Work", "Against", "Times faster"], [
        [work, peer, f"{ratios[name]:.1f}"] for name, work, peer in IN_README if name in ratios]))
