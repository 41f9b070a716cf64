#include "libwal/load/index/unique_guard.h"

#include "heapfile/cluster/status/hot_chain.h"
#include "heapfile/page/checksum.h"

namespace walkit {

UniqueGuard::UniqueGuard(const DataDirectory& directory, const Locator& table, const BtreeKey& key,
                         bool nulls_not_distinct, ItemPointer first_new)
    : key_(key),
      nulls_not_distinct_(nulls_not_distinct),
      has_checksums_(directory.control().has_checksums),
      first_new_(first_new),
      heap_(directory, table, Fork::main, Access::read_only),
      judge_(directory) {}

bool UniqueGuard::clashes(Bytes left, Bytes right) const {
    return key_.compare(left, right, key_.key_count).order == 0 &&
           (nulls_not_distinct_ || !key_.has_null_key(left));
}

void UniqueGuard::find_repeats(const EntrySorter& sorted, std::vector<std::size_t>& repeats) const {
    const std::span<const SortEntry> slice = sorted.entries();
    repeats.clear();
    for (std::size_t at = 1; at < slice.size(); ++at) {
        if (sorted.may_equal_next(at - 1) && clashes(slice[at - 1].tuple(), slice[at].tuple())) {
            repeats.push_back(at);
        }
    }
}

void UniqueGuard::judge(std::span<const SortEntry> slice, std::span<const std::size_t> repeats) {
    if (!last_tuple_.empty() && clashes(last_tuple_, slice.front().tuple())) {
        judge_repeat(slice_start_, ItemPointer::load_from(last_tuple_.data()),
                     slice.front().tuple());
    }
    for (const std::size_t at : repeats) {
        judge_repeat(slice_start_ + at, ItemPointer::load_from(slice[at - 1].start),
                     slice[at].tuple());
    }
    const Bytes last = slice.back().tuple();
    last_tuple_.assign(last.begin(), last.end());
    slice_start_ += slice.size();
}

// Old entries come first. The heap is read only once a new one has their key.
void UniqueGuard::judge_repeat(std::size_t index, ItemPointer previous, Bytes tuple) {
    if (group_.empty() || index != last_repeat_ + 1) {
        group_.assign(1, previous);
    }
    last_repeat_ = index;
    const ItemPointer address = ItemPointer::load_from(tuple.data());
    if (address >= first_new_) {
        for (const ItemPointer other : group_) {
            if (other >= first_new_ || old_row_counts(other)) {
                throw DuplicateKey(Error("the unique index \"{}\" would have the key {} twice",
                                         key_.index_name, key_.describe(tuple)),
                                   other, address, other < first_new_);
            }
        }
        group_.clear();
    }
    group_.push_back(address);
}

bool UniqueGuard::old_row_counts(ItemPointer address) {
    PageBuffer buffer;
    const Page page = buffer.page();
    heap_.read(address.block, page);
    try {
        if (const auto fault = find_page_fault(page, address.block, has_checksums_)) {
            throw DataError("{}", *fault);
        }
        const ChainMember row = follow_hot_chain(page, address.offset, judge_);
        if (row.offset == 0) {
            return false;
        }
        const TupleView tuple = tuple_at(page, row.offset);
        if (row.fate.is_unknown()) {
            throw DataError("whether item {} is live is unknown, because {}", row.offset,
                            to_string(judge_.why_unknown(tuple)));
        }
        return row.fate.is_live() ||
               (row.fate.inserted == RowFate::Step::open && judge_.is_prepared(tuple.xmin()));
    } catch (DataError& error) {
        error.add_context(fmt::format(R"("{}", block {})", heap_.path(), address.block));
        throw;
    }
}

}  // namespace walkit
