// Bytes that can only be read from front to back.
#pragma once

#include "heapfile/io/file_system.h"

namespace walkit {

class InputStream {
public:
    InputStream() = default;
    InputStream(const InputStream&) = delete;
    InputStream& operator=(const InputStream&) = delete;
    virtual ~InputStream() = default;

    /// For messages.
    virtual const std::string& path() const = 0;
    /// Reads at least one byte into `out`, which is not empty, or returns 0 at the end.
    virtual std::size_t read_next(MutableBytes out) = 0;

    /// Returns fewer bytes than `out` holds only at the end.
    std::size_t fill(MutableBytes out) {
        std::size_t filled = 0;
        while (filled < out.size()) {
            const std::size_t count = read_next(out.subspan(filled));
            if (count == 0) {
                break;
            }
            filled += count;
        }
        return filled;
    }
};

}  // namespace walkit
