"""For each kind of work: walkit's command, the peer's, and the check that they agree."""

import hashlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import Server, Tools, Workload, copy_tree, give_to_server, logged_files, run
from harness.compare import PAGE_SIZE
from harness.process import as_server_user, environment

from .corpora import Corpora, copy_command
from .measure import (Contender, Contest, evict, files_in, run_once, run_undisturbed,
                      time_plain_io)

SERVER_BUFFERS = ("128MB", "1GB")


def output_hash(command: Sequence[object]) -> str:
    digest = hashlib.sha256()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE,
                          env=environment()) as process:
        assert process.stdout is not None
        while block := process.stdout.read(1 << 20):
            digest.update(block)
    assert process.returncode == 0, command
    return digest.hexdigest()


def changes(workload: Workload) -> tuple[int, set[str]]:
    """The bytes of the pages that recovery changes, and the files that it removes."""
    before = set(logged_files(workload.base, checksums=True))
    after = set(logged_files(workload.recovered, checksums=True))
    changed = 0
    for name in after:
        old = (workload.base / name).read_bytes() if name in before else b""
        new = (workload.recovered / name).read_bytes()
        changed += sum(PAGE_SIZE for at in range(0, len(new), PAGE_SIZE)
                       if old[at:at + PAGE_SIZE] != new[at:at + PAGE_SIZE])
    return changed, before - after


@dataclass(frozen=True)
class Contests:
    corpora: Corpora
    tools: Tools

    @property
    def data(self) -> Path:
        """Where each run gets its own copy of a cluster."""
        return self.corpora.folder / "work"

    def replay(self, name: str, *, memory: str | None = None, jobs: int | None = None,
               sync: bool = False, cold: bool = False, zstd: bool = False) -> Contest:
        workload = self.corpora.wal(name)
        source = self.corpora.zstd_archive(name) if zstd else workload.wal
        inputs = sorted(source.glob("0*"))

        def prepare(*, signal: bool = False) -> None:
            self._fresh_copy(workload.base if zstd else workload.folder / "crashed")
            if not zstd:
                for segment in inputs[:-1]:
                    os.link(segment, self.data / "pg_wal" / segment.name)
                # The server appends to the last one.
                copy_tree(inputs[-1], self.data / "pg_wal" / inputs[-1].name)
            elif signal:
                (self.data / "recovery.signal").touch()
                give_to_server(self.data / "recovery.signal")
            self._settle()
            if cold:
                evict([*inputs, *files_in(self.data)])

        def check_server(log: str) -> None:
            assert f"redo done at {workload.end_lsn} " in log, log

        changed_bytes, removed = changes(workload)

        def floor() -> float:
            prepare()
            return time_plain_io(inputs, self.data / "floor", changed_bytes, sync=sync,
                                 removed=[self.data / file for file in removed])

        options: list[object] = [
            *([] if sync else ["--no-sync"]), *(["--memory", memory] if memory else []),
            *(["-j", jobs] if jobs else []), *(["-p", source] if zstd else [])]
        settings = [f"fsync={sync}"]
        if zstd:
            settings += ["hot_standby=off",
                         f"restore_command=zstd -dqf {shlex.quote(str(source))}/%f.zst -o %p"]
        ours = Contender("walreplay", [self.tools.walreplay.path, "-D", self.data, *options],
                         prepare=prepare, check=lambda _: workload.assert_recovered(self.data))
        peers = [replace(self._server("recovery", buffers, *settings),
                         prepare=lambda: prepare(signal=True), check=check_server)
                 for buffers in ([memory] if memory else SERVER_BUFFERS)]
        return Contest(ours, peers, floor)

    def dump(self, name: str, *options: str, jobs: int | None = None) -> Contest:
        workload = self.corpora.wal(name)
        arguments: list[object] = [*options, "-p", workload.wal, "-s", workload.start_lsn,
                                   "-e", workload.end_lsn]
        ours = [self.tools.waldump.path, *([f"--jobs={jobs}"] if jobs else []), *arguments]
        theirs = [self.corpora.release.bin / "pg_waldump", *arguments]

        def check(_: str) -> None:
            assert output_hash(ours) == output_hash(theirs), "waldump and pg_waldump differ"

        return Contest(Contender("waldump", ours, check=check), [Contender("pg_waldump", theirs)],
                       lambda: time_plain_io(files_in(workload.wal)))

    def load(self, *options: str, sync: bool = False) -> Contest:
        csv, empty = self.corpora.csv(), self.corpora.empty_table()
        freeze = "--freeze" in options
        contents: list[str] = []
        written: list[int] = []

        def prepare() -> None:
            self._fresh_copy(empty)
            self._settle()

        def check(_: str) -> None:
            written.append(sum(path.stat().st_size for path in files_in(self.data))
                           - sum(path.stat().st_size for path in files_in(empty)))
            with Server(self.corpora.release, self.data) as server:
                contents.append(server.sql(
                    "SELECT count(*), sum(hashtextextended(loaded::text, 0)) FROM loaded"))
                unfrozen = server.sql("SELECT count(*) FROM pg_visibility_map('loaded')"
                                      " JOIN (SELECT DISTINCT (ctid::text::point)[0] blkno"
                                      " FROM loaded) used USING (blkno) WHERE NOT all_frozen")
            assert (unfrozen == "0") == freeze, f"{unfrozen} pages are not frozen"
            assert len(set(contents)) == 1, f"the loaded tables differ: {contents}"

        ours = Contender(
            " ".join(["walload", *options]),
            [self.tools.walload.path, "-D", self.data, "-d", "postgres", "-t", "public.loaded",
             "--format", "csv", *([] if sync else ["--no-sync"]), *options, csv],
            prepare=prepare, check=check)
        work = "COPY FREEZE" if freeze else "COPY"
        peers = [replace(self._server(work, buffers, f"fsync={sync}"),
                         input=copy_command(csv, freeze=freeze), prepare=prepare, check=check)
                 for buffers in SERVER_BUFFERS]

        def floor() -> float:
            prepare()
            return time_plain_io([csv], self.data / "floor", written[0], sync=sync)

        return Contest(ours, peers, floor)

    def vacuum_after_load(self) -> Contest:
        def vacuum_after(label: str, load: Contender) -> Contender:
            def prepare() -> None:
                run_once(load, check=False)
                self._settle()

            return replace(self._server("VACUUM", "1GB"), label=f"VACUUM after {label}",
                           input="VACUUM loaded", prepare=prepare)

        return Contest(vacuum_after("walload", self.load("--freeze").ours),
                       [vacuum_after("COPY", self.load().peers[-1])],
                       lambda: run_undisturbed(self._server("start and stop", "1GB"),
                                               check=False).seconds)

    def compare(self) -> Contest:
        first, second = self.corpora.twins()
        files = [path for path in files_in(first) if "pg_wal" not in path.relative_to(first).parts]
        twins = [second / path.relative_to(first) for path in files]
        peer = Contender("diff -rq", ["diff", "-rq", "--exclude=pg_wal", first, second])
        # Status 0, which every run requires, says that the clusters were found equal.
        return Contest(Contender("pagediff", [self.tools.pagediff.path, first, second]), [peer],
                       lambda: time_plain_io(files + twins))

    def _server(self, work: str, buffers: str, *settings: str) -> Contender:
        """The single-user server: no other process, and it ends when its input does."""
        options = [f"--{setting}" for setting in
                   (f"shared_buffers={buffers}", "exit_on_error=on", *settings)]
        return Contender(f"{work}, {buffers}", as_server_user(
            [self.corpora.release.bin / "postgres", "--single", "-D", self.data, *options,
             "postgres"]))

    def _fresh_copy(self, cluster: Path) -> None:
        self.remove_copy()
        copy_tree(cluster, self.data)

    def remove_copy(self) -> None:
        if self.data.exists():
            shutil.rmtree(self.data)

    def _settle(self) -> None:
        """Writes the copy out, so that the kernel is not doing so during the run."""
        run(["sync", "--file-system", self.data])
