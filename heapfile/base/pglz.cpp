// A control byte announces eight items, lowest bit first. A clear bit is one literal byte. A set
// bit is a match: 4 bits of length minus 3 and 12 bits of distance, and after the longest length
// one more byte to add to it.
#include "heapfile/base/pglz.h"

#include <algorithm>

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"

namespace walkit {

void pglz_decompress(Bytes in, MutableBytes out) {
    Cursor input(in);
    std::size_t done = 0;
    unsigned control = 1;  // The bits not yet used, below a marker bit.
    for (; done < out.size(); control >>= 1) {
        if (control == 1) {
            control = 0x100U | input.read<Byte>();
        }
        const auto first = input.read<Byte>();
        if ((control & 1) == 0) {
            out[done++] = first;
            continue;
        }
        const std::size_t distance = (first & 0xF0U) << 4 | input.read<Byte>();
        std::size_t length = (first & 0x0FU) + 3;
        if (length == 18) {
            length += input.read<Byte>();
        }
        if (distance == 0 || distance > done) {
            throw DataError("pglz match at offset {} reaches before the start", input.position());
        }
        // Byte by byte, because a match may overlap what it produces.
        for (const std::size_t end = std::min(done + length, out.size()); done < end; ++done) {
            out[done] = out[done - distance];
        }
    }
    input.expect_end();
}

}  // namespace walkit
