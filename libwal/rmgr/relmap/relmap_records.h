// The record that replaces a relation map.
#pragma once

#include "libwal/rmgr/record_type.h"

namespace walkit {

struct RelationMapUpdate {
    Oid database;
    Oid tablespace;
    ByteVector file;
    PgVersion version;

    static RelationMapUpdate decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
