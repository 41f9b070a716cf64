"""The server's own recovery, run so that its result is a reference byte for byte."""

import shlex
from pathlib import Path

from .process import give_to_server
from .release import Release
from .server import Server, Settings


def recover(release: Release, data: Path, wal: Path, target: Settings, *,
            flushed: bool = True) -> str:
    """Lets the server recover `data` up to a target and shut down there. Returns its log.

    `target` holds settings such as {"recovery_target_lsn": "0/1500028"}. The server writes its
    buffers only if it met a checkpoint on the way; pass flushed=False if only the log matters.
    """
    signal_file = data / "recovery.signal"
    signal_file.touch()
    give_to_server(signal_file)
    settings = {
        "restore_command": f"cp {shlex.quote(str(wal))}/%f %p",
        "recovery_target_action": "shutdown",
        # Queries would set hint bits.
        "hot_standby": "off",
        # With room for every page, no hint is lost or kept by the luck of eviction.
        "shared_buffers": "512MB",
        "bgwriter_lru_maxpages": 0,
        "log_checkpoints": "on",
        **target,
    }
    with Server(release, data, settings, wait=False) as server:
        server.wait_for_exit()
    assert "shutdown at recovery target" in server.log, server.log[-4000:]
    assert not flushed or "restartpoint starting: shutdown" in server.log, server.log[-4000:]
    signal_file.unlink()
    return server.log
