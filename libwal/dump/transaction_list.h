// The report that prints a line for each transaction, as it ends.
#pragma once

#include <set>

#include "libwal/dump/record_filter.h"
#include "libwal/dump/report.h"
#include "libwal/history/name_history.h"

namespace walkit {

struct TransactionListOptions {
    OutputForm form = OutputForm::text;
    const NameHistory* names = nullptr;
    /// A transaction is listed, in full, if any of its records is selected, or if it removes a
    /// file of the filter's relation, or if its commit is among `relation_commits`.
    RecordFilter filter;
    std::set<Lsn> relation_commits;
    /// Leaves out those that end before this position.
    Lsn ending_from{};
    bool lists_unfinished = true;
    std::uint64_t limit = UINT64_MAX;
};

std::unique_ptr<DumpReport> make_transaction_list(TransactionListOptions options, Output output);

}  // namespace walkit
