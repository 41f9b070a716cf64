#include "tools/walload/command.h"

#include <array>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/interrupt.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/catalog/sql_names.h"
#include "heapfile/io/console.h"
#include "libwal/load/load_dump.h"
#include "libwal/load/target/scratch_cluster.h"
#include "tools/common/target_options.h"
#include "tools/walload/report.h"

namespace walkit {
namespace {

constexpr auto walload_options = std::to_array<Option>({
    {"pgdata", 'D', "DATADIR", "the stopped cluster to load"},
    {"dbname", 'd', "DB", "the table's database"},
    {"table", 't', "TABLE", "the table, as TABLE or SCHEMA.TABLE; with --dump, one to pick"},
    {"dump", 0, "PATH", "load the data of this pg_dump archive or script into tables that exist"},
    {"columns", 'c', "LIST", "the input's columns: 'a, b'; in a scratch cluster, 'a int, b text'"},
    {"freeze", 0, "", "freeze the rows of the files after this; needs an empty table"},
    {"no-freeze", 0, "", "do not freeze those of the files after this (default)"},
    {"format", 'F', "FORMAT", "text (default) or csv, as in COPY"},
    {"header", 0, "", "each file's first line names its columns"},
    {"delimiter", 0, "CHAR", "what separates fields (default: tab in text, comma in CSV)"},
    {"skip-columns", 0, "LIST", "leave out these fields, by header name or by number"},
    {"null", 0, "TEXT", "what stands for NULL (default: \\N, in CSV nothing); or COLUMN=TEXT",
     true},
    {"quote", 0, "CHAR", "CSV's quote (default: \"); '' if the file never quotes", true},
    {"escape", 0, "CHAR", "what escapes a quote in CSV (default: the quote)"},
    {"rejects", 0, "FILE", "set bad rows aside there, with their reasons, and load the rest"},
    {"encoding", 0, "NAME", "the input's encoding (default: the database's)"},
    {"timezone", 0, "ZONE", "the zone of timestamptz values that name none"},
    {"datestyle", 0, "ORDER", "DMY, MDY or YMD, for dates such as 01/02/2024"},
    {"trust", 0, "", "skip triggers, and constraints that walload cannot evaluate"},
    {"skip-foreign-keys", 0, "", "do not check foreign keys"},
    {"defer-indexes", 0, "", "mark indexes that walload cannot build invalid, for REINDEX"},
    {"memory", 0, "SIZE", "sort keys in this much memory, from 16MB (default: 256MB)"},
    {"single-row", 0, "", "log one INSERT for each row"},
    {"no-wal", 0, "", "do not log the rows; needs wal_level=minimal"},
    {"pgbench", 0, "SCALE", "fill the tables of pgbench -i -I dt, frozen"},
    {"init", 0, "DIR", "make a scratch cluster with one empty relation"},
    {"pg-version", 0, "N", "the scratch cluster's release, 13 to 18"},
    jobs_option,
    no_sync_option,
    {"progress", 'P', "", "show progress (default on a terminal)"},
    {"verbose", 'v', "", "also print how often the visibility map was touched"},
});

std::optional<char> character_option(const CommandLine& command, std::string_view option) {
    const std::optional<std::string> text = command.value(option);
    if (!text) {
        return std::nullopt;
    }
    if (*text == "\\t" || equal_ignoring_case(*text, "tab")) {
        return '\t';
    }
    if (text->size() != 1) {
        throw UsageError("--{} takes one ASCII character or \"tab\", not \"{}\"", option, *text);
    }
    return text->front();
}

CopyOptions copy_options(const CommandLine& command) {
    const std::string format = to_lower(command.value("format").value_or("text"));
    if (format != "text" && format != "csv") {
        throw UsageError("--format takes text or csv, not \"{}\"", format);
    }
    CopyOptions options{.csv = format == "csv",
                        .header = command.has("header"),
                        .delimiter = character_option(command, "delimiter"),
                        .escape = character_option(command, "escape"),
                        .never_quotes = command.value("quote") == "",
                        .may_be_csv = !command.has("format")};
    if (!options.never_quotes) {
        options.quote = character_option(command, "quote");
    }
    for (const std::string& text : command.values("null")) {
        if (text.find('=', 1) != std::string::npos) {
            options.column_nulls.push_back(text);
        } else {
            options.null = text;
        }
    }
    for (const std::string& list : command.values("skip-columns")) {
        for (const std::string_view name : split_sql_list(list, ',')) {
            options.skipped_fields.push_back(name.starts_with('"') ? parse_sql_name(name)
                                                                   : std::string(name));
        }
    }
    return options;
}

DateOrder date_order(const CommandLine& command) {
    const std::optional<std::string> text = command.value("datestyle");
    if (!text) {
        return DateOrder::unknown;
    }
    for (const auto& [name, order] : {std::pair{"dmy", DateOrder::day_first},
                                      {"mdy", DateOrder::month_first},
                                      {"ymd", DateOrder::year_first}}) {
        if (equal_ignoring_case(*text, name)) {
            return order;
        }
    }
    throw UsageError("--datestyle takes DMY, MDY or YMD, not \"{}\"", *text);
}

std::vector<LoadInput> named_inputs(const CommandLine& command) {
    std::vector<LoadInput> inputs;
    bool freeze = false;
    for (const auto& [option, value] : command.arguments()) {
        if (option.empty()) {
            inputs.push_back({value, freeze});
        } else if (option == "freeze" || option == "no-freeze") {
            freeze = option == "freeze";
        }
    }
    if (!inputs.empty() && inputs.back().freeze != freeze) {
        throw UsageError("--{}freeze holds for the files after it, and none follows",
                         freeze ? "" : "no-");
    }
    if (inputs.empty() && !command.has("pgbench") && !command.has("dump") && !stdin_is_terminal()) {
        inputs.push_back({"-", freeze});
    }
    return inputs;
}

LoadOptions load_options(const CommandLine& command) {
    command.require_at_most_one({"single-row", "no-wal"});
    command.require_at_most_one({"pgbench", "no-freeze"});
    LoadOptions options{.data_directory = command.required("pgdata"),
                        .database = command.value("dbname").value_or(""),
                        .table = command.value("table").value_or(""),
                        .columns = command.value("columns").value_or(""),
                        .inputs = named_inputs(command),
                        .copy = copy_options(command),
                        .rejects = command.value("rejects").value_or(""),
                        .encoding = command.value("encoding").value_or(""),
                        .time_zone = command.value("timezone").value_or(""),
                        .date_order = date_order(command),
                        .trust = command.has("trust"),
                        .skip_foreign_keys = command.has("skip-foreign-keys"),
                        .defer_indexes = command.has("defer-indexes"),
                        .jobs = command.jobs()};
    options.memory = read_memory(command, options.memory);
    if (const auto scale = command.number("pgbench", 1, INT32_MAX)) {
        options.pgbench_scale = static_cast<std::uint32_t>(*scale);
    }
    if (command.has("single-row") || command.has("no-wal")) {
        options.logging = command.has("no-wal") ? RowLogging::none : RowLogging::single_row;
    }
    return options;
}

DumpChoice dump_choice(const CommandLine& command) {
    for (const std::string_view name : {"columns", "format", "header", "delimiter", "skip-columns",
                                        "null", "quote", "escape", "encoding", "pgbench"}) {
        if (command.has(name)) {
            throw UsageError("--{} does not go with --dump", name);
        }
    }
    if (!command.operands().empty() || command.values("dump").size() > 1) {
        throw UsageError("--dump takes one dump, and no other files");
    }
    return {command.required("dump"), command.values("table"), !command.has("no-freeze")};
}

void run_init(const CommandLine& command, FileSystem& fs) {
    for (const auto& [option, value] : command.arguments()) {
        if (option != "init" && option != "pg-version" && option != no_sync_option.name) {
            throw UsageError("--init takes only --pg-version; load with a second command");
        }
    }
    const auto major = command.number("pg-version", raw(PgVersion::oldest), raw(PgVersion::newest));
    if (!major) {
        throw UsageError("--init needs --pg-version");
    }
    const std::string root = command.required("init");
    create_scratch_cluster(fs, root, static_cast<PgVersion>(*major));
    write_stdout(
        fmt::format("made a scratch cluster of PostgreSQL {} in {}, with the empty relation {}\n",
                    *major, printable(root), scratch_relation));
}

ExitStatus run_walload(const CommandLine& command, FileSystem& fs) {
    if (command.has("init")) {
        run_init(command, fs);
        return ExitStatus::fine;
    }
    if (command.has("pg-version")) {
        throw UsageError("--pg-version goes with --init; a cluster knows its own release");
    }
    LoadOptions options = load_options(command);
    LoadReport report;
    if (command.has("progress") || stderr_is_terminal()) {
        options.progress = [&](const LoadSummary& so_far) { report.show_progress(so_far); };
    }
    catch_interrupts();
    const LoadSummary summary =
        command.has("dump") ? load_dump(fs, options, dump_choice(command)) : load_rows(fs, options);
    report.print_summary(summary,
                         command.has("dump") || options.pgbench_scale || !options.table.empty(),
                         command.has("verbose"));
    if (summary.rejected_rows != 0) {
        write_stdout(fmt::format("set aside {} in {}\n", counted(summary.rejected_rows, "bad row"),
                                 printable(options.rejects)));
        return ExitStatus::finding;
    }
    return ExitStatus::fine;
}

}  // namespace

const Tool& walload_tool() {
    static constexpr Tool tool{
        "walload",
        "Load rows into a stopped PostgreSQL cluster, frozen if wanted, with the WAL that replays "
        "them.",
        "walload -D DATADIR -d DB -t TABLE [OPTION]... [--freeze] [FILE]...\n"
        "walload -D DATADIR -d DB --dump PATH [-t TABLE]...\n"
        "walload -D DATADIR -d DB --pgbench SCALE\n"
        "walload --init DIR --pg-version N\n"
        "walload -D DIR --columns 'NAME TYPE, ...' [--freeze|--no-freeze] FILE...",
        walload_options, run_walload};
    return tool;
}

}  // namespace walkit
