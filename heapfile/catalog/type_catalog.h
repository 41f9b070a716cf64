// The types of one database, built from its catalogs.
#pragma once

#include "heapfile/catalog/catalog.h"
#include "heapfile/types/type.h"

namespace walkit {

/// The settings of a session that decide some types' text.
struct TypeSettings {
    /// Whether the server is to read the text back, with only pg_catalog on its search_path.
    /// Otherwise it is the server's own text under the default search_path.
    bool is_for_script = false;
    /// lc_monetary. If empty, the database's or the cluster's own.
    std::string money_locale;
};

/// Reads a catalog only when a type needs it; most built-in types need none. Several threads may
/// use it at once, and its types live as long as it does. It borrows the directory and the catalog.
class TypeCatalog {
public:
    TypeCatalog(const DataDirectory& directory, const Catalog& catalog, Oid database,
                TypeSettings settings = {});
    TypeCatalog(const TypeCatalog&) = delete;
    TypeCatalog& operator=(const TypeCatalog&) = delete;
    ~TypeCatalog();

    /// Always gives a type. One that walkit does not know, or that the catalogs do not describe,
    /// can do nothing and says why. Throws what Catalog::scan throws.
    const Type& find(Oid type) const;

    /// For a column that is not dropped.
    DeclaredType of(const ColumnRow& column) const {
        return {&find(column.type), column.type_modifier};
    }

private:
    class Builder;
    std::unique_ptr<Builder> builder_;
};

}  // namespace walkit
