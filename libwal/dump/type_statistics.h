// pg_waldump's table of sizes by resource manager or by record type.
#pragma once

#include "libwal/dump/report.h"

namespace walkit {

enum class TypeGrouping : std::uint8_t { manager, record_type };

std::unique_ptr<DumpReport> make_type_statistics(PgVersion version, std::size_t workers,
                                                 TypeGrouping grouping, OutputForm form,
                                                 Output output);

}  // namespace walkit
