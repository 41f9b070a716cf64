"""Throw-away clusters, and servers on them that listen only on a private socket."""

import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from .process import (TIMEOUT_SECONDS, Result, as_server_user, copy_tree, environment,
                      make_directory, temporary_directory)
from .release import Release

Settings = Mapping[str, object]

# Quick, quiet, and never a WAL segment removed or a checkpoint that nobody asked for.
DEFAULT_SETTINGS: Settings = {
    "fsync": "off",
    "autovacuum": "off",
    "checkpoint_timeout": "1d",
    "max_wal_size": "64GB",
    "wal_keep_size": "64GB",
    "wal_init_zero": "off",
    "shared_buffers": "32MB",
    "max_connections": 20,
    "max_prepared_transactions": 16,
    "jit": "off",
    "log_checkpoints": "on",
}


def configure(data: Path, settings: Settings) -> None:
    """Appends settings to postgresql.conf, so that copies of the cluster have them too."""
    with (data / "postgresql.conf").open("a") as conf:
        for name, value in settings.items():
            quoted = str(value).replace("\\", "\\\\").replace("'", "''")
            conf.write(f"{name} = '{quoted}'\n")


class Clusters:
    """Makes new clusters of one release by copying the result of one initdb."""

    def __init__(self, release: Release, templates: Path) -> None:
        self.release = release
        self._templates = make_directory(templates)

    def create(self, data: Path, *, checksums: bool = False, segment_mb: int = 1,
               settings: Settings | None = None) -> Path:
        template = self._templates / f"checksums-{checksums}-segment-{segment_mb}"
        if not template.exists():
            self._initdb(template, checksums, segment_mb)
        copy_tree(template, data)
        configure(data, settings or {})
        return data

    def _initdb(self, data: Path, checksums: bool, segment_mb: int) -> None:
        options = ["--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8",
                   "--locale=C", f"--wal-segsize={segment_mb}"]
        if checksums:
            options.append("--data-checksums")
        elif self.release.major >= 18:
            options.append("--no-data-checksums")
        self.release.run("initdb", *options, data)
        configure(data, DEFAULT_SETTINGS)


class Server:
    """A server that runs for the length of a `with` block. `settings` hold for this run only."""

    def __init__(self, release: Release, data: Path, settings: Settings | None = None, *,
                 wait: bool = True) -> None:
        self.release = release
        self.data = data
        self._settings = dict(settings or {})
        self._wait = wait
        self._final_log: str | None = None

    def __enter__(self) -> "Server":
        with ExitStack() as stack:
            self.socket = stack.enter_context(temporary_directory())
            stack.callback(self._keep_log)
            settings = self._settings | {
                "listen_addresses": "", "unix_socket_directories": self.socket, "port": 5432}
            command = [self.release.bin / "postgres", "-D", self.data,
                       *(f"--{name}={value}" for name, value in settings.items())]
            with (self.socket / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    as_server_user(command), stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                    env=environment(), cwd="/")
            stack.callback(self.crash)
            if self._wait:
                self._wait_until_ready()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._cleanup:
            if error_type is None:
                self.stop()

    @property
    def log(self) -> str:
        """What the server has logged so far. Still there after the block."""
        if self._final_log is not None:
            return self._final_log
        return (self.socket / "log").read_text(errors="replace")

    @property
    def client_env(self) -> dict[str, str]:
        """The variables that lead libpq to this server."""
        return {"PGHOST": str(self.socket), "PGPORT": "5432", "PGUSER": "postgres",
                "PGDATABASE": "postgres", "PGCLIENTENCODING": "UTF8"}

    def client(self, program: str, *arguments: object, status: int | None = 0,
               input: str | bytes = b"") -> Result:
        """Runs psql, pgbench, pg_basebackup and the like against this server."""
        return self.release.run(program, *arguments, status=status, input=input,
                                env=self.client_env)

    def sql(self, script: str | bytes, *, database: str = "postgres",
            variables: Settings | None = None) -> str:
        """Runs a psql script in one session, stopping at an error. Rows come back as `a|b`."""
        assignments = (f"--set={name}={value}" for name, value in (variables or {}).items())
        return self.client("psql", "-XqAt", "--set=ON_ERROR_STOP=1", *assignments, "-d", database,
                           input=script).stdout.removesuffix("\n")

    def wait_for(self, condition: str) -> None:
        """Waits until a query returns true."""
        deadline = time.monotonic() + 60
        while self.sql(condition) != "t":
            assert time.monotonic() < deadline, f"never true: {condition}\n{self.log[-4000:]}"
            time.sleep(0.02)

    def stop(self) -> None:
        """A fast shutdown, which ends with a checkpoint."""
        if self._process.poll() is None:
            self._process.send_signal(signal.SIGINT)
            assert self.wait_for_exit() == 0, self.log[-4000:]

    def crash(self) -> None:
        """An immediate shutdown, which leaves the cluster in need of recovery."""
        self._process.send_signal(signal.SIGQUIT)
        self.wait_for_exit()

    def wait_for_exit(self) -> int:
        return self._process.wait(TIMEOUT_SECONDS)

    def _keep_log(self) -> None:
        self._final_log = self.log

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            # The lock file's first line is the process, and its eighth the state.
            with suppress(FileNotFoundError):
                lines = (self.data / "postmaster.pid").read_text().split("\n")
                if (len(lines) > 7 and lines[0] == str(self._process.pid)
                        and lines[7].strip() in ("ready", "standby")):
                    return
            time.sleep(0.005)
        raise AssertionError(f"the server on {self.data} did not start:\n{self.log[-4000:]}")


def move_tablespace(data: Path, old: Path, new: Path) -> None:
    """Moves a tablespace of a stopped cluster and points the cluster's link at the new place."""
    shutil.move(old, new)
    for link in (data / "pg_tblspc").iterdir():
        if link.is_symlink() and link.readlink() == old:
            link.unlink()
            link.symlink_to(new)
