#include "libwal/rmgr/database/database_records.h"

#include "libwal/rmgr/main_data.h"

namespace walkit {
namespace {

/// Neither may lead to the global directory, which these records would replace or remove.
void require_database_directory(Oid tablespace, Oid database) {
    if (tablespace == global_tablespace || tablespace == Oid::invalid || database == Oid::invalid) {
        throw DataError("{}/{} is not a database's directory", tablespace, database);
    }
}

}  // namespace

DatabaseCopy DatabaseCopy::decode(const Record& record) {
    MainData in(record);
    const DatabaseCopy copy{in.read<Oid>(), in.read<Oid>(), in.read<Oid>(), in.read<Oid>()};
    require_database_directory(copy.tablespace, copy.database);
    require_database_directory(copy.source_tablespace, copy.source_database);
    if (copy.database == copy.source_database && copy.tablespace == copy.source_tablespace) {
        throw DataError("it copies a database onto itself");
    }
    return in.finish(copy);
}

void DatabaseCopy::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("copy dir ", source_tablespace, '/', source_database, " to ", tablespace, '/',
            database);
}

void DatabaseCopy::write_fields(JsonWriter& json) const {
    json.field("database", database);
    json.field("tablespace", tablespace);
    json.field("source_database", source_database);
    json.field("source_tablespace", source_tablespace);
}

DatabaseCreate DatabaseCreate::decode(const Record& record) {
    MainData in(record);
    const DatabaseCreate create{in.read<Oid>(), in.read<Oid>()};
    require_database_directory(create.tablespace, create.database);
    return in.finish(create);
}

void DatabaseCreate::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("create dir ", tablespace, '/', database);
}

void DatabaseCreate::write_fields(JsonWriter& json) const {
    json.field("database", database);
    json.field("tablespace", tablespace);
}

DatabaseDrop DatabaseDrop::decode(const Record& record) {
    MainData in(record);
    const DatabaseDrop drop{in.read<Oid>(), in.read_counted<Oid>()};
    for (const Oid tablespace : drop.tablespaces) {
        require_database_directory(tablespace, drop.database);
    }
    return in.finish(drop);
}

void DatabaseDrop::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("dir");
    for (const Oid tablespace : tablespaces) {
        out.put(' ', tablespace, '/', database);
    }
}

void DatabaseDrop::write_fields(JsonWriter& json) const {
    json.field("database", database);
    json.array("tablespaces", tablespaces);
}

}  // namespace walkit
