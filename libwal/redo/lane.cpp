#include "libwal/redo/lane.h"

#include <algorithm>
#include <chrono>

#include "heapfile/heap/free_space_map.h"
#include "heapfile/page/checksum.h"
#include "libwal/log/record_parser.h"
#include "libwal/redo/gate.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

constexpr std::chrono::microseconds longer_than_a_cached_read{50};

bool share_stripe(const Backlog::WaitingPage& left, const Backlog::WaitingPage& right) {
    return left.locator == right.locator &&
           raw(left.block) / Plan::stripe_blocks == raw(right.block) / Plan::stripe_blocks;
}

/// The plan is too large for the nearest caches, and may have been made by another core. So an
/// effect's record is asked for well ahead, and later what that points to.
[[gnu::always_inline]] inline void look_ahead(std::span<const PageEffect> effects,
                                              const Backlog& backlog) {
    constexpr std::size_t lead = 8;
    constexpr std::size_t most_body_bytes = 1024;
    const PageEffect& far = effects[std::min(2 * lead, effects.size() - 1)];
    __builtin_prefetch(far.ref);
    prefetch(*far.record);
    const PageEffect& near = effects[std::min(lead, effects.size() - 1)];
    backlog.prefetch_slot(*near.ref);
    const Bytes body = body_of(*near.record);
    __builtin_prefetch(body.data() + body.size() - 1);
    __builtin_prefetch(body.data());
    if (body.size() > 2 * cache_line) {
        prefetch_bytes(body.data(), std::min(body.size(), most_body_bytes));
    }
}

}  // namespace

/// An eighth of the memory is for the backlog's index, and its copies may take most of the rest.
Lane::Lane(const LaneContext& context, std::size_t number, std::size_t memory_pages)
    : context_(&context),
      number_(number),
      cache_(*context.files, memory_pages - memory_pages / 8),
      backlog_(context.version, memory_pages * 11 / 16, memory_pages / 8 * page_size) {}

void Lane::apply(std::span<const PageEffect> effects) {
    for (; !effects.empty(); effects = effects.subspan(1)) {
        look_ahead(effects, backlog_);
        try {
            apply_next(effects);
        } catch (DataError& error) {
            report(error, effects.front());
        }
    }
}

/// Call it while the error is being handled: it throws that again unless pages may be lost.
void Lane::report(DataError& error, const PageEffect& effect) {
    error.add_context(fmt::format("{}, on {}", record_label(*effect.record), page_of(effect)));
    if (!context_->lose_page || effect.ref->block == BlockNumber::invalid) {
        throw;
    }
    lose_page({page_of(effect), error.what(), false});
}

inline void Lane::apply_next(std::span<const PageEffect> effects) {
    const PageEffect& effect = effects.front();
    const PageId id = page_of(effect);
    const Lsn lsn = effect.record->lsn;
    PageCache::FrameIndex index = busy_.find(id, lsn);
    if (index == PageCache::none || cache_[index].id != id || !cache_[index].in_use) {
        if (id.fork == Fork::free_space) [[unlikely]] {
            free_space_changes_.push_back({.lsn = lsn, .effect = &effect});
            has_listed_effects_ = true;
            return;
        }
        if (index == PageCache::none && !context_->shows_pages &&
            backlog_.put_off(effect, cache_)) {
            return;
        }
        index = bring_up_to(effects, id);
        busy_.add(id, index);
    }
    busy_.touch(id, lsn);
    Frame& frame = cache_[index];
    frame.recently_used = true;
    apply_one(effect, frame);
    if (context_->shows_pages && frame.in_use) [[unlikely]] {
        show_page(effects, frame.page());
    }
}

/// Returns the frame of the first effect's page, with all earlier effects applied.
PageCache::FrameIndex Lane::bring_up_to(std::span<const PageEffect> effects, const PageId& id) {
    backlog_.take(id, copies_);
    apply_copies(copies_, id);
    const PageCache::FrameIndex index = cache_.find(id);
    if (index != PageCache::none) {
        cache_[index].recently_used = true;
        return index;
    }
    if (context_->shows_pages && last_read_was_slow_ && !replaces_page(effects.front())) {
        read_ahead(effects);
    }
    return cache_.index_of(fetch(effects.front(), id));
}

void Lane::apply_copies(std::span<const Byte* const> copies, const PageId& id) {
    Frame* frame = nullptr;
    for (const Byte* const copy : copies) {
        const PageEffect& effect = backlog_.revive(copy);
        try {
            if (frame == nullptr || !frame->in_use) {
                const PageCache::FrameIndex index = cache_.find(id);
                frame = index != PageCache::none ? &cache_[index] : &fetch(effect, id);
            }
            apply_one(effect, *frame);
        } catch (DataError& error) {
            report(error, effect);
            frame = nullptr;
        }
    }
}

void Lane::catch_up() {
    constexpr std::size_t hinted_pages = 256;
    if (backlog_.empty()) {
        return;
    }
    const std::span<Backlog::WaitingPage> pages = backlog_.sort_pages();
    std::size_t hinted = 0;
    for (std::size_t first = 0, end = 0; first < pages.size(); first = end) {
        while (end < pages.size() && share_stripe(pages[first], pages[end])) {
            ++end;
        }
        for (hinted = std::max(hinted, first);
             last_read_was_slow_ && hinted < std::min(first + hinted_pages, pages.size());
             ++hinted) {
            will_read(pages[hinted].id());
        }
        catch_up_stripe(pages.subspan(first, end - first));
    }
    backlog_.clear(cache_);
}

void Lane::catch_up_stripe(std::span<Backlog::WaitingPage> pages) {
    backlog_.prefetch_effects(pages);
    for (; !pages.empty(); pages = pages.subspan(1)) {
        backlog_.take(pages.front(), copies_);
        if (pages.size() > 1) {
            // The processor fetches the next page while this one is changed.
            if (const auto index = cache_.find(pages[1].id()); index != PageCache::none) {
                prefetch_bytes(cache_[index].bytes, page_size / 4);
            }
        }
        if (cache_.find(pages.front().id()) == PageCache::none) {
            read_run(pages);
        }
        apply_copies(copies_, pages.front().id());
    }
    cache_.evict_filled(Lsn::max);
}

/// Reads the first page and the blocks that follow it, up to one that is cached or has no effects.
/// A page that is missing or damaged is left out, for `read` to meet again and report.
void Lane::read_run(std::span<const Backlog::WaitingPage> pages) {
    const PageId first = pages.front().id();
    std::uint32_t count = 1;
    while (count < pages.size() && pages[count].block == first.block + count &&
           cache_.find(pages[count].id()) == PageCache::none) {
        ++count;
    }
    pages = pages.first(cache_.reserve(count));
    std::array<Frame*, Plan::stripe_blocks> frames;
    std::array<MutableBytes, Plan::stripe_blocks> pieces;
    for (std::size_t at = 0; at < pages.size(); ++at) {
        frames[at] = &cache_.add(pages[at].id());
        pieces[at] = frames[at]->page().bytes();
    }
    std::size_t found = 0;
    const auto start = std::chrono::steady_clock::now();
    try {
        found = context_->files->use(first.locator, first.fork)
                    ->read_scattered(first.block, std::span(pieces).first(pages.size()));
    } catch (const DataError&) {
        found = 0;
    }
    last_read_was_slow_ = std::chrono::steady_clock::now() - start >
                          longer_than_a_cached_read * (1 + pages.size() / 8);
    for (std::size_t at = 0; at < pages.size(); ++at) {
        if (at >= found ||
            find_page_fault(frames[at]->page(), pages[at].block, context_->has_checksums)) {
            cache_.discard(*frames[at]);
        } else if (cache_.is_full_grown()) {
            cache_.mark_filled_once(*frames[at]);  // The sweep passes through a few frames.
        }
    }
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
            if (replaces_page(*change.effect)) {
                last_map_images_[id] = change.lsn;
            }
            continue;
        }
        // An effect that was put off reports late, perhaps after an image that overwrites it.
        if (const auto image = last_map_images_.find(id);
            image != last_map_images_.end() && change.lsn < image->second) {
            continue;
        }
        if (page.is_new()) {
            frame.dirty |= set_free_space_slot(page, place.slot, change.highest);
        }
        frame.dirty |= set_free_space_slot(page, place.slot, change.category);
    }
}

Lane::Frame& Lane::fetch(const PageEffect& effect, const PageId& id) {
    if (id.block == BlockNumber::invalid) {
        throw DataError("no relation has such a block");
    }
    if (id.fork == Fork::visibility && (replaces_page(effect) || accepts_blank_page(effect))) {
        extend_visibility_map(effect, id);
    }
    if (!replaces_page(effect)) {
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
void Lane::will_read(const PageId& id) {
    if (id.fork == Fork::main && cache_.find(id) == PageCache::none) {
        context_->files->use(id.locator, id.fork)->will_read(id.block);
    }
}

void Lane::read_ahead(std::span<const PageEffect> coming) {
    for (const PageEffect& effect : coming) {
        if (effect.record->lsn > read_ahead_until_ && !replaces_page(effect)) {
            will_read(page_of(effect));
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
    const Lsn first_in_fork = std::min(lowest.first_in_fork, missing.record);
    if (missing.page.block < lowest.page.block) {
        lowest = missing;
    }
    lowest.first_in_fork = first_in_fork;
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
    if (found != missing_.end() && found->second.page.block >= from &&
        found->second.first_in_fork > context_->missing_is_final_up_to) {
        missing_.erase(found);
    }
}

void Lane::forget(const Locator& locator) {
    cache_.discard_relation(locator);
    last_map_images_.erase(last_map_images_.lower_bound({locator, Fork::main, BlockNumber{0}}),
                           last_map_images_.lower_bound({locator, Fork::init, BlockNumber{0}}));
    for (const Fork fork : {Fork::main, Fork::free_space, Fork::visibility, Fork::init}) {
        forgive_missing(locator, fork, BlockNumber{0});
    }
}

}  // namespace walkit
