#include "libwal/load/target/table_obstacles.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/cluster/replication_slots.h"

namespace walkit {
namespace {

/// Visits the rows of a catalog whose column `key` holds `value`.
void scan_where(const Catalog& catalog, Oid database, std::string_view name, std::string_view key,
                Oid value, const std::function<void(const RowValues&)>& visit) {
    catalog.scan(database, name, [&](const RowValues& row) {
        if (row.get<Oid>(key) == value) {
            visit(row);
        }
    });
}

void require_plain_table(const Catalog& catalog, const Relation& table) {
    if (table.row.kind == RelationKind::partitioned_table) {
        throw Error(
            "it is a partitioned table, which COPY FREEZE refuses too; load plain tables and "
            "attach them as partitions");
    }
    if (table.row.kind != RelationKind::table) {
        throw Error("its kind is \"{}\"; walload fills only plain tables",
                    kind_name(table.row.kind));
    }
    // The server's own test. Single-user mode gives users' tables oids between this and 16384.
    constexpr Oid first_oid_past_catalogs{12000};
    if (table.row.oid < first_oid_past_catalogs) {
        throw Error("it is a system catalog");
    }
    if (table.row.access_method != access_method::heap) {
        throw Error("its access method is not heap; use the server's COPY");
    }
    scan_where(catalog, table.database, "pg_class", "oid", table.row.oid, [](const RowValues& row) {
        if (row.get_bool("relispartition")) {
            throw Error(
                "it is a partition, whose bounds only the server can check; detach it, and attach "
                "it again after the load");
        }
        if (row.get_bool("relrowsecurity")) {
            throw Error("it has row security; disable that, and enable it again after the load");
        }
    });
}

void require_nothing_to_maintain(const Catalog& catalog, const Relation& table) {
    scan_where(
        catalog, table.database, "pg_constraint", "conrelid", table.row.oid,
        [](const RowValues& row) {
            const auto kind = row.get<char>("contype");
            if (kind == 'c' || kind == 'f') {
                throw Error(
                    "it has the {} constraint \"{}\"; drop that, and add it again after the load",
                    kind == 'c' ? "CHECK" : "foreign key", row.get_name("conname"));
            }
        });
    if (const auto indexes = indexes_of(catalog, table.database, table.row.oid); !indexes.empty()) {
        throw Error(
            "it has the index \"{}\"; drop its indexes and keys, and create them again after the "
            "load",
            indexes[0]->row.name);
    }
    scan_where(
        catalog, table.database, "pg_trigger", "tgrelid", table.row.oid, [](const RowValues& row) {
            throw Error("it has the trigger \"{}\"; drop that, and create it again after the load",
                        row.get_name("tgname"));
        });
}

void require_not_decoded(const DataDirectory& directory, const Catalog& catalog,
                         const Relation& table) {
    std::vector<Oid> publishing;
    scan_where(catalog, table.database, "pg_publication_rel", "prrelid", table.row.oid,
               [&](const RowValues& row) { publishing.push_back(row.get<Oid>("prpubid")); });
    scan_where(catalog, table.database, "pg_publication_namespace", "pnnspid", table.row.schema,
               [&](const RowValues& row) { publishing.push_back(row.get<Oid>("pnpubid")); });
    catalog.scan(table.database, "pg_publication", [&](const RowValues& row) {
        if (row.get_bool("puballtables") ||
            std::ranges::count(publishing, row.get<Oid>("oid")) != 0) {
            throw Error(
                "it is in the publication \"{}\", and walload's records are not meant for logical "
                "decoding; take it out for the load, or use the server's COPY",
                row.get_name("pubname"));
        }
    });
    if (const auto slots = logical_slots(directory, table.database); !slots.empty()) {
        throw Error(
            "the logical slot \"{}\" would decode it, and walload's records are not meant for "
            "that; drop the slot, or use the server's COPY",
            slots[0]);
    }
}

}  // namespace

std::vector<const Relation*> indexes_of(const Catalog& catalog, Oid database, Oid table) {
    std::vector<Oid> oids;
    scan_where(catalog, database, "pg_index", "indrelid", table,
               [&](const RowValues& row) { oids.push_back(row.get<Oid>("indexrelid")); });
    std::vector<const Relation*> indexes;
    for (const Oid oid : oids) {
        indexes.push_back(catalog.find(database, oid));
        if (indexes.back() == nullptr) {
            throw DataError("pg_index lists index {}, which pg_class lacks", oid);
        }
    }
    return indexes;
}

void require_no_obstacle(const DataDirectory& directory, const Catalog& catalog,
                         const Relation& table) {
    require_plain_table(catalog, table);
    require_nothing_to_maintain(catalog, table);
    if (table.row.persistence == Persistence::permanent) {
        require_not_decoded(directory, catalog, table);
    }
}

}  // namespace walkit
