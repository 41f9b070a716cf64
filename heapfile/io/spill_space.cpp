#include "heapfile/io/spill_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "heapfile/base/error.h"
#include "heapfile/base/types.h"

namespace walkit {

void SpillSpace::FreeSlab::operator()(Byte* slab) const {
    std::free(slab);
}

SpillSpace::SpillSpace(std::uint64_t memory)
    : slabs_(std::min<std::uint64_t>(memory / (slots_per_slab * slot_size), 1 << 19)) {}

SpillSpace::Slot SpillSpace::take() {
    const std::scoped_lock lock(mutex_);
    for (std::vector<Slot>* unused : {&free_in_memory_, &free_in_file_}) {
        if (!unused->empty()) {
            const Slot slot = unused->back();
            unused->pop_back();
            return slot;
        }
    }
    if (slots_made_ == UINT32_MAX) {
        throw Error("more than 32 TB of intermediate data would be needed");
    }
    const std::size_t slab = slots_made_ / slots_per_slab;
    if (slab >= slabs_.size() && !file_) {
        file_ = temporary_file();
    } else if (slab < slabs_.size() && !slabs_[slab]) {
        constexpr std::size_t size = slots_per_slab * slot_size;
        slabs_[slab].reset(static_cast<Byte*>(std::aligned_alloc(size, size)));
        if (!slabs_[slab]) {
            throw std::bad_alloc();
        }
        // The first touch of ordinary pages costs more than filling them. A small job stays small.
        if (slab > 0) {
            ::madvise(slabs_[slab].get(), size, MADV_HUGEPAGE);
        }
    }
    return Slot{slots_made_++};
}

void SpillSpace::give_back(Slot slot) {
    const std::scoped_lock lock(mutex_);
    (address_of(slot) != nullptr ? free_in_memory_ : free_in_file_).push_back(slot);
}

Byte* SpillSpace::address_of(Slot slot) const {
    const std::size_t slab = raw(slot) / slots_per_slab;
    return slab < slabs_.size() ? slabs_[slab].get() + raw(slot) % slots_per_slab * slot_size
                                : nullptr;
}

std::uint64_t SpillSpace::position_of(Slot slot) const {
    return (raw(slot) - slabs_.size() * slots_per_slab) * slot_size;
}

void SpillSpace::write(Slot slot, std::size_t offset, Bytes bytes) {
    if (Byte* const address = address_of(slot)) {
        copy_bytes(address + offset, bytes);
    } else {
        file_->write(position_of(slot) + offset, bytes);
    }
}

void SpillSpace::read(Slot slot, std::size_t offset, MutableBytes out) const {
    if (const Byte* const address = address_of(slot)) {
        copy_bytes(out.data(), {address + offset, out.size()});
    } else if (file_->read(position_of(slot) + offset, out) != out.size()) {
        throw Error(R"(the temporary file "{}" has been cut short)", file_->path());
    }
}

void Spool::append(Bytes bytes) {
    constexpr std::size_t slot_size = SpillSpace::slot_size;
    while (tail_.size() + bytes.size() >= slot_size) {
        const std::size_t rest = slot_size - tail_.size();
        const SpillSpace::Slot slot = slots_.emplace_back(space_->take());
        space_->write(slot, 0, tail_);
        space_->write(slot, tail_.size(), bytes.first(rest));
        tail_.clear();
        bytes = bytes.subspan(rest);
    }
    walkit::append(tail_, bytes);
}

void Spool::read(std::uint64_t offset, MutableBytes out) const {
    constexpr std::size_t slot_size = SpillSpace::slot_size;
    while (!out.empty()) {
        const std::size_t inside = offset % slot_size;
        const MutableBytes part = out.first(std::min(out.size(), slot_size - inside));
        if (offset / slot_size < slots_.size()) {
            space_->read(slots_[offset / slot_size], inside, part);
        } else {
            copy_bytes(part.data(), Bytes(tail_).subspan(inside, part.size()));
        }
        offset += part.size();
        out = out.subspan(part.size());
    }
}

void Spool::clear() {
    for (const SpillSpace::Slot slot : slots_) {
        space_->give_back(slot);
    }
    slots_.clear();
    tail_.clear();
}

}  // namespace walkit
