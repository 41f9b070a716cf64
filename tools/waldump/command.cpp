#include "tools/waldump/command.h"

#include <utility>

#include "heapfile/base/error.h"
#include "heapfile/base/interrupt.h"
#include "heapfile/cluster/backup_label.h"
#include "heapfile/io/console.h"
#include "libwal/archive/archive.h"
#include "libwal/dump/image_files.h"
#include "libwal/dump/relation_names.h"
#include "libwal/dump/transaction_list.h"
#include "libwal/history/commit_times.h"
#include "libwal/history/read_names.h"
#include "libwal/recovery/wal_supply.h"
#include "tools/common/messages.h"
#include "tools/common/shard.h"
#include "tools/common/source_options.h"
#include "tools/common/wal_options.h"
#include "tools/waldump/ending.h"
#include "tools/waldump/reports.h"
#include "tools/waldump/selection.h"
#include "tools/waldump/verify_command.h"

namespace walkit {
namespace {

constexpr auto waldump_options = std::to_array<Option>({
    {"path", 'p', "PATH", "read this folder, tar file or s3:// path (default: ., then $PGDATA)"},
    restore_command_option,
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
    shard_option,
    {"pgdata", 'D', "DATADIR", "name relations, starting from this backup or cluster"},
    {"dbname", 'd', "DB", "only this database's records or transactions; a name needs -D"},
    backup_option,
    stanza_option,
    {"json", 0, "", "print one JSON object a line"},
    {"quiet", 'q', "", "print only errors"},
    {"save-fullpage", 0, "DIR", "save page images as files in DIR"},
    jobs_option,
});

constexpr std::string_view link_name = "pg_waldump";

/// A data directory says which cluster's WAL is meant, and where a restore command can begin.
LogRequest request_for(LogRequest request, const std::optional<DataDirectory>& directory) {
    if (directory) {
        const ControlFile& control = directory->control();
        const std::optional<BackupLabel> label = read_backup_label(*directory);
        request.format = log_format_of(control);
        request.checkpoint = label ? label->start : control.checkpoint.redo;
        request.checkpoint_timeline = label ? label->timeline : control.checkpoint.timeline;
    }
    return request;
}

/// A backup from before the range knows the relations that were dropped in it.
RecoveryTarget start_as_target(const CommandLine& line, const LogRequest& request) {
    if (const std::optional<Timestamp> since = read_time_window(line).since) {
        return {.kind = RecoveryTarget::Kind::time, .time = *since};
    }
    return {.kind = RecoveryTarget::Kind::lsn, .lsn = request.start.value_or(Lsn::invalid)};
}

class DumpCommand {
public:
    DumpCommand(const CommandLine& line, FileSystem& fs, const LogRequest& request,
                std::optional<DataDirectory> directory)
        : line_(&line),
          fs_(&fs),
          window_(read_time_window(line)),
          options_{.filter = read_record_filter(line),
                   .limit = read_limit(line),
                   .follow = line.has("follow")},
          directory_(std::move(directory)),
          log_(fs, request_for(request, directory_)),
          pool_(request.jobs) {}

    ExitStatus run() {
        const Log& log = log_.log();
        const bool is_link = line_->program() == link_name;
        for (const TimelineId other : log_.timelines_passed_over()) {
            tell(line_->program(),
                 fmt::format("following timeline {}; timeline {} has other WAL, which -t {} shows",
                             log.history().newest(), other, other));
        }
        for (const LogEra& era : log_.eras()) {
            if (era.format != log.format()) {
                tell(line_->program(),
                     fmt::format("reading the WAL of PostgreSQL {}; across an upgrade there is "
                                 "also that of {}, which -s {} shows",
                                 log.format().version, era.format.version, era.start));
            }
        }
        options_.range = narrow_to_window(log, log_.range(), window_, pool_);
        const bool narrowed = options_.range.start != log_.range().start;
        if (line_->has("start") && !narrowed) {
            options_.on_first_record = [&](Lsn first) {
                tell_of_skipped_bytes(line_->program(), log.format(), log_.range().start, first,
                                      read_output_form(*line_) == OutputForm::text);
            };
        }
        ending_from_ = options_.range.start;
        if (line_->has("transactions") && narrowed) {
            reach_back_to_open_transactions();
        }
        load_names();
        const std::set<Oid> databases = read_databases();
        add_named_relations(databases);
        keep_only(databases);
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
    /// One that ends in the window may have begun before it.
    void reach_back_to_open_transactions() {
        const auto [start, is_cut_short] =
            start_of_open_transactions(log_.log(), log_.range().start, ending_from_, pool_);
        options_.range.start = start;
        if (is_cut_short) {
            tell(line_->program(),
                 fmt::format("warning: the WAL before {} has a gap or damage; transactions that "
                             "began earlier are counted from there",
                             start));
        }
    }

    void load_names() {
        if (!directory_) {
            return;
        }
        // A file is named by the commit that made it, which may come after the range.
        names_ = read_names(*directory_, log_.log(), options_.range.start, Lsn::max, pool_);
        for (const std::string& problem : names_->problems()) {
            tell(line_->program(), "warning: " + problem);
        }
    }

    void add_named_relations(const std::set<Oid>& databases) {
        for (const std::string& text : line_->values("relation")) {
            const RelationSearch search(text, Sought::with_files, databases);
            if (search.file()) {
                continue;
            }
            NamedRelation relation = find_named_relation(names_.value(), search);
            add_relation(options_.filter, relation.owns_file);
            relation_commits_.merge(relation.commits);
            if (const NamedFile* fileless = relation.fileless) {
                tell(line_->program(),
                     fmt::format("warning: {} {} has no files, so -R finds only its DDL, in "
                                 "--transactions",
                                 kind_name(fileless->kind), fileless->text));
            }
        }
    }

    std::set<Oid> read_databases() const {
        if (names_) {
            return choose_databases(line_->values("dbname"), *names_);
        }
        std::set<Oid> databases;
        for (const std::string& name : line_->values("dbname")) {
            const std::optional<Oid> oid = parse_oid_name(name);
            if (!oid) {
                throw UsageError(R"(--dbname "{}" is not an oid, and a name needs -D)", name);
            }
            databases.insert(*oid);
        }
        return databases;
    }

    void keep_only(const std::set<Oid>& databases) {
        if (!databases.empty()) {
            options_.filter.relation = [databases, also = options_.filter.relation](
                                           const Locator& file, Lsn lsn) {
                return databases.contains(file.database) && (!also || also(file, lsn));
            };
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
            reports.push_back(make_transaction_list(
                {read_output_form(*line_), names, options_.filter, relation_commits_, ending_from_,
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
    std::optional<DataDirectory> directory_;
    RequestedLog log_;
    WorkerPool pool_;
    std::optional<NameHistory> names_;
    std::set<Lsn> relation_commits_;
    Lsn ending_from_{};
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
        return run_verify(line, fs);
    }
    if (line.has("shard")) {
        throw UsageError("--shard needs --verify");
    }
    check_statistics_option(line);
    line.require_at_most_one({"stats", "transactions"});
    line.require_at_most_one({"save-fullpage", "transactions"});
    line.require_at_most_one({"follow", "until"});
    line.require_at_most_one({"follow", "pgdata"});
    LogRequest request = read_log_request(line);
    if (line.program() == link_name) {
        look_as_pg_waldump(request, fs);
    }
    if (!line.has("pgdata")) {
        if (line.has(backup_option.name) || line.has(stanza_option.name)) {
            throw UsageError("--backup and --stanza need --pgdata");
        }
        return DumpCommand(line, fs, request, std::nullopt).run();
    }
    RecoveryOptions options{.data_directory = line.required("pgdata"),
                            .wal = request.wal,
                            .target = start_as_target(line, request),
                            .jobs = request.jobs};
    if (request.timeline) {
        options.timeline = {TimelineChoice::Kind::numbered, *request.timeline};
    }
    BackupChoice choice = backup_choice_from(line);
    choice.checks_plain_backup = false;
    choice.settles_for_oldest = true;
    const OpenedSource source = open_and_name_source(line, fs, choice, options);
    if (!request.first_segment) {
        request.wal = options.wal;
        choose_default_wal(request, fs, line.required("pgdata"), line.program());
    }
    return DumpCommand(line, fs, request, DataDirectory(source.fs(), options.data_directory)).run();
}

ExitStatus run_waldump(const CommandLine& line, FileSystem& fs) {
    try {
        return run_command(line.program() == link_name ? without_repeats(line) : line, fs);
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
        "waldump [OPTION]... [STARTSEG [ENDSEG]]\nwaldump --verify [-p PATH]... [OPTION]...",
        waldump_options, run_waldump};
    return tool;
}

}  // namespace walkit
