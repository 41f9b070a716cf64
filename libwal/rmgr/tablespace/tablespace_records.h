// The records that create and remove a tablespace's link and directory.
#pragma once

#include "heapfile/cluster/data_directory.h"
#include "libwal/rmgr/record_type.h"

namespace walkit {

namespace tablespace_opcode {
inline constexpr std::uint8_t create = 0x00;
inline constexpr std::uint8_t drop = 0x10;
}  // namespace tablespace_opcode

struct TablespaceCreate {
    Oid tablespace;
    /// A path on the machine that wrote the record; empty for a directory inside pg_tblspc.
    std::string_view location;

    static TablespaceCreate decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct TablespaceDrop {
    Oid tablespace;

    static TablespaceDrop decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Where replay may put the tablespace. Throws Error if the user has allowed no place for it.
std::string writable_location(const TablespaceCreate& create, const DataDirectory& directory);

}  // namespace walkit
