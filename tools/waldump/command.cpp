#include "tools/waldump/command.h"

#include <utility>

#include "heapfile/base/error.h"
#include "heapfile/base/interrupt.h"
#include "heapfile/io/console.h"
#include "libwal/archive/archive.h"
#include "libwal/dump/image_files.h"
#include "libwal/dump/relation_names.h"
#include "libwal/dump/transaction_list.h"
#include "libwal/dump/verify.h"
#include "libwal/history/commit_times.h"
#include "libwal/history/read_names.h"
#include "tools/waldump/ending.h"
#include "tools/waldump/reports.h"
#include "tools/waldump/selection.h"

namespace walkit {
namespace {

constexpr auto waldump_options = std::to_array<Option>({
    {"path", 'p', "PATH", "read this folder, archive or tar file (default: ., then $PGDATA)"},
    {"timeline", 't', "TLI", "read this timeline and its ancestors (default: the newest)"},
    {"start", 's', "LSN", "start here (default: at the oldest segment)"},
    {"end", 'e', "LSN", "stop here"},
    {"since", 0, "TIME", "start with the first commit at or after this time"},
    {"until", 0, "TIME", "stop with the last commit at or before this time"},
    {"follow", 'f', "", "wait for more at the end of the WAL"},
    {"limit", 'n', "N", "stop after N records or transactions"},
    {"rmgr", 'r', "NAME", "only this resource manager's records; \"list\" names them all"},
    {"xid", 'x', "XID", "only this transaction's records"},
    {"relation", 'R', "REL", "only records with a page of TABLESPACE/DATABASE/FILENODE or a name"},
    {"block", 'B', "N", "with --relation, only records with this block"},
    {"fork", 'F', "FORK", "only records with a page of this fork: main, fsm, vm or init"},
    {"fullpage", 'w', "", "only records with a page image"},
    {"bkp-details", 'b', "", "print each block reference in full"},
    {"stats", 'z', "[BY]", "print sizes by rmgr (the default), record, relation, xid or time"},
    {"top", 0, "N", "rank only the N largest relations, xids or periods (default: 1000)"},
    {"transactions", 0, "", "print a line for each transaction: time, size, rows and DDL"},
    {"verify", 0, "", "check every record and file of every timeline"},
    {"pgdata", 'D', "DATADIR", "name relations, starting from this backup or stopped cluster"},
    {"json", 0, "", "print one JSON object a line"},
    {"quiet", 'q', "", "print only errors"},
    {"save-fullpage", 0, "DIR", "save page images as files in DIR"},
    jobs_option,
});

constexpr std::string_view link_name = "pg_waldump";

ExitStatus verify(const CommandLine& line, FileSystem& fs) {
    for (const CommandLine::Argument& argument : line.arguments()) {
        const std::string& name = argument.option;
        if (name.empty()) {
            throw UsageError("--verify reads a whole archive; name it with -p");
        }
        if (name != "verify" && name != "path" && name != "json" && name != "quiet" &&
            name != "jobs") {
            throw UsageError("--verify reads a whole archive, and cannot be used with --{}", name);
        }
    }
    LogRequest request = read_log_request(line);
    const std::unique_ptr<SegmentSource> source = open_requested_source(fs, request);
    WorkerPool pool(line.jobs());
    const Output output =
        line.has("quiet") ? Output([](std::string_view /*text*/) {}) : write_stdout;
    if (report_archive(*source, pool, read_output_form(line), output)) {
        return ExitStatus::fine;
    }
    tell(line.program(), fmt::format("the WAL in \"{}\" is damaged", source->name()));
    return ExitStatus::finding;
}

class DumpCommand {
public:
    DumpCommand(const CommandLine& line, FileSystem& fs, const LogRequest& request)
        : line_(&line),
          fs_(&fs),
          window_{line.time("since"), line.time("until")},
          options_{.filter = read_record_filter(line),
                   .limit = read_limit(line),
                   .follow = line.has("follow")},
          log_(fs, request),
          pool_(request.jobs) {}

    ExitStatus run() {
        const Log& log = log_.log();
        const bool is_link = line_->program() == link_name;
        for (const TimelineId other : log_.timelines_passed_over()) {
            tell(line_->program(),
                 fmt::format("following timeline {}; timeline {} has other WAL, which -t {} shows",
                             log.history().newest(), other, other));
        }
        options_.range = narrow_to_window(log, log_.range(), window_, pool_);
        const bool narrowed = options_.range.start != log_.range().start;
        if (line_->has("start") && !narrowed) {
            options_.on_first_record = [&](Lsn first) {
                tell_of_skipped_bytes(line_->program(), log.format(), log_.range().start, first,
                                      read_output_form(*line_) == OutputForm::text);
            };
        }
        load_names();
        const std::vector<std::unique_ptr<DumpReport>> reports = make_reports();
        if (options_.follow) {
            catch_interrupts();
        }
        const LogEnd end = dump_log(log_, options_, pool_, reports);
        if (!is_link || !ends_pg_waldump_at_once(end)) {
            for (const std::unique_ptr<DumpReport>& report : reports) {
                report->finish();
            }
        }
        if (interrupted() || (narrowed && end.kind == LogEnd::Kind::clean)) {
            return status_;
        }
        return std::max(status_, is_link ? end_as_pg_waldump(end, log, options_.range)
                                         : end_as_waldump(end, options_.range, line_->has("end")));
    }

private:
    void load_names() {
        const std::optional<std::string> path = line_->value("pgdata");
        if (!path) {
            return;
        }
        // A file is named by the commit that made it, which may come after the range.
        names_ =
            read_names(DataDirectory(*fs_, *path), log_.log(), log_.range().start, Lsn::max, pool_);
        for (const std::string& problem : names_->problems()) {
            tell(line_->program(), "warning: " + problem);
        }
        if (line_->has("relation") && !options_.filter.relation) {
            relation_ = find_named_relation(*names_, line_->required("relation"));
            options_.filter.relation = relation_.owns_file;
            if (const NamedFile* fileless = relation_.fileless) {
                tell(line_->program(),
                     fmt::format("warning: {} {} has no files, so -R finds only its DDL, in "
                                 "--transactions",
                                 kind_name(fileless->kind), fileless->text));
            }
        }
    }

    std::vector<std::unique_ptr<DumpReport>> make_reports() {
        const NameHistory* names = names_ ? &*names_ : nullptr;
        std::vector<std::unique_ptr<DumpReport>> reports;
        if (const std::optional<std::string> directory = line_->value("save-fullpage")) {
            reports.push_back(make_image_files(*fs_, *directory, log_.log()));
        }
        if (line_->has("quiet")) {
            return reports;
        }
        if (line_->has("transactions")) {
            // One that ends in the window may have begun before it.
            const Lsn ending_from = std::exchange(options_.range.start, log_.range().start);
            reports.push_back(make_transaction_list(
                {read_output_form(*line_), names, options_.filter, relation_.commits, ending_from,
                 !window_.until, std::exchange(options_.limit, UINT64_MAX)},
                write_stdout));
            return reports;
        }
        const auto complain = [this](std::string_view message) {
            tell(line_->program(), message);
            status_ = ExitStatus::finding;
        };
        reports.push_back(make_record_report(
            *line_, {log_.log().format().version, pool_.size(), names, complain}));
        return reports;
    }

    const CommandLine* line_;
    FileSystem* fs_;
    TimeWindow window_;
    DumpOptions options_;
    RequestedLog log_;
    WorkerPool pool_;
    std::optional<NameHistory> names_;
    NamedRelation relation_;
    ExitStatus status_ = ExitStatus::fine;
};

ExitStatus run_command(const CommandLine& line, FileSystem& fs) {
    if (asks_for_manager_list(line)) {
        for (const ResourceManager& manager : resource_managers()) {
            write_stdout(fmt::format("{}\n", manager.name));
        }
        return ExitStatus::fine;
    }
    if (line.has("verify")) {
        return verify(line, fs);
    }
    check_statistics_option(line);
    line.require_at_most_one({"stats", "transactions"});
    line.require_at_most_one({"save-fullpage", "transactions"});
    line.require_at_most_one({"follow", "until"});
    line.require_at_most_one({"follow", "pgdata"});
    if (line.time("until") && line.time("since") > line.time("until")) {
        throw UsageError("--until is before --since");
    }
    LogRequest request = read_log_request(line);
    if (line.program() == link_name) {
        look_as_pg_waldump(request, fs);
    }
    return DumpCommand(line, fs, request).run();
}

ExitStatus run_waldump(const CommandLine& line, FileSystem& fs) {
    try {
        return run_command(line, fs);
    } catch (const DamagedTarError& error) {
        tell(line.program(), error.what());
        return ExitStatus::finding;
    } catch (const Error& error) {
        if (line.program() != link_name) {
            throw;
        }
        tell(link_name, fmt::format("error: {}", error.what()));
        return ExitStatus::finding;  // The only status of failure that pg_waldump has.
    }
}

}  // namespace

const Tool& waldump_tool() {
    static constexpr Tool tool{
        "waldump", "Print, summarise or verify PostgreSQL's write-ahead log.",
        "waldump [OPTION]... [STARTSEG [ENDSEG]]\nwaldump --verify [-p PATH] [--json]",
        waldump_options, run_waldump};
    return tool;
}

}  // namespace walkit
