"""Running programs, and owning files, as the user that a server accepts."""

import fcntl
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# PostgreSQL refuses to run as root.
SERVER_USER = "postgres" if os.geteuid() == 0 else None
TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Result:
    returncode: int
    stdout: str
    stderr: str


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The caller's environment, without anything that could point a client at a real server."""
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith(("PG", "AWS_"))}
    return kept | {"TZ": "UTC", "LC_ALL": "C"} | dict(extra or {})


def as_server_user(command: Sequence[object]) -> list[str]:
    """The command, made to run as the server's user and to end when this process does."""
    user = [f"--reuid={SERVER_USER}", f"--regid={SERVER_USER}", "--clear-groups"]
    return ["setpriv", *(user if SERVER_USER else []), "--pdeathsig=QUIT", *map(str, command)]


def run(command: Sequence[object], *, status: int | None = 0, input: str | bytes = b"",
        env: Mapping[str, str] | None = None, cwd: Path | None = None,
        timeout: float = TIMEOUT_SECONDS) -> Result:
    """Runs a command and requires its exit status to be `status`, unless that is None."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, input=input.encode() if isinstance(input, str) else input, capture_output=True,
        env=environment(env), cwd=cwd, timeout=timeout)
    # Decoded here because text mode would rewrite carriage returns.
    result = Result(done.returncode, done.stdout.decode(errors="surrogateescape"),
                    done.stderr.decode(errors="surrogateescape"))
    if status is not None and result.returncode != status:
        raise AssertionError(
            f"{shlex.join(words)}\nended with status {result.returncode}, not {status}\n"
            f"stdout: {result.stdout[-2000:]}\nstderr: {result.stderr[-4000:]}")
    return result


def give_to_server(path: Path) -> Path:
    """Makes the server's user the owner of a file or tree."""
    if SERVER_USER:
        run(["chown", "-R", f"{SERVER_USER}:", path])
    return path


def make_directory(path: Path) -> Path:
    """Makes a directory that the server can write to, and parents that it can enter."""
    if not path.parent.exists():
        make_directory(path.parent)
    path.mkdir(exist_ok=True)
    path.chmod(0o755)
    if SERVER_USER:
        shutil.chown(path, SERVER_USER, SERVER_USER)
    return path


@contextmanager
def temporary_directory() -> Iterator[Path]:
    """A directory of the server's user, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="walkit-") as name:
        yield make_directory(Path(name))


def copy_tree(source: Path, destination: Path) -> Path:
    """Copies with owners, modes and symbolic links as they are."""
    run(["cp", "-a", "-T", source, destination])
    return destination


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Keeps other runs that share a folder of kept workloads out of this directory."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
