// Prepared transactions: the state that PREPARE logs, and its files in pg_twophase.
#pragma once

#include <map>

#include "heapfile/cluster/status/transaction_status.h"

namespace walkit {

/// A message that tells other sessions to forget a cached catalog entry.
struct Invalidation {
    std::int8_t kind;  ///< A catalog cache's number, or below 0 for the other kinds.
    std::array<Byte, 3> padding;
    Oid database;
    Oid object;
    std::uint32_t unused;
};
static_assert(sizeof(Invalidation) == 16);

/// The entries of the cumulative statistics that go with dropped objects, from 15 on.
class DroppedStatistics {
public:
    struct Item {
        std::int32_t kind;
        Oid database;
        std::uint64_t object;
    };

    DroppedStatistics() = default;
    DroppedStatistics(Cursor& in, std::uint32_t count, PgVersion version)
        : item_size_(version >= PgVersion::v18 ? 16 : 12),
          bytes_(in.read_bytes(count * item_size_)) {}

    std::size_t size() const { return bytes_.size() / item_size_; }
    bool empty() const { return bytes_.empty(); }
    Bytes bytes() const { return bytes_; }
    Item operator[](std::size_t index) const;

private:
    std::size_t item_size_ = 1;
    Bytes bytes_;
};

/// The head of a prepared transaction's state. It borrows its bytes.
struct PreparedState {
    Xid xid{};
    Oid database{};
    Timestamp time{};
    Oid owner{};
    std::string_view gid;
    PackedArray<Xid> subtransactions;
    PackedArray<Locator> dropped_on_commit;
    PackedArray<Locator> dropped_on_abort;
    DroppedStatistics statistics_on_commit;
    DroppedStatistics statistics_on_abort;
    PackedArray<Invalidation> invalidations;
    bool invalidates_init_file = false;
    Lsn origin_lsn{};
    Timestamp origin_time{};

    /// From a PREPARE record's main data, or from a file without its CRC.
    static PreparedState decode(Bytes state, PgVersion version);
};

/// Visits the files of pg_twophase. Those that cannot be decoded are passed over.
void for_each_prepared_state(const DataDirectory& directory,
                             const std::function<void(const PreparedState&)>& visit);

/// The transactions that are prepared and not yet ended. Files change only at flush.
class PreparedTransactions {
public:
    struct Entry {
        ByteVector state;
        Lsn prepared_at{};  ///< The end of its record; invalid once it has a file.
    };

    /// Reads pg_twophase. Files of transactions that have ended, or that begin at or after
    /// `next_xid` and so will be met in the WAL, are not read and go at the next flush.
    PreparedTransactions(const DataDirectory& directory, TransactionLog& statuses,
                         FullXid next_xid);

    const std::map<FullXid, Entry>& open() const { return open_; }
    void add(FullXid xid, Bytes state, Lsn record_end);
    void remove(FullXid xid);

    bool needs_flush(Lsn redo) const;
    /// Durably gives a file to each one prepared at or before `redo`, and removes the others'.
    void flush(Lsn redo);

private:
    std::string file_path(FullXid xid) const;

    const DataDirectory* directory_;
    std::map<FullXid, Entry> open_;
    std::set<std::string> obsolete_files_;
};

/// The xid that lies nearest to `near` and has these low 32 bits.
constexpr FullXid widen(Xid xid, FullXid near) {
    const auto distance = static_cast<std::int32_t>(raw(xid) - raw(xid_of(near)));
    const std::int64_t full = static_cast<std::int64_t>(raw(near)) + distance;
    return full < 0 ? full_xid(0, xid) : FullXid{static_cast<std::uint64_t>(full)};
}

}  // namespace walkit
