// Fetches values from a TOAST table. It finds their chunks by one scan of that table, and so needs
// no index, which may be damaged or out of date.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/cluster/fork_file.h"
#include "heapfile/heap/attribute.h"
#include "heapfile/heap/tuple.h"
#include "heapfile/io/spill_space.h"

namespace walkit {

/// A row of a TOAST table.
struct ToastChunk {
    Oid value{};
    std::uint32_t number = 0;
    Bytes data;

    /// Throws DataError.
    static ToastChunk decode(TupleView tuple);
};

/// Puts one value together from its chunks, which may come in any order and more than once.
class ToastAssembly {
public:
    /// `out` gets the value as stored, which may be compressed.
    ToastAssembly(const ToastPointer& pointer, ByteVector& out);

    /// Throws DataError if the chunk cannot be one of this value.
    void add(const ToastChunk& chunk);
    bool is_whole() const { return lacking_ == 0; }
    /// "TOAST value 16400 lacks 2 of its 5 chunks".
    std::string describe_lack() const;

private:
    Oid value_;
    std::size_t size_;
    ByteVector* out_;
    std::vector<bool> seen_;
    std::size_t lacking_;
};

/// Where the values that lie out of line come from. For one thread.
class ToastSource {
public:
    virtual ~ToastSource() = default;

    /// Adds the chunks of the value that it has.
    virtual void collect(const ToastPointer& pointer, ToastAssembly& assembly) = 0;
    /// Ends the message for a value that is not whole. It may be empty.
    virtual std::string explain_lack() const = 0;

    /// A value's payload, fetched and expanded as needed. It lasts until the next call.
    /// Throws DataError.
    Bytes payload_of(const AttributeValue& value) {
        return value.form == VarlenaForm::plain ? value.payload : expand(value);
    }

private:
    Bytes expand(const AttributeValue& value);

    ByteVector fetched_;
    ByteVector expanded_;
};

/// Which blocks of a TOAST table hold which values. Any threads may use it at once.
class ToastDirectory {
public:
    /// Passes over damaged pages. `path` is that of the first file.
    ToastDirectory(FileSystem& fs, std::string path, bool has_checksums, SpillSpace& space,
                   WorkerPool& pool);

    /// `buffer` is scratch space.
    void collect(Oid value, ToastAssembly& assembly, ByteVector& buffer) const;
    /// The first damage that the scan met; empty if there was none.
    const std::string& damage() const { return damage_; }
    /// The newest LSN on its pages.
    Lsn newest_lsn() const { return newest_lsn_; }

private:
    struct Extent {
        Oid value;
        BlockNumber first;
        std::uint32_t blocks;
    };
    /// The extents of the values with one hash, sorted, and the first value of each group of them.
    struct Bucket {
        Spool extents;
        std::vector<Oid> fences;
    };
    static constexpr std::size_t group_size = 64;

    void scan_blocks(BlockNumber first, std::uint32_t count);
    void sort_bucket(Bucket& bucket);
    void collect_extent(const Extent& extent, ToastAssembly& assembly, ByteVector& buffer) const;

    mutable ForkFile file_;
    bool has_checksums_;
    std::mutex mutex_;
    std::vector<Bucket> buckets_;
    std::string damage_;
    Lsn newest_lsn_{};
};

/// Reads from one TOAST table, if there is one.
class ToastReader final : public ToastSource {
public:
    explicit ToastReader(const ToastDirectory* directory) : directory_(directory) {}

    void collect(const ToastPointer& pointer, ToastAssembly& assembly) override;
    std::string explain_lack() const override;

private:
    const ToastDirectory* directory_;
    ByteVector buffer_;
};

}  // namespace walkit
