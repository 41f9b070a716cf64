// Which relations are checked against each other: a table, its TOAST table and the indexes of both.
#pragma once

#include <map>
#include <vector>

#include "heapfile/cluster/data_directory.h"

namespace walkit {

/// It borrows nothing. What damaged catalogs do not tell is left out.
class RelationFamilies {
public:
    explicit RelationFamilies(const DataDirectory& directory);

    bool is_named(const Locator& locator) const { return members_.contains(locator); }
    bool is_catalog(const Locator& locator) const;
    /// The same for a whole family, and after any rewrite of its files.
    std::uint64_t number_of(const Locator& locator) const;
    /// A file that no relation has is a family by itself.
    std::vector<Locator> family_of(const Locator& locator) const;

    std::vector<Locator> all() const;
    /// Those that describe the database. pg_largeobject, which holds users' data, is not one.
    std::vector<Locator> catalogs() const;

private:
    struct Table {
        Oid database{};
        Oid oid{};

        friend auto operator<=>(const Table&, const Table&) = default;
    };

    std::map<Locator, Table> members_;
    std::map<Table, std::vector<Locator>> families_;
};

}  // namespace walkit
