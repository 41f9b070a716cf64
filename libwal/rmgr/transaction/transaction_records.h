// The records that end and prepare transactions.
#pragma once

#include "libwal/rmgr/record_type.h"
#include "libwal/rmgr/standby/invalidations.h"

namespace walkit {

namespace transaction_opcode {
inline constexpr std::uint8_t commit = 0x00;
inline constexpr std::uint8_t prepare = 0x10;
inline constexpr std::uint8_t abort = 0x20;
inline constexpr std::uint8_t commit_prepared = 0x30;
inline constexpr std::uint8_t abort_prepared = 0x40;
inline constexpr std::uint8_t assignment = 0x50;
inline constexpr std::uint8_t invalidation = 0x60;
inline constexpr std::uint8_t mask = 0x70;
/// Not an opcode: a word of flags follows the time.
inline constexpr std::uint8_t has_flags = 0x80;
}  // namespace transaction_opcode

/// Whether it is a commit or an abort, prepared or not: one that TransactionEnd decodes.
inline bool ends_transaction(const Record& record) {
    const std::uint8_t opcode = record.info & transaction_opcode::mask;
    return record.rmgr == RmgrId::transaction && opcode != transaction_opcode::prepare &&
           opcode <= transaction_opcode::abort_prepared;
}

struct TransactionOrigin {
    std::uint16_t id;
    Lsn lsn;
    Timestamp time;
};

struct TransactionEnd {
    bool is_commit = true;
    bool is_prepared = false;
    /// The transaction that ends: the record's own, or the prepared one.
    Xid xid{};
    Timestamp time{};
    PackedArray<Xid> subtransactions;
    PackedArray<Locator> dropped_relations;
    DroppedStatistics dropped_statistics;
    /// Its database is set only if there are messages, or at wal_level=logical.
    Invalidations invalidations;
    std::optional<std::string_view> gid;
    std::optional<TransactionOrigin> origin;
    bool held_exclusive_locks = false;
    bool wants_apply_feedback = false;
    bool is_forced_sync = false;

    static TransactionEnd decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;

    struct Encoded {
        std::uint8_t info;
        ByteVector main_data;
    };
    /// The record's own xid and origin go in its header, which is the caller's to fill.
    Encoded encode() const;
};

struct TransactionPrepare {
    PreparedState state;
    std::optional<TransactionOrigin> origin;

    static TransactionPrepare decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Tells a hot standby which top-level transaction some subtransactions belong to.
struct TransactionAssignment {
    Xid top_level_xid;
    PackedArray<Xid> subtransactions;

    static TransactionAssignment decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// One command's invalidations, for logical decoding.
struct TransactionInvalidation {
    Invalidations invalidations;

    static TransactionInvalidation decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
