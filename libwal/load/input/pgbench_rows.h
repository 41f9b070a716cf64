// The rows that pgbench -i generates, as COPY's text.
#pragma once

#include <array>

#include "heapfile/io/input_stream.h"

namespace walkit {

struct PgbenchTable {
    std::string_view name;
    std::string_view columns;
    std::uint64_t rows_per_branch;
    std::string_view row_end;  ///< What follows the row's and its branch's numbers.
};

inline constexpr std::array<PgbenchTable, 4> pgbench_tables{{
    {"pgbench_branches", "bid, bbalance, filler", 1, "\t0\t\\N\n"},
    {"pgbench_tellers", "tid, bid, tbalance, filler", 10, "\t0\t\\N\n"},
    {"pgbench_accounts", "aid, bid, abalance, filler", 100'000, "\t0\t\n"},
    {"pgbench_history", "", 0, ""},
}};

std::unique_ptr<InputStream> generate_pgbench_rows(const PgbenchTable& table, std::uint32_t scale);

}  // namespace walkit
