// The pages of a lane that have changed a moment ago. None of them has effects in the backlog.
#pragma once

#include "libwal/redo/backlog.h"

namespace walkit {

/// It is small enough to stay in the processor's cache, as the page cache's own index is not. A
/// page may push out another, which then only counts as not busy.
class BusyPages {
public:
    /// The page's frame, unless that has been given to another since. None if it is not busy.
    PageCache::FrameIndex find(const PageId& id, Lsn lsn) const {
        const Entry& entry = entries_[place_of(id)];
        return entry.until >= lsn && entry.id == id ? entry.frame : PageCache::none;
    }
    void add(const PageId& id, PageCache::FrameIndex frame) {
        entries_[place_of(id)] = {id, frame};
    }
    /// Notes a change to a page that was just found or added.
    void touch(const PageId& id, Lsn lsn) { entries_[place_of(id)].until = lsn + busy_distance; }

private:
    struct alignas(32) Entry {
        PageId id;
        PageCache::FrameIndex frame = PageCache::none;
        Lsn until{};
    };
    static constexpr int place_bits = 8;

    static std::size_t place_of(const PageId& id) {
        const std::uint64_t key = std::uint64_t{raw(id.locator.relation)} << 32 | raw(id.block);
        return key * 0x9E3779B97F4A7C15 >> (64 - place_bits);
    }

    std::array<Entry, 1 << place_bits> entries_;
};

}  // namespace walkit
