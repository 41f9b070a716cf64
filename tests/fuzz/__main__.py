"""Runs libFuzzer on each target in turn: ./dev fuzz [--seconds N] [TARGET]..."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from fuzz.seeds import CRASHES, TARGETS, write_seeds
from harness import RELEASES


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz")
    parser.add_argument("--seconds", type=int, default=600, help="for each target (default: 600)")
    parser.add_argument("targets", nargs="*", metavar="TARGET",
                        help=f"any of {', '.join(TARGETS)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(sorted(unknown))}")

    build = Path(os.environ["WALKIT_BUILD"])
    corpus = build / "corpus"
    if not corpus.exists():
        write_seeds(corpus, build / "bin/fuzz_replay", RELEASES)
    failed = []
    for target in arguments.targets or TARGETS:
        (CRASHES / target).mkdir(parents=True, exist_ok=True)
        command = [str(build / "bin/fuzz"), f"-max_total_time={arguments.seconds}", "-timeout=20",
                   "-max_len=65536", "-malloc_limit_mb=1100", "-print_final_stats=1",
                   f"-artifact_prefix={CRASHES / target}/", str(corpus / target)]
        if subprocess.run(command, env=os.environ | {"WALKIT_FUZZ_TARGET": target}).returncode:
            failed.append(target)
    for target in failed:
        print(f"{target} failed; its input is now a test, in {CRASHES / target}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
