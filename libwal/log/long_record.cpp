#include "libwal/log/long_record.h"

#include <sys/mman.h>

#include <new>
#include <utility>

namespace walkit {
namespace {

constexpr std::size_t longest_record_on_heap = 256 << 10;
constexpr std::size_t long_record_step = 4 << 20;

}  // namespace

LongRecord::LongRecord(LongRecord&& other) noexcept {
    *this = std::move(other);
}

LongRecord& LongRecord::operator=(LongRecord&& other) noexcept {
    short_.swap(other.short_);
    std::swap(pages_, other.pages_);
    std::swap(size_, other.size_);
    return *this;
}

void LongRecord::clear() {
    if (!pages_.empty()) {
        ::munmap(pages_.data(), pages_.size());
    }
    short_.clear();
    pages_ = {};
    size_ = 0;
}

void LongRecord::add(Bytes piece) {
    const std::size_t size = size_ + piece.size();
    if (size <= longest_record_on_heap) {
        append(short_, piece);
    } else {
        while (size > pages_.size()) {
            grow_pages();
        }
        copy_bytes(pages_.data() + size_, piece);
    }
    size_ = size;
}

void LongRecord::grow_pages() {
    const std::size_t capacity = pages_.size() + long_record_step;
    void* const grown =
        pages_.empty()
            ? ::mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
            : ::mremap(pages_.data(), pages_.size(), capacity, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED) {
        throw std::bad_alloc();
    }
    pages_ = {static_cast<Byte*>(grown), capacity};
    if (!short_.empty()) {
        copy_bytes(pages_.data(), short_);
        short_.clear();
    }
}

}  // namespace walkit
