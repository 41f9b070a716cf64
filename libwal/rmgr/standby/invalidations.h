// Cache invalidation messages, which several kinds of record carry for hot standbys.
#pragma once

#include "heapfile/base/json_writer.h"
#include "heapfile/cluster/status/two_phase.h"

namespace walkit {

enum class InvalidationKind : std::int8_t {
    catalog = -1,
    relcache = -2,
    smgr = -3,
    relmap = -4,
    snapshot = -5,
    relsync = -6,
};

struct Invalidations {
    PackedArray<Invalidation> messages;
    /// Whether the file that caches catalog descriptions goes too, and whose it is.
    bool removes_init_file = false;
    Oid database{};
    Oid tablespace{};

    /// Nothing if there are no messages; otherwise the text starts with "; ".
    void describe(PgVersion version, TextBuffer& out) const;
    /// Writes "invalidations" and "invalidates_init_file".
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
