// Holds captured changes until their transaction ends, and hands the committed ones on in commit
// order. What does not fit in memory goes to the spill space.
#pragma once

#include "heapfile/io/spill_space.h"
#include "libwal/history/catalog_history.h"
#include "libwal/history/open_transactions.h"
#include "libwal/rows/changes/change_request.h"

namespace walkit {

struct Commit {
    Xid xid{};
    Timestamp time{};
    Lsn lsn{};
};

/// What precedes a change's two tuples. One that was not at hand, or does not exist, has size 0.
struct ChangeHead {
    Lsn lsn{};
    /// For a truncation: only the database, and the table's oid in place of its file.
    Locator file;
    Xid writer{};  ///< The subtransaction, as in the tuples.
    std::uint16_t old_size = 0;
    std::uint16_t new_size = 0;
    ChangeKind kind{};
    bool moves_partition = false;
    /// Instead of a change: a Commit follows, and then that transaction's changes.
    bool opens_transaction = false;

    std::size_t whole_size() const { return sizeof(ChangeHead) + old_size + new_size; }
};

class ChangeQueue {
public:
    explicit ChangeQueue(SpillSpace& space) : space_(&space), ready_(space) {}

    void add(const ChangeHead& head, Bytes old_tuple, Bytes new_tuple);
    void note_prepared(const PreparedState& state) { open_.note_prepared(state); }
    /// Forgets the transactions that a restart of the server has cut off.
    void restart();
    void discard(const TransactionEnd& end);
    void commit(const TransactionEnd& end, Lsn lsn,
                std::span<const CatalogHistory::Truncation> truncations);

    /// Heads and their tuples. The reader clears it.
    Spool& ready() { return ready_; }

private:
    void merge(std::vector<Spool>& parts);
    void copy_to_ready(const Spool& from, std::uint64_t offset, std::uint64_t size);

    SpillSpace* space_;
    OpenTransactions<Spool> open_;
    Xid recent_writer_{};
    Spool* recent_ = nullptr;
    Spool ready_;
    std::vector<Spool> parts_;
    ByteVector buffer_;
};

}  // namespace walkit
