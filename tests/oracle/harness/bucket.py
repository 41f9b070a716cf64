"""A real MinIO on loopback, and a proxy before it that counts, delays and breaks requests."""

import hashlib
import hmac
import http.client
import os
import re
import secrets
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from urllib.parse import quote, unquote

from .process import temporary_directory

MINIO = Path(os.environ.get("WALKIT_MINIO", "/var/tmp/walkit-minio")) / "bin" / "minio"
LOOPBACK = "127.0.0.1"
BUCKET = "backups"
ACCESS_KEY = "walkit-test"
REGION = "eu-central-1"


@dataclass(frozen=True)
class Minio:
    port: int
    secret_key: str

    def send(self, method: str, key: str, content: bytes = b"") -> int:
        """One signed request about the bucket or a key in it. Returns the status."""
        path = quote(f"/{BUCKET}/{key}")
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = f"{now[:8]}/{REGION}/s3/aws4_request"
        headers = {"host": f"{LOOPBACK}:{self.port}", "x-amz-content-sha256": "UNSIGNED-PAYLOAD",
                   "x-amz-date": now}
        request = "\n".join([method, path, "", *(f"{n}:{v}" for n, v in headers.items()), "",
                             ";".join(headers), "UNSIGNED-PAYLOAD"])
        signed = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        signature = f"AWS4{self.secret_key}".encode()
        for part in [*scope.split("/"), signed]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, "
            f"SignedHeaders={';'.join(headers)}, Signature={signature.hex()}")
        connection = http.client.HTTPConnection(LOOPBACK, self.port, timeout=120)
        try:
            connection.request(method, path, content, headers)
            return connection.getresponse().status
        finally:
            connection.close()

    def put(self, key: str, content: bytes) -> None:
        assert self.send("PUT", key, content) == 200, key

    def upload(self, folder: Path, prefix: str) -> str:
        """Copies the files below a folder, and returns the path that the tools take."""
        for file in folder.rglob("*"):
            if file.is_file():
                self.put(f"{prefix}/{file.relative_to(folder)}", file.read_bytes())
        return f"s3://{BUCKET}/{prefix}"


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _makes_bucket(minio: Minio, process: "subprocess.Popen[bytes]") -> bool:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, http.client.HTTPException):
            if minio.send("PUT", "") == 200:
                return True
        time.sleep(0.05)
    return False


@contextmanager
def running_minio() -> Iterator[Minio]:
    """A server with one empty bucket, which asks no other host for anything."""
    assert MINIO.exists(), f"there is no {MINIO}; ./dev setup installs it"
    with temporary_directory() as home:
        minio = Minio(_free_port(), secrets.token_hex(16))
        settings = {"HOME": str(home), "PATH": os.defpath, "MINIO_ROOT_USER": ACCESS_KEY,
                    "MINIO_ROOT_PASSWORD": minio.secret_key, "MINIO_REGION": REGION,
                    "MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "MINIO_CI_CD": "on",
                    "MINIO_CALLHOME_ENABLE": "off", "MINIO_API_ODIRECT": "off"}
        command = ["setpriv", "--pdeathsig=KILL", str(MINIO), "server", "--quiet",
                   f"--address={LOOPBACK}:{minio.port}", str(home / "data")]
        with (home / "log").open("wb") as log, subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=settings) as process:
            try:
                assert _makes_bucket(minio, process), (home / "log").read_text()
                yield minio
            finally:
                process.kill()


@dataclass
class Request:
    method: str
    target: str  # The path and the query, decoded.
    head: str
    reply_bytes: int = 0


CUT = "cut"  # The connection ends half-way through the reply's body.
DROP = "drop"  # It ends before any reply.
Fault = int | str | bytes | None  # A number is the status to answer with, and bytes are a body.
ERROR_CODES = {403: "AccessDenied", 404: "NotFound", 500: "InternalError", 503: "SlowDown"}


def _read_head(stream: BufferedReader) -> bytes:
    head = b""
    while not head.endswith(b"\r\n\r\n") and (line := stream.readline()):
        head += line
    return head


class Proxy(socketserver.ThreadingTCPServer):
    """Runs for the length of a `with` block. Give a tool `env`, and set `fault` at any time."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, minio: Minio, *, latency: float = 0,
                 tls: ssl.SSLContext | None = None) -> None:
        super().__init__((LOOPBACK, 0), socketserver.BaseRequestHandler)
        self.minio = minio
        self.latency = latency
        self.fault: Callable[[Request], Fault] = lambda request: None
        self.requests: list[Request] = []
        self._tls = tls
        self._lock = threading.Lock()
        self.env = {
            "AWS_ENDPOINT_URL": f"http{'s' if tls else ''}://{LOOPBACK}:{self.server_address[1]}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": minio.secret_key,
            "AWS_REGION": REGION, "AWS_SHARED_CREDENTIALS_FILE": os.devnull, "no_proxy": "*"}

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def fetched_bytes(self) -> int:
        return sum(request.reply_bytes for request in self.requests)

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        # A tool may hang up at any moment, on a request that it made ahead of need.
        with suppress(OSError), socket.create_connection((LOOPBACK, self.minio.port)) as server:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client = self._tls.wrap_socket(request, server_side=True) if self._tls else request
            with client, client.makefile("rb") as asked, server.makefile("rb") as answered:
                while (head := _read_head(asked)) and self._relay(head, client, server, answered):
                    pass

    def _relay(self, head: bytes, client: socket.socket, server: socket.socket,
               answered: BufferedReader) -> bool:
        method, target, _ = head.decode().split(" ", 2)
        request = Request(method, unquote(target), head.decode())
        with self._lock:
            self.requests.append(request)
            fault = self.fault(request)
        time.sleep(self.latency)
        status = 200
        if isinstance(fault, int):
            status, fault = fault, (f"<Error><Code>{ERROR_CODES[fault]}</Code>"
                                    "<Message>planted</Message></Error>").encode()
        if isinstance(fault, bytes):
            client.sendall(f"HTTP/1.1 {status} X\r\nContent-Length: {len(fault)}\r\n\r\n".encode()
                           + fault)
            return True
        if fault == DROP:
            return False
        server.sendall(head)
        reply = _read_head(answered)
        length = re.search(rb"\ncontent-length: (\d+)", reply, re.IGNORECASE)
        assert length, reply
        client.sendall(reply)
        left = int(length[1]) // (2 if fault == CUT else 1)
        while left and (block := answered.read1(min(left, 256 << 10))):
            request.reply_bytes += len(block)
            client.sendall(block)
            left -= len(block)
        return fault != CUT
