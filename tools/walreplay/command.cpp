#include "tools/walreplay/command.h"

#include "heapfile/base/interrupt.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"
#include "tools/common/shard.h"
#include "tools/common/source_options.h"
#include "tools/common/target_options.h"
#include "tools/common/wal_options.h"
#include "tools/walreplay/from_backup.h"
#include "tools/walreplay/list.h"
#include "tools/walreplay/prove.h"
#include "tools/walreplay/report.h"

namespace walkit {
namespace {

constexpr auto walreplay_options = std::to_array<Option>({
    {"pgdata", 'D', "DIR", "the data directory to bring forward, or a backup to read"},
    backup_option,
    stanza_option,
    {"list", 'l', "", "list the backups, and the span to which each can be recovered"},
    {"path", 'p', "WAL", "folder, archive or tar file of WAL (default: DIR/pg_wal)"},
    restore_command_option,
    target_lsn_option,
    target_time_option,
    target_xid_option,
    target_name_option,
    {"target-end", 0, "", "replay all the WAL, whatever target the configuration sets"},
    exclusive_option,
    target_timeline_option,
    {"promote", 0, "", "then end recovery, on a new timeline"},
    {"finish", 0, "", "then end crash recovery, on the same timeline"},
    {"relation", 'R', "NAME", "rebuild only these relations, and leave DIR untouched"},
    {"block", 'B', "N", "with --relation, rebuild only these blocks"},
    {"output", 'o', "OUT", "restore the backup, or only --relation, into this new folder"},
    {"tablespace-mapping", 'T', "OLD=NEW", "write the tablespace of path OLD at path NEW"},
    {"dry-run", 'n', "", "write nothing; check the WAL and say what would be replayed"},
    prove_option,
    max_age_option,
    metrics_option,
    shard_option,
    {"check-images", 0, "", "compare each page with what wal_consistency_checking logged"},
    {"progress", 'P', "", "show progress (default on a terminal)"},
    {"json", 0, "", "print the summary as JSON"},
    {"memory", 0, "SIZE", "cache this much of the data, from 16MB (default: 1GB)"},
    jobs_option,
    no_sync_option,
});

RecoveryOptions recovery_options_from(const CommandLine& line, FileSystem& fs) {
    if (!line.operands().empty()) {
        throw UsageError("unexpected argument \"{}\"", line.operands().front());
    }
    line.require_at_most_one({"dry-run", "check-images"});
    line.require_at_most_one(
        {"target-lsn", "target-time", "target-xid", "target-name", "target-end"});
    for (const std::string_view other :
         {"promote", "output", "target-time", "target-xid", "target-name", "target-timeline"}) {
        line.require_at_most_one({"finish", other});
    }
    RecoveryOptions options;
    options.data_directory = line.required("pgdata");
    options.wal = read_wal_location(line);
    options.tablespaces = TablespaceMappings::parse(fs, line.values("tablespace-mapping"));
    options.target = read_target(line);
    options.timeline = read_timeline_choice(line);
    options.end_is_chosen = line.has("target-end");
    options.timeline_is_chosen = line.has("target-timeline");
    options.promote = line.has("promote");
    options.finish = line.has("finish");
    options.dry_run = line.has("dry-run");
    options.jobs = line.jobs();
    options.memory = read_memory(line, options.memory);
    return options;
}

std::optional<RebuildRequest> rebuild_request_from(const CommandLine& line) {
    if (!line.has("relation")) {
        if (line.has("block")) {
            throw UsageError("--block needs --relation");
        }
        return std::nullopt;
    }
    line.require_at_most_one({"relation", "promote", "dry-run", "check-images"});
    RebuildRequest request{.relations = line.values("relation"), .output = line.required("output")};
    for (const std::uint64_t block : line.numbers("block", 0, raw(BlockNumber::invalid) - 1)) {
        request.blocks.insert(static_cast<BlockNumber>(block));
    }
    return request;
}

ExitStatus run_walreplay(const CommandLine& line, FileSystem& fs) {
    RecoveryOptions options = recovery_options_from(line, fs);
    if (line.has("prove")) {
        return run_proof(line, fs, std::move(options));
    }
    refuse_proof_options(line);
    const std::optional<RebuildRequest> request = rebuild_request_from(line);
    ImageChecker images;
    ReplayReport report(line.has("json"), line.has("check-images") ? &images : nullptr);
    if (line.has("check-images")) {
        options.check_image = std::bind_front(&ImageChecker::check, &images);
    }
    options.warn = [&](const std::string& text) { report.warn(text); };
    options.wal.warn = once_each(options.warn);
    if (line.has("progress") || stderr_is_terminal()) {
        options.progress = [&](const RecoveryProgress& progress) { report.progress(progress); };
    }
    if (!options.dry_run && !line.has("list")) {
        catch_interrupts();
    }
    try {
        if (line.has("list")) {
            return list_backups(line, fs, options);
        }
        if (request) {
            const OpenedSource source = open_reported_source(line, fs, options, report);
            report.finish(rebuild_relation(source.fs(), options, *request));
        } else if (line.has("output")) {
            restore_backup(line, fs, options, report);
        } else if (options.dry_run) {
            const OpenedSource source = open_reported_source(line, fs, options, report);
            report.finish(options, recover(source.fs(), options));
        } else {
            require_replay_in_place(line, fs, options);
            report.finish(options, recover(fs, options));
        }
        return images.differing() == 0 ? ExitStatus::fine : ExitStatus::finding;
    } catch (const DataError& error) {
        report.fail("damaged", error.what());
        write_stderr(fmt::format("walreplay: error: {}\n", printable(error.what())));
        return ExitStatus::finding;
    } catch (const Error& error) {
        report.fail("failed", error.what());
        throw;
    }
}

}  // namespace

const Tool& walreplay_tool() {
    static constexpr Tool tool{
        "walreplay", "apply PostgreSQL's WAL to a data directory, with no server",
        "walreplay -D DIR [-p WAL | --restore-command COMMAND] "
        "[--target-...] [--promote | --finish] [OPTION]...\n"
        "walreplay -D BACKUP -o DIR [-p WAL] [--target-...] [--promote] [OPTION]...\n"
        "walreplay -D BACKUP --prove [-p WAL] [--target-...] [--max-age AGE] [OPTION]...\n"
        "walreplay -D BACKUPS --list [-p WAL]",
        walreplay_options, run_walreplay};
    return tool;
}

}  // namespace walkit
