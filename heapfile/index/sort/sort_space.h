// The memory, and beyond it the one temporary file, that any number of sorts share.
#pragma once

#include <atomic>
#include <mutex>

#include "heapfile/index/sort/entry_sort.h"
#include "heapfile/io/file_system.h"

namespace walkit {

class IndexSort;

/// Any thread may use it. It must outlive its sorts.
class SortSpace {
public:
    /// The file at `spill_path` is made when memory runs out, and removed with this object.
    SortSpace(FileSystem& fs, std::string spill_path, std::size_t memory, std::size_t workers);
    SortSpace(const SortSpace&) = delete;
    SortSpace& operator=(const SortSpace&) = delete;
    ~SortSpace();

private:
    friend class IndexSort;
    friend class RunMerge;
    friend class SortedRun;

    /// A part of a run, in memory if there was room for it.
    class Extent {
    public:
        Extent(SortSpace& space, Bytes content);
        Extent(const Extent&) = delete;
        Extent& operator=(const Extent&) = delete;
        ~Extent();

        /// The result may lie in `buffer`.
        Bytes read(std::size_t offset, std::size_t length, ByteVector& buffer) const;

    private:
        SortSpace& space_;
        std::size_t size_;
        ByteVector kept_;
        std::uint64_t position_ = 0;
    };

    /// What a thread needs to make a run.
    struct Bench {
        ByteVector tuples;
        EntrySorter sorter;
        ByteVector output;
    };

    std::unique_ptr<Bench> borrow_bench();
    void give_back(std::unique_ptr<Bench> bench);

    FileSystem& fs_;
    std::string spill_path_;
    std::size_t run_size_;
    std::size_t fan_in_;
    std::size_t most_unsorted_;
    std::size_t most_kept_;

    std::atomic<std::size_t> unsorted_ = 0;
    std::mutex mutex_;
    std::size_t kept_bytes_ = 0;
    std::unique_ptr<File> file_;
    std::uint64_t file_end_ = 0;
    std::size_t spilled_extents_ = 0;
    std::vector<std::unique_ptr<Bench>> benches_;
    std::vector<IndexSort*> sorts_;
};

/// A run is read in blocks of whole tuples, of at most this size.
inline constexpr std::size_t sort_block_size = 16 << 10;

}  // namespace walkit
