"""Reads the commands out of the manual's pages, and runs them as a user would."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import run
from harness.process import as_server_user

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

# A heading, a fenced block, an indented block, or a line of prose.
PART = re.compile(r"^#+ (?P<heading>.*)\n"
                  r"|^ *```(?P<language>\w*)\n(?P<fenced>(?:.*\n)*?) *```\n"
                  r"|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)"
                  r"|(?P<prose>(?:.+\n)+)", re.M)

# What differs from run to run: segment names, LSNs, and numbers with their units.
VARYING = re.compile(r"\b[0-9A-F]{24}\b|\b[0-9A-F]{1,8}/[0-9A-F]{6,8}\b"
                     r"|\d+(?:\.\d+)?(?: (?:bytes|[kMG]B|seconds?|minutes?)\b)?")


@dataclass(frozen=True)
class Block:
    heading: str
    introduction: str  # The paragraph before it.
    language: str
    text: str


@dataclass(frozen=True)
class Step:
    heading: str
    command: str
    shown: str


def blocks_of(markdown: str) -> list[Block]:
    blocks, heading, introduction = [], "", ""
    for part in PART.finditer(markdown):
        if code := part["fenced"] or part["indented"]:
            blocks.append(Block(heading, introduction, part["language"] or "", code))
        heading = part["heading"] or heading
        introduction = " ".join((part["prose"] or "").split())
    return blocks


def steps_of(markdown: str) -> list[Step]:
    """Each command of the console blocks, with the output that the page shows for it."""
    return [Step(block.heading, command, shown)
            for block in blocks_of(markdown) if block.language == "console"
            for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)",
                                             block.text, re.M)]


def shows(shown: str, printed: str) -> bool:
    """Whether a page has all of an output, apart from its figures. `...` stands for any text."""
    def shape(text: str) -> str:
        lines = VARYING.sub("N", text).strip().split("\n")
        return "\n".join(" ".join(line.split()) for line in lines)

    pieces = re.split(r"\s*\.\.\.\s*", shape(shown))
    return bool(re.fullmatch(".*".join(map(re.escape, pieces)), shape(printed), re.S))


class Reader:
    """Follows one page, as the server's user. `real` replaces its examples' xids and the like."""

    def __init__(self, page: str, folder: Path, env: Mapping[str, str],
                 real: Mapping[str, str]) -> None:
        self.markdown = PAGES[page].read_text()
        self.left = steps_of(self.markdown)
        self._folder = folder
        self._env = env
        self._real = real

    def shell(self, command: str, status: int = 0) -> str:
        """Returns what a terminal would show."""
        if self._real:
            examples = "|".join(map(re.escape, self._real))
            command = re.sub(examples, lambda found: self._real[found[0]], command)
        words = ["bash", "-o", "pipefail", "-c", f"exec 2>&1\n{command}"]
        printed = run(as_server_user(words), cwd=self._folder, env=self._env, status=status).stdout
        return printed.replace(str(self._folder), "/srv")

    def follow(self, heading: str, *statuses: int) -> list[str]:
        """Runs a section's next command for each exit status; without any, all of them, for 0."""
        steps = [step for step in self.left if step.heading == heading]
        assert len(steps) >= max(len(statuses), 1), f"too few commands under {heading}"
        outputs = []
        for step, status in zip(steps, statuses or [0] * len(steps)):
            printed = self.shell(step.command, status)
            assert shows(step.shown, printed), f"$ {step.command}\n{printed}"
            self.left.remove(step)
            outputs.append(printed)
        return outputs
