// Builds one B-tree anew, from a load's rows and the entries that the index has, and logs it.
#pragma once

#include "heapfile/catalog/index_definition.h"
#include "heapfile/index/sort/index_sort.h"
#include "libwal/load/write/staged_fork.h"
#include "libwal/log/log_writer.h"

namespace walkit {

/// One thread's leaf tuples for one index. Its memory is used again and again.
class IndexEntries {
private:
    friend class IndexBuild;

    ByteVector bytes_;
    std::size_t used_ = 0;
    ItemPointer lowest_address_{BlockNumber::invalid};
};

/// The message names the index and the key, and leaves the two rows to the caller.
class DuplicateKey : public Error {
public:
    DuplicateKey(const Error& error, ItemPointer first_row, ItemPointer second_row, bool was_there)
        : Error(error), first(first_row), second(second_row), first_is_old(was_there) {}

    ItemPointer first;
    ItemPointer second;
    /// Whether the table had the first row before the load.
    bool first_is_old;
};

struct BuiltIndex {
    std::uint32_t pages = 0;
    std::uint64_t entries = 0;  ///< Old ones included, even if their rows are dead.
};

/// The table's and the index's files must be as they were before the load until it is finished,
/// and new rows must lie after all old ones.
class IndexBuild {
public:
    /// It borrows all but the key. `table` gives the files of the index's table.
    IndexBuild(const DataDirectory& directory, const Locator& table,
               const IndexDefinition& definition, BtreeKey key, SortSpace& space);

    const IndexDefinition& definition() const { return definition_; }

    /// `row` has the table's columns as the heap stores them, plain or compressed. Throws
    /// DataError, and adds nothing, if the entry is too long. Any thread may call it.
    void add(IndexEntries& batch, std::span<const AttributeValue> row, ItemPointer address) const {
        if (batch.used_ + BtreeKey::room_to_form > batch.bytes_.size()) [[unlikely]] {
            batch.bytes_.resize(2 * batch.used_ + BtreeKey::room_to_form);
        }
        batch.used_ += key_.form(row, address, &batch.bytes_[batch.used_]);
        batch.lowest_address_ = std::min(batch.lowest_address_, address);
    }
    /// Hands the batch to the sort and empties it. Many threads may call it at once.
    void submit(IndexEntries& batch);

    /// Fills `file`, which is empty. `log` is null if the pages are not logged. Throws
    /// DuplicateKey, or Error if the old index is damaged.
    BuiltIndex finish(StagedFork& file, LogWriter* log, Xid xid, WorkerPool& pool);

private:
    void add_old_entries();
    /// Replaces `tuples` with the page's entries, one for each address.
    void read_old_leaf(PageView page, OffsetNumber first, ByteVector& last_key,
                       ByteVector& tuples) const;

    const DataDirectory& directory_;
    Locator table_;
    const IndexDefinition& definition_;
    BtreeKey key_;
    IndexSort sort_;
    std::mutex mutex_;
    ItemPointer first_new_address_{BlockNumber::invalid};
};

}  // namespace walkit
