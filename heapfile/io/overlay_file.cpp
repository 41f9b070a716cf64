#include "heapfile/io/overlay_file.h"

#include <algorithm>
#include <array>

namespace walkit {
namespace {

constexpr std::size_t overlay_block_size = SpillSpace::slot_size;

}  // namespace

class OverlayContent::Handle final : public File {
public:
    Handle(std::shared_ptr<OverlayContent> content, std::string path)
        : content_(std::move(content)), path_(std::move(path)) {}

    const std::string& path() const override { return path_; }
    std::uint64_t size() const override { return content_->size(); }

    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const MutableBytes> pieces) const override {
        const std::shared_lock lock(content_->mutex_);
        std::size_t total = 0;
        for (const MutableBytes piece : pieces) {
            const std::uint64_t left = content_->size_ - std::min(content_->size_, offset + total);
            const std::size_t length = std::min<std::uint64_t>(piece.size(), left);
            read_inside(offset + total, piece.first(length));
            total += length;
        }
        return total;
    }

    std::size_t read_next(MutableBytes out) override {
        const std::size_t count = read(position_, out);
        position_ += count;
        return count;
    }

    void write_pieces(std::uint64_t offset, std::span<const Bytes> pieces) override {
        for (Bytes piece : pieces) {
            while (!piece.empty()) {
                const std::size_t length =
                    std::min(piece.size(), overlay_block_size - offset % overlay_block_size);
                if (!overwrite_in_block(offset, piece.first(length))) {
                    write_in_block(offset, piece.first(length));
                }
                offset += length;
                piece = piece.subspan(length);
            }
        }
    }

    void resize(std::uint64_t size) override {
        OverlayContent& content = *content_;
        const std::scoped_lock lock(content.mutex_);
        if (size < content.size_) {
            content.origin_size_ = std::min(content.origin_size_, size);
            std::erase_if(content.blocks_, [&](const auto& block) {
                const bool is_past_end = block.first * overlay_block_size >= size;
                if (is_past_end) {
                    content.space_->give_back(block.second);
                }
                return is_past_end;
            });
            const auto last = content.blocks_.find(size / overlay_block_size);
            if (last != content.blocks_.end()) {
                const ByteVector zeros(overlay_block_size - size % overlay_block_size);
                content.space_->write(last->second, size % overlay_block_size, zeros);
            }
        }
        content.size_ = size;
    }

    void sync() override {}
    void will_read(std::uint64_t offset, std::uint64_t length) const override {
        const std::shared_lock lock(content_->mutex_);
        if (const File* file = offset < content_->origin_size_ ? origin() : nullptr) {
            file->will_read(offset, length);
        }
    }
    void will_sync(std::uint64_t /*offset*/, std::uint64_t /*length*/) override {}

private:
    /// Opened late, because a file that is only overwritten need not be fetched.
    const File* origin() const {
        const std::scoped_lock lock(opening_);
        if (!origin_) {
            FileSystem& source = *content_->source_;
            origin_ = content_->may_vanish_ ? source.try_open(content_->origin_, OpenMode::read)
                                            : source.open(content_->origin_, OpenMode::read);
        }
        return origin_.get();
    }

    void read_origin(std::uint64_t offset, MutableBytes out) const {
        const std::uint64_t left =
            content_->origin_size_ - std::min(content_->origin_size_, offset);
        const std::size_t length = std::min<std::uint64_t>(out.size(), left);
        const File* file = length == 0 ? nullptr : origin();
        const std::size_t found = file == nullptr ? 0 : file->read(offset, out.first(length));
        std::ranges::fill(out.subspan(found), Byte{0});
    }

    /// Each run of unchanged blocks is one read of the origin.
    void read_inside(std::uint64_t offset, MutableBytes out) const {
        const auto& blocks = content_->blocks_;
        std::size_t done = 0;
        for (std::size_t at = 0; at < out.size() && !blocks.empty();) {
            const std::size_t inside = (offset + at) % overlay_block_size;
            const std::size_t length = std::min(out.size() - at, overlay_block_size - inside);
            if (const auto block = blocks.find((offset + at) / overlay_block_size);
                block != blocks.end()) {
                read_origin(offset + done, out.subspan(done, at - done));
                content_->space_->read(block->second, inside, out.subspan(at, length));
                done = at + length;
            }
            at += length;
        }
        read_origin(offset + done, out.subspan(done));
    }

    /// False unless the bytes have a place already. Threads that write the same pages again and
    /// again, as under a small cache, need not wait for each other then.
    bool overwrite_in_block(std::uint64_t offset, Bytes bytes) {
        const std::shared_lock lock(content_->mutex_);
        const auto block = content_->blocks_.find(offset / overlay_block_size);
        if (block == content_->blocks_.end() || offset + bytes.size() > content_->size_) {
            return false;
        }
        content_->space_->write(block->second, offset % overlay_block_size, bytes);
        return true;
    }

    void write_in_block(std::uint64_t offset, Bytes bytes) {
        OverlayContent& content = *content_;
        const std::scoped_lock lock(content.mutex_);
        const std::uint64_t number = offset / overlay_block_size;
        auto block = content.blocks_.find(number);
        if (block == content.blocks_.end()) {
            const SpillSpace::Slot slot = content.space_->take();
            if (bytes.size() < overlay_block_size) {
                std::array<Byte, overlay_block_size> old;
                read_origin(number * overlay_block_size, old);
                content.space_->write(slot, 0, old);
            }
            block = content.blocks_.emplace(number, slot).first;
        }
        content.space_->write(block->second, offset % overlay_block_size, bytes);
        content.size_ = std::max(content.size_, offset + bytes.size());
    }

    std::shared_ptr<OverlayContent> content_;
    std::string path_;
    std::uint64_t position_ = 0;
    mutable std::mutex opening_;
    mutable std::unique_ptr<File> origin_;
};

OverlayContent::OverlayContent(std::shared_ptr<SpillSpace> space, FileSystem& source,
                               std::string origin, std::uint64_t size)
    : space_(std::move(space)),
      source_(&source),
      origin_(std::move(origin)),
      size_(size),
      origin_size_(size) {}

OverlayContent::~OverlayContent() {
    for (const auto& [number, slot] : blocks_) {
        space_->give_back(slot);
    }
}

std::uint64_t OverlayContent::size() const {
    const std::shared_lock lock(mutex_);
    return size_;
}

bool OverlayContent::pin() {
    const std::scoped_lock lock(mutex_);
    if (origin_.empty()) {
        return true;
    }
    const std::unique_ptr<File> file = source_->try_open(origin_, OpenMode::read);
    origin_.clear();
    size_ = origin_size_ = 0;
    ByteVector buffer(32 * overlay_block_size);
    for (std::size_t count = buffer.size(); file && count == buffer.size(); size_ += count) {
        count = file->read(size_, buffer);
        std::fill(buffer.begin() + static_cast<std::ptrdiff_t>(count), buffer.end(), Byte{0});
        for (std::size_t at = 0; at < count; at += overlay_block_size) {
            const SpillSpace::Slot slot = space_->take();
            blocks_[(size_ + at) / overlay_block_size] = slot;
            space_->write(slot, 0, Bytes(buffer).subspan(at, overlay_block_size));
        }
    }
    return file != nullptr;
}

std::unique_ptr<File> OverlayContent::open(std::shared_ptr<OverlayContent> content,
                                           std::string path) {
    return std::make_unique<Handle>(std::move(content), std::move(path));
}

}  // namespace walkit
