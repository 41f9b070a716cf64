// Applies the effects on one share of the pages, each page's in log order, with a cache of its own.
#pragma once

#include <functional>
#include <map>

#include "heapfile/base/error.h"
#include "libwal/redo/busy_pages.h"

namespace walkit {

/// Gets a page that redo built and the image logged for checking it. Called from several threads.
using ImageCheck =
    std::function<void(const Record&, const BlockRef&, PageView built, PageView logged)>;
/// Called from several threads.
using WarningSink = std::function<void(const std::string&)>;
/// Gets the page after each effect that found one. Called from several threads, a lane on each.
using PageWatch = std::function<void(std::size_t lane, const PageEffect&, PageView)>;
/// A page that redo could not bring forward.
struct LostPage {
    PageId page;
    std::string cause;
    bool is_missing;  ///< Then a later drop or truncation may explain it.
};
/// Called from several threads.
using LostPageSink = std::function<void(const LostPage&)>;

/// A lost page is filled with this byte. No reader accepts such a page, and its LSN makes redo pass
/// over it until an image or an init record replaces it.
inline constexpr Byte lost_page_filler = 0xFF;

inline bool is_lost_page(PageView page) {
    return page.lsn() == Lsn::max;
}

/// What all lanes share. It changes only between spans of effects.
struct LaneContext {
    RelationFiles* files;
    PgVersion version;
    bool has_checksums;
    bool hints_logged;
    ImageCheck check_image;
    WarningSink warn;
    PageWatch watch;
    LostPageSink lose_page;
    bool shows_pages = check_image || watch;
    /// A drop or truncation no longer explains a page that a record up to this one did not find.
    Lsn missing_is_final_up_to{};
};

/// A change to a free space map. The heap pages of one map page are spread over all lanes, so
/// lanes only list these, and a lane kept for the maps applies them.
struct FreeSpaceChange {
    Lsn lsn;
    Locator locator;
    BlockNumber heap_block;
    std::uint8_t category;
    /// The highest of the categories that this change replaces: a blank map page stays blank
    /// only if all were 0.
    std::uint8_t highest;
    const PageEffect* effect;  ///< If set, the change is this effect on a map page instead.
};

/// A page that a record needed and did not find. A later truncation or drop may explain it.
struct MissingPage {
    PageId page;
    Lsn record;
    Lsn first_in_fork = record;  ///< The earliest record that lacked any page of its fork.
};

class alignas(64) Lane {
public:
    Lane(const LaneContext& context, std::size_t number, std::size_t memory_pages);

    /// Unless pages are shown, it puts off the effects on pages that are not busy.
    void apply(std::span<const PageEffect> effects);
    Backlog& backlog() { return backlog_; }
    /// Applies all that were put off, in one sweep through the files.
    void catch_up();
    void apply(std::span<const FreeSpaceChange> changes);

    /// Those listed since the caller last emptied this.
    std::vector<FreeSpaceChange>& free_space_changes() { return free_space_changes_; }
    /// Whether a listed change points into the plan; asking resets the answer.
    bool take_listed_effects() { return std::exchange(has_listed_effects_, false); }

    PageCache& cache() { return cache_; }

    std::optional<MissingPage> first_missing_page() const;
    void forgive_missing(const Locator& locator, Fork fork, BlockNumber from);
    /// For a relation that is dropped and has no backlog.
    void forget(const Locator& locator);

private:
    using Frame = PageCache::Frame;

    void apply_next(std::span<const PageEffect> effects);
    PageCache::FrameIndex bring_up_to(std::span<const PageEffect> effects, const PageId& id);
    void apply_copies(std::span<const Byte* const> copies, const PageId& id);
    void catch_up_stripe(std::span<Backlog::WaitingPage> pages);
    void read_run(std::span<const Backlog::WaitingPage> pages);
    void apply_one(const PageEffect& effect, Frame& frame);
    void report(DataError& error, const PageEffect& effect);
    Frame& fetch(const PageEffect& effect, const PageId& id);
    Frame& read(const PageId& id, bool blank_if_unreadable);
    void read_ahead(std::span<const PageEffect> coming);
    void will_read(const PageId& id);
    void extend_visibility_map(const PageEffect& effect, const PageId& id);
    void list_free_space(const PageEffect& effect, std::uint8_t category);
    void note_missing(const PageEffect& effect, Frame& frame);
    void lose_page(const LostPage& lost);
    void show_page(std::span<const PageEffect> from_effect, PageView page) const;
    void check_image(std::span<const PageEffect> from_effect, PageView page) const;

    const LaneContext* context_;
    std::size_t number_;
    PageCache cache_;
    Backlog backlog_;
    BusyPages busy_;
    std::vector<const Byte*> copies_;
    std::vector<FreeSpaceChange> free_space_changes_;
    bool has_listed_effects_ = false;
    std::map<PageId, Lsn> last_map_images_;  ///< Only in the lane for free space maps.
    bool last_read_was_slow_ = false;
    Lsn read_ahead_until_{};
    /// The lowest in each fork, which is the last that a truncation would explain.
    std::map<std::pair<Locator, Fork>, MissingPage> missing_;
};

}  // namespace walkit
