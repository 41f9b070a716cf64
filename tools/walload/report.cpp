#include "tools/walload/report.h"

#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"

namespace walkit {

void LoadReport::show_progress(const LoadSummary& so_far) {
    if (progress_.is_due()) {
        progress_.show(fmt::format("{}, {} read, {:.0f} s", counted(so_far.rows, "row"),
                                   format_size(so_far.input_bytes), seconds()));
    }
}

void LoadReport::print_summary(const LoadSummary& summary, bool for_server, bool verbose) {
    progress_.clear();
    for (const std::string& warning : summary.warnings) {
        progress_.say("walload", "warning: " + warning);
    }
    std::string tables;
    for (const std::string& table : summary.tables) {
        tables += (tables.empty() ? "" : ", ") + printable(table);
    }
    constexpr std::size_t most_named = 8;
    const bool names_tables = !tables.empty() && summary.tables.size() <= most_named;
    const double elapsed = seconds();
    TextBuffer out;
    out.put("loaded ", counted(summary.rows, "row"), " into ",
            names_tables ? tables : counted(summary.tables.size(), "table"), ": ",
            counted(summary.pages, "page"));
    if (summary.toast_pages != 0) {
        out.put(" and ", counted(summary.toast_pages, "TOAST page"));
    }
    out.put(", ", summary.wal_end - summary.wal_start, " bytes of WAL (", summary.wal_start, " to ",
            summary.wal_end, ")\n");
    if (summary.indexes != 0) {
        out.put("built ", summary.indexes, summary.indexes == 1 ? " index: " : " indexes: ",
                counted(summary.index_pages, "page"), '\n');
    }
    for (const std::string& rule : summary.skipped) {
        out.put("skipped ", printable(rule), '\n');
    }
    out.format("took {:.2f} s: {:.0f} rows/s, {}/s of input\n", elapsed,
               static_cast<double>(summary.rows) / elapsed,
               format_size(
                   static_cast<std::uint64_t>(static_cast<double>(summary.input_bytes) / elapsed)));
    if (verbose) {
        out.put("visibility map updates: ", summary.map_updates, '\n');
    }
    for (const std::string& command : summary.follow_up) {
        out.put("once the server is up, run: ", printable(command), '\n');
    }
    if (for_server) {
        out.put("once the server is up, run: ANALYZE", names_tables ? " " + tables : "", ";\n");
    }
    write_stdout(out.view());
}

}  // namespace walkit
