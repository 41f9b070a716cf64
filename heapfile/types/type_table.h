// The table of base types: PostgreSQL's own and those of the extensions that walkit knows.
#pragma once

#include "heapfile/types/type.h"

namespace walkit {

struct TypeRow {
    enum Trait : std::uint8_t {
        plain = 1,      ///< Type::output_is_plain
        verbatim = 2,   ///< Type::output_is_payload
        identical = 4,  ///< Type::equal_means_identical
        collatable = 8,
        looked_up = 16,  ///< Its routines need TypeLookups.
    };

    std::uint32_t oid;
    std::uint32_t array_oid;
    std::string_view name;
    TypeLayout layout;
    char storage;
    const TypeRoutines* routines;
    unsigned traits = 0;
    TypeOrder order = TypeOrder::other;
    std::string_view standard_name = {};
    ModifierStyle modifier_style = ModifierStyle::unknown;

    /// A row that needs lookups and gets none gives a type without output and input.
    Type make(PgVersion version, std::shared_ptr<const TypeLookups> lookups = nullptr) const;
};

/// An extension's type has no fixed oid. It is known by the code that prints it.
struct ExtensionTypeRow {
    std::string_view extension;
    std::string_view output_symbol;  ///< prosrc of its output function.
    TypeRow row;

    /// Completes what pg_type says of it.
    Type make(Type type) const;
};

std::span<const TypeRow> builtin_type_rows();
std::span<const ExtensionTypeRow> extension_type_rows();

/// Null if no built-in base type has that oid.
const TypeRow* find_type_row(Oid oid);

}  // namespace walkit
