// Finds two rows with one key among the sorted entries of a unique index.
#pragma once

#include "heapfile/cluster/status/outcomes.h"
#include "libwal/load/index/index_build.h"

namespace walkit {

class UniqueGuard {
public:
    /// Entries below `first_new` are old, and count only if their row does.
    UniqueGuard(const DataDirectory& directory, const Locator& table, const BtreeKey& key,
                bool nulls_not_distinct, ItemPointer first_new);

    /// Lists the entries whose key is that of the one before. Any thread may call it.
    void find_repeats(const EntrySorter& sorted, std::vector<std::size_t>& repeats) const;
    /// Takes the slices in order. Throws DuplicateKey.
    void judge(std::span<const SortEntry> slice, std::span<const std::size_t> repeats);

private:
    bool clashes(Bytes left, Bytes right) const;
    void judge_repeat(std::size_t index, ItemPointer previous, Bytes tuple);
    bool old_row_counts(ItemPointer address);

    const BtreeKey& key_;
    bool nulls_not_distinct_;
    bool has_checksums_;
    ItemPointer first_new_;
    ForkFile heap_;
    RowJudge judge_;
    ByteVector last_tuple_;
    /// The place of the slice at hand among all entries, and of the last repeat.
    std::size_t slice_start_ = 0;
    std::size_t last_repeat_ = 0;
    /// The rows so far that have the last repeat's key.
    std::vector<ItemPointer> group_;
};

}  // namespace walkit
