#include "tools/walreplay/command.h"

#include "heapfile/base/interrupt.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"
#include "tools/common/wal_options.h"
#include "tools/walreplay/report.h"

namespace walkit {
namespace {

constexpr auto walreplay_options = std::to_array<Option>({
    {"pgdata", 'D', "DIR", "the data directory to bring forward"},
    {"path", 'p', "WAL", "folder, archive or tar file of WAL (default: DIR/pg_wal)"},
    restore_command_option,
    {"target-lsn", 0, "LSN", "stop after the first record that starts at or past LSN"},
    {"target-time", 0, "TIME", "stop before the first transaction that ends after TIME"},
    {"target-xid", 0, "XID", "stop after this transaction ends"},
    {"target-name", 0, "NAME", "stop at this restore point"},
    {"exclusive", 0, "", "stop just before the target instead"},
    {"target-timeline", 0, "TIMELINE", "a number, current or latest (default: latest)"},
    {"promote", 0, "", "then end recovery, on a new timeline"},
    {"relation", 'R', "NAME", "rebuild only this relation, and leave DIR untouched"},
    {"block", 'B', "N", "with --relation, rebuild only this block"},
    {"output", 'o', "OUT", "with --relation, the new or empty folder for its files"},
    {"tablespace-mapping", 'T', "OLD=NEW", "write the tablespace of path OLD at path NEW"},
    {"dry-run", 'n', "", "write nothing; check the WAL and say what would be replayed"},
    {"check-images", 0, "", "compare each page with what wal_consistency_checking logged"},
    {"progress", 'P', "", "show progress (default on a terminal)"},
    {"json", 0, "", "print the summary as JSON"},
    {"memory", 0, "SIZE", "cache this much of the data, from 16MB (default: 1GB)"},
    jobs_option,
    no_sync_option,
});

RecoveryTarget target_from(const CommandLine& line) {
    using Kind = RecoveryTarget::Kind;
    line.require_at_most_one({"target-lsn", "target-time", "target-xid", "target-name"});
    // The server stops at a restore point either way, so the option would do nothing.
    line.require_at_most_one({"target-name", "exclusive"});
    RecoveryTarget target{.inclusive = !line.has("exclusive")};
    if (const auto lsn = line.lsn("target-lsn")) {
        target.kind = Kind::lsn;
        target.lsn = *lsn;
    } else if (const auto time = line.time("target-time")) {
        target.kind = Kind::time;
        target.time = *time;
    } else if (const auto xid = line.number("target-xid", raw(Xid::first_normal), UINT64_MAX)) {
        target.kind = Kind::xid;
        target.xid = xid_of(FullXid{*xid});  // pg_current_xact_id() includes the epoch.
    } else if (const auto name = line.value("target-name")) {
        target.kind = Kind::name;
        target.name = *name;
    } else if (!target.inclusive) {
        throw UsageError("--exclusive needs --target-lsn, --target-time or --target-xid");
    }
    return target;
}

TimelineChoice timeline_from(const CommandLine& line) {
    const std::string choice = line.value("target-timeline").value_or("latest");
    if (choice == "latest" || choice == "current") {
        return {choice == "latest" ? TimelineChoice::Kind::latest : TimelineChoice::Kind::current};
    }
    if (choice.find_first_not_of("0123456789") != std::string::npos) {
        throw UsageError("--target-timeline takes a decimal number, current or latest, not \"{}\"",
                         choice);
    }
    return {TimelineChoice::Kind::numbered,
            static_cast<TimelineId>(line.number("target-timeline", 1, UINT32_MAX).value_or(0))};
}

RecoveryOptions recovery_options_from(const CommandLine& line, FileSystem& fs) {
    if (!line.operands().empty()) {
        throw UsageError("unexpected argument \"{}\"", line.operands().front());
    }
    line.require_at_most_one({"dry-run", "check-images"});
    RecoveryOptions options;
    options.data_directory = line.required("pgdata");
    options.wal = read_wal_location(line);
    options.tablespaces = TablespaceMappings::parse(fs, line.values("tablespace-mapping"));
    options.target = target_from(line);
    options.timeline = timeline_from(line);
    options.promote = line.has("promote");
    options.dry_run = line.has("dry-run");
    options.jobs = line.jobs();
    options.memory = line.size("memory").value_or(options.memory);
    if (options.memory < RecoveryOptions::least_memory) {
        throw UsageError("--memory must be at least 16MB, and needs its unit");
    }
    return options;
}

std::optional<RebuildRequest> rebuild_request_from(const CommandLine& line) {
    if (!line.has("relation")) {
        if (line.has("block") || line.has("output")) {
            throw UsageError("--block and --output need --relation");
        }
        return std::nullopt;
    }
    line.require_at_most_one({"relation", "promote", "dry-run", "check-images"});
    RebuildRequest request{.relation = line.required("relation"),
                           .output = line.required("output")};
    if (const auto block = line.number("block", 0, raw(BlockNumber::invalid) - 1)) {
        request.block = static_cast<BlockNumber>(*block);
    }
    return request;
}

ExitStatus run_walreplay(const CommandLine& line, FileSystem& fs) {
    RecoveryOptions options = recovery_options_from(line, fs);
    const std::optional<RebuildRequest> request = rebuild_request_from(line);
    ImageChecker images;
    ReplayReport report(line.has("json"), line.has("check-images") ? &images : nullptr);
    if (line.has("check-images")) {
        options.check_image = std::bind_front(&ImageChecker::check, &images);
    }
    options.warn = [&](const std::string& text) { report.warn(text); };
    if (line.has("progress") || stderr_is_terminal()) {
        options.progress = [&](const RecoveryProgress& progress) { report.progress(progress); };
    }
    if (!options.dry_run) {
        catch_interrupts();
    }
    try {
        if (request) {
            report.finish(rebuild_relation(fs, options, *request));
        } else {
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
    static constexpr Tool tool{"walreplay",
                               "apply PostgreSQL's WAL to a data directory, with no server",
                               "walreplay -D DIR [-p WAL | --restore-command COMMAND] "
                               "[--target-...] [--promote] [OPTION]...",
                               walreplay_options, run_walreplay};
    return tool;
}

}  // namespace walkit
