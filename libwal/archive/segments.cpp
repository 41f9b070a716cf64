#include "libwal/archive/segments.h"

#include <algorithm>
#include <array>

#include "heapfile/io/decompress.h"

namespace walkit {
namespace {

constexpr std::size_t memory_chunk_size = 256 << 10;

class NamedSegment : public Segment {
public:
    NamedSegment(std::string path, bool is_partial)
        : path_(std::move(path)), is_partial_(is_partial) {}

    const std::string& path() const final { return path_; }
    bool is_partial() const final { return is_partial_; }

private:
    std::string path_;
    bool is_partial_;
};

class SegmentInFile final : public NamedSegment {
public:
    SegmentInFile(std::shared_ptr<const File> file, Extent extent, std::string path, bool partial)
        : NamedSegment(std::move(path), partial), file_(std::move(file)), extent_(extent) {}

    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const MutableBytes> pieces) const override {
        if (offset >= extent_.length) {
            return 0;
        }
        const std::size_t count = file_->read_pieces(extent_.offset + offset, pieces);
        return std::min(count, extent_.length - offset);
    }

private:
    std::shared_ptr<const File> file_;
    Extent extent_;
};

class SegmentStream final : public InputStream {
public:
    explicit SegmentStream(SegmentPointer segment) : segment_(std::move(segment)) {}

    const std::string& path() const override { return segment_->path(); }

    std::size_t read_next(MutableBytes out) override {
        const std::size_t count = segment_->read_pieces(position_, {&out, 1});
        position_ += count;
        return count;
    }

private:
    SegmentPointer segment_;
    std::uint64_t position_ = 0;
};

/// Past its end a copy has zeros to the end of the page, or pages from the file's earlier life.
bool wal_ends_at(std::size_t at, Bytes pages, Bytes other_pages) {
    const std::size_t page = at - at % wal_page_size;
    return all_zero(pages.subspan(at, page + wal_page_size - at)) ||
           load<WalPageHeader>(&pages[page]).address <
               load<WalPageHeader>(&other_pages[page]).address;
}

Lsn page_address(const Segment& segment, std::uint64_t offset) {
    std::array<Byte, sizeof(WalPageHeader)> header{};
    const MutableBytes piece(header);
    segment.read_pieces(offset, {&piece, 1});
    return load<WalPageHeader>(header.data()).address;
}

}  // namespace

SegmentPointer segment_in_file(std::shared_ptr<const File> file, Extent extent, std::string path,
                               bool is_partial) {
    return std::make_shared<SegmentInFile>(std::move(file), extent, std::move(path), is_partial);
}

std::unique_ptr<InputStream> stream_of(SegmentPointer segment) {
    return std::make_unique<SegmentStream>(std::move(segment));
}

CopyComparison compare_copies(const Segment& first, const Segment& second, std::uint32_t size,
                              bool may_be_unfinished) {
    constexpr std::size_t step = 64 << 10;
    ByteVector left(step);
    ByteVector right(step);
    const auto read = [](const Segment& segment, std::uint64_t offset, MutableBytes out) {
        const std::size_t count = segment.read_pieces(offset, {&out, 1});
        std::fill(out.begin() + static_cast<std::ptrdiff_t>(count), out.end(), 0);
    };
    for (std::uint64_t offset = 0; offset < size; offset += step) {
        read(first, offset, left);
        read(second, offset, right);
        if (left != right) {
            const auto at = std::mismatch(left.begin(), left.end(), right.begin()).first;
            const auto same = static_cast<std::size_t>(at - left.begin());
            const bool first_ends = wal_ends_at(same, left, right);
            if ((may_be_unfinished || first.is_partial()) &&
                (first_ends || wal_ends_at(same, right, left))) {
                return {std::nullopt, first_ends};
            }
            // A standby writes parts of pages into recycled files, so the rest is from before.
            if (const std::uint64_t next = align_up(offset + same + 1, wal_page_size);
                may_be_unfinished && next < size) {
                const Lsn first_next = page_address(first, next);
                const Lsn second_next = page_address(second, next);
                const Lsn expected = page_address(first, 0) + next;
                if ((first_next == expected) != (second_next == expected)) {
                    return {std::nullopt, second_next == expected};
                }
            }
            return {offset + same};
        }
    }
    return {};
}

class SegmentMemory::Held final : public Segment {
public:
    Held(std::shared_ptr<SegmentMemory> memory, std::string path, bool is_partial)
        : memory_(std::move(memory)), path_(std::move(path)), is_partial_(is_partial) {}

    ~Held() override {
        const std::lock_guard lock(memory_->mutex_);
        std::move(chunks_.begin(), chunks_.end(), std::back_inserter(memory_->spare_));
    }

    const std::string& path() const override { return path_; }
    bool is_partial() const override { return is_partial_; }

    void fill(InputStream& input, std::uint64_t limit) {
        while (size_ < limit) {
            if (size_ == chunks_.size() * memory_chunk_size) {
                chunks_.push_back(memory_->take_chunk());
            }
            const MutableBytes room =
                MutableBytes(chunks_.back()).subspan(size_ % memory_chunk_size);
            const std::size_t count =
                input.read_next(room.first(std::min(room.size(), limit - size_)));
            if (count == 0) {
                return;
            }
            size_ += count;
        }
    }

    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const MutableBytes> pieces) const override {
        std::uint64_t at = offset;
        for (MutableBytes piece : pieces) {
            while (!piece.empty() && at < size_) {
                const std::size_t within = at % memory_chunk_size;
                const std::size_t count =
                    std::min({piece.size(), memory_chunk_size - within, size_ - at});
                copy_bytes(piece.data(),
                           Bytes(chunks_[at / memory_chunk_size]).subspan(within, count));
                piece = piece.subspan(count);
                at += count;
            }
        }
        return at - offset;
    }

private:
    std::shared_ptr<SegmentMemory> memory_;
    std::string path_;
    bool is_partial_;
    std::vector<ByteVector> chunks_;
    std::uint64_t size_ = 0;
};

SegmentPointer SegmentMemory::read(InputStream& input, std::uint64_t limit, std::string path,
                                   bool is_partial) {
    auto segment = std::make_shared<Held>(shared_from_this(), std::move(path), is_partial);
    try {
        segment->fill(input, limit);
    } catch (const CutStreamError&) {
        if (!is_partial) {
            throw;
        }
    }
    return segment;
}

ByteVector SegmentMemory::take_chunk() {
    std::unique_lock lock(mutex_);
    if (spare_.empty()) {
        lock.unlock();
        return ByteVector(memory_chunk_size);
    }
    ByteVector chunk = std::move(spare_.back());
    spare_.pop_back();
    return chunk;
}

}  // namespace walkit
