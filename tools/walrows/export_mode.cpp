#include <algorithm>

#include "heapfile/base/interrupt.h"
#include "heapfile/base/json_writer.h"
#include "heapfile/base/timestamp.h"
#include "libwal/rows/export/export.h"
#include "tools/common/shard.h"
#include "tools/walrows/modes.h"

namespace walkit {
namespace {

RowFormat read_row_format(const CommandLine& line) {
    constexpr std::array<std::string_view, 4> names{"text", "csv", "json", "sql"};
    return static_cast<RowFormat>(
        read_choice("format", line.value("format").value_or("text"), names));
}

ExportRequest read_export_request(const RowsRun& run) {
    const CommandLine& line = run.line;
    if (line.values("dbname").size() > 1) {
        throw UsageError("rows are read from one database, so give -d once");
    }
    ExportRequest request{.database = line.value("dbname"),
                          .tables = line.values("table"),
                          .columns = listed_values(line, "columns"),
                          .format = read_row_format(line),
                          .header = line.has("header"),
                          .for_spreadsheet = line.has("for-spreadsheet"),
                          .raw = line.has("raw"),
                          .money_locale = line.value("lc-monetary").value_or(""),
                          .salvage = line.has("salvage"),
                          .deleted = line.has("deleted"),
                          .dropped_columns = line.has("dropped-columns"),
                          .types = line.value("types"),
                          .output = line.value("output")};
    if (request.format == RowFormat::json || request.format == RowFormat::sql) {
        refuse_options(line, {"header"}, "is for --format text and csv");
    }
    if (request.format != RowFormat::csv) {
        refuse_options(line, {"for-spreadsheet"}, "needs --format csv");
    }
    if (request.format != RowFormat::sql) {
        refuse_options(line, {"into"}, "needs --format sql");
    }
    if (request.types && !request.dropped_columns) {
        refuse_options(line, {"columns"}, "cannot be used with --types, which gives no names");
    }
    if (const std::optional<std::string> name = line.value("into")) {
        request.into.emplace(*name);
    }
    if (const std::optional<Shard> shard = read_shard(line)) {
        if (!request.output) {
            throw UsageError("--shard needs -o DIR");
        }
        // Oids come in steps, one for each object that a table brings with it.
        request.is_wanted = [shard = *shard](Oid table) {
            return shard.owns(raw(table) * 0x9E3779B97F4A7C15 >> 32);
        };
    }
    request.write = std::bind_front(&Screen::write, &run.screen);
    request.note = [&screen = run.screen](const std::string& text) { screen.say("", text); };
    if (run.screen.shows_progress()) {
        request.progress = std::bind_front(&Screen::show_scan, &run.screen);
    }
    return request;
}

void print_tables(const std::vector<ListedTable>& tables, RowFormat format, Screen& screen) {
    TextBuffer out;
    std::size_t width = std::string_view("table").size();
    for (const ListedTable& table : tables) {
        width = std::max(width, printable(to_string(table.name)).size());
    }
    if (format == RowFormat::text) {
        out.format("{:{}}  {:17}  {:>10}  {}\n", "table", width, "kind", "size", "file");
    }
    for (const ListedTable& table : tables) {
        if (format == RowFormat::text) {
            out.format("{:{}}  {:17}  {:>10}{}\n", printable(to_string(table.name)), width,
                       table.kind, table.bytes ? format_size(*table.bytes) : "unknown",
                       table.file ? "  " + *table.file : "");
            continue;
        }
        JsonWriter json(out);
        json.begin_object();
        json.field("table", to_string(table.name));
        json.field("kind", table.kind);
        if (table.bytes) {
            json.field("bytes", *table.bytes);
        }
        json.field("file", table.file);
        json.end_object();
    }
    screen.write(out.view());
}

ExitStatus run_list(const RowsRun& run, const ExportRequest& request) {
    refuse_options(
        run.line,
        {"table", "columns", "header", "output", "deleted", "dropped-columns", "types", "raw"},
        "cannot be used with --list");
    if (request.format != RowFormat::text && request.format != RowFormat::json) {
        throw UsageError("--list has the formats text and json");
    }
    print_tables(list_tables(run.fs, run.options, request, run.shortfalls), request.format,
                 run.screen);
    return ExitStatus::fine;
}

}  // namespace

ExitStatus run_export(const RowsRun& run) {
    const ExportRequest request = read_export_request(run);
    if (run.line.has("list")) {
        return run_list(run, request);
    }
    refuse_options(run.line, {"toast"}, "is for a bare relation file");
    if (request.tables.empty() && !request.output && request.format != RowFormat::sql) {
        throw UsageError(
            "name a table with -t, or a folder for all of them with -o; --list shows them");
    }
    if (request.types &&
        (request.tables.size() != 1 || (!request.salvage && !request.dropped_columns))) {
        throw UsageError("--types is for one table, with --salvage or --dropped-columns");
    }
    if (request.output) {
        catch_interrupts();  // So that the file under way is removed.
    }
    ExitStatus status = ExitStatus::fine;
    std::uint64_t tables = 0;
    std::uint64_t rows = 0;
    const auto on_table = [&](const TableOutcome& outcome) {
        if (outcome.failure) {
            run.screen.say("error", *outcome.failure);
            status =
                std::max(status, outcome.is_damaged ? ExitStatus::finding : ExitStatus::trouble);
            return;
        }
        ++tables;
        rows += outcome.rows;
        if (request.output) {
            run.screen.write(
                fmt::format("{}\t{}\n", printable(outcome.path), counted(outcome.rows, "row")));
        }
    };
    const std::optional<Reach> reach =
        export_tables(run.fs, run.options, request, run.shortfalls, on_table);
    if (reach && (request.output || run.screen.shows_progress())) {
        run.screen.say(
            "", fmt::format("{} of {} as of {}{}", counted(rows, "row"), counted(tables, "table"),
                            reach->end,
                            reach->last_commit_time ? fmt::format("; the last commit was at {}",
                                                                  *reach->last_commit_time)
                                                    : ""));
    }
    return status;
}

ExitStatus run_bare_export(const RowsRun& run, const std::string& path) {
    refuse_options(run.line,
                   {"path", "restore-command", "dbname", "table", "list", "output",
                    "dropped-columns", "target-lsn", "target-time", "target-xid", "target-name"},
                   "cannot be used with a bare relation file");
    ExportRequest request = read_export_request(run);
    if (!request.types) {
        throw UsageError(
            R"("{}" is a file: give the types of its columns with --types 'int, text, ...')", path);
    }
    request.salvage = true;  // Nothing says how its transactions ended.
    export_bare_file(run.fs, path, run.line.value("toast"), run.options, request, run.shortfalls);
    return ExitStatus::fine;
}

}  // namespace walkit
