// Segments inside a tar file, read in place.

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <map>

#include "heapfile/io/decompress.h"
#include "heapfile/io/files.h"
#include "libwal/archive/archive.h"
#include "libwal/archive/file_store.h"

namespace walkit {
namespace {

/// A compressed tar file can only be read forwards. This much of what goes by is kept for later.
constexpr std::uint64_t tar_stash_size = 128 << 20;
constexpr std::uint64_t max_tar_member_size = (1 << 30) + (1 << 24);
constexpr std::size_t tar_block_size = 512;

/// The plain bytes of a tar file, by position.
class TarBytes final : public InputStream {
public:
    explicit TarBytes(std::shared_ptr<const File> file) : file_(std::move(file)) {
        std::array<Byte, codec_probe_size> start{};
        if (find_codec(Bytes(start).first(file_->read(0, start)), path()) != Codec::none) {
            rewind();
        }
    }

    const std::string& path() const override { return file_->path(); }
    bool is_compressed() const { return decoded_ != nullptr; }
    std::uint64_t position() const { return position_; }

    std::size_t read_next(MutableBytes out) override {
        const std::size_t count = decoded_ ? decoded_->read_next(out) : file_->read(position_, out);
        position_ += count;
        return count;
    }

    /// Stops early at the end of the data.
    void seek(std::uint64_t target) {
        if (!decoded_) {
            position_ = std::min(target, file_->size());
            return;
        }
        if (target < position_) {
            rewind();
        }
        discarded_.resize(256 << 10);
        while (position_ < target &&
               read_next({discarded_.data(), std::min(discarded_.size(), target - position_)}) >
                   0) {
        }
    }

private:
    void rewind() {
        decoded_ = open_decompressed(stream_of(segment_in_file(file_, {}, path(), false)));
        position_ = 0;
    }

    std::shared_ptr<const File> file_;
    std::unique_ptr<InputStream> decoded_;
    std::uint64_t position_ = 0;
    ByteVector discarded_;
};

/// Walks the members' headers. It takes one block at a time, so that after a header the bytes
/// stand at that member's data, which the caller may read.
class TarHeaders {
public:
    explicit TarHeaders(TarBytes& bytes) : bytes_(&bytes) {
        archive_read_support_format_tar(reader_.get());
        // Members may follow blank blocks: in tar files that were joined, or after a hole.
        archive_read_set_format_option(reader_.get(), "tar", "read_concatenated_archives", "1");
        check(archive_read_open2(reader_.get(), this, nullptr, read_block, skip_bytes, nullptr));
    }

    /// The next regular file; null at the end.
    archive_entry* next() {
        archive_entry* entry = nullptr;
        int status = ARCHIVE_OK;
        while ((status = archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF) {
            check(status);
            if (archive_entry_filetype(entry) == AE_IFREG &&
                archive_entry_pathname(entry) != nullptr) {
                return entry;
            }
        }
        if (!after_blank_block_) {
            throw DataError("tar file \"{}\" is cut short: it stops at byte {} with no end mark",
                            bytes_->path(), position_);
        }
        return nullptr;
    }

    std::uint64_t data_offset() const { return archive_filter_bytes(reader_.get(), 0); }

private:
    void check(int status) const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        if (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
            return;
        }
        if (archive_file_count(reader_.get()) == 0) {
            throw Error("\"{}\" is not a folder, a segment or a tar file, or it is encrypted",
                        bytes_->path());
        }
        const char* cause = archive_error_string(reader_.get());
        throw DataError("tar file \"{}\" is damaged near byte {}: {}", bytes_->path(), position_,
                        cause != nullptr ? cause : "invalid header");
    }

    /// Exceptions must not cross the library.
    template <class Move>
    static std::int64_t advance(void* context, Move move) {
        auto& self = *static_cast<TarHeaders*>(context);
        try {
            const std::uint64_t count = move(self);
            self.position_ += count;
            return static_cast<std::int64_t>(count);
        } catch (...) {
            self.failure_ = std::current_exception();
            return ARCHIVE_FATAL;
        }
    }

    std::size_t load_block() {
        std::size_t count = 0;
        try {
            bytes_->seek(position_);
            count = bytes_->fill(block_);
        } catch (const DataError&) {
            // Some writers pad the compressed stream, which is no concern after the end mark.
            if (!after_blank_block_) {
                throw;
            }
        }
        if (count < block_.size() && after_blank_block_) {
            return 0;
        }
        after_blank_block_ = count == block_.size() && all_zero(block_);
        return count;
    }

    static la_ssize_t read_block(archive* /*reader*/, void* context, const void** block) {
        return advance(context, [&](TarHeaders& self) {
            *block = self.block_.data();
            return self.load_block();
        });
    }

    static la_int64_t skip_bytes(archive* /*reader*/, void* context, la_int64_t count) {
        return advance(context, [&](TarHeaders& self) {
            self.bytes_->seek(self.position_ + count);
            return self.bytes_->position() - self.position_;
        });
    }

    TarBytes* bytes_;
    std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
    std::array<Byte, tar_block_size> block_{};
    std::uint64_t position_ = 0;
    bool after_blank_block_ = false;
    std::exception_ptr failure_;
};

class TarStore final : public FileStore {
public:
    explicit TarStore(std::shared_ptr<const File> file) : file_(std::move(file)), bytes_(file_) {
        TarHeaders headers(bytes_);
        while (archive_entry* entry = headers.next()) {
            const std::string_view member = archive_entry_pathname(entry);
            std::optional<WalFileName> name = parse_wal_file_name(base_name(member));
            if (!name) {
                continue;
            }
            const std::string path = fmt::format("{}:{}", file_->path(), member);
            const auto size = static_cast<std::uint64_t>(archive_entry_size(entry));
            if (archive_entry_sparse_count(entry) > 0 || archive_entry_hardlink(entry) != nullptr) {
                throw Error("\"{}\" is stored sparse or as a link; unpack the tar file", path);
            }
            if (size > max_tar_member_size) {
                throw DataError("\"{}\" has {} bytes, more than any segment", path, size);
            }
            files_.push_back({path, std::move(*name), {headers.data_offset(), size}});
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
