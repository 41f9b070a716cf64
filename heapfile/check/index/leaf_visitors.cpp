#include "heapfile/check/index/leaf_visitors.h"

#include "heapfile/check/index/entry_hash.h"

namespace walkit {

namespace {

/// Calls visit(entry, row, hash) for each address of a live row, even in a killed entry.
template <class Visit>
void for_each_live_address(const BtreeKey& key, const ItemMarks& marks,
                           std::span<const LeafEntry> entries, Visit visit) {
    ByteVector scratch;
    for (const LeafEntry& entry : entries) {
        const KeyHash hash = KeyHash::of_entry(key, entry.tuple.key, scratch);
        for (std::size_t at = 0; at < entry.tuple.addresses.size();
             at += ItemPointer::stored_size) {
            const ItemPointer row = ItemPointer::load_from(&entry.tuple.addresses[at]);
            if (marks.at(row) == ItemMark::live) {
                visit(entry, row, hash.with(row));
            }
        }
    }
}

}  // namespace

BlockRanges::BlockRanges(std::uint32_t heap_blocks, std::size_t most_ranges)
    : shift(static_cast<int>(std::bit_width(heap_blocks / most_ranges))),
      count((heap_blocks >> shift) + 1) {}

void EntrySums::visit(std::size_t section, std::size_t worker, BlockNumber block,
                      std::span<const LeafEntry> entries) {
    std::vector<std::uint64_t>& sums = sums_[worker];
    sums.resize(ranges_.count);
    Edges& edges = edges_[section];
    ByteVector scratch;
    const LeafEntry* last_live = nullptr;
    ItemPointer last_row;
    bool has_key_of_last = false;
    for (const LeafEntry& entry : entries) {
        const KeyHash hash = KeyHash::of_entry(key_, entry.tuple.key, scratch);
        const IndexPlace place{block, entry.item};
        has_key_of_last = has_key_of_last && entry.repeats_key;
        for (std::size_t at = 0; at < entry.tuple.addresses.size();
             at += ItemPointer::stored_size) {
            const ItemPointer row = ItemPointer::load_from(&entry.tuple.addresses[at]);
            if (faults_.follow_entry(marks_, place, row) != ItemMark::live || entry.is_killed) {
                continue;
            }
            sums[ranges_.range_of(row.block)] += hash.with(row);
            if (!definition_.is_unique) {
                continue;
            }
            if (has_key_of_last) [[unlikely]] {
                note_equal_keys(entry.tuple.key, place, last_row, row);
            } else if (last_live == nullptr && edges.first.key.empty()) {
                edges.first = {{entry.tuple.key.begin(), entry.tuple.key.end()}, place, row};
            } else if (last_live == nullptr) {
                compare_with(edges.last, entry.tuple.key, place, row);
            }
            last_live = &entry;
            last_row = row;
            has_key_of_last = true;
        }
    }
    if (last_live != nullptr) {
        edges.last.key.assign(last_live->tuple.key.begin(), last_live->tuple.key.end());
        edges.last.row = last_row;
    }
}

void EntrySums::visit_changed(std::size_t worker, std::span<const LeafEntry> entries) {
    std::vector<std::uint64_t>& sums = sums_[worker];
    sums.resize(ranges_.count);
    for_each_live_address(key_, marks_, entries,
                          [&](const LeafEntry& /*entry*/, ItemPointer row, std::uint64_t hash) {
                              sums[ranges_.range_of(row.block)] += hash;
                          });
}

void EntrySums::note_equal_keys(Bytes key, IndexPlace place, ItemPointer first,
                                ItemPointer second) {
    if (first != second && (definition_.nulls_not_distinct || !key_.has_null_key(key))) {
        faults_.add_duplicate(place, first, second, key_.describe(key));
    }
}

void EntrySums::compare_with(const LiveEntry& earlier, Bytes key, IndexPlace place,
                             ItemPointer row) {
    if (!earlier.key.empty() && has_equal_keys(key_, earlier.key, key)) {
        note_equal_keys(key, place, earlier.row, row);
    }
}

void EntrySums::finish() {
    const LiveEntry* earlier = nullptr;
    for (const Edges& edges : edges_) {
        if (edges.first.key.empty()) {
            continue;
        }
        try {
            if (earlier != nullptr) {
                compare_with(*earlier, edges.first.key, edges.first.place, edges.first.row);
            }
        } catch (const DataError& error) {
            faults_.add_broken(edges.first.place, error);
        }
        earlier = &edges.last;
    }
}

std::uint64_t EntrySums::sum(std::size_t range) const {
    std::uint64_t total = 0;
    for (const std::vector<std::uint64_t>& sums : sums_) {
        total += sums.empty() ? 0 : sums[range];
    }
    return total;
}

EntrySearch::WantedEntry* EntrySearch::find(ItemPointer row) {
    const auto found = std::ranges::lower_bound(wanted_, row, {}, &WantedEntry::row);
    return found != wanted_.end() && found->row == row ? &*found : nullptr;
}

void EntrySearch::visit(std::size_t /*section*/, std::size_t /*worker*/, BlockNumber block,
                        std::span<const LeafEntry> entries) {
    for_each_live_address(key_, marks_, entries,
                          [&](const LeafEntry& entry, ItemPointer row, std::uint64_t hash) {
                              if (entry.is_killed || !searched_[raw(row.block)]) {
                                  return;
                              }
                              WantedEntry* const wanted = find(row);
                              const std::scoped_lock lock(mutex_);
                              if (wanted != nullptr && wanted->hash == hash && !wanted->is_found) {
                                  wanted->is_found = true;
                              } else if (unwanted_.size() <= wanted_.size() + page_size) {
                                  unwanted_.push_back({row, IndexPlace{block, entry.item}});
                              }
                          });
}

void EntrySearch::visit_changed(std::size_t /*worker*/, std::span<const LeafEntry> entries) {
    for_each_live_address(key_, marks_, entries,
                          [&](const LeafEntry& /*entry*/, ItemPointer row, std::uint64_t hash) {
                              if (WantedEntry* const wanted = find(row);
                                  wanted != nullptr && wanted->hash == hash) {
                                  const std::scoped_lock lock(mutex_);
                                  wanted->is_on_changed_leaf = true;
                              }
                          });
}

// An entry with the wrong key counts as its row's missing one.
std::vector<EntryFault> EntrySearch::faults() {
    const auto is_missing = [](const WantedEntry& wanted) {
        return !wanted.is_found && !wanted.is_on_changed_leaf;
    };
    std::vector<EntryFault> found;
    for (const WantedEntry& wanted : wanted_) {
        if (is_missing(wanted)) {
            found.push_back({wanted.row});
        }
    }
    for (const EntryFault& entry : unwanted_) {
        if (const WantedEntry* wanted = find(entry.row);
            wanted == nullptr || !is_missing(*wanted)) {
            found.push_back(entry);
        }
    }
    return found;
}

}  // namespace walkit
