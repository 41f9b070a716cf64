// The records that create and remove a database's directories.
#pragma once

#include "heapfile/base/cursor.h"
#include "libwal/rmgr/record_type.h"

namespace walkit {

enum class DatabaseChange : std::uint8_t { copy, create, drop };

/// Which struct below decodes a record of this manager: 15 renumbered them.
inline DatabaseChange database_change(const Record& record) {
    if (record.opcode() == 0x00) {
        return DatabaseChange::copy;
    }
    return record.opcode() == 0x10 && record.version >= PgVersion::v15 ? DatabaseChange::create
                                                                       : DatabaseChange::drop;
}

/// The files are copied as they stand; their pages are not logged.
struct DatabaseCopy {
    Oid database;
    Oid tablespace;
    Oid source_database;
    Oid source_tablespace;

    static DatabaseCopy decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Only the directory: later records fill it.
struct DatabaseCreate {
    Oid database;
    Oid tablespace;

    static DatabaseCreate decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct DatabaseDrop {
    Oid database;
    PackedArray<Oid> tablespaces;

    static DatabaseDrop decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
