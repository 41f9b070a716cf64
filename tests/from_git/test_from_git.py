"""What a project gets that takes walkit from a git URL. Only `./dev tsan` builds one."""

from harness import Tools, run


def test_an_install_has_the_five_tools_and_runs_the_demo(tools, tmp_path):
    consumer = tools.build.parents[1]
    prefix = tmp_path / "prefix"
    run(["cmake", "--install", consumer, "--prefix", prefix])
    for tool in Tools.NAMES:
        assert (prefix / "bin" / tool).exists()
        for document in (f"man/man1/{tool}.1", f"bash-completion/completions/{tool}",
                         f"zsh/site-functions/_{tool}"):
            assert "jobs" in (prefix / "share" / document).read_text()
    demo = run(["bash", consumer / "_deps/walkit-src/scripts/demo.sh"], cwd=tmp_path,
               env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert demo.stdout.endswith("Replay rebuilt the same pages.\n")


def test_the_projects_own_program_uses_the_library(tools, tmp_path):
    tools.walload("--init", tmp_path / "empty", "--pg-version", 17, "--no-sync")
    counted = run([tools.build.parents[1] / "count_records", tmp_path / "empty/pg_wal"])
    assert counted.stdout == "XLOG/CHECKPOINT_SHUTDOWN 1\n"
