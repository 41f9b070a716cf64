#include "tools/walrows/command.h"

#include "tools/common/shard.h"
#include "tools/common/source_options.h"
#include "tools/common/target_options.h"
#include "tools/common/wal_options.h"
#include "tools/walrows/modes.h"

namespace walkit {
namespace {

constexpr auto walrows_options = std::to_array<Option>({
    {"pgdata", 'D', "DIR", "a stopped, crashed or running cluster, or a backup; it is only read"},
    backup_option,
    stanza_option,
    {"path", 'p', "WAL", "folder, archive or tar file of WAL (default: DIR/pg_wal)"},
    restore_command_option,
    {"tablespace-mapping", 'T', "OLD=NEW", "read the tablespace of path OLD at path NEW"},
    {"dbname", 'd', "DB", "the database"},
    {"table", 't', "TABLE", "a table, or a partitioned one for its partitions; may be repeated"},
    target_lsn_option,
    target_time_option,
    target_xid_option,
    target_name_option,
    exclusive_option,
    target_timeline_option,
    {"list", 'l', "", "list the tables of that moment, with their sizes"},
    {"format", 'F', "FORMAT", "text (the default), csv, json or sql"},
    {"header", 0, "", "start text or CSV with the names of the columns"},
    {"columns", 'c', "NAMES", "only these columns, in this order"},
    {"into", 0, "NAME", "in SQL, give the table this name"},
    {"output", 'o', "DIR", "write one file a table into this folder"},
    shard_option,
    {"raw", 0, "", "print values of unknown types in hexadecimal"},
    {"for-spreadsheet", 0, "", "put ' before CSV cells that would run as formulas"},
    {"lc-monetary", 0, "LOCALE", "print money in this locale (default: the cluster's)"},
    {"salvage", 0, "", "take every row that can be read from a damaged cluster"},
    {"types", 0, "TYPES", "the columns' types, as 'int, text', for a file or dropped columns"},
    {"toast", 0, "FILE", "the TOAST table of a bare relation file"},
    {"deleted", 0, "", "print the dead rows that still lie in the pages instead"},
    {"dropped-columns", 0, "", "also print the values of dropped columns"},
    {"progress", 'P', "", "show progress (default on a terminal)"},
    {"memory", 0, "SIZE", "keep this much in memory, and the rest in $TMPDIR (default: 1GB)"},
    jobs_option,
    no_sync_option,
});

/// The relation file to read without a cluster, if the command line names one.
std::optional<std::string> find_bare_file(const CommandLine& line) {
    const std::vector<std::string> operands = line.operands();
    if (operands.size() > 1 || (!operands.empty() && line.has("pgdata"))) {
        throw UsageError(R"(unexpected argument "{}")", operands.back());
    }
    if (!operands.empty()) {
        return operands.front();
    }
    return line.has("types") && !line.has("table") ? line.value("pgdata") : std::nullopt;
}

ExitStatus run_mode(const CommandLine& line, FileSystem& fs, Screen& screen,
                    Shortfalls& shortfalls) {
    RecoveryOptions options;
    options.wal = read_wal_location(line);
    options.tablespaces = TablespaceMappings::parse(fs, line.values("tablespace-mapping"));
    options.target = read_target(line);
    options.timeline = read_timeline_choice(line);
    options.jobs = line.jobs();
    options.memory = read_memory(line, options.memory);
    options.warn = [&](const std::string& text) { screen.say("warning", text); };
    if (screen.shows_progress()) {
        options.progress = std::bind_front(&Screen::show_replay, &screen);
    }
    if (const std::optional<std::string> file = find_bare_file(line)) {
        return run_bare_export({line, fs, options, screen, shortfalls}, *file);
    }
    options.data_directory = line.required("pgdata");
    BackupChoice choice = backup_choice_from(line);
    choice.checks_plain_backup = !line.has("salvage");
    const OpenedSource source = open_and_name_source(line, fs, choice, options);
    return run_export({line, source.fs(), options, screen, shortfalls});
}

ExitStatus run_walrows(const CommandLine& line, FileSystem& fs) {
    Screen screen(line);
    Shortfalls shortfalls([&](const std::string& text) { screen.say("warning", text); });
    try {
        const ExitStatus status = run_mode(line, fs, screen, shortfalls);
        return std::max(status, shortfalls.finish() ? ExitStatus::fine : ExitStatus::finding);
    } catch (const DataError& error) {
        screen.say("error", error.what());
        return ExitStatus::finding;
    }
}

}  // namespace

void refuse_options(const CommandLine& line, std::initializer_list<std::string_view> options,
                    std::string_view why) {
    for (const std::string_view option : options) {
        if (line.has(option)) {
            throw UsageError("--{} {}", option, why);
        }
    }
}

const Tool& walrows_tool() {
    static constexpr Tool tool{"walrows", "read a table as it was at any moment, with no server",
                               "walrows -D CLUSTER [-p WAL] [-d DB] [-t TABLE]... [--target-...] "
                               "[--format FORMAT] [-o DIR]\n"
                               "walrows -D CLUSTER [-p WAL] [--target-...] --list\n"
                               "walrows --salvage --types TYPES FILE",
                               walrows_options, run_walrows};
    return tool;
}

}  // namespace walkit
