// Segments inside a tar file, read in place.

#include <algorithm>
#include <map>

#include "heapfile/io/files.h"
#include "heapfile/io/tar_reader.h"
#include "libwal/archive/archive.h"
#include "libwal/archive/file_store.h"

namespace walkit {
namespace {

/// A compressed tar file can only be read forwards. This much of what goes by is kept for later.
constexpr std::uint64_t tar_stash_size = 128 << 20;
constexpr std::uint64_t max_tar_member_size = (1 << 30) + (1 << 24);

class TarStore final : public FileStore {
public:
    explicit TarStore(std::shared_ptr<const File> file) : file_(std::move(file)), bytes_(file_) {
        TarHeaders headers(bytes_);
        while (const std::optional<TarMember> member = headers.next()) {
            std::optional<WalFileName> name = parse_wal_file_name(base_name(member->name));
            if (!name || member->kind != FileKind::regular) {
                continue;
            }
            const std::string path = fmt::format("{}:{}", file_->path(), member->name);
            if (member->is_sparse_or_shared) {
                throw Error("\"{}\" is stored sparse or as a link; unpack the tar file", path);
            }
            if (member->size > max_tar_member_size) {
                throw DataError("\"{}\" has {} bytes, more than any segment", path, member->size);
            }
            files_.push_back({path, std::move(*name), {member->offset, member->size}});
            if (bytes_.is_compressed()) {
                offer(files_.back());
            }
        }
    }

    std::span<const ArchivedFile> files() const override { return files_; }
    bool is_sequential() const override { return is_sequential_; }

    SegmentPointer open(const ArchivedFile& file) override {
        if (!is_sequential()) {
            return segment_in_file(file_, file.extent, file.path, file.name.is_partial);
        }
        const std::lock_guard lock(mutex_);
        if (const auto found = stash_.find(order_of(file)); found != stash_.end()) {
            return found->second.content;
        }
        forget_before(file);
        const std::uint64_t from = file.extent.offset < bytes_.position() ? 0 : bytes_.position();
        for (const ArchivedFile& passed : std::span<const ArchivedFile>(files_.data(), &file)) {
            if (passed.extent.offset >= from && order_of(passed) > order_of(file)) {
                offer(passed);
            }
        }
        return read(file);
    }

private:
    /// The order in which files are likely to be wanted: history first, then along the log.
    using Order = std::pair<std::string, std::uint64_t>;

    struct Stashed {
        SegmentPointer content;
        std::uint64_t size;
    };

    static Order order_of(const ArchivedFile& file) {
        return {file.name.is_history ? "" : file.name.plain, file.extent.offset};
    }

    SegmentPointer read(const ArchivedFile& file) {
        bytes_.seek(file.extent.offset);
        return memory_->read(bytes_, file.extent.length, file.path, file.name.is_partial);
    }

    void drop(std::map<Order, Stashed>::iterator stashed) {
        stashed_bytes_ -= stashed->second.size;
        stash_.erase(stashed);
    }

    /// Keeps the file if it will be wanted sooner than those that must then go.
    void offer(const ArchivedFile& file) {
        const Order order = order_of(file);
        const std::uint64_t size = std::max<std::uint64_t>(file.extent.length, 256 << 10);
        if (stash_.contains(order)) {
            return;
        }
        while (stashed_bytes_ + size > tar_stash_size) {
            if (stash_.empty() || stash_.rbegin()->first < order) {
                return;
            }
            drop(std::prev(stash_.end()));
        }
        stash_[order] = {read(file), size};
        stashed_bytes_ += size;
    }

    /// Drops the segments that reading has left behind. Threads may still ask for the nearest.
    void forget_before(const ArchivedFile& file) {
        constexpr std::ptrdiff_t kept = 2;
        const Order first_segment{"0", 0};
        while (!file.name.is_history && std::distance(stash_.lower_bound(first_segment),
                                                      stash_.lower_bound(order_of(file))) > kept) {
            drop(stash_.lower_bound(first_segment));
        }
    }

    std::shared_ptr<const File> file_;
    std::vector<ArchivedFile> files_;
    std::mutex mutex_;
    TarBytes bytes_;
    bool is_sequential_ = bytes_.is_compressed();  ///< Unlike bytes_, read without the lock.
    std::shared_ptr<SegmentMemory> memory_ = std::make_shared<SegmentMemory>();
    std::map<Order, Stashed> stash_;
    std::uint64_t stashed_bytes_ = 0;
};

}  // namespace

std::unique_ptr<FileStore> open_tar_store(FileSystem& fs, const std::string& path) {
    try {
        return std::make_unique<TarStore>(fs.open(path, OpenMode::read));
    } catch (const DataError& error) {
        throw DamagedTarError("{}", error.what());
    }
}

}  // namespace walkit
