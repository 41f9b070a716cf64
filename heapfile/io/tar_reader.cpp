#include "heapfile/io/tar_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "heapfile/io/decompress.h"
#include "heapfile/io/streams.h"

namespace walkit {
namespace {

FileKind tar_entry_kind(archive_entry* entry) {
    const auto type = archive_entry_filetype(entry);
    if (type == AE_IFREG || archive_entry_hardlink(entry) != nullptr) {
        return FileKind::regular;
    }
    if (type == AE_IFDIR) {
        return FileKind::directory;
    }
    return type == AE_IFLNK ? FileKind::link : FileKind::other;
}

}  // namespace

TarBytes::TarBytes(std::shared_ptr<const File> file, Pace pace)
    : file_(std::move(file)), pace_(pace) {
    std::array<Byte, codec_probe_size> start{};
    if (find_codec(Bytes(start).first(file_->read(0, start)), path()) != Codec::none) {
        rewind();
    }
}

std::size_t TarBytes::read_next(MutableBytes out) {
    const std::size_t count = decoded_ ? decoded_->read_next(out) : file_->read(position_, out);
    position_ += count;
    return count;
}

void TarBytes::seek(std::uint64_t target) {
    if (!decoded_) {
        position_ = std::min(target, file_->size());
        return;
    }
    if (target < position_) {
        rewind();
    }
    discarded_.resize(256 << 10);
    while (position_ < target &&
           read_next({discarded_.data(), std::min(discarded_.size(), target - position_)}) > 0) {
    }
}

void TarBytes::rewind() {
    decoded_ = open_decompressed(stream_of_extent(file_, 0, UINT64_MAX));
    if (pace_ == Pace::ahead) {
        decoded_ = stream_ahead(std::move(decoded_));
    }
    position_ = 0;
}

/// Exceptions must not cross the library.
template <class Move>
std::int64_t TarHeaders::advance(void* context, Move move) {
    auto& self = *static_cast<TarHeaders*>(context);
    if (self.failure_) {
        return ARCHIVE_FATAL;
    }
    try {
        const std::uint64_t count = move(self);
        self.position_ += count;
        return static_cast<std::int64_t>(count);
    } catch (...) {
        self.failure_ = std::current_exception();
        return ARCHIVE_FATAL;
    }
}

TarHeaders::TarHeaders(TarBytes& bytes, Trailer trailer)
    : bytes_(&bytes), trailer_(trailer), reader_(archive_read_new(), archive_read_free) {
    const auto read_block = [](archive* /*reader*/, void* context, const void** block) {
        return advance(context, [&](TarHeaders& self) {
            *block = self.block_.data();
            return self.load_block();
        });
    };
    const auto skip_bytes = [](archive* /*reader*/, void* context, la_int64_t count) {
        const std::int64_t skipped = advance(context, [&](TarHeaders& self) {
            self.bytes_->seek(self.position_ + count);
            return self.bytes_->position() - self.position_;
        });
        // The library asks again without end after a failed skip. After none, it reads, and fails.
        return std::max<std::int64_t>(skipped, 0);
    };
    archive_read_support_format_tar(reader_.get());
    // Members may follow blank blocks: in tar files that were joined, or after a hole.
    archive_read_set_format_option(reader_.get(), "tar", "read_concatenated_archives", "1");
    check(archive_read_open2(reader_.get(), this, nullptr, read_block, skip_bytes, nullptr));
}

std::optional<TarMember> TarHeaders::next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader_.get(), &entry);
    if (status == ARCHIVE_EOF && !failure_) {
        if (!after_blank_block_) {
            throw DataError("tar file \"{}\" is cut short: it stops at byte {} with no end mark",
                            bytes_->path(), position_);
        }
        return std::nullopt;
    }
    check(status);
    const char* const name = archive_entry_pathname(entry);
    const char* const target = archive_entry_symlink(entry);
    if (name == nullptr) {
        throw DataError("tar file \"{}\" has a name near byte {} that cannot be read",
                        bytes_->path(), position_);
    }
    return TarMember{
        name,
        tar_entry_kind(entry),
        static_cast<std::uint64_t>(archive_filter_bytes(reader_.get(), 0)),
        static_cast<std::uint64_t>(archive_entry_size(entry)),
        target != nullptr ? target : "",
        archive_entry_sparse_count(entry) > 0 || archive_entry_hardlink(entry) != nullptr};
}

void TarHeaders::check(int status) const {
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

std::size_t TarHeaders::load_block() {
    std::size_t count = 0;
    try {
        bytes_->seek(position_);
        count = bytes_->fill(block_);
    } catch (const DataError&) {
        if (!after_blank_block_ || trailer_ == Trailer::checked) {
            throw;
        }
    }
    if (count < block_.size() && after_blank_block_) {
        return 0;
    }
    after_blank_block_ = count == block_.size() && all_zero(block_);
    return count;
}

}  // namespace walkit
