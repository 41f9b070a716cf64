// Sorts any number of leaf tuples, on the threads that bring them and within a SortSpace.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/index/sort/sorted_run.h"

namespace walkit {

class IndexSort {
public:
    /// It borrows both. All key columns must have an order. No sort of a space may be destroyed
    /// while another is being added to.
    IndexSort(SortSpace& space, const BtreeKey& key);
    IndexSort(const IndexSort&) = delete;
    IndexSort& operator=(const IndexSort&) = delete;
    ~IndexSort();

    /// Copies tuples without posting lists that lie back to back. Many threads may call it at once,
    /// and now and then one of them sorts a run, which may be another sort's.
    /// Batches are lined up by `rank` first, so that keys that rise with it are sorted already.
    void add(Bytes tuples, ItemPointer rank);

    /// Ends the input. Each slice of the result is to go through sort_slice.
    RunMerge finish(WorkerPool& pool);
    /// The sorter's entries borrow from the slice.
    void sort_slice(Bytes slice, EntrySorter& sorter) const;

private:
    struct Batch {
        ItemPointer rank;
        std::size_t offset;
        std::size_t size;
    };

    /// Makes a run of the unsorted tuples, if they take at least that much.
    void make_run(std::size_t least_size);
    void relieve_space();
    SortedRun merge(std::vector<SortedRun> runs) const;

    SortSpace& space_;
    const BtreeKey& key_;
    std::vector<Abbreviator> abbreviators_;
    std::mutex mutex_;
    ByteVector unsorted_;
    std::vector<Batch> batches_;
    /// What `unsorted_` adds to the space's count.
    std::atomic<std::size_t> held_ = 0;
    std::vector<SortedRun> runs_;
};

}  // namespace walkit
