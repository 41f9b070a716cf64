"""walkit's own programs, from a build directory."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .process import TIMEOUT_SECONDS, Result, run


@dataclass(frozen=True)
class Program:
    path: Path

    def __call__(self, *arguments: object, status: int | None = 0, input: str | bytes = b"",
                 env: Mapping[str, str] | None = None, cwd: Path | None = None,
                 timeout: float = TIMEOUT_SECONDS) -> Result:
        """Runs the program and requires its exit status to be `status`, unless that is None."""
        return run([self.path, *arguments], status=status, input=input, env=env, cwd=cwd,
                   timeout=timeout)


class Tools:
    NAMES = ("waldump", "walreplay", "walrows", "walload", "pagediff")

    def __init__(self, build: Path) -> None:
        self.build = build.resolve()
        self.bin = self.build / "bin"
        self.waldump = self["waldump"]
        self.walreplay = self["walreplay"]
        self.walrows = self["walrows"]
        self.walload = self["walload"]
        self.pagediff = self["pagediff"]

    def __getitem__(self, name: str) -> Program:
        return Program(self.bin / name)
