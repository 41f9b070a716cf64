#include "tools/pagediff/report_html.h"

#include <algorithm>

#include "heapfile/base/json_writer.h"
#include "heapfile/base/timestamp.h"
#include "tools/common/report_output.h"

namespace walkit {
namespace {

constexpr std::string_view page_template =
#include "tools/pagediff/report_page.inc"
    ;
constexpr std::string_view data_placeholder = "@REPORT@";

/// A letter for each run of one state, then the run's length unless that is 1.
std::string encode_states(std::span<const BlockState> states, bool is_repaired) {
    const std::string_view letters = is_repaired ? "pvfrdxm" : "pvfxdxm";
    TextBuffer runs;
    for (auto first = states.begin(); first != states.end();) {
        const auto end =
            std::find_if(first, states.end(), [&](BlockState state) { return state != *first; });
        runs.put(letters.at(raw(*first)));
        if (end - first > 1) {
            runs.put(end - first);
        }
        first = end;
    }
    return std::string(runs.view());
}

void write_subject_data(const Subject& subject, bool is_repaired, JsonWriter& json) {
    json.begin_object();
    json.field("name", printable(subject.name));
    json.field("path", subject.path);
    json.field("blocks", subject.states.size());
    json.field("states", encode_states(subject.states, is_repaired));
    json.field("missing", subject.is_missing);
    json.field("count", subject.findings.count);
    json.begin_array("findings");
    for (const Finding& finding : subject.findings.listed) {
        json.begin_object();
        json.field("block", finding.main_block());
        json.field("last", finding.last_block);
        json.field("repaired", finding.repaired);
        if (finding.field.empty()) {
            json.field("text", printable(to_string(finding)));
        } else {
            json.field("text", printable(place_of(finding)) + ": ");
            json.field("a", printable(finding.a));
            json.field("b", printable(finding.b));
        }
        json.array("rows", row_lines(finding));
        if (finding.blame) {
            json.field("blame", to_string(*finding.blame));
        }
        json.end_object();
    }
    json.end_array();
    json.end_object();
}

}  // namespace

void write_html(const FindingReport& report, TextBuffer& out) {
    TextBuffer data;
    JsonWriter json(data);
    json.begin_object();
    json.array("inputs", report.inputs);
    json.field("compares", report.mode == FindingReport::Mode::compare);
    const LocalTimeText now = local_time_text(current_time());
    json.field("date", fmt::format("{} {}", now.whole_seconds, now.zone));
    json.begin_array("notes");
    for (const std::string& note : report.notes) {
        json.value(printable(note));
    }
    for (const std::string& part : report.unchecked) {
        json.value("not checked: " + printable(part));
    }
    json.end_array();
    json.field("verdict", report.verdict());
    json.begin_array("relations");
    for (const Subject& subject : report.subjects) {
        if (!subject.states.empty() || subject.findings.count != 0) {
            write_subject_data(subject, report.repaired != 0, json);
        }
    }
    json.end_array();
    json.end_object();

    const std::size_t placeholder = page_template.find(data_placeholder);
    out.put(page_template.substr(0, placeholder));
    for (const char character : data.view()) {
        if (character == '<') {  // With no "<" in it, no text can end the script element.
            out.put("\\u003c");
        } else {
            out.put(character);
        }
    }
    out.put(page_template.substr(placeholder + data_placeholder.size()));
}

}  // namespace walkit
