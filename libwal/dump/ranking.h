// Who wrote the WAL: reports that rank relations, transactions or periods by size.
#pragma once

#include "libwal/dump/report.h"
#include "libwal/history/name_history.h"

namespace walkit {

struct RankingOptions {
    OutputForm form = OutputForm::text;
    bool draws_bars = false;
    /// Rows beyond this many are summed into one.
    std::size_t top = 0;
    std::size_t workers = 1;
    const NameHistory* names = nullptr;
};

/// An image counts for its own page's relation, and the rest of a record for its first page's.
std::unique_ptr<DumpReport> make_relation_ranking(RankingOptions options, Output output);
std::unique_ptr<DumpReport> make_transaction_ranking(RankingOptions options, Output output);
/// Periods are as short as they can be while there are not too many.
std::unique_ptr<DumpReport> make_time_ranking(RankingOptions options, Output output);

}  // namespace walkit
