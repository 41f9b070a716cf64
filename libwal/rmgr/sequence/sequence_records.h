// The Sequence manager's one record. It holds the sequence's only tuple, which makes the page.
#pragma once

#include "heapfile/page/page.h"
#include "libwal/rmgr/record_type.h"

namespace walkit {

inline constexpr std::uint32_t sequence_page_magic = 0x1717;

struct SequenceLog {
    static constexpr std::uint8_t opcode = 0x00;

    Locator locator;
    Bytes tuple;

    static SequenceLog decode(const Record& record);
    ByteVector encode() const;
    /// Makes the sequence's whole page.
    void fill(Page page) const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
