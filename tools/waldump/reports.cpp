#include "tools/waldump/reports.h"

#include "heapfile/base/error.h"
#include "heapfile/io/console.h"
#include "libwal/dump/ranking.h"
#include "libwal/dump/record_list.h"
#include "libwal/dump/relation_names.h"
#include "libwal/dump/type_statistics.h"

namespace walkit {
namespace {

constexpr std::uint64_t default_top = 1000;

struct RankingChoice {
    std::string_view name;
    std::unique_ptr<DumpReport> (*make)(RankingOptions, Output);
};

constexpr std::array<RankingChoice, 3> ranking_choices{{
    {"relation", make_relation_ranking},
    {"xid", make_transaction_ranking},
    {"time", make_time_ranking},
}};

const RankingChoice* chosen_ranking(const CommandLine& line) {
    for (const RankingChoice& choice : ranking_choices) {
        if (line.value("stats") == choice.name) {
            return &choice;
        }
    }
    return nullptr;
}

}  // namespace

OutputForm read_output_form(const CommandLine& line) {
    return line.has("json") ? OutputForm::json : OutputForm::text;
}

void check_statistics_option(const CommandLine& line) {
    if (chosen_ranking(line) != nullptr) {
        return;
    }
    const std::string by = line.value("stats").value_or("");
    if (!by.empty() && by != "rmgr" && by != "record") {
        throw UsageError("--stats must be rmgr, record, relation, xid or time, not \"{}\"", by);
    }
    if (line.has("top")) {
        throw UsageError("--top needs --stats=relation, --stats=xid or --stats=time");
    }
}

std::unique_ptr<DumpReport> make_record_report(const CommandLine& line,
                                               const ReportContext& context) {
    const OutputForm form = read_output_form(line);
    if (const RankingChoice* ranking = chosen_ranking(line)) {
        const std::uint64_t top = line.number("top", 1, UINT32_MAX).value_or(default_top);
        return ranking->make({form, stdout_is_terminal(), top, context.workers, context.names},
                             write_stdout);
    }
    if (const std::optional<std::string> by = line.value("stats")) {
        const auto grouping = by == "record" ? TypeGrouping::record_type : TypeGrouping::manager;
        return make_type_statistics(context.version, context.workers, grouping, form, write_stdout);
    }
    const TextStyle style{line.has("bkp-details"), stdout_is_terminal(),
                          context.names != nullptr ? namer_of(*context.names) : RelationNamer()};
    return make_record_list({context.version, context.workers, form, style, context.on_malformed},
                            write_stdout);
}

}  // namespace walkit
