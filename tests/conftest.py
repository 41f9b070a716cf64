"""The options and fixtures of the Python tests. See oracle/README.md."""

import functools
import os
from pathlib import Path

import pytest

from harness import WORKLOADS, Clusters, Tools, Workloads, find_release
from harness.bucket import MINIO, Proxy, running_minio
from harness.incident import record_incident
from harness.process import temporary_directory
from harness.release import DEBIAN, release_names

ROOT = Path(__file__).parent.parent

# pytest keeps a session's fixture only while its parameter is the very same object.
cached_release = functools.cache(find_release)


def pytest_addoption(parser):
    parser.addoption("--release", default=os.environ.get("WALKIT_RELEASE", DEBIAN),
                     help="debian (the default), all, or releases such as 13.23,18.6")
    parser.addoption("--build-dir", type=Path,
                     default=Path(os.environ.get("WALKIT_BUILD", ROOT / "build")),
                     help="the build directory whose tools are tested")
    parser.addoption("--workloads", type=Path, default=os.environ.get("WALKIT_WORKLOADS"),
                     help="keep the shared workloads in this folder, and reuse those in it")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


def pytest_generate_tests(metafunc):
    if "release" not in metafunc.fixturenames:
        return
    try:
        releases = [cached_release(name)
                    for name in release_names(metafunc.config.getoption("--release"))]
    except ValueError as error:
        pytest.exit(str(error), returncode=2)
    # A worker takes a whole release, so that its workloads are made once. A single release would
    # then leave the other workers idle, so it is shared out by folder.
    part = "" if len(releases) > 1 else f"-{metafunc.definition.path.parent.name}"
    if since := metafunc.definition.get_closest_marker("since"):
        releases = [release for release in releases if release.major >= since.args[0]]
    if metafunc.definition.get_closest_marker("one_release"):
        releases = releases[-1:]
    cases = [pytest.param(release, id=release.name,
                          marks=pytest.mark.xdist_group(release.name + part))
             for release in releases]
    if not cases:
        reason = f"needs PostgreSQL {since.args[0]} or later: add --release all"
        cases = [pytest.param(None, id="none", marks=pytest.mark.skip(reason))]
    metafunc.parametrize("release", cases, indirect=True, scope="session")


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(items):
    """Finishes one release before the next, so that its workloads are made once."""
    yield

    def newest_first(item):
        release = item.callspec.params.get("release") if hasattr(item, "callspec") else None
        # The newest has the most tests, so it starts first. Tests of no release fill the end.
        return (-getattr(release, "major", 0), -getattr(release, "minor", 0),
                getattr(release, "name", ""), str(item.path))

    items.sort(key=newest_first)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"


@pytest.fixture(scope="session")
def release(request):
    return request.param


@pytest.fixture(scope="session")
def release_scratch(release):
    """A directory that lasts until the last test of this release."""
    with temporary_directory() as directory:
        yield directory


@pytest.fixture(scope="session")
def clusters(release, release_scratch):
    return Clusters(release, release_scratch / "templates")


@pytest.fixture(scope="session")
def workloads(request, release, release_scratch, clusters):
    kept = request.config.getoption("--workloads")
    folder = kept.resolve() / release.name if kept else release_scratch / "workloads"
    return Workloads(clusters, folder)


@pytest.fixture(params=WORKLOADS)
def workload(request, workloads):
    return workloads(request.param)


@pytest.fixture(scope="session")
def incident(clusters, release_scratch):
    return record_incident(clusters, release_scratch / "incident")


@pytest.fixture(scope="session")
def tools(request):
    return Tools(request.config.getoption("--build-dir"))


@pytest.fixture(scope="session")
def minio():
    if not MINIO.exists():
        pytest.skip(f"there is no {MINIO}: install micromamba, and run ./dev setup")
    with running_minio() as server:
        yield server


@pytest.fixture
def proxy(minio):
    """The way to the bucket: pass `env=proxy.env` to a tool."""
    with Proxy(minio) as running:
        yield running


@pytest.fixture
def scratch():
    """A directory for one test. Unlike tmp_path, a server can use it."""
    with temporary_directory() as directory:
        yield directory
