// Heap2's opcodes 0x10 to 0x30. Releases split pruning, vacuuming and freezing a page among them
// in three different ways; all decode to one struct.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/base/json_writer.h"
#include "libwal/log/record.h"

namespace walkit {

/// The header fields that some tuples of a page get when frozen.
struct FreezePlan {
    /// What becomes of the xid that a VACUUM FULL before 9.0 left in the command id's place.
    static constexpr std::uint8_t freeze_old_vacuum_xid = 0x02;
    static constexpr std::uint8_t clear_old_vacuum_xid = 0x04;

    Xid xmax;
    std::uint16_t infomask2;
    std::uint16_t infomask;
    std::uint8_t flags;
    PackedArray<OffsetNumber> offsets;
};

/// Reads the plans one by one. Up to release 15 each tuple has its own.
class FreezePlans {
public:
    static constexpr std::size_t stored_plan_size = 12;

    FreezePlans() = default;
    FreezePlans(Bytes plans, Bytes offsets, PgVersion version)
        : plans_(plans), offsets_(offsets), one_per_tuple_(version < PgVersion::v16) {}

    /// Nothing after the last. Throws DataError if plans and offsets do not match.
    std::optional<FreezePlan> next();

private:
    Cursor plans_{{}};
    Cursor offsets_{{}};
    bool one_per_tuple_ = false;
};

struct Redirect {
    OffsetNumber from;
    OffsetNumber to;
};

struct HeapPrune {
    enum class Layout : std::uint8_t {
        prune,     ///< CLEAN in 13, PRUNE in 14 to 16.
        vacuum,    ///< VACUUM in 14 to 16.
        freeze,    ///< FREEZE_PAGE in 13 to 16.
        combined,  ///< The three PRUNE_ records from 17.
    };

    Layout layout{};
    /// For FREEZE_PAGE before 16 this is the cutoff, which is one later than the horizon.
    std::optional<Xid> conflict_xid;
    std::optional<bool> is_catalog;
    bool changes_line_pointers = false;
    bool moves_tuples = false;

    /// False if an image of the page took the place of the lists.
    bool has_lists = false;
    // Up to release 16, the counts that pg_waldump prints are known even then.
    std::uint16_t redirect_count = 0;
    std::uint16_t dead_count = 0;
    std::uint16_t unused_count = 0;
    std::uint16_t plan_count = 0;
    PackedArray<Redirect> redirected;
    PackedArray<OffsetNumber> dead;
    PackedArray<OffsetNumber> unused;
    FreezePlans frozen;

    static HeapPrune decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;

private:
    static HeapPrune decode_header(const Record& record);
    void decode_lists(Cursor in, PgVersion version);

    std::uint8_t combined_flags_ = 0;
};

}  // namespace walkit
