"""The command line of ./dev bench."""

import argparse
import fnmatch
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from harness import Tools, find_release

from .contests import Contests
from .corpora import Corpora
from .measure import Figure, Outcome, measure
from .report import machine, markdown, write_docs
from .rows import Row, rows

ROOT = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Measure walkit beside PostgreSQL 18.",
        epilog="rows: " + " ".join(row.name for row in rows()))
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help="names or patterns such as 'replay-*' (default: the headline rows)")
    parser.add_argument("--all", action="store_true", help="measure every row")
    parser.add_argument("--scale", type=float, default=1, help="size of the corpora (default: 1)")
    parser.add_argument("--runs", type=int, default=5, help="runs of each command (default: 5)")
    parser.add_argument("--cache", type=Path, default=Path("/var/tmp/walkit-bench"),
                        help="where corpora and results are kept (default: %(default)s)")
    parser.add_argument("--make-only", action="store_true", help="only make the rows' corpora")
    parser.add_argument("--write-docs", action="store_true",
                        help="put every row's latest result into the manual and the README")
    arguments = parser.parse_args()
    if arguments.scale <= 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be positive")
    for pattern in arguments.rows:
        if not fnmatch.filter([row.name for row in rows()], pattern):
            parser.error(f"no row matches {pattern}; --help lists them")
    return arguments


def is_chosen(row: Row, arguments: argparse.Namespace) -> bool:
    if arguments.rows:
        return any(fnmatch.fnmatch(row.name, pattern) for pattern in arguments.rows)
    return arguments.all or row.needed is not None


def load_outcome(path: Path) -> Outcome:
    fields = json.loads(path.read_text())
    return Outcome(**fields | {side: Figure(**fields[side]) for side in ("ours", "peer")})


def main() -> None:
    arguments = parse_arguments()
    corpora = Corpora(find_release("18.6"), arguments.cache.resolve(), arguments.scale)
    contests = Contests(corpora, Tools(Path(os.environ.get("WALKIT_BUILD", ROOT / "build"))))
    saved = {row.name: corpora.folder / f"result-{row.name}.json" for row in rows()}
    results = []
    for row in rows():
        if not is_chosen(row, arguments):
            continue
        contest = row.contest(contests)
        if arguments.make_only:
            continue
        outcome = measure(contest, arguments.runs)
        contests.remove_copy()
        print(f"bench: {row.name}: {outcome.ours.seconds:.3f} s against "
              f"{outcome.peer.seconds:.3f} s, {outcome.ratio:.2f}x", file=sys.stderr)
        saved[row.name].write_text(json.dumps(asdict(outcome)))
        results.append((row, outcome))

    facts = {"Machine": machine(), "peer": f"PostgreSQL {corpora.release.name}",
             "scale": f"{arguments.scale:g}"}
    if results:
        print(markdown(results, facts), end="")
    if arguments.write_docs:
        write_docs(ROOT, [(row, load_outcome(saved[row.name])) for row in rows()
                          if saved[row.name].exists()], facts)


main()
