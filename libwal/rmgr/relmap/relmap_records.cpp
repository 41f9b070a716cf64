#include "libwal/rmgr/relmap/relmap_records.h"

#include "heapfile/cluster/relation_map.h"
#include "libwal/rmgr/main_data.h"

namespace walkit {

RelationMapUpdate RelationMapUpdate::decode(const Record& record) {
    MainData in(record);
    return in.finish(RelationMapUpdate{
        in.read<Oid>(), in.read<Oid>(),
        seal_relation_map(in.read_counted<Byte>().bytes(), record.version), record.version});
}

void RelationMapUpdate::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("database ", database, " tablespace ", tablespace, " size ", file.size());
}

void RelationMapUpdate::write_fields(JsonWriter& json) const {
    json.field("database", database);
    json.field("tablespace", tablespace);
    json.begin_array("mappings");
    for (const RelationMap::Entry& entry : RelationMap::decode(file, version).entries) {
        json.begin_object();
        json.field("relation_oid", entry.relation);
        json.field("relfilenode", entry.file_number);
        json.end_object();
    }
    json.end_array();
}

}  // namespace walkit
