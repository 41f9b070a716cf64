// The record that creates a page of pg_xact, pg_commit_ts or pg_multixact.
#pragma once

#include "libwal/rmgr/main_data.h"

namespace walkit {

/// In the CLOG and CommitTs managers, and for MultiXact's offsets.
inline constexpr std::uint8_t zero_page_opcode = 0x00;

struct ZeroPage {
    std::int64_t page;

    static ZeroPage decode(const Record& record) {
        MainData in(record);
        return in.finish(ZeroPage{in.read_slru_page()});
    }

    ByteVector encode(PgVersion version) const {
        const Bytes stored = bytes_of(page).first(version >= PgVersion::v17 ? 8 : 4);
        return {stored.begin(), stored.end()};
    }

    void describe(const Record& record, TextBuffer& out) const {
        out.put(record.rmgr == RmgrId::clog ? "page " : "", page);
    }

    void write_fields(JsonWriter& json) const { json.field("page", page); }
};

}  // namespace walkit
