// The options that say what to make of the records.
#pragma once

#include "libwal/dump/dump.h"
#include "libwal/history/name_history.h"
#include "tools/common/command_line.h"

namespace walkit {

OutputForm read_output_form(const CommandLine& line);

/// Throws UsageError if --stats has a value that is not known.
void check_statistics_option(const CommandLine& line);

struct ReportContext {
    PgVersion version{};
    std::size_t workers = 1;
    const NameHistory* names = nullptr;  ///< Null without -D.
    Output on_malformed;
};

/// The list of records or the statistics.
std::unique_ptr<DumpReport> make_record_report(const CommandLine& line,
                                               const ReportContext& context);

}  // namespace walkit
