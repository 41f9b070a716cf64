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
    std::vector<Xid> xids;      ///< Likewise.
    bool needs_image = false;
    /// Whether a file is a wanted relation's at that point of the log.
    std::function<bool(const Locator&, Lsn)> relation;
    std::bitset<fork_count> forks;           ///< None means all.
    std::vector<BlockNumber> block_numbers;  ///< None means all.

    bool concerns_pages() const { return relation || forks.any() || !block_numbers.empty(); }
    bool passes_all() const {
        return managers.none() && xids.empty() && !needs_image && !concerns_pages();
    }

    bool allows(Xid xid) const { return xids.empty() || std::ranges::count(xids, xid) > 0; }

    bool matches(const Record& record) const {
        const auto is_wanted_page = [&](const BlockRef& ref) {
            return (forks.none() || (raw(ref.fork) < fork_count && forks[raw(ref.fork)])) &&
                   (block_numbers.empty() || std::ranges::count(block_numbers, ref.block) > 0) &&
                   (!relation || relation(ref.locator, record.lsn));
        };
        return (managers[raw(record.rmgr)] || managers.none()) && allows(record.xid) &&
               (!needs_image || record.image_bytes() > 0) &&
               (!concerns_pages() ||
                std::any_of(record.blocks.begin(), record.blocks.end(), is_wanted_page));
    }
};

}  // namespace walkit
