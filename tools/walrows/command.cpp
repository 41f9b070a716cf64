#include "tools/walrows/command.h"

#include <fmt/format.h>

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/catalog/sql_names.h"
#include "heapfile/io/files.h"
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
    {"relation", 'R', "TABLE", "the same as --table"},
    target_lsn_option,
    target_time_option,
    target_xid_option,
    target_name_option,
    exclusive_option,
    target_timeline_option,
    {"list", 'l', "", "list the tables of that moment, with their sizes"},
    {"format", 'F', "FORMAT", "text (the default), csv, json or sql"},
    {"json", 0, "", "the same as --format json"},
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
    {"changes", 0, "", "print committed row changes, as text, json or sql"},
    {"undo", 0, "", "print one SQL transaction that reverses the changes"},
    {"xid", 'x', "XID", "only this transaction's changes; may be repeated"},
    {"start", 's', "LSN", "only transactions that commit at or after this position"},
    {"end", 'e', "LSN", "only transactions that commit before this position"},
    {"since", 0, "TIME", "only transactions that commit at or after this time"},
    {"until", 0, "TIME", "only transactions that commit at or before this time"},
    {"op", 0, "OP", "only insert, update, delete or truncate; may be repeated"},
    {"where", 0, "COLUMN=VALUE", "only changes of rows that had or got this value"},
    {"follow", 'f', "", "with --changes, wait for more at the end of the WAL"},
    {"on-conflict", 0, "ACTION", "with --undo: fail (the default), skip or overwrite"},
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

/// Among several backups, one from before the changes has the most of their old values.
RecoveryTarget target_before_changes(const CommandLine& line) {
    if (const std::optional<Lsn> lsn = line.lsn("start")) {
        return {.kind = RecoveryTarget::Kind::lsn, .lsn = *lsn};
    }
    const std::optional<Timestamp> time = line.time("since");
    return time ? RecoveryTarget{.kind = RecoveryTarget::Kind::time, .time = *time}
                : RecoveryTarget{};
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
    line.require_at_most_one({"changes", "undo"});
    const bool wants_changes = line.has("changes") || line.has("undo");
    if (!wants_changes) {
        refuse_options(
            line, {"xid", "start", "end", "since", "until", "op", "where", "follow", "on-conflict"},
            "needs --changes or --undo");
    }
    if (const std::optional<std::string> file = find_bare_file(line); file && !wants_changes) {
        return run_bare_export({line, fs, options, screen, shortfalls}, *file);
    }
    options.data_directory = line.required("pgdata");
    // A cluster without pg_control would be taken for a folder of backups.
    if (!wants_changes && fs.exists(join_path(options.data_directory, "base/1")) &&
        !fs.exists(join_path(options.data_directory, "global/pg_control"))) {
        if (!line.has("salvage")) {
            throw Error(R"("{}" has no global/pg_control; --salvage reads its tables without it)",
                        options.data_directory);
        }
        return run_export({line, fs, options, screen, shortfalls});
    }
    BackupChoice choice = backup_choice_from(line);
    choice.checks_plain_backup = !line.has("salvage");
    if (wants_changes) {
        options.target = target_before_changes(line);
    }
    const OpenedSource source = open_and_name_source(line, fs, choice, options);
    return (wants_changes ? run_changes
                          : run_export)({line, source.fs(), options, screen, shortfalls});
}

/// Two options are there only because the other tools spell them so.
CommandLine without_synonyms(const CommandLine& typed) {
    std::vector<CommandLine::Argument> arguments(typed.arguments().begin(),
                                                 typed.arguments().end());
    for (CommandLine::Argument& argument : arguments) {
        if (argument.option == "relation") {
            argument.option = "table";
        } else if (argument.option == "json") {
            argument = {"format", "json"};
        }
    }
    return {typed.program(), std::move(arguments)};
}

ExitStatus run_walrows(const CommandLine& typed, FileSystem& fs) {
    const CommandLine line = without_synonyms(typed);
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

std::size_t read_choice(std::string_view option, std::string_view typed,
                        std::span<const std::string_view> choices) {
    const auto found = std::ranges::find_if(
        choices, [&](std::string_view choice) { return equal_ignoring_case(choice, typed); });
    if (found == choices.end()) {
        throw UsageError(R"(--{} takes {} or {}, not "{}")", option,
                         fmt::join(choices.first(choices.size() - 1), ", "), choices.back(), typed);
    }
    return found - choices.begin();
}

std::vector<std::string> listed_values(const CommandLine& line, std::string_view option) {
    std::vector<std::string> items;
    for (const std::string& list : line.values(option)) {
        for (const std::string_view item : split_sql_list(list, ',')) {
            if (items.emplace_back(item).empty()) {
                throw UsageError("the list of --{} has an empty item", option);
            }
        }
    }
    return items;
}

void refuse_options(const CommandLine& line, std::initializer_list<std::string_view> options,
                    std::string_view why) {
    for (const std::string_view option : options) {
        if (line.has(option)) {
            throw UsageError("--{} {}", option, why);
        }
    }
}

const Tool& walrows_tool() {
    static constexpr Tool tool{
        "walrows", "read tables at any moment, their changes, and SQL that undoes those",
        "walrows -D CLUSTER [-p WAL] [-d DB] [-t TABLE]... [--target-...] "
        "[--format FORMAT] [-o DIR]\n"
        "walrows -D CLUSTER [-p WAL] [--target-...] --list\n"
        "walrows --salvage --types TYPES FILE\n"
        "walrows --changes | --undo -D CLUSTER [-p WAL] [-x XID]... [--since TIME] [-t TABLE]...",
        walrows_options, run_walrows};
    return tool;
}

}  // namespace walkit
