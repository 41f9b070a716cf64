// pg_filenode.map: the file numbers of the catalogs that pg_class cannot give.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

struct RelationMap {
    struct Entry {
        Oid relation;
        Oid file_number;
    };

    std::vector<Entry> entries;

    /// Throws DataError if its size, magic number or CRC is wrong.
    static RelationMap decode(Bytes file, PgVersion version);
    /// A database's map; the shared one for the global tablespace.
    static RelationMap read(const DataDirectory& directory, Oid tablespace, Oid database);

    std::optional<Oid> file_number(Oid relation) const;
};

std::string relation_map_path(const DataDirectory& directory, Oid tablespace, Oid database);

/// The file for a map as WAL carries it, whose CRC need not be filled in. Throws DataError.
ByteVector seal_relation_map(Bytes logged, PgVersion version);

}  // namespace walkit
