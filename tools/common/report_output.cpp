#include "tools/common/report_output.h"

#include <algorithm>
#include <array>

#include "heapfile/base/json_writer.h"

namespace walkit {
namespace {

std::vector<const Subject*> subjects_with_findings(const FindingReport& report) {
    std::vector<const Subject*> affected;
    for (const Subject& subject : report.subjects) {
        if (subject.findings.count != 0) {
            affected.push_back(&subject);
        }
    }
    return affected;
}

void write_summary(std::span<const Subject* const> affected, std::size_t limit, TextBuffer& out) {
    const auto shown = affected.first(std::min(limit, affected.size()));
    std::size_t width = std::string_view("relation").size();
    for (const Subject* subject : shown) {
        width = std::max(width, printable(subject->name).size());
    }
    static constexpr std::string_view row = "{:<{}}  {:>8}  {:>16}  {}\n";
    out.format(row, "relation", width, "findings", "blocks affected", "path");
    for (const Subject* subject : shown) {
        const std::string blocks =
            subject->locator
                ? fmt::format("{} of {}", subject->findings.blocks.size(), subject->block_count)
                : "-";
        out.format(row, printable(subject->name), width, subject->findings.count, blocks,
                   printable(subject->path));
    }
    if (shown.size() < affected.size()) {
        out.put("... and ", affected.size() - shown.size(), " more\n");
    }
}

void write_findings(const Findings& findings, std::string_view indent, TextBuffer& out) {
    for (const Finding& finding : findings.listed) {
        out.put(indent, printable(to_string(finding)), '\n');
        for (const std::string& line : row_lines(finding)) {
            out.put(indent, "  ", line, '\n');
        }
        if (finding.blame) {
            out.put(indent, "  ", to_string(*finding.blame), '\n');
        }
    }
    if (findings.count > findings.listed.size()) {
        out.put(indent, "... and ", findings.count - findings.listed.size(),
                " more (see --limit)\n");
    }
}

void write_blame(const Blame& blame, JsonWriter& json) {
    static constexpr std::array<std::string_view, 3> outcomes{"unknown", "committed", "aborted"};
    json.begin_object("record");
    json.field("role", blame.role == Blame::Role::should_have_cleared ? "should_have_cleared"
                                                                      : "last_changed");
    json.field("type", blame.type);
    json.field("lsn", blame.lsn);
    json.field("xid", blame.xid);
    json.field("outcome", outcomes.at(raw(blame.outcome)));
    json.field("end_time", blame.outcome == Blame::Outcome::unknown
                               ? std::nullopt
                               : std::optional(blame.end_time));
    json.end_object();
}

void write_finding(const Subject& subject, const Finding& finding, JsonWriter& json) {
    json.begin_object();
    json.field("type", "finding");
    json.field("relation", subject.name);
    json.field("problem", problem_name(finding.problem));
    json.field("fork", subject.locator ? std::optional(finding.fork) : std::nullopt);
    json.field("block", finding.block);
    json.field("last_block", finding.last_block ? finding.last_block : finding.block);
    json.field("heap_block", finding.heap_block);
    json.field("item", finding.item != 0 ? std::optional(finding.item) : std::nullopt);
    if (!finding.field.empty()) {
        json.field("field", finding.field);
        json.field("a", finding.a);
        json.field("b", finding.b);
    }
    json.field("message", to_string(finding));
    json.field("repaired", finding.repaired);
    json.field("row_count", finding.row_count);
    json.begin_array("rows");
    for (const ShownRow& row : finding.rows) {
        json.begin_object();
        json.field("label", row.label);
        json.begin_object("columns");
        for (const auto& [column, text] : row.values) {
            json.field(valid_utf8(column), text);
        }
        json.end_object();
        json.end_object();
    }
    json.end_array();
    if (finding.blame) {
        write_blame(*finding.blame, json);
    }
    json.end_object();
}

void write_block_ranges(const Findings& findings, JsonWriter& json) {
    json.begin_array("affected_blocks");
    for (auto entry = findings.blocks.begin(); entry != findings.blocks.end();) {
        const BlockNumber first = entry->first;
        BlockNumber last = first;
        while (++entry != findings.blocks.end() && entry->first == last + 1) {
            last = entry->first;
        }
        json.begin_object();
        json.field("first", first);
        json.field("last", last);
        json.end_object();
    }
    json.end_array();
}

}  // namespace

std::vector<std::string> row_lines(const Finding& finding) {
    std::vector<std::string> lines;
    lines.reserve(finding.rows.size() + 1);
    for (const ShownRow& row : finding.rows) {
        lines.push_back(printable(to_string(row)));
    }
    if (!finding.rows.empty() && finding.row_count > finding.rows.size()) {
        lines.push_back("... and " + counted(finding.row_count - finding.rows.size(), "more row"));
    }
    return lines;
}

void write_text(const FindingReport& report, std::size_t limit, TextBuffer& out) {
    for (const std::string& note : report.notes) {
        out.put("note: ", printable(note), '\n');
    }
    const std::vector<const Subject*> affected = subjects_with_findings(report);
    if (affected.size() == 1 && affected.front()->path.empty()) {  // Two files: nothing to sum up.
        write_findings(affected.front()->findings, "", out);
    } else if (!affected.empty()) {
        write_summary(affected, limit, out);
        for (const Subject* subject : affected) {
            if (!subject->findings.listed.empty()) {
                out.put('\n', printable(subject->name), '\n');
                write_findings(subject->findings, "  ", out);
            }
        }
        out.put('\n');
    }
    const std::size_t shown = std::min(limit, report.unchecked.size());
    for (const std::string& part : std::span(report.unchecked).first(shown)) {
        out.put("not checked: ", printable(part), '\n');
    }
    if (shown < report.unchecked.size()) {
        out.put("not checked: ", report.unchecked.size() - shown, " more (see --limit)\n");
    }
    out.put(report.verdict(), '\n');
}

void write_json(const FindingReport& report, TextBuffer& out) {
    static constexpr std::array<std::string_view, 3> modes{"compare", "check", "repair"};
    JsonWriter json(out);
    json.begin_object();
    json.field("type", "summary");
    json.field("mode", modes.at(raw(report.mode)));
    json.array("inputs", report.inputs);
    json.array("notes", report.notes);
    json.field("pages", report.pages_read);
    json.field("findings", report.finding_count());
    json.field("repaired", report.repaired);
    json.field("complete", report.is_complete);
    json.field("rows", report.is_complete ? std::optional(report.rows_read) : std::nullopt);
    json.array("unchecked", report.unchecked);
    json.field("masked_map_bits", report.masked_map_bits);
    json.end_object();

    const std::vector<const Subject*> affected = subjects_with_findings(report);
    for (const Subject* subject : affected) {
        json.begin_object();
        json.field("type", "relation");
        json.field("relation", subject->name);
        json.field("path", subject->path);
        json.field("locator", subject->locator);
        json.field("blocks", subject->block_count);
        json.field("findings", subject->findings.count);
        json.field("listed", subject->findings.listed.size());
        write_block_ranges(subject->findings, json);
        json.end_object();
    }
    for (const Subject* subject : affected) {
        for (const Finding& finding : subject->findings.listed) {
            write_finding(*subject, finding, json);
        }
    }
}

}  // namespace walkit
