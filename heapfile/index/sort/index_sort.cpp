#include "heapfile/index/sort/index_sort.h"

#include <algorithm>

namespace walkit {

IndexSort::IndexSort(SortSpace& space, const BtreeKey& key) : space_(space), key_(key) {
    abbreviators_.reserve(key.key_count);
    for (std::size_t column = 0; column < key.key_count; ++column) {
        abbreviators_.emplace_back(key.columns[column]);
    }
    const std::scoped_lock lock(space.mutex_);
    space.sorts_.push_back(this);
}

IndexSort::~IndexSort() {
    space_.unsorted_ -= held_;
    const std::scoped_lock lock(space_.mutex_);
    std::erase(space_.sorts_, this);
}

void IndexSort::add(Bytes tuples, ItemPointer rank) {
    if (tuples.empty()) {
        return;
    }
    std::unique_lock lock(mutex_);
    batches_.push_back({rank, unsorted_.size(), tuples.size()});
    append(unsorted_, tuples);
    space_.unsorted_ += unsorted_.capacity() - held_.exchange(unsorted_.capacity());
    // Room for one more batch stays, so that the buffer does not double.
    const std::size_t full = space_.run_size_ - std::min(2 * tuples.size(), space_.run_size_ / 2);
    const bool is_full = unsorted_.size() >= full;
    lock.unlock();
    if (is_full) {
        make_run(full);
    }
    relieve_space();
}

void IndexSort::relieve_space() {
    while (space_.unsorted_ > space_.most_unsorted_) {
        std::unique_lock lock(space_.mutex_);
        IndexSort* largest =
            std::ranges::max(space_.sorts_, {}, [](IndexSort* sort) { return sort->held_.load(); });
        lock.unlock();
        largest->make_run(0);
    }
}

// With a least size, more tuples are sure to come, and the sort gets another buffer at once.
void IndexSort::make_run(std::size_t least_size) {
    std::unique_ptr<SortSpace::Bench> bench = space_.borrow_bench();
    std::vector<Batch> batches;
    if (const std::scoped_lock lock(mutex_); unsorted_.size() >= least_size) {
        batches.swap(batches_);
        unsorted_.swap(bench->tuples);
        unsorted_.clear();
        if (least_size == 0) {
            unsorted_.shrink_to_fit();
        } else {
            unsorted_.reserve(space_.run_size_);
        }
        space_.unsorted_ += unsorted_.capacity() - held_.exchange(unsorted_.capacity());
    }
    if (!batches.empty()) {
        std::ranges::stable_sort(batches, {}, &Batch::rank);
        bench->sorter.clear();
        for (const Batch& batch : batches) {
            bench->sorter.add(Bytes(bench->tuples).subspan(batch.offset, batch.size));
        }
        bench->sorter.sort(key_, abbreviators_);
        SortedRun run;
        run.extend(space_, bench->sorter.entries(), bench->output);
        const std::scoped_lock lock(mutex_);
        runs_.push_back(std::move(run));
    }
    space_.give_back(std::move(bench));
}

void IndexSort::sort_slice(Bytes slice, EntrySorter& sorter) const {
    sorter.clear();
    sorter.add(slice);
    sorter.sort(key_, abbreviators_);
}

SortedRun IndexSort::merge(std::vector<SortedRun> runs) const {
    std::unique_ptr<SortSpace::Bench> bench = space_.borrow_bench();
    SortedRun merged;
    for (RunMerge slices(space_, key_, std::move(runs)); slices.next_slice(bench->tuples);) {
        sort_slice(bench->tuples, bench->sorter);
        merged.extend(space_, bench->sorter.entries(), bench->output);
    }
    space_.give_back(std::move(bench));
    return merged;
}

RunMerge IndexSort::finish(WorkerPool& pool) {
    make_run(0);
    const std::size_t fan_in = space_.fan_in_;
    while (runs_.size() > fan_in) {
        // No more runs are merged than it takes to leave few enough, and all threads take part.
        const std::size_t excess = runs_.size() - fan_in;
        const std::size_t width = std::min(fan_in, (excess + pool.size() - 1) / pool.size() + 1);
        const std::size_t groups =
            std::min((excess + width - 2) / (width - 1), runs_.size() / width);
        std::vector<SortedRun> merged(groups);
        pool.run(groups, [&](std::size_t group, std::size_t /*worker*/) {
            const std::span<SortedRun> runs = std::span(runs_).subspan(group * width, width);
            merged[group] =
                merge({std::move_iterator(runs.begin()), std::move_iterator(runs.end())});
        });
        runs_.erase(runs_.begin(), runs_.begin() + static_cast<std::ptrdiff_t>(groups * width));
        std::ranges::move(merged, std::back_inserter(runs_));
    }
    return {space_, key_, std::move(runs_)};
}

}  // namespace walkit
