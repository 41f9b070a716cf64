// Pieces of bytes that threads gather during a load, to be read at its end.
#pragma once

#include <functional>

#include "heapfile/io/spill_space.h"

namespace walkit {

class PieceSpool {
public:
    explicit PieceSpool(SpillSpace& space) : spool_(space) {}

    /// Any thread may add at any time.
    void add(Bytes piece) {
        const std::scoped_lock lock(mutex_);
        spool_.append(bytes_of(piece.size()));
        spool_.append(piece);
    }

    void for_each(const std::function<void(Bytes)>& visit) const {
        ByteVector piece;
        for (std::uint64_t at = 0; at < spool_.size(); at += piece.size()) {
            std::array<Byte, sizeof(std::size_t)> size{};
            spool_.read(at, size);
            at += size.size();
            piece.resize(load<std::size_t>(size.data()));
            spool_.read(at, piece);
            visit(piece);
        }
    }

private:
    std::mutex mutex_;
    Spool spool_;
};

}  // namespace walkit
