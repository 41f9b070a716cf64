"""Replay from a bucket, with 20 ms added to each request, against replay from local files."""

import atexit
from contextlib import ExitStack
from dataclasses import replace

from harness.bucket import Proxy, running_minio

from .contests import Contests
from .measure import Contest

LATENCY_SECONDS = 0.02


def replay_from_bucket(contests: Contests, name: str) -> Contest:
    """MinIO and the proxy run on the same cores as walreplay, which a real bucket does not."""
    local = contests.replay(name, zstd=True)
    archive = contests.corpora.zstd_archive(name)
    servers = ExitStack()
    atexit.register(servers.close)
    minio = servers.enter_context(running_minio())
    proxy = servers.enter_context(Proxy(minio, latency=LATENCY_SECONDS))
    path = minio.upload(archive, name)
    remote = [path if word == archive else word for word in local.ours.command]
    assert path in remote
    return Contest(replace(local.ours, label="S3, 20 ms a request", command=remote, env=proxy.env),
                   [replace(local.ours, label="local files")], local.floor)
