#include <algorithm>
#include <cstdlib>

#include "heapfile/base/interrupt.h"
#include "heapfile/io/console.h"
#include "libwal/rows/changes/print_changes.h"
#include "libwal/rows/undo/undo.h"
#include "tools/walrows/modes.h"

namespace walkit {
namespace {

ChangeRequest read_change_request(const RowsRun& run) {
    const CommandLine& line = run.line;
    ChangeRequest request{
        .databases = line.values("dbname"),
        .tables = line.values("table"),
        .start = line.lsn("start"),
        .end = line.lsn("end"),
        .window = {line.time("since"), line.time("until")},
        .typed_source = line.required("pgdata"),
        .follow = line.has("follow"),
        .raw = line.has("raw"),
        .type_settings = {.money_locale = line.value("lc-monetary").value_or("")},
        .note = [&screen = run.screen](const std::string& text) { screen.say("", text); }};
    if ((request.end && request.start > request.end) ||
        (request.window.until && request.window.since > request.window.until)) {
        throw UsageError("the range ends before it starts");
    }
    for (const std::string& typed : listed_values(line, "xid")) {
        // pg_current_xact_id() includes the epoch.
        const auto xid = CommandLine(line.program(), {{"xid", typed}})
                             .number("xid", raw(Xid::first_normal), UINT64_MAX);
        request.xids.push_back(xid_of(FullXid{xid.value_or(0)}));
    }
    for (const std::string& typed : listed_values(line, "op")) {
        request.kinds.push_back(
            static_cast<ChangeKind>(read_choice("op", typed, change_kind_names)));
    }
    for (const std::string& typed : line.values("where")) {
        const std::size_t sign = typed.find('=', typed.starts_with('"') ? typed.find('"', 1) : 0);
        if (sign == 0 || sign == std::string::npos) {
            throw UsageError(R"(--where takes COLUMN=VALUE, not "{}")", typed);
        }
        request.conditions.push_back({typed.substr(0, sign), typed.substr(sign + 1)});
    }
    return request;
}

ExitStatus run_undo(const RowsRun& run, const ChangeRequest& request) {
    refuse_options(run.line, {"follow", "format", "raw"}, "cannot be used with --undo");
    if (request.xids.empty() && !request.start && !request.window.since && request.tables.empty() &&
        request.conditions.empty()) {
        throw UsageError(
            "say what to undo, with -x, --since, -s, -t or --where; --changes shows what there is");
    }
    constexpr std::array<std::string_view, 3> choices{"fail", "skip", "overwrite"};
    const auto on_conflict = static_cast<OnConflict>(
        read_choice("on-conflict", run.line.value("on-conflict").value_or("fail"), choices));
    write_undo_script(run.fs, run.options, request, on_conflict, run.shortfalls,
                      std::bind_front(&Screen::write, &run.screen));
    return ExitStatus::fine;
}

}  // namespace

ExitStatus run_changes(const RowsRun& run) {
    const CommandLine& line = run.line;
    refuse_options(line, {"target-lsn", "target-time", "target-xid", "target-name"},
                   "is for tables; changes are chosen with -x, -s, -e, --since and --until");
    refuse_options(line,
                   {"list", "header", "columns", "into", "output", "shard", "for-spreadsheet",
                    "salvage", "types", "toast", "deleted", "dropped-columns"},
                   "cannot be used with --changes or --undo");
    const ChangeRequest request = read_change_request(run);
    if (line.has("undo")) {
        return run_undo(run, request);
    }
    refuse_options(line, {"on-conflict"}, "needs --undo");
    constexpr std::array<std::string_view, 3> names{"text", "json", "sql"};
    const bool in_colour = stdout_is_terminal() && std::getenv("NO_COLOR") == nullptr;
    const std::array formats{in_colour ? ChangeFormat::coloured : ChangeFormat::readable,
                             ChangeFormat::json, ChangeFormat::sql};
    const ChangeFormat format =
        formats.at(read_choice("format", line.value("format").value_or("text"), names));
    if (format == ChangeFormat::sql) {
        refuse_options(line, {"raw"},
                       "would make a script store hexadecimal in place of the values");
    }
    if (request.follow) {
        catch_interrupts();
    }
    const ChangeCoverage covered = print_changes(
        run.fs, run.options, request, format, run.shortfalls,
        std::bind_front(format == ChangeFormat::coloured ? &Screen::write_as_is : &Screen::write,
                        &run.screen));
    if (request.xids.empty()) {
        run.screen.say("", fmt::format("read the commits from {} to {}", covered.from, covered.to));
    }
    return ExitStatus::fine;
}

}  // namespace walkit
