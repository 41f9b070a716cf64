// The report that prints each record.
#pragma once

#include "libwal/dump/record_text.h"
#include "libwal/dump/report.h"

namespace walkit {

struct RecordListOptions {
    PgVersion version{};
    std::size_t workers = 1;
    OutputForm form = OutputForm::text;
    TextStyle style;  ///< JSON uses its namer too.
    /// Told of each record whose CRC is right but whose data is not. The list goes on after it.
    Output on_malformed;
};

std::unique_ptr<DumpReport> make_record_list(RecordListOptions options, Output output);

}  // namespace walkit
