// The rows of pg_type and pg_namespace, which types and the names of objects both start from.
#pragma once

#include <unordered_map>

#include "heapfile/catalog/catalog.h"
#include "heapfile/types/type_layout.h"

namespace walkit {

struct TypeEntry {
    std::string name;
    Oid schema{};
    char kind = 0;  ///< typtype.
    std::int16_t length = 0;
    TypeLayout layout{};
    char storage = 0;
    char delimiter = 0;
    bool is_collatable = false;
    Oid output_function{};
    Oid relation{};  ///< A composite's.
    Oid element{};
    Oid base{};  ///< A domain's.
    std::int32_t base_modifier = -1;

    /// Types such as name and oidvector have elements too.
    bool is_array() const {
        return kind != 'd' && element != Oid::invalid && length == -1 && storage != 'p';
    }
};

struct TypeEntries {
    std::unordered_map<Oid, TypeEntry> types;
    std::unordered_map<Oid, std::string> schemas;

    TypeEntries(const Catalog& catalog, Oid database);

    /// Throws DataError if there is none.
    const std::string& schema_name(Oid schema) const;
};

}  // namespace walkit
