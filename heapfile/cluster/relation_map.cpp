#include "heapfile/cluster/relation_map.h"

#include "heapfile/base/crc32c.h"
#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::uint32_t relation_map_magic = 0x592717;

struct MapLayout {
    std::size_t size;
    std::uint32_t slots;

    std::size_t crc_position() const { return 8 + slots * sizeof(RelationMap::Entry); }
};

MapLayout checked_map_layout(Bytes map, PgVersion version) {
    const MapLayout layout = version >= PgVersion::v16 ? MapLayout{524, 64} : MapLayout{512, 62};
    if (map.size() != layout.size) {
        throw DataError("the relation map has {} bytes instead of {}", map.size(), layout.size);
    }
    if (load<std::uint32_t>(map.data()) != relation_map_magic ||
        load<std::uint32_t>(&map[4]) > layout.slots) {
        throw DataError("the relation map has a wrong magic number or too many entries");
    }
    return layout;
}

}  // namespace

RelationMap RelationMap::decode(Bytes file, PgVersion version) {
    const std::size_t crc_at = checked_map_layout(file, version).crc_position();
    if (crc32c(file.first(crc_at)) != load<std::uint32_t>(&file[crc_at])) {
        throw DataError("the relation map's CRC is wrong");
    }
    Cursor in(file.subspan(sizeof relation_map_magic));
    RelationMap map;
    for (const Entry entry : in.read_array<Entry>(in.read<std::uint32_t>())) {
        map.entries.push_back(entry);
    }
    return map;
}

RelationMap RelationMap::read(const DataDirectory& directory, Oid tablespace, Oid database) {
    const std::string path = relation_map_path(directory, tablespace, database);
    const ByteVector file = read_file(directory.fs(), path, 8192);
    try {
        return decode(file, directory.version());
    } catch (Error& error) {
        error.add_context(path);
        throw;
    }
}

std::optional<Oid> RelationMap::file_number(Oid relation) const {
    for (const Entry& entry : entries) {
        if (entry.relation == relation) {
            return entry.file_number;
        }
    }
    return std::nullopt;
}

std::string relation_map_path(const DataDirectory& directory, Oid tablespace, Oid database) {
    return join_path(directory.database_path(tablespace, database), "pg_filenode.map");
}

ByteVector seal_relation_map(Bytes logged, PgVersion version) {
    const std::size_t crc_at = checked_map_layout(logged, version).crc_position();
    ByteVector file(logged.begin(), logged.end());
    store(&file[crc_at], crc32c(logged.first(crc_at)));
    return file;
}

}  // namespace walkit
