// The records of GiST indexes.
#pragma once

#include "libwal/rmgr/index_fields.h"

namespace walkit {

/// Blocks: 0 the page, with the offsets to delete and the tuples to add; 1 a child whose split
/// this completes.
struct GistPageUpdate {
    std::uint16_t deleted_count;
    std::uint16_t inserted_count;

    static GistPageUpdate decode(const Record& record);
    void describe(const Record& /*record*/, TextBuffer& /*out*/) const {}
    void write_fields(JsonWriter& json) const;
};

/// Removes tuples that scans found dead.
struct GistDelete {
    IndexConflict conflict;
    IndexOffsets deleted;

    static GistDelete decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct GistPageReuse {
    IndexPageReuse reuse;

    static GistPageReuse decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 a child whose split this completes; from 1, the resulting pages from left to right,
/// after the root if that is what split.
struct GistPageSplit {
    BlockNumber right_link{};  ///< These three are the old page's.
    Lsn nsn{};
    bool is_leaf = false;
    std::uint16_t page_count = 0;
    bool marks_follow_right = false;

    static GistPageSplit decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the leaf; 1 its parent.
struct GistPageDelete {
    FullXid delete_xid;
    OffsetNumber downlink_offset;

    static GistPageDelete decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
