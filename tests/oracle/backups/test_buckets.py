"""WAL read from a real MinIO, through a proxy that breaks requests."""

import collections
import gzip
import itertools
import ssl

import pytest

from harness import make_directory, run
from harness.bucket import ACCESS_KEY, BUCKET, CUT, DROP, REGION, Proxy
from waldump_support import assert_same_text, pg_waldump, segments_in

pytestmark = pytest.mark.one_release

# Each of these characters is spelt differently in an address and in a signature.
AWKWARD = "pg main/a+b=c&d%20~é*(1)"


@pytest.fixture(scope="session")
def stored(workloads, minio, release):
    """A workload, its archive's path in the bucket, and pg_waldump's statistics of it."""
    workload = workloads("random")
    files = segments_in(workload.wal)
    assert len(files) > 3
    return (workload, minio.upload(workload.wal, AWKWARD),
            pg_waldump(release, files[0], files[-1], "--stats=record"))


def test_waldump_and_walreplay_read_a_bucket(stored, proxy, release, tools, scratch):
    workload, path, _ = stored
    span = ["-s", workload.start_lsn, "-e", workload.end_lsn]
    assert_same_text(tools.waldump("-p", path + "/", *span, env=proxy.env).stdout,
                     pg_waldump(release, "-p", workload.wal, *span))
    data = workload.copy_base(scratch / "data")
    tools.walreplay("-D", data, "-N", "-p", path, env=proxy.env)
    workload.assert_recovered(data)
    assert "hidden" not in tools.walload("-D", f"s3://key:hidden@{BUCKET}/data", "-d", "d", "-t",
                                         "t", "-", env=proxy.env, status=2).stderr
    assert {request.method for request in proxy.requests} == {"GET"}


def test_each_segment_is_fetched_once(stored, proxy, tools):
    workload, path, _ = stored
    assert "whole" in tools.waldump("-p", path, "--verify", env=proxy.env).stdout
    size = sum(file.stat().st_size for file in segments_in(workload.wal))
    assert size <= proxy.fetched_bytes < size * 1.1


@pytest.mark.parametrize("layout", ["groups", "tar", "tar.gz"])
def test_layouts_in_a_bucket(stored, minio, proxy, tools, scratch, layout):
    workload, _, statistics = stored
    if layout == "groups":
        for file in segments_in(workload.wal):
            group = make_directory(scratch / "wals" / file.name[:16])
            (group / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), 1))
        minio.put("groups/wals/", b"")  # As some programs mark a folder.
    else:
        options = ["-I", "gzip -1"] if layout == "tar.gz" else []
        run(["tar", *options, "-cf", scratch / f"pg_wal.{layout}", "-C", workload.wal, "."])
    path = minio.upload(scratch, layout)
    assert tools.waldump("-p", path, "--stats=record", env=proxy.env).stdout == statistics


def test_a_listing_of_several_pages(stored, minio, proxy, tools):
    workload, _, statistics = stored
    for number in range(1001):
        minio.put(f"paged/0-{number}", b"")
    path = minio.upload(workload.wal, "paged")
    assert tools.waldump("-p", path, "--stats=record", env=proxy.env).stdout == statistics
    proxy.fault = lambda request: 403 if "continuation-token" in request.target else None
    assert "could not list" in tools.waldump("-p", path, env=proxy.env, status=2).stderr
    pages = itertools.cycle(
        b"<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>%d"
        b"</NextContinuationToken></ListBucketResult>" % token for token in (1, 2))
    for start in ("list-type", "continuation-token"):  # From the first page on, or the second.
        proxy.fault = lambda request: next(pages) if start in request.target else None
        assert "in a circle" in tools.waldump("-p", path, env=proxy.env, status=2).stderr


def test_passing_failures_change_nothing(stored, proxy, tools):
    _, path, statistics = stored
    faults, seen = itertools.cycle([500, 503, CUT, DROP]), collections.Counter()

    def fail_the_first_time(request):
        seen[request.target] += 1
        return next(faults) if seen[request.target] == 1 else None

    proxy.fault = fail_the_first_time
    assert tools.waldump("-p", path, "--stats=record", env=proxy.env).stdout == statistics
    assert len(seen) > 4


CAUSES = {403: "403 (AccessDenied", 404: "404", 500: "500 (InternalError", 503: "503 (SlowDown",
          CUT: "transfer closed", DROP: "in 2 attempts"}


@pytest.mark.parametrize("fault", CAUSES)
def test_a_lasting_failure_is_never_the_end_of_the_wal(stored, proxy, tools, scratch, fault):
    workload, path, _ = stored
    env = proxy.env | {"AWS_MAX_ATTEMPTS": "2"}
    data = workload.copy_base(scratch / "data")
    last = segments_in(workload.wal)[-1].name
    for victim, named in (("list-type", "could not list"), (last, last)):
        proxy.fault = lambda request: fault if victim in request.target else None
        for result in (tools.waldump("-p", path, "--verify", env=env, status=2),
                       tools.walreplay("-D", data, "-n", "-p", path, env=env, status=2)):
            assert CAUSES[fault] in result.stderr and named in result.stderr
            assert "whole" not in result.stdout


@pytest.mark.parametrize("method, cause", [("PUT", "was replaced"), ("DELETE", "NoSuchKey")])
def test_an_object_that_changes_after_the_listing(stored, minio, proxy, tools, method, cause):
    files = segments_in(stored[0].wal)[:2]
    for file in files:
        minio.put(f"{method}/{file.name}", file.read_bytes())

    def change(request):
        if files[0].name in request.target:
            minio.send(method, f"{method}/{files[1].name}", bytes(1 << 20) * (method == "PUT"))

    proxy.fault = change
    assert cause in tools.waldump("-p", f"s3://{BUCKET}/{method}", env=proxy.env, status=2).stderr


def test_credentials_from_the_shared_file(stored, minio, proxy, tools, scratch):
    file = scratch / "credentials"
    file.write_text(
        "\ufeff[default]\r\naws_access_key_id=other\r\naws_secret_access_key=other\r\n\r\n"
        f"# nightly\r\n[ backup ]\r\nAWS_ACCESS_KEY_ID = {ACCESS_KEY}  # rotated\r\n"
        f"aws_secret_access_key\t=\t{minio.secret_key}\r\nregion = {REGION}")
    env = proxy.env | {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_REGION": "",
                       "AWS_SHARED_CREDENTIALS_FILE": str(file)}
    arguments = ["-p", stored[1], "-n", 1]
    assert "rmgr" in tools.waldump(*arguments, env=env | {"AWS_PROFILE": "backup"}).stdout
    assert "InvalidAccessKeyId" in tools.waldump(*arguments, env=env | {
        "AWS_REGION": REGION}, status=2).stderr
    proxy.requests.clear()
    refusal = tools.waldump(*arguments, env=env | {"AWS_PROFILE": "none"}, status=2).stderr
    assert "no credentials" in refusal and not proxy.requests


@pytest.mark.parametrize("change, cause", [
    ({"AWS_SECRET_ACCESS_KEY": "hidden-word"}, "SignatureDoesNotMatch"),
    ({"AWS_SESSION_TOKEN": "hidden-word"}, "token"),
    ({"AWS_SESSION_TOKEN": "hidden-word\r\nx: y"}, "control character"),
    ({"AWS_REGION": "us-west-2"}, REGION)])
def test_a_refusal_names_its_cause_and_no_secret(stored, minio, proxy, tools, change, cause):
    message = tools.waldump("-p", stored[1], env=proxy.env | change, status=2).stderr
    assert cause in message and "hidden-word" not in message and minio.secret_key not in message


def test_wrong_paths_and_writing_are_refused(stored, proxy, tools):
    def refusal(*arguments):
        return tools.waldump(*arguments, env=proxy.env, status=2).stderr

    assert "NoSuchBucket" in refusal("-p", "s3://elsewhere/wal")
    assert "No such file" in refusal("-p", f"s3://{BUCKET}/pg")
    assert "s3://BUCKET/PREFIX" in refusal("-p", "s3://")
    assert "never writes" in refusal("-p", stored[1], f"--save-fullpage=s3://{BUCKET}/images")
    assert {request.method for request in proxy.requests} == {"GET"}


def test_certificates_are_verified(stored, minio, tools, scratch):
    certificate, key = scratch / "certificate", scratch / "key"
    run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
         "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Proxy(minio, tls=context) as secure:
        assert "certificate" in tools.waldump("-p", stored[1], env=secure.env, status=2).stderr
        assert not secure.requests
        trusting = secure.env | {"AWS_CA_BUNDLE": str(certificate)}
        assert tools.waldump("-p", stored[1], "--stats=record", env=trusting).stdout == stored[2]
