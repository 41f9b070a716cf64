"""Debian's pgBackRest and Barman, each with a configuration that touches nothing else."""

import json
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from backup_support import Shop, space_of
from harness import Result, make_directory, run
from harness.process import SERVER_USER, as_server_user

PASSPHRASE = "open sesame"
SECRET = {"PGBACKREST_REPO1_CIPHER_PASS": PASSPHRASE}


@dataclass
class PgBackRest:
    """One repository. `folder` is that of the shop."""

    folder: Path
    name: str
    compression: str
    is_encrypted: bool = False
    options: list[str] = field(default_factory=list)
    program: str = "pgbackrest"

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def env(self) -> dict[str, str]:
        return SECRET if self.is_encrypted else {}

    def command(self, data: Path) -> list[str]:
        return [self.program, "--no-config", "--stanza=main", f"--repo1-path={self.path}",
                f"--pg1-path={data}", f"--lock-path={self.folder}/{self.name}.lock",
                "--log-level-file=off", *["--repo1-cipher-type=aes-256-cbc"] * self.is_encrypted]

    @property
    def archive_command(self) -> str:
        settings = [f"{name}={value}" for name, value in self.env.items()]
        return shlex.join(["env", *settings, *self.command(self.folder / "primary"),
                           f"--compress-type={self.compression}", "--compress-level=1",
                           "archive-push"]) + " %p"

    def run(self, data: Path, *arguments: object) -> Result:
        return run(as_server_user([*self.command(data), *arguments]), env=self.env, cwd=Path("/"))

    def connected(self, shop: Shop, *arguments: object) -> None:
        self.run(shop.server.data, f"--pg1-socket-path={shop.server.socket}",
                 "--pg1-user=postgres", *arguments)

    def create(self, shop: Shop) -> None:
        make_directory(self.path)
        self.connected(shop, "stanza-create")

    def back_up(self, shop: Shop, kind: str) -> None:
        # It goes by a file's time in seconds, unless it is told to compare checksums.
        self.connected(shop, "backup", f"--type={kind}", "--start-fast", "--no-archive-check",
                       f"--compress-type={self.compression}", "--compress-level=1", "--delta",
                       "--repo1-retention-full=9", *self.options)

    def labels(self) -> list[str]:
        command = [word for word in self.command(self.folder)
                   if not word.startswith(("--pg1", "--lock"))]
        text = run(as_server_user([*command, "--output=json", "info"]), env=self.env).stdout
        return [backup["label"] for backup in json.loads(text)[0]["backup"]]

    def restore(self, label: str, data: Path) -> Path:
        self.run(make_directory(data), "restore", f"--set={label}", "--type=none",
                 f"--tablespace-map-all={make_directory(space_of(data))}")
        return data


class Barman:
    """One server, named main. Each backup may use another method."""

    def __init__(self, folder: Path) -> None:
        self.home = make_directory(folder / "barman")
        self.path = self.home / "main"
        incoming = make_directory(self.path / "incoming")
        self.archive_command = f"cp %p {shlex.quote(str(incoming))}/%f"
        self._config = folder / "barman.conf"

    def run(self, *arguments: object) -> Result:
        return run(as_server_user(["barman", "-c", self._config, *arguments]), cwd=self.home,
                   env={"HOME": str(self.home)})

    def back_up(self, shop: Shop, **settings: str) -> str:
        connection = f"host={shop.server.socket} user=postgres dbname=postgres"
        lines = {"description": "shop", "conninfo": connection, "streaming_conninfo": connection,
                 "path_prefix": shop.release.bin, "archiver": "on", "compression": "pygzip",
                 "immediate_checkpoint": "true", "backup_options": "concurrent_backup", **settings}
        user = SERVER_USER or self.home.owner()
        self._config.write_text(
            f"[barman]\nbarman_home = {self.home}\nbarman_user = {user}\n"
            f"log_file = {self.home}.log\n[main]\n"
            + "".join(f"{name} = {value}\n" for name, value in lines.items()))
        self.run("archive-wal", "main")
        self.run("backup", "main")
        return max(path.name for path in (self.path / "base").iterdir())

    def restore(self, name: str, data: Path) -> Path:
        self.run("recover", "--tablespace", f"far:{space_of(data)}", "main", name, data)
        return data
