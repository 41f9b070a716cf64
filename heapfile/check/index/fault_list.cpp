#include "heapfile/check/index/fault_list.h"

namespace walkit {
namespace {

constexpr std::size_t most_blocks_listed = 4096;

template <class T>
void keep_lowest(std::set<T>& kept, T value, std::size_t most) {
    if (kept.size() < most || value < *kept.rbegin()) {
        kept.insert(value);
    }
    if (kept.size() > most) {
        kept.erase(std::prev(kept.end()));
    }
}

std::string counted_as(std::uint64_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace

IndexFaultList::Tally& IndexFaultList::count(IndexFault::Kind kind, IndexPlace place,
                                             std::string text) {
    Tally& tally = tallies_[kind];
    if (tally.count++ == 0 || std::tie(place, text) < std::tie(tally.place, tally.text)) {
        tally.place = place;
        tally.text = std::move(text);
    }
    return tally;
}

void IndexFaultList::require_unchanged(BlockNumber block, PageView page, bool has_checksums) const {
    if (passes_ != nullptr && passes_->skip_if_changed(block, page, has_checksums)) {
        throw SkippedPage();
    }
}

/// Without checksums, a page that is read while it is written can pass for a sound one.
bool IndexFaultList::skips(IndexPlace place) const {
    return passes_ != nullptr && passes_->skip(place.block, RelationPasses::Reason::looks_wrong);
}

void IndexFaultList::add_broken(IndexPlace place, const DataError& error) {
    if (dynamic_cast<const SkippedPage*>(&error) != nullptr || skips(place)) {
        is_partial_ = true;
        return;
    }
    const std::scoped_lock lock(mutex_);
    count(dynamic_cast<const UnreadablePage*>(&error) != nullptr ? IndexFault::Kind::unreadable_page
                                                                 : IndexFault::Kind::structure,
          place, error.what());
}

void IndexFaultList::add_duplicate(IndexPlace place, ItemPointer first, ItemPointer second,
                                   std::string key) {
    if (skips(place)) {
        return;
    }
    const std::scoped_lock lock(mutex_);
    Tally& tally = count(IndexFault::Kind::duplicate_rows, place, std::move(key));
    keep_lowest(tally.rows, first, most_rows_named);
    keep_lowest(tally.rows, second, most_rows_named);
}

void IndexFaultList::add(const EntryFault& fault) {
    const std::scoped_lock lock(mutex_);
    Tally& tally = fault.wrong_entry
                       ? count(IndexFault::Kind::wrong_entries, *fault.wrong_entry, {})
                       : count(IndexFault::Kind::missing_entries, {BlockNumber::invalid}, {});
    keep_lowest(tally.rows, fault.row, most_rows_named);
}

void IndexFaultList::add_stray(ItemMark mark, IndexPlace place, ItemPointer address) {
    if (skips(place)) {
        return;
    }
    const std::scoped_lock lock(mutex_);
    Tally& tally = count(mark == ItemMark::past_heap ? IndexFault::Kind::entries_past_heap
                                                     : IndexFault::Kind::entries_to_nothing,
                         place, fmt::format("({},{})", address.block, address.offset));
    keep_lowest(tally.blocks, address.block, most_blocks_listed);
}

std::vector<IndexFault> IndexFaultList::summarize(std::uint32_t heap_blocks,
                                                  bool has_all_rows) const {
    using enum IndexFault::Kind;
    std::vector<IndexFault> faults;
    for (const auto& [kind, tally] : tallies_) {
        IndexFault fault{.kind = kind,
                         .item = tally.place.offset,
                         .count = tally.count,
                         .rows = {tally.rows.begin(), tally.rows.end()},
                         .heap_blocks = {tally.blocks.begin(), tally.blocks.end()}};
        if (tally.place.block != BlockNumber::invalid) {
            fault.block = tally.place.block;
        }
        const std::string entries = counted_as(tally.count, "entry points", "entries point");
        switch (kind) {
            case structure:
            case unreadable_page:
                fault.count = 0;
                fault.detail = tally.text;
                if (tally.count > 1) {
                    fault.detail += fmt::format(" (and {} in the index)",
                                                counted(tally.count - 1, "more fault"));
                }
                break;
            case missing_entries:
                fault.detail = fmt::format(
                    "{}{} in the index", has_all_rows ? "" : "at least ",
                    counted_as(tally.count, "live row has no entry", "live rows have no entry"));
                break;
            case wrong_entries:
                fault.detail = entries + " at a live row that has another key or another entry";
                break;
            case duplicate_rows:
                fault.detail = fmt::format("the index is unique, but two live rows have the key {}",
                                           tally.text);
                if (tally.count > 1) {
                    fault.detail +=
                        fmt::format(" (and {})", counted(tally.count - 1, "more duplicate"));
                }
                break;
            case entries_past_heap:
                fault.detail = fmt::format("{} past the table's {}, the first at {}", entries,
                                           counted(heap_blocks, "block"), tally.text);
                break;
            case entries_to_nothing:
                fault.detail = fmt::format("{} where the table has no row, the first at {}",
                                           entries, tally.text);
                break;
        }
        if (kind == missing_entries && !faults.empty()) {
            IndexFault& cause = faults.back();
            cause.detail += "; " + fault.detail;
            cause.count = fault.count;
            cause.rows = std::move(fault.rows);
        } else {
            faults.push_back(std::move(fault));
        }
    }
    return faults;
}

}  // namespace walkit
