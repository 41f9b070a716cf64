// A report as one self-contained web page, with a map of each relation's blocks.
#pragma once

#include "heapfile/base/text_buffer.h"
#include "heapfile/inspect/report.h"

namespace walkit {

/// The subjects need their states.
void write_html(const FindingReport& report, TextBuffer& out);

}  // namespace walkit
