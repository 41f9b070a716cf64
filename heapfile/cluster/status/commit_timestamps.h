// pg_commit_ts: when each transaction committed, and at which replication origin.
#pragma once

#include "heapfile/cluster/data_directory.h"
#include "heapfile/cluster/status/slru.h"

namespace walkit {

class CommitTimestamps {
public:
    static constexpr std::size_t entry_size = sizeof(Timestamp) + sizeof(std::uint16_t);
    static constexpr std::uint32_t xids_per_page = page_size / entry_size;

    explicit CommitTimestamps(const DataDirectory& directory)
        : pages_(directory.fs(), directory.path("pg_commit_ts")) {}

    static SlruPage page_of(Xid xid) { return raw(xid) / xids_per_page; }
    /// Whether handing out this xid is what creates its page, with a ZEROPAGE record.
    static bool opens_page(Xid xid) {
        return raw(xid) % xids_per_page == 0 || xid == Xid::first_normal;
    }

    void set(Xid xid, Timestamp time, std::uint16_t origin = 0) {
        Byte* entry = &pages_.modify(page_of(xid))[raw(xid) % xids_per_page * entry_size];
        store(entry, time);
        store(entry + sizeof time, origin);
    }

    /// For zero, remove_before and flush.
    Slru& pages() { return pages_; }

private:
    Slru pages_;
};

}  // namespace walkit
