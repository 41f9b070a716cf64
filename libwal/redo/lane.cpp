#include "libwal/redo/lane.h"

#include <algorithm>
#include <chrono>

#include "heapfile/base/error.h"
#include "heapfile/heap/free_space_map.h"
#include "heapfile/page/checksum.h"
#include "libwal/redo/gate.h"
#include "libwal/redo/lookahead.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

void Lane::apply(std::span<const PageEffect> effects) {
    Lookahead lookahead(effects);
    PageCache::FrameIndex frame = PageCache::none;
    while (const std::size_t count = lookahead.start_group(cache_)) {
        for (std::size_t index = 0; index < count; ++index, effects = effects.subspan(1)) {
            try {
                frame = apply_next(effects, lookahead.step(index, frame));
            } catch (DataError& error) {
                error.add_context(fmt::format("{}, on {}", record_label(*effects[0].record),
                                              page_of(effects[0])));
                if (!context_->lose_page || effects[0].ref->block == BlockNumber::invalid) {
                    throw;
                }
                lose_page({page_of(effects[0]), error.what(), false});
            }
        }
    }
}

/// `guess` is probably the frame of the first effect's page. Returns a guess for the next.
inline PageCache::FrameIndex Lane::apply_next(std::span<const PageEffect> effects,
                                              PageCache::FrameIndex guess) {
    const PageEffect& effect = effects.front();
    const PageId id = page_of(effect);
    if (guess == PageCache::none || cache_[guess].id != id || !cache_[guess].in_use) [[unlikely]] {
        if (id.fork == Fork::free_space) {
            free_space_changes_.push_back({.lsn = effect.record->lsn, .effect = &effect});
            has_listed_effects_ = true;
            return PageCache::none;
        }
        guess = cache_.find(id);
    }
    Frame& frame = guess != PageCache::none ? cache_[guess] : fetch(effect, id, effects);
    frame.recently_used = guess != PageCache::none;
    apply_one(effect, frame);
    if (context_->shows_pages && frame.in_use) [[unlikely]] {
        show_page(effects, frame.page());
    }
    return guess;
}

inline void Lane::apply_one(const PageEffect& effect, Frame& frame) {
    const Outcome outcome = pass_gate(effect, frame.page(), context_->hints_logged);
    if (outcome == Outcome::missing) [[unlikely]] {
        note_missing(effect, frame);
        return;
    }
    frame.dirty |= changed(outcome);
    if (const auto category = free_space_to_note(effect, outcome, frame.page())) {
        list_free_space(effect, *category);
    }
}

inline void Lane::list_free_space(const PageEffect& effect, std::uint8_t category) {
    const BlockRef& ref = *effect.ref;
    if (!free_space_changes_.empty()) {
        FreeSpaceChange& last = free_space_changes_.back();
        if (last.heap_block == ref.block && last.locator == ref.locator && last.effect == nullptr) {
            last.lsn = effect.record->lsn;
            last.category = category;
            last.highest = std::max(last.highest, category);
            return;
        }
    }
    FreeSpaceChange& change = free_space_changes_.emplace_back();
    change.lsn = effect.record->lsn;
    change.locator = ref.locator;
    change.heap_block = ref.block;
    change.category = change.highest = category;
}

void Lane::apply(std::span<const FreeSpaceChange> changes) {
    for (const FreeSpaceChange& change : changes) {
        const FreeSpaceSlot place = free_space_slot(change.heap_block);
        const PageId id = change.effect != nullptr
                              ? page_of(*change.effect)
                              : PageId{change.locator, Fork::free_space, place.block};
        const PageCache::FrameIndex index = cache_.find(id);
        Frame& frame = index != PageCache::none ? cache_[index] : read(id, true);
        frame.recently_used = true;
        const Page page = frame.page();
        if (change.effect != nullptr) {
            frame.dirty |= changed(pass_gate(*change.effect, page, context_->hints_logged));
            continue;
        }
        if (page.is_new()) {
            frame.dirty |= set_free_space_slot(page, place.slot, change.highest);
        }
        frame.dirty |= set_free_space_slot(page, place.slot, change.category);
    }
}

Lane::Frame& Lane::fetch(const PageEffect& effect, const PageId& id,
                         std::span<const PageEffect> coming) {
    if (id.block == BlockNumber::invalid) {
        throw DataError("no relation has such a block");
    }
    if (id.fork == Fork::visibility && (replaces_page(effect) || accepts_blank_page(effect))) {
        extend_visibility_map(effect, id);
    }
    if (!replaces_page(effect)) {
        if (last_read_was_slow_) {
            read_ahead(coming);
        }
        return read(id, accepts_blank_page(effect));
    }
    context_->files->note(id.locator, id.fork);
    Frame& frame = cache_.add(id);
    if (effect.gate.bulk_write) {
        cache_.mark_filled_once(frame);
    }
    return frame;
}

Lane::Frame& Lane::read(const PageId& id, bool blank_if_unreadable) {
    constexpr std::chrono::microseconds longer_than_a_cached_read{50};
    Frame& frame = cache_.add(id);
    const Page page = frame.page();
    const RelationFiles::Lease file = context_->files->use(id.locator, id.fork);
    const auto start = std::chrono::steady_clock::now();
    const bool past_end = file->read_pages(id.block, page.bytes()) == 0;
    last_read_was_slow_ = std::chrono::steady_clock::now() - start > longer_than_a_cached_read;
    frame.dirty = past_end && blank_if_unreadable;  // Writing it extends the file.

    if (const auto fault = find_page_fault(page, id.block, context_->has_checksums)) {
        const std::string text =
            fmt::format(R"("{}", block {}: {})", file->path(), id.block, *fault);
        if (!blank_if_unreadable) {
            cache_.discard(frame);
            throw DataError("{}", text);
        }
        // The server writes the maps without protection from tearing, and they may lose content.
        context_->warn(text + "; the map page starts again blank");
        page.zero();
        frame.dirty = true;
    }
    return frame;
}

/// Pays only when reads go to the disk: from the system's cache, the hint costs as much as the
/// read.
void Lane::read_ahead(std::span<const PageEffect> coming) {
    for (const PageEffect& effect : coming) {
        const PageId id = page_of(effect);
        if (effect.record->lsn > read_ahead_until_ && id.fork == Fork::main &&
            !replaces_page(effect) && cache_.find(id) == PageCache::none) {
            context_->files->use(id.locator, id.fork)->will_read(id.block);
        }
    }
    read_ahead_until_ = coming.back().record->lsn;
}

/// What fills the gap depends on who extends the map, so its file's length is kept up to date.
void Lane::extend_visibility_map(const PageEffect& effect, const PageId& id) {
    const RelationFiles::Lease file = context_->files->use(id.locator, id.fork);
    const std::uint32_t present = file->block_count();
    if (present > raw(id.block)) {
        return;
    }
    PageBuffer filler;
    const bool initialises = effect.map_bits_to_clear != 0 && context_->version < PgVersion::v16;
    if (initialises) {
        filler.page().init();
    }
    for (std::uint32_t block = initialises ? present : raw(id.block); block <= raw(id.block);
         ++block) {
        file->write(BlockNumber{block}, filler.page());
    }
}

void Lane::note_missing(const PageEffect& effect, Frame& frame) {
    const MissingPage missing{frame.id, effect.record->lsn};
    MissingPage& lowest =
        missing_.try_emplace({frame.id.locator, frame.id.fork}, missing).first->second;
    if (missing.page.block < lowest.page.block) {
        lowest = missing;
    }
    if (context_->lose_page) {
        lose_page({frame.id,
                   fmt::format("the record at {} changes it, but it is missing or blank",
                               effect.record->lsn),
                   true});
    } else if (!frame.dirty) {
        cache_.discard(frame);
    }
}

void Lane::lose_page(const LostPage& lost) {
    const PageId& id = lost.page;
    context_->lose_page(lost);
    const PageCache::FrameIndex index = cache_.find(id);
    Frame& frame = index != PageCache::none ? cache_[index] : cache_.add(id);
    std::ranges::fill(frame.page().bytes(), lost_page_filler);
    frame.dirty = true;
}

void Lane::show_page(std::span<const PageEffect> from_effect, PageView page) const {
    if (context_->check_image) {
        check_image(from_effect, page);
    }
    if (context_->watch) {
        context_->watch(number_, from_effect.front(), page);
    }
}

void Lane::check_image(std::span<const PageEffect> from_effect, PageView page) const {
    const PageEffect& effect = from_effect.front();
    const BlockRef& ref = *effect.ref;
    if (effect.map_bits_to_clear != 0 || !ref.has_image() || ref.apply_image ||
        page.lsn() > effect.record->end_lsn) {
        return;
    }
    for (const PageEffect& later : from_effect.subspan(1)) {
        if (later.record != effect.record) {
            break;
        }
        if (page_of(later) == ref.page_id()) {
            return;  // The record has not finished with the page.
        }
    }
    PageBuffer logged;
    restore_image(ref, logged.page());
    context_->check_image(*effect.record, ref, page, logged.page());
}

std::optional<MissingPage> Lane::first_missing_page() const {
    return missing_.empty() ? std::nullopt : std::optional(missing_.begin()->second);
}

void Lane::forgive_missing(const Locator& locator, Fork fork, BlockNumber from) {
    const auto found = missing_.find({locator, fork});
    if (found != missing_.end() && found->second.page.block >= from) {
        missing_.erase(found);
    }
}

void Lane::forgive_missing(const Locator& locator) {
    missing_.erase(missing_.lower_bound({locator, Fork::main}),
                   missing_.upper_bound({locator, Fork::init}));
}

}  // namespace walkit
