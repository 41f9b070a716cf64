// Effects that a lane has put off, by page, so that a page is fetched once for many of them.
#pragma once

#include <unordered_set>

#include "libwal/log/prefetch.h"
#include "libwal/redo/page_cache.h"
#include "libwal/rmgr/plan.h"

namespace walkit {

/// A page is busy while less WAL than this lies between its effects.
inline constexpr std::uint32_t busy_distance = 64 << 10;

class Backlog {
public:
    struct alignas(32) WaitingPage {
        Locator locator;
        BlockNumber block = BlockNumber::invalid;  ///< Invalid marks a free slot.
        std::uint32_t last_link = 0;               ///< 0 if no effect is waiting any more.
        std::uint32_t busy_streak = 0;
        Lsn last_lsn{};

        PageId id() const { return {locator, Fork::main, block}; }
    };

    /// Records are copied into pages on loan from the cache. The index has memory of its own.
    Backlog(PgVersion version, std::size_t most_loans, std::size_t most_index_bytes);

    bool empty() const { return page_count_ == 0; }
    bool holds(const Locator& locator) const { return relations_.contains(locator); }
    /// True if it is time to apply all: another such window would not fit, or the pages have so
    /// many effects that more would gain little.
    bool end_window();

    void prefetch_slot(const BlockRef& ref) const {
        prefetch_to_write(&slots_[home_of(ref.locator, ref.block)]);
    }
    /// False if the effect should be applied now, after those that wait for its page.
    bool put_off(const PageEffect& effect, PageCache& cache);

    /// Removes a page's effects and lists them, oldest first, for `revive`.
    void take(const PageId& id, std::vector<const Byte*>& copies);
    void take(WaitingPage& page, std::vector<const Byte*>& copies);
    /// For the pages of one stripe, which are about to be taken.
    void prefetch_effects(std::span<const WaitingPage> pages) const;
    /// The effect is valid until the next call.
    const PageEffect& revive(const Byte* copy);

    /// The pages with effects, in the order of their files. Only `take` and `revive` may follow,
    /// until `clear`.
    std::span<WaitingPage> sort_pages();
    void clear(PageCache& cache);

private:
    struct Link {
        std::uint32_t previous;  ///< Of the same page.
        std::uint32_t place;     ///< Of the copy, in bytes from the start of the first loan.
    };

    std::size_t home_of(const Locator& locator, BlockNumber block) const {
        const std::uint64_t key = std::uint64_t{raw(locator.relation)} << 32 | raw(block);
        return key * 0x9E3779B97F4A7C15 >> slot_shift_;
    }
    const Byte* copy_at(Link link) const {
        return loans_[link.place / page_size] + link.place % page_size;
    }
    WaitingPage& slot_for(const Locator& locator, BlockNumber block);
    bool make_room(std::size_t size, PageCache& cache);
    void resize_slots(std::size_t count);

    PgVersion version_;
    std::size_t most_loans_;
    std::size_t most_slots_;
    std::size_t most_links_;
    std::vector<WaitingPage> slots_;
    int slot_shift_ = 0;
    std::size_t page_count_ = 0;
    double fullness_ = 0;         ///< At the end of the last window; 1 is full.
    std::vector<Link> links_{1};  ///< The first stands for none.
    std::vector<Byte*> loans_;
    std::size_t used_of_last_loan_ = page_size;
    std::unordered_set<Locator, LocatorHash> relations_;

    Record revived_record_;
    std::vector<BlockRef> revived_refs_;
    PageEffect revived_{};
};

}  // namespace walkit
