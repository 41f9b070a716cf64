// A database's collations, as far as this machine orders text as its server did.
#pragma once

#include <map>

#include "heapfile/catalog/catalog.h"
#include "heapfile/types/collation.h"

namespace walkit {

/// Stands for the database's own.
inline constexpr Oid default_collation{100};

/// Several threads may use it at once, and its collations live as long as it does. It borrows the
/// catalog.
class CollationCatalog {
public:
    CollationCatalog(const Catalog& catalog, Oid database)
        : catalog_(&catalog), database_(database) {}

    /// Its lower() is the default collation's, as citext needs. Throws UnusableCollation if the
    /// locale is missing, if the library's version is not the recorded one, and for tailoring rules
    /// and nondeterministic collations.
    const Collation& find(Oid collation) const;

private:
    struct Description {
        std::string name;
        CollationLocale locale;
        std::optional<std::string> version;
        bool has_rules = false;
        bool is_deterministic = true;
    };

    void read_descriptions() const;
    /// The version that the C library had when initdb or an administrator last listed its locales.
    std::optional<std::string> version_of_libc() const;
    std::unique_ptr<Collation> open(const Description& description) const;

    const Catalog* catalog_;
    Oid database_;
    mutable std::map<Oid, Description> descriptions_;
    mutable std::map<Oid, std::unique_ptr<Collation>> opened_;
};

}  // namespace walkit
