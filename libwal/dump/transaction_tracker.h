// Gathers records into the transactions that wrote them. It holds only those still open.
#pragma once

#include <map>

#include "libwal/dump/report.h"
#include "libwal/history/open_transactions.h"

namespace walkit {

struct RowCounts {
    Lsn sample_change{};  ///< Any one of them, at which to look up the name.
    std::uint64_t inserted = 0;
    std::uint64_t updated = 0;
    std::uint64_t deleted = 0;

    RowCounts& operator+=(const RowCounts& other);
};

struct TrackedTransaction {
    enum class Outcome : std::uint8_t {
        open,  ///< When reading stopped.
        prepared,
        commit,
        abort,
        interrupted,  ///< By a crash or a promotion, which leaves no record of its own.
    };

    Xid xid{};
    Xid parent{};  ///< Known only at wal_level=logical.
    Outcome outcome = Outcome::open;
    std::optional<Timestamp> time;
    Lsn first_record = Lsn::max;
    Lsn last_record{};
    Lsn end{};
    Volume volume;
    Volume selected;  ///< The part that the filters let through.
    std::uint64_t subtransactions = 0;
    std::map<Locator, RowCounts> rows;
    std::vector<Locator> removed_files;
};

std::string_view outcome_name(TrackedTransaction::Outcome outcome);

class TransactionTracker {
public:
    using Handler = std::function<void(const TrackedTransaction&)>;

    explicit TransactionTracker(Handler on_end) : on_end_(std::move(on_end)) {}

    void add(const RecordRun& run);
    /// Hands over the transactions that have not ended.
    void finish();

    /// The selected records that belong to no transaction.
    const Volume& unowned() const { return unowned_; }

private:
    void add(const Record& record, bool is_selected);
    TrackedTransaction& entry(Xid xid);
    TrackedTransaction& charge(Xid xid, const Record& record, bool is_selected);
    void complete(const Record& record, bool is_selected);
    void adopt(TrackedTransaction& parent, Xid xid);
    void hand_over(bool at_restart);

    Handler on_end_;
    OpenTransactions<TrackedTransaction> open_;
    Volume unowned_;
};

}  // namespace walkit
