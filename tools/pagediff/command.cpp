#include "tools/pagediff/command.h"

#include <array>
#include <cerrno>

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/check/repair.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/compare/relation_diff.h"
#include "heapfile/io/console.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"
#include "libwal/blame/blame.h"
#include "libwal/blame/cluster_log.h"
#include "libwal/recovery/wal_supply.h"
#include "tools/common/wal_options.h"
#include "tools/pagediff/report_html.h"
#include "tools/pagediff/report_output.h"
#include "tools/pagediff/show.h"

namespace walkit {
namespace {

constexpr std::size_t text_limit = 100;
constexpr std::size_t data_limit = 100'000;

constexpr std::array<Option, 15> options{{
    {"check", 0, "", "check one stopped cluster's pages and visibility maps"},
    {"repair", 0, "", "check, then clear the visibility bits that are wrong"},
    {"show", 0, "", "print a page or a visibility map, decoded"},
    {"exact", 0, "", "compare every byte: mask nothing"},
    {"relation", 'R', "NAME", "look only at this relation; may be repeated"},
    {"path", 'p', "WAL", "name the record behind each finding, from this WAL"},
    restore_command_option,
    {"block", 'B', "N", "the block to show"},
    {"fork", 'F', "FORK", "read files as main, vm, fsm or init, whatever their names"},
    {"limit", 'n', "N",
     "list N findings at most, 0 for all (default: 100; in JSON and HTML 100000)"},
    {"json", 0, "", "print JSON, one object a line"},
    {"html", 0, "FILE", "also write a web page with a map of the blocks"},
    {"quiet", 'q', "", "print nothing; the exit status tells"},
    jobs_option,
    no_sync_option,
}};

void refuse_options(const CommandLine& line, std::initializer_list<std::string_view> names,
                    std::string_view mode) {
    for (const std::string_view name : names) {
        if (line.has(name)) {
            throw UsageError("--{} does not go with {}", name, mode);
        }
    }
}

std::vector<std::string> operands(const CommandLine& line, std::size_t count,
                                  std::string_view wanted) {
    std::vector<std::string> given = line.operands();
    if (given.size() != count) {
        throw UsageError("expected {}, but got {}", wanted, counted(given.size(), "path"));
    }
    return given;
}

bool is_directory(FileSystem& fs, const std::string& path) {
    const std::optional<FileStatus> status = fs.status(path, Links::follow);
    if (!status) {
        throw IoError("open", path, ENOENT);
    }
    return status->kind == FileKind::directory;
}

/// A running server's files lag behind its buffers, and change while they are read.
void require_stopped(FileSystem& fs, const std::string& root) {
    if (const std::optional<std::string> user = describe_directory_user(fs, root)) {
        throw Error("{}", *user);
    }
}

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

/// The options that comparing and checking share, and their common last step.
class Reporting {
public:
    Reporting(const CommandLine& line, FileSystem& fs)
        : line_(&line), fs_(&fs), pool_(line.jobs()), location_(read_wal_location(line)) {
        if (const std::optional<std::uint64_t> limit = line.number("limit", 0, UINT32_MAX)) {
            text_limit_ = options_.limit = *limit == 0 ? SIZE_MAX : *limit;
        } else {
            options_.limit = line.has("json") || line.has("html") ? data_limit : text_limit;
        }
        options_.with_states = line.has("html");
        options_.relations = line.values("relation");
        if (const std::optional<std::string> html = line.value("html")) {
            // Found out now, and not after a repair whose report would then be lost.
            if (!is_directory(fs, parent_path(*html)) ||
                (fs.exists(*html) && is_directory(fs, *html))) {
                throw UsageError(R"(--html needs a file to write, and "{}" cannot be one)", *html);
            }
        }
    }

    const ReportOptions& options() const { return options_; }
    WorkerPool& pool() { return pool_; }

    /// With several clusters, the WAL is followed as far as the furthest.
    void follow_wal_of(const std::optional<DataDirectory>& cluster) {
        if (!location_.empty() && cluster) {
            if (!source_) {
                source_ =
                    open_wal(*fs_, location_, pool_.size(), {log_format_of(cluster->control())});
            }
            ClusterLog opened = ClusterLog::open(*source_, *cluster, pool_);
            if (!wal_ || opened.end > wal_->end) {
                wal_ = std::move(opened);
            }
        }
    }
    const std::optional<ClusterLog>& wal() const { return wal_; }

    void blame(FindingReport& report) {
        if (wal_) {
            assign_blame(report, wal_->log, wal_->end, pool_);
        }
    }

    ExitStatus finish(FindingReport& report) const {
        TextBuffer out;
        TextBuffer page;
        if (line_->has("html")) {
            write_html(report, page);
        }
        if (line_->has("json")) {
            write_json(report, out);
        } else if (!line_->has("quiet")) {
            report.share_out(text_limit_);
            write_text(report, text_limit_, out);
        }
        // Stdout may be a pipe that closes early, so the file comes first.
        if (const std::optional<std::string> html = line_->value("html")) {
            create_private_file(*fs_, *html)->write(0, as_bytes(page.view()));
        }
        write_stdout(out.view());
        return report.finding_count() > report.repaired ? ExitStatus::finding : ExitStatus::fine;
    }

private:
    const CommandLine* line_;
    FileSystem* fs_;
    WorkerPool pool_;
    WalLocation location_;
    ReportOptions options_;
    std::size_t text_limit_ = text_limit;
    std::unique_ptr<SegmentSource> source_;
    std::optional<ClusterLog> wal_;
};

ExitStatus compare(const CommandLine& line, FileSystem& fs) {
    refuse_options(line, {"block"}, "a comparison");
    const std::vector<std::string> paths = operands(line, 2, "two files or two directories");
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
    report.inputs = paths;
    if (!are_directories && report.subjects.front().name.empty()) {
        report.subjects.front().name = paths[0];
    }
    reporting.blame(report);
    return reporting.finish(report);
}

ExitStatus check(const CommandLine& line, FileSystem& fs) {
    refuse_options(line, {"exact", "block", "fork"}, "--check or --repair");
    const std::string root = operands(line, 1, "one data directory").front();
    if (!is_directory(fs, root)) {
        throw UsageError(R"("{}" is not a data directory; -R picks a relation in one)", root);
    }
    require_stopped(fs, root);
    std::optional<DirectoryLock> lock;
    if (line.has("repair")) {
        require_repairable(DataDirectory(fs, root));
        lock.emplace(fs, root);
    }
    const StoredRelations stored = StoredRelations::in_directory(fs, root);
    if (!stored.cluster) {
        throw Error(R"("{}" is not a data directory: it has no global/pg_control)", root);
    }
    Reporting reporting(line, fs);
    reporting.follow_wal_of(stored.cluster);
    const std::optional<ClusterLog>& wal = reporting.wal();
    CheckResult checked = check_cluster(stored, wal ? std::optional(wal->end) : std::nullopt,
                                        reporting.options(), reporting.pool());
    reporting.blame(checked.report);
    if (lock) {
        repair_cluster(stored, checked);
    }
    return reporting.finish(checked.report);
}

ExitStatus show(const CommandLine& line, FileSystem& fs) {
    refuse_options(line,
                   {"check", "repair", "exact", "relation", "path", "restore-command", "limit",
                    "html", "quiet"},
                   "--show");
    const std::vector<std::string> paths = operands(line, 1, "one file");
    const Fork fork = choose_fork(line, fs, paths);
    std::optional<BlockNumber> block;
    if (const std::optional<std::uint64_t> number = line.number("block", 0, UINT32_MAX - 1)) {
        block = static_cast<BlockNumber>(*number);
    }
    TextBuffer out;
    const bool is_sound = show_file(fs, StoredRelations::of_file(fs, paths[0], fork), fork, block,
                                    line.has("json") ? ShowAs::json : ShowAs::text, out);
    write_stdout(out.view());
    return is_sound ? ExitStatus::fine : ExitStatus::finding;
}

ExitStatus run(const CommandLine& line, FileSystem& fs) {
    line.require_at_most_one({"json", "quiet"});
    if (line.has("show")) {
        return show(line, fs);
    }
    return line.has("check") || line.has("repair") ? check(line, fs) : compare(line, fs);
}

}  // namespace

const Tool& pagediff_tool() {
    static constexpr Tool tool{"pagediff",
                               "compare, check and show PostgreSQL's pages, with no server",
                               "pagediff [OPTION]... A B\n"
                               "pagediff --check [--repair] [OPTION]... DATADIR\n"
                               "pagediff --show [-B BLOCK] [--json] FILE",
                               options, run};
    return tool;
}

}  // namespace walkit
