#include "heapfile/index/sort/sort_space.h"

#include <algorithm>

namespace walkit {

// A quarter of the memory holds unsorted tuples, and a third sorted ones. The rest is for the
// threads, each of which needs some three times a run to sort it, and five times a slice to merge.
SortSpace::SortSpace(FileSystem& fs, std::string spill_path, std::size_t memory,
                     std::size_t workers)
    : fs_(fs),
      spill_path_(std::move(spill_path)),
      run_size_(std::clamp<std::size_t>(memory / workers / 16, 4 * sort_block_size, 8 << 20)),
      fan_in_(std::clamp<std::size_t>(memory / workers / 24 / sort_block_size, 4, 1024)),
      most_unsorted_(memory / 4),
      most_kept_(memory / 3) {}

SortSpace::~SortSpace() {
    try {
        if (file_) {
            file_.reset();
            fs_.remove(spill_path_);
        }
    } catch (const Error&) {
        // The caller chose a name that the server clears away.
    }
}

std::unique_ptr<SortSpace::Bench> SortSpace::borrow_bench() {
    const std::scoped_lock lock(mutex_);
    if (benches_.empty()) {
        return std::make_unique<Bench>();
    }
    std::unique_ptr<Bench> bench = std::move(benches_.back());
    benches_.pop_back();
    return bench;
}

void SortSpace::give_back(std::unique_ptr<Bench> bench) {
    const std::scoped_lock lock(mutex_);
    benches_.push_back(std::move(bench));
}

SortSpace::Extent::Extent(SortSpace& space, Bytes content) : space_(space), size_(content.size()) {
    std::unique_lock lock(space.mutex_);
    if (space.kept_bytes_ + size_ <= space.most_kept_) {
        space.kept_bytes_ += size_;
        lock.unlock();
        kept_.assign(content.begin(), content.end());
        return;
    }
    if (!space.file_) {
        space.file_ = space.fs_.open(space.spill_path_, OpenMode::overwrite);
    }
    position_ = space.file_end_;
    space.file_end_ += size_;
    ++space.spilled_extents_;
    lock.unlock();
    space.file_->write(position_, content);
}

SortSpace::Extent::~Extent() {
    const std::scoped_lock lock(space_.mutex_);
    if (!kept_.empty()) {
        space_.kept_bytes_ -= size_;
    } else if (--space_.spilled_extents_ == 0) {
        space_.file_end_ = 0;
    }
}

Bytes SortSpace::Extent::read(std::size_t offset, std::size_t length, ByteVector& buffer) const {
    if (!kept_.empty()) {
        return Bytes(kept_).subspan(offset, length);
    }
    if (offset == 0) {
        space_.file_->will_read(position_, size_);
    }
    buffer.resize(std::max(buffer.size(), sort_block_size));
    const MutableBytes block = MutableBytes(buffer).first(length);
    if (space_.file_->read(position_ + offset, block) != length) {
        throw Error("the temporary file \"{}\" was cut short", space_.spill_path_);
    }
    return block;
}

}  // namespace walkit
