"""What users get: the installed tree and the Debian package."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import Tools, run

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.xdist_group("install")
each_tool = pytest.mark.parametrize("tool", Tools.NAMES)


@pytest.fixture(scope="module")
def prefix(tools, tmp_path_factory):
    """Installed in one place and moved to another, to show that no path is built in."""
    folder = tmp_path_factory.mktemp("install")
    run(["cmake", "--install", tools.build, "--prefix", folder / "first"])
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


def run_demo(bin_directory, cwd):
    demo = run(["bash", ROOT / "scripts/demo.sh"], cwd=cwd,
               env={"PATH": f"{bin_directory}:/usr/bin:/bin"}).stdout
    # Twelve frozen rows, five to a page.
    assert re.findall(r"desc: (MULTI_INSERT\+INIT|VISIBLE)", demo) == [
        "MULTI_INSERT+INIT", "VISIBLE"] * 3
    assert demo.endswith("Replay rebuilt the same pages.\n")


def assert_counts_records(count_records, bin_directory, folder, env=None):
    run([bin_directory / "walload", "--init", folder / "empty", "--pg-version", 17, "--no-sync"])
    counted = run([count_records, folder / "empty/pg_wal"], env=env).stdout
    assert counted == "XLOG/CHECKPOINT_SHUTDOWN 1\n"


def help_options(prefix, tool):
    """(letter, name) for each option."""
    text = run([prefix / "bin" / tool, "--help"]).stdout
    options = re.findall(r"^  (?:(-.),|   ) (--[-\w]+)", text, re.M)
    assert len(options) > 5
    return options


def test_the_demo_runs_from_the_installed_tree(prefix, tmp_path):
    run_demo(prefix / "bin", tmp_path)


@each_tool
def test_a_tool_tells_its_version(prefix, tool):
    assert re.fullmatch(rf"{tool} \(walkit\) \d+\.\d+\.\d+\n",
                        run([prefix / "bin" / tool, "--version"]).stdout)


@each_tool
def test_a_man_page_has_the_options_of_help_and_no_others(prefix, tool):
    roff = (prefix / f"share/man/man1/{tool}.1").read_text()
    text = re.sub(r"\\f.|\\&", "", roff).replace("\\-", "-")
    # An option's entry starts a paragraph, and its description is indented below it.
    entries = re.findall(r"^(-[^\n]*)\n\.RS", text, re.M)
    documented = {word for entry in entries
                  for word in re.findall(r"(?<![-\w])(--[-\w]+|-[\w?]\b|-\?)", entry)}
    assert documented == {word for option in help_options(prefix, tool) for word in option if word}


def test_the_library_man_page_names_every_exported_function(prefix):
    page = (prefix / "share/man/man3/libwal.3").read_text()
    names = {re.search(r"(\w+)(\[abi:\w+\])?\(", symbol)[1] for symbol in exported_symbols(prefix)
             if "(" in symbol and "operator" not in symbol}
    assert [name for name in sorted(names) if not re.search(rf"(\b|\\f.){name}\b", page)] == []


@each_tool
def test_bash_completes_every_option(prefix, tool):
    def complete(*words):
        script = (f'source "$0"; COMP_WORDS=({tool} {shlex.join(words)}); COMP_CWORD={len(words)};'
                  f' _{tool}; echo "${{COMPREPLY[@]}}"')
        completions = prefix / "share/bash-completion/completions" / tool
        return run(["bash", "-c", script, completions]).stdout.split()

    assert complete("--") == [name for _, name in help_options(prefix, tool)]
    assert complete("--vers") == ["--version"]
    assert complete("--jobs", "-") == []


@each_tool
def test_zsh_is_given_every_option(prefix, tool):
    script = '_arguments() { print -rl -- "$@" }; source "$0"'
    completions = prefix / f"share/zsh/site-functions/_{tool}"
    specifications = run(["zsh", "-fc", script, completions]).stdout
    assert set(re.findall(r"^\*(--\w+(?:-\w+)*|-.)[-=+]*\[", specifications, re.M)) == {
        word for option in help_options(prefix, tool) for word in option if word}


def library_of(prefix):
    return next(prefix.glob("lib*/**/libwal.so.1"))


def exported_symbols(prefix):
    listing = run(["nm", "--dynamic", "--defined-only", "--demangle", library_of(prefix)]).stdout
    return {symbol for line in listing.splitlines()
            if (symbol := line.split(maxsplit=2)[2].split("@")[0]) != "WAL_1"}


def test_the_library_exports_its_public_api_and_nothing_else(prefix):
    """Programs depend on each line of the list: lines may be added, but never changed."""
    promised = Path(__file__).with_name("exported_symbols.txt").read_text().splitlines()
    assert sorted(exported_symbols(prefix)) == promised
    assert "[libwal.so.1]" in run(["readelf", "--dynamic", library_of(prefix)]).stdout


def test_the_headers_need_only_the_standard_library(prefix):
    headers = sorted((prefix / "include").rglob("*.h"))
    assert prefix / "include/wal/wal.h" in headers
    for header in headers:
        for included in re.findall(r"#include (\S+)", header.read_text()):
            assert re.fullmatch(r"<wal/\w+\.h>|<\w+>", included), header


def test_an_outside_project_finds_the_cmake_package(prefix, tmp_path):
    source = shutil.copytree(ROOT / "examples", tmp_path / "source")
    run(["cmake", "-S", source, "-B", tmp_path / "build", "-G", "Ninja",
         f"-DCMAKE_PREFIX_PATH={prefix}"])
    run(["cmake", "--build", tmp_path / "build"])
    built = tmp_path / "build"
    assert_counts_records(built / "count_records", prefix / "bin", tmp_path)

    wal = shutil.copytree(tmp_path / "empty/pg_wal", tmp_path / "wal")
    written = run([built / "write_frozen", wal, 750, 5, 16384]).stdout
    assert "  row 30\n" in written
    commit = re.findall(r"lsn: (\S+),", written)[-1]
    assert run([built / "follow_commits", commit, 0, wal]).stdout.startswith("750 ")
    run([built / "replay_to_lsn", tmp_path / "empty", wal, commit])
    assert (tmp_path / "empty/base/5/16384").stat().st_size == 8192
    # These need a real cluster, and tests/oracle/test_api_jobs.py gives them one.
    for example in ("print_table", "print_changes", "verify"):
        assert run([built / example], status=2).stderr.startswith(f"usage: {example} ")


def test_pkg_config_gives_working_flags(prefix, tmp_path):
    libraries = library_of(prefix).parent
    flags = run(["pkg-config", "--cflags", "--libs", "libwal"],
                env={"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}).stdout
    run(["c++", "-std=c++20", ROOT / "examples/count_records.cpp", "-o", tmp_path / "count",
         *shlex.split(flags)])
    assert_counts_records(tmp_path / "count", prefix / "bin", tmp_path,
                          {"LD_LIBRARY_PATH": str(libraries)})


def test_the_debian_package_runs_the_demo_and_names_its_dependencies(tools, tmp_path):
    run(["cpack", "--config", tools.build / "CPackConfig.cmake", "-B", tmp_path])
    package = next(tmp_path.glob("walkit_*.deb"))
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    for needed in ("libc6", "libstdc++6", "libzstd1", "liblz4-1", "libfmt", "libboost", "tzdata"):
        assert needed in depends
    assert "postgres" not in depends
    run(["dpkg-deb", "--extract", package, tmp_path / "root"])
    usr = tmp_path / "root/usr"
    for tool in Tools.NAMES:
        assert (usr / "bin" / tool).exists()
        assert (usr / f"share/man/man1/{tool}.1.gz").exists()
        assert (usr / f"share/bash-completion/completions/{tool}").exists()
        assert (usr / f"share/zsh/vendor-completions/_{tool}").exists()
    run_demo(usr / "bin", tmp_path)
