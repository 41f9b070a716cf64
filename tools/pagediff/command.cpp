#include "tools/pagediff/command.h"

#include <array>

#include "heapfile/base/error.h"
#include "heapfile/compare/relation_diff.h"
#include "heapfile/io/console.h"
#include "tools/common/source_options.h"
#include "tools/common/wal_options.h"
#include "tools/pagediff/check_command.h"
#include "tools/pagediff/mend_command.h"
#include "tools/pagediff/online_command.h"
#include "tools/pagediff/operand.h"
#include "tools/pagediff/reporting.h"
#include "tools/pagediff/show.h"

namespace walkit {
namespace {

constexpr auto pagediff_options = std::to_array<Option>({
    {"check", 0, "", "check that a server could read all of one stopped cluster"},
    {"quick", 0, "", "check only each page by itself, and the visibility maps"},
    online_option,
    {"repair", 0, "", "check, then clear the visibility bits that are wrong"},
    mend_option,
    from_option,
    mend_dry_run_option,
    {"show", 0, "", "print a page or a visibility map, decoded"},
    {"exact", 0, "", "compare every byte: mask nothing"},
    {"relation", 'R', "NAME", "look only at this relation; may be repeated"},
    {"path", 'p', "WAL", "name the record behind each finding, from this WAL"},
    restore_command_option,
    backup_option,
    stanza_option,
    {"block", 'B', "N", "a block to show or to mend; may be repeated"},
    {"fork", 'F', "FORK", "read files as main, vm, fsm or init, whatever their names"},
    {"limit", 'n', "N",
     "list N findings at most, 0 for all (default: 100; in JSON and HTML 100000)"},
    {"json", 0, "", "print JSON, one object a line"},
    {"html", 0, "FILE", "also write a web page with a map of the blocks"},
    {"quiet", 'q', "", "print nothing; the exit status tells"},
    {"memory", 0, "SIZE", "keep a check within this much memory (default: 1GB)"},
    jobs_option,
    no_sync_option,
});

Fork choose_fork(const CommandLine& line, FileSystem& fs, std::span<const std::string> files) {
    if (const std::optional<std::string> name = line.value("fork")) {
        if (const std::optional<Fork> fork = parse_fork(*name)) {
            return *fork;
        }
        throw UsageError(R"(--fork takes main, vm, fsm or init, not "{}")", *name);
    }
    const std::optional<Fork> first = guess_fork(fs, files.front());
    const std::optional<Fork> last = guess_fork(fs, files.back());
    if (first && last && first != last) {
        throw UsageError(
            R"("{}" is of the {} fork, but "{}" of the {} fork; --fork overrides this)",
            files.front(), fork_name(*first), files.back(), fork_name(*last));
    }
    return first.value_or(last.value_or(Fork::main));
}

ExitStatus compare(const CommandLine& line, FileSystem& outer) {
    refuse_options(line, {"block", "quick"}, "a comparison");
    const std::vector<std::string> typed = operands(line, 2, "two files or two directories");
    const ReadOperand first(line, outer, typed[0]);
    const ReadOperand second(line, first.fs(), typed[1]);
    if (!first.is_backup() && !second.is_backup()) {
        refuse_backup_options(line);
    }
    FileSystem& fs = second.fs();
    const std::vector<std::string> paths{first.path(), second.path()};
    const bool are_directories = is_directory(fs, paths[0]);
    if (are_directories != is_directory(fs, paths[1])) {
        throw UsageError(R"(of "{}" and "{}", one is a directory and one is not)", paths[0],
                         paths[1]);
    }
    refuse_options(line, {are_directories ? "fork" : "relation"},
                   are_directories ? "directories" : "files");
    const Fork fork = are_directories ? Fork::main : choose_fork(line, fs, paths);
    const auto open = [&](const std::string& path) {
        if (!are_directories) {
            return StoredRelations::of_file(fs, path, fork);
        }
        require_stopped(fs, path);
        return StoredRelations::in_directory(fs, path);
    };
    const StoredRelations a = open(paths[0]);
    const StoredRelations b = open(paths[1]);

    Reporting reporting(line, fs);
    reporting.follow_wal_of(a.cluster);
    reporting.follow_wal_of(b.cluster);
    if (!read_wal_location(line).empty() && !reporting.wal()) {
        throw UsageError(
            "--path needs A or B to be in a data directory, which says how far to read");
    }
    FindingReport report =
        compare_relations(fs, a, b, line.has("exact") ? MaskProfile::exact : MaskProfile::standby,
                          reporting.options(), reporting.pool());
    report.inputs = typed;
    if (!are_directories && report.subjects.front().name.empty()) {
        report.subjects.front().name = paths[0];
    }
    reporting.blame(report);
    return reporting.finish(report);
}

ExitStatus show(const CommandLine& line, FileSystem& fs) {
    refuse_backup_options(line);
    refuse_options(line,
                   {"check", "repair", "exact", "relation", "path", "restore-command", "limit",
                    "html", "quiet", "quick", "memory"},
                   "--show");
    const std::vector<std::string> paths = operands(line, 1, "one file");
    const Fork fork = choose_fork(line, fs, paths);
    std::vector<BlockNumber> blocks;
    for (const std::uint64_t block : line.numbers("block", 0, UINT32_MAX - 1)) {
        blocks.push_back(static_cast<BlockNumber>(block));
    }
    TextBuffer out;
    const bool is_sound = show_file(fs, StoredRelations::of_file(fs, paths[0], fork), fork, blocks,
                                    line.has("json") ? ShowAs::json : ShowAs::text, out);
    write_stdout(out.view());
    return is_sound ? ExitStatus::fine : ExitStatus::finding;
}

ExitStatus run(const CommandLine& line, FileSystem& fs) {
    line.require_at_most_one({"json", "quiet"});
    if (line.has("mend")) {
        return run_mend(line, fs);
    }
    refuse_options(line, {"from", "dry-run"}, "anything but --mend");
    if (line.has("online")) {
        return run_online(line, fs);
    }
    if (line.has("show")) {
        return show(line, fs);
    }
    return line.has("check") || line.has("repair") ? run_check(line, fs) : compare(line, fs);
}

}  // namespace

const Tool& pagediff_tool() {
    static constexpr Tool tool{
        "pagediff", "compare, check and show PostgreSQL's pages, with no server",
        "pagediff [OPTION]... A B\n"
        "pagediff --check [--quick] [--repair] [OPTION]... DATADIR\n"
        "pagediff --online [--check] [OPTION]... DATADIR [DATADIR]\n"
        "pagediff --mend [--from BACKUP] [-p WAL] [-R NAME [-B N]...] DATADIR\n"
        "pagediff --show [-B BLOCK]... [--json] FILE",
        pagediff_options, run};
    return tool;
}

}  // namespace walkit
