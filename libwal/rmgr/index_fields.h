// What the records of several index methods have in common.
#pragma once

#include <optional>

#include "heapfile/base/cursor.h"
#include "libwal/rmgr/record_type.h"

namespace walkit {

using IndexOffsets = PackedArray<OffsetNumber>;

constexpr char t_or_f(bool truth) {
    return truth ? 'T' : 'F';
}

/// All of `bytes`, which must be a whole number of offsets.
IndexOffsets read_index_offsets(Bytes bytes);

/// Tells a hot standby which snapshots a removal breaks. It has no effect on pages.
struct IndexConflict {
    Xid horizon{};
    std::optional<bool> is_catalog;  ///< Logged from 16.

    /// Reads the flag in the releases that have it.
    void read_catalog_flag(Cursor& in, PgVersion version);

    /// What pg_waldump calls the horizon in most records.
    static std::string_view horizon_label(PgVersion version);
    /// From 17, ", isCatalogRel", the separator and the flag.
    void describe_catalog_flag(PgVersion version, std::string_view separator,
                               TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// A deleted B-tree or GiST page is about to be used again.
struct IndexPageReuse {
    Locator locator;
    BlockNumber block{};
    IndexConflict conflict;
    std::optional<std::uint32_t> horizon_epoch;

    static IndexPageReuse decode(const Record& record, bool has_epoch);
    /// The xid, after "epoch:" if there is one.
    void describe_horizon(TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
