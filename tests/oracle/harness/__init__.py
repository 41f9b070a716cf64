"""Real PostgreSQL servers as the oracle of walkit's tests. See ../README.md."""

from .compare import assert_same_logged_files, logged_file_differences, logged_files
from .lsn import format_lsn, parse_lsn
from .process import Result, copy_tree, give_to_server, make_directory, run
from .recovery import recover
from .release import RELEASES, Release, find_release
from .server import Clusters, Server, configure
from .tools import Tools
from .workload import Workload, record_workload
from .workloads import WORKLOADS, Workloads

__all__ = [
    "Clusters", "RELEASES", "Release", "Result", "Server", "Tools", "WORKLOADS", "Workload",
    "Workloads", "assert_same_logged_files", "configure", "copy_tree", "find_release",
    "format_lsn", "give_to_server", "logged_file_differences", "logged_files", "make_directory",
    "parse_lsn", "record_workload", "recover", "run",
]
