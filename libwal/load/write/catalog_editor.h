// Changes rows of pg_class and pg_index as the server would, and keeps their indexes right.
#pragma once

#include <unordered_map>

#include "heapfile/catalog/catalog.h"
#include "libwal/load/write/page_editor.h"

namespace walkit {

/// The columns of fixed width that a catalog's row starts with.
class CatalogRowFields {
public:
    CatalogRowFields(MutableBytes data, std::span<const ColumnRow> columns)
        : data_(data), columns_(columns) {}

    bool has(std::string_view column) const;
    template <Plain T>
    T get(std::string_view column) const {
        return load<T>(field(column, sizeof(T)).data());
    }
    template <Plain T>
    void set(std::string_view column, T value) const {
        store(field(column, sizeof(T)).data(), value);
    }
    std::string name(std::string_view column) const;

private:
    MutableBytes field(std::string_view column, std::size_t size) const;

    MutableBytes data_;
    std::span<const ColumnRow> columns_;
};

/// For one database, and one thread at a time.
class CatalogEditor {
public:
    enum class Table : std::uint32_t { pg_class = 1259, pg_index = 2610 };
    using Edit = std::function<void(const CatalogRowFields&)>;

    CatalogEditor(const DataDirectory& directory, const Catalog& catalog, Oid database,
                  PageEditor& pages)
        : directory_(directory), catalog_(catalog), database_(database), pages_(pages) {}

    /// Adds a version of the row that describes `relation`, which counts once `xid` commits.
    void update(Table table, Oid relation, Xid xid, const Edit& edit);
    /// Changes the row in place, whether or not `xid` commits. Only for columns without an index.
    void overwrite(Table table, Oid relation, Xid xid, const Edit& edit);

private:
    const Relation& system_relation(Oid oid) const;
    ItemPointer& place_of(Table table, Oid relation);
    PageId page_with_room(const PageId& preferred, std::size_t size);
    /// Returns whether the page was all-visible.
    bool clear_all_visible(const PageId& id, Xid xid);
    void index_row(Table table, const CatalogRowFields& fields, ItemPointer place, Xid xid);

    const DataDirectory& directory_;
    const Catalog& catalog_;
    Oid database_;
    PageEditor& pages_;
    std::map<Table, std::unordered_map<Oid, ItemPointer>> places_;
};

}  // namespace walkit
