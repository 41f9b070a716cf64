#include "libwal/rmgr/tablespace/tablespace_records.h"

#include "libwal/rmgr/main_data.h"

namespace walkit {
namespace {

Oid read_user_tablespace(Cursor& in) {
    const auto tablespace = in.read<Oid>();
    if (tablespace == Oid::invalid || tablespace == default_tablespace ||
        tablespace == global_tablespace) {
        throw DataError("{} cannot be the OID of a user's tablespace", tablespace);
    }
    return tablespace;
}

}  // namespace

TablespaceCreate TablespaceCreate::decode(const Record& record) {
    MainData in(record);
    return in.finish(TablespaceCreate{read_user_tablespace(in), in.read_c_string()});
}

void TablespaceCreate::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put(tablespace, " \"", location, '"');
}

void TablespaceCreate::write_fields(JsonWriter& json) const {
    json.field("tablespace", tablespace);
    json.field("location", location);
}

TablespaceDrop TablespaceDrop::decode(const Record& record) {
    MainData in(record);
    return in.finish(TablespaceDrop{read_user_tablespace(in)});
}

void TablespaceDrop::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put(tablespace);
}

void TablespaceDrop::write_fields(JsonWriter& json) const {
    json.field("tablespace", tablespace);
}

std::string writable_location(const TablespaceCreate& create, const DataDirectory& directory) {
    if (create.location.empty()) {
        return directory.tablespace_link(create.tablespace);
    }
    if (!create.location.starts_with('/')) {
        throw DataError(R"(the location "{}" is not an absolute path)", create.location);
    }
    return directory.writable_location(std::string(create.location),
                                       fmt::format("tablespace {}", create.tablespace));
}

}  // namespace walkit
