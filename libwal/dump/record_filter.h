// Which records are wanted.
#pragma once

#include <algorithm>
#include <bitset>
#include <functional>

#include "libwal/log/record.h"

namespace walkit {

/// A record must meet every condition that is set; those on pages, with one and the same page.
struct RecordFilter {
    std::bitset<256> managers;  ///< By RmgrId. None means all.
    std::optional<Xid> xid;
    bool needs_image = false;
    /// Whether a file is the wanted relation's at that point of the log.
    std::function<bool(const Locator&, Lsn)> relation;
    std::optional<Fork> fork;
    std::optional<BlockNumber> block;

    bool concerns_pages() const { return relation || fork || block; }
    bool passes_all() const { return managers.none() && !xid && !needs_image && !concerns_pages(); }

    bool matches(const Record& record) const {
        const auto is_wanted_page = [&](const BlockRef& ref) {
            return (!fork || ref.fork == *fork) && (!block || ref.block == *block) &&
                   (!relation || relation(ref.locator, record.lsn));
        };
        return (managers[raw(record.rmgr)] || managers.none()) && (!xid || record.xid == *xid) &&
               (!needs_image || record.image_bytes() > 0) &&
               (!concerns_pages() ||
                std::any_of(record.blocks.begin(), record.blocks.end(), is_wanted_page));
    }
};

}  // namespace walkit
