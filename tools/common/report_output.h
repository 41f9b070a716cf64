// A report as text for people and as JSON lines for programs.
#pragma once

#include "heapfile/base/text_buffer.h"
#include "heapfile/inspect/report.h"

namespace walkit {

/// The rows that a finding shows, and how many more there are; safe for a terminal.
std::vector<std::string> row_lines(const Finding& finding);

/// The summary names at most `limit` subjects.
void write_text(const FindingReport& report, std::size_t limit, TextBuffer& out);

void write_json(const FindingReport& report, TextBuffer& out);

}  // namespace walkit
