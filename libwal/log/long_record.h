// Room for putting together a record that runs on past its stretch.
#pragma once

#include "heapfile/base/bytes.h"

namespace walkit {

/// A very long record gets pages straight from the system. They grow without being copied, and
/// all go back at `clear`, whereas each thread's heap would keep what it once held.
class LongRecord {
public:
    LongRecord() = default;
    LongRecord(LongRecord&& other) noexcept;
    LongRecord& operator=(LongRecord&& other) noexcept;
    ~LongRecord() { clear(); }

    void clear();
    void add(Bytes piece);
    Bytes bytes() const { return pages_.empty() ? Bytes(short_) : Bytes(pages_.first(size_)); }

private:
    void grow_pages();

    ByteVector short_;
    MutableBytes pages_;
    std::size_t size_ = 0;
};

}  // namespace walkit
