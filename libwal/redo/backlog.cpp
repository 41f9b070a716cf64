#include "libwal/redo/backlog.h"

#include <algorithm>
#include <cstring>

#include "libwal/log/record_parser.h"
#include "libwal/redo/gate.h"

namespace walkit {
namespace {

/// A longer record costs about as much to copy as its page does to fetch.
constexpr std::size_t longest_copied_record = page_size / 2;
/// After so many effects in quick succession, a page is better kept at hand.
constexpr std::uint32_t longest_busy_streak = 4;
constexpr std::size_t least_slots = 64;

/// The record's body follows.
struct CopyHeader {
    Lsn lsn;
    PageRedo redo;
    Xid xid;
    std::uint16_t body_size;
    std::uint16_t lsn_span;
    Gate gate;
    std::uint8_t ref_index;
    RmgrId rmgr;
    std::uint8_t info;
};
constexpr std::size_t copy_header_size = offsetof(CopyHeader, info) + 1;

/// Stores one field straight into a copy's header: a struct built first would stall the processor.
template <class Field>
void put_field(Byte* copy, std::size_t offset, const Field& value) {
    std::memcpy(copy + offset, &value, sizeof value);
}

}  // namespace

Backlog::Backlog(PgVersion version, std::size_t most_loans, std::size_t most_index_bytes)
    : version_(version),
      most_loans_(std::min<std::size_t>(most_loans, UINT32_MAX / page_size)),
      most_slots_(
          std::max(std::bit_floor(most_index_bytes / 2 / sizeof(WaitingPage)), least_slots)),
      most_links_(most_index_bytes / 2 / sizeof(Link)) {
    resize_slots(least_slots);
    revived_refs_.reserve(part_id::max_block + 1);
}

bool Backlog::end_window() {
    constexpr std::size_t pages_per_loan = 4;
    constexpr std::size_t least_due_loans = 32;
    const auto share = [](std::size_t used, std::size_t most) {
        return static_cast<double>(used) / static_cast<double>(most);
    };
    const double fullness =
        std::max({share(loans_.size(), most_loans_), share(links_.size() - 1, most_links_),
                  share(page_count_, most_slots_ * 3 / 4)});
    const double growth = fullness - std::exchange(fullness_, fullness);
    return fullness + growth > 1 ||
           loans_.size() > std::max(page_count_ / pages_per_loan, least_due_loans);
}

inline Backlog::WaitingPage& Backlog::slot_for(const Locator& locator, BlockNumber block) {
    for (std::size_t index = home_of(locator, block);; index = (index + 1) & (slots_.size() - 1)) {
        WaitingPage& slot = slots_[index];
        if (slot.block == BlockNumber::invalid ||
            (slot.block == block && slot.locator == locator)) {
            return slot;
        }
    }
}

void Backlog::resize_slots(std::size_t count) {
    const std::vector<WaitingPage> old = std::exchange(slots_, std::vector<WaitingPage>(count));
    slot_shift_ = 64 - std::countr_zero(count);
    for (const WaitingPage& page : old) {
        if (page.block != BlockNumber::invalid) {
            slot_for(page.locator, page.block) = page;
        }
    }
}

/// For a copy of that size, its link and one more page.
inline bool Backlog::make_room(std::size_t size, PageCache& cache) {
    if (page_count_ >= slots_.size() / 2) [[unlikely]] {
        if (slots_.size() < most_slots_) {
            resize_slots(2 * slots_.size());
        } else if (page_count_ >= slots_.size() * 3 / 4) {
            return false;
        }
    }
    if (used_of_last_loan_ + size > page_size) [[unlikely]] {
        if (loans_.size() >= most_loans_) {
            return false;
        }
        loans_.push_back(cache.lend());
        used_of_last_loan_ = 0;
    }
    return links_.size() < most_links_;
}

bool Backlog::put_off(const PageEffect& effect, PageCache& cache) {
    const Record& record = *effect.record;
    const BlockRef& ref = *effect.ref;
    if (replaces_page(effect) || accepts_blank_page(effect) || ref.fork != Fork::main ||
        ref.block == BlockNumber::invalid || record.total_length > longest_copied_record) {
        return false;
    }
    const Bytes body = body_of(record);
    if (!make_room(copy_header_size + body.size(), cache)) {
        return false;
    }
    WaitingPage& page = slot_for(ref.locator, ref.block);
    if (page.block == BlockNumber::invalid) {
        page = {ref.locator, ref.block};
        relations_.insert(ref.locator);
        ++page_count_;
    } else if (record.lsn - page.last_lsn >= busy_distance) {
        page.busy_streak = 0;
    } else if (++page.busy_streak >= longest_busy_streak) {
        return false;
    }
    page.last_lsn = record.lsn;
    Link& link = links_.emplace_back();
    link.previous = std::exchange(page.last_link, static_cast<std::uint32_t>(links_.size() - 1));
    link.place = static_cast<std::uint32_t>((loans_.size() - 1) * page_size + used_of_last_loan_);

    Byte* const copy = loans_.back() + used_of_last_loan_;
    put_field(copy, offsetof(CopyHeader, lsn), record.lsn);
    put_field(copy, offsetof(CopyHeader, redo), effect.redo);
    put_field(copy, offsetof(CopyHeader, xid), record.xid);
    put_field(copy, offsetof(CopyHeader, body_size), static_cast<std::uint16_t>(body.size()));
    put_field(copy, offsetof(CopyHeader, lsn_span),
              static_cast<std::uint16_t>(record.end_lsn - record.lsn));
    put_field(copy, offsetof(CopyHeader, gate), effect.gate);
    put_field(copy, offsetof(CopyHeader, ref_index),
              static_cast<std::uint8_t>(&ref - record.blocks.data()));
    put_field(copy, offsetof(CopyHeader, rmgr), record.rmgr);
    put_field(copy, offsetof(CopyHeader, info), record.info);
    std::ranges::copy(body, copy + copy_header_size);
    prefetch_to_write(copy, 6 * cache_line);
    prefetch_to_write(copy, 7 * cache_line);
    prefetch_to_write(&link, 2 * cache_line);
    used_of_last_loan_ += copy_header_size + body.size();
    return true;
}

void Backlog::take(const PageId& id, std::vector<const Byte*>& copies) {
    copies.clear();
    if (id.fork == Fork::main) {
        take(slot_for(id.locator, id.block), copies);
    }
}

void Backlog::take(WaitingPage& page, std::vector<const Byte*>& copies) {
    copies.clear();
    for (std::uint32_t at = std::exchange(page.last_link, 0); at != 0; at = links_[at].previous) {
        const Byte* const copy = copy_at(links_[at]);
        prefetch_bytes(copy, 2 * cache_line);
        copies.push_back(copy);
    }
    std::ranges::reverse(copies);
}

/// One page's links can only be read one after another, so all pages' are followed in step.
void Backlog::prefetch_effects(std::span<const WaitingPage> pages) const {
    std::array<std::uint32_t, Plan::stripe_blocks> places;
    std::size_t count = 0;
    for (const WaitingPage& page : pages) {
        places[count++] = page.last_link;
    }
    constexpr int most_steps = 64;
    for (int step = 0; step < most_steps && count > 0; ++step) {
        const std::size_t before = std::exchange(count, 0);
        for (std::size_t index = 0; index < before; ++index) {
            const Link link = links_[places[index]];
            __builtin_prefetch(copy_at(link), 0, 2);
            __builtin_prefetch(copy_at(link) + cache_line, 0, 2);
            __builtin_prefetch(&links_[link.previous]);
            places[count] = link.previous;
            count += link.previous != 0 ? 1 : 0;
        }
    }
}

const PageEffect& Backlog::revive(const Byte* copy) {
    Record& record = revived_record_;
    const auto body_size = load<std::uint16_t>(copy + offsetof(CopyHeader, body_size));
    record = {};
    record.lsn = load<Lsn>(copy + offsetof(CopyHeader, lsn));
    record.end_lsn = record.lsn + load<std::uint16_t>(copy + offsetof(CopyHeader, lsn_span));
    record.total_length = static_cast<std::uint32_t>(record_header_size + body_size);
    record.xid = load<Xid>(copy + offsetof(CopyHeader, xid));
    record.rmgr = load<RmgrId>(copy + offsetof(CopyHeader, rmgr));
    record.info = copy[offsetof(CopyHeader, info)];
    record.version = version_;
    revived_refs_.clear();
    const Bytes body(copy + copy_header_size, body_size);
    if (!parse_common_shape(body, record, revived_refs_)) {
        parse_record_body(body, record, revived_refs_);
    }
    revived_.record = &record;
    revived_.ref = &record.blocks[copy[offsetof(CopyHeader, ref_index)]];
    revived_.redo = load<PageRedo>(copy + offsetof(CopyHeader, redo));
    revived_.gate = load<Gate>(copy + offsetof(CopyHeader, gate));
    return revived_;
}

std::span<Backlog::WaitingPage> Backlog::sort_pages() {
    const auto end = std::remove_if(slots_.begin(), slots_.end(),
                                    [](const WaitingPage& page) { return page.last_link == 0; });
    std::sort(slots_.begin(), end, [](const WaitingPage& left, const WaitingPage& right) {
        return left.locator == right.locator ? left.block < right.block
                                             : left.locator < right.locator;
    });
    return {slots_.begin(), end};
}

void Backlog::clear(PageCache& cache) {
    // The next backlog is likely to be as large, and a small one must be cheap to clear.
    const std::size_t count = std::clamp(std::bit_ceil(2 * page_count_), least_slots, most_slots_);
    slots_.assign(count, {});
    slot_shift_ = 64 - std::countr_zero(count);
    page_count_ = 0;
    fullness_ = 0;
    links_.resize(1);
    loans_.clear();
    used_of_last_loan_ = page_size;
    relations_.clear();
    cache.recall_loans();
}

}  // namespace walkit
