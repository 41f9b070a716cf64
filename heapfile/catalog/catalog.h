// The committed contents of a cluster's system catalogs, read from its files.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "heapfile/catalog/qualified_name.h"
#include "heapfile/catalog/row_values.h"
#include "heapfile/cluster/relation_map.h"

namespace walkit {

struct Relation {
    QualifiedName name;
    /// The database whose catalogs describe it. For a shared catalog, the first one that does.
    Oid database{};
    ClassRow row;
    /// Nothing for kinds without files. A temporary relation's files have a prefix besides.
    std::optional<Locator> locator;
};

/// Where a relation's files are, given their number and the database's own tablespace.
Locator locator_of(const ClassRow& row, Oid file_number, Oid database, Oid tablespace);
/// The number of a relation's files, from its row or else from the relation map, which may be null.
std::optional<Oid> file_number_of(const ClassRow& row, const RelationMap* map);

enum class OnDamage : std::uint8_t {
    fail,  ///< Throw DataError.
    skip,  ///< Leave out what cannot be read, and list it in problems().
    /// The same, but where a loss can be made up for by an assumption, make it and list it.
    assume,
};

/// The catalogs of a moment that no directory holds.
class CatalogTuples {
public:
    virtual ~CatalogTuples() = default;

    /// The shared map, for an invalid `database`.
    virtual RelationMap map(Oid database) const = 0;
    /// The live tuples of a catalog; `database` is invalid for a shared one. Throws DataError if
    /// they are not known.
    virtual void visit(Oid database, Oid catalog,
                       const std::function<void(TupleView)>& use) const = 0;
};

/// False for a directory without catalogs, such as walload's scratch cluster.
bool has_catalogs(const DataDirectory& directory);

/// Reads each database when first asked about it. Several threads may use it at once, and what it
/// returns lives as long as it does. The directory must outlive it.
class Catalog {
public:
    /// With `tuples`, which it borrows, it reads those in place of the directory's files.
    Catalog(const DataDirectory& directory, OnDamage on_damage,
            const CatalogTuples* tuples = nullptr);
    Catalog(const Catalog&) = delete;
    Catalog& operator=(const Catalog&) = delete;
    ~Catalog();

    std::span<const DatabaseRow> databases() const;
    const DatabaseRow* find_database(Oid database) const;

    /// In order of oid, shared catalogs included. Empty for an unknown database.
    std::span<const Relation> relations(Oid database) const;
    const Relation* find(Oid database, Oid relation) const;
    /// Null if no committed relation has these files.
    const Relation* find(const Locator& locator) const;

    /// In order from column 1, dropped ones included. Empty if any could not be read.
    std::span<const ColumnRow> columns(const Relation& relation) const;

    /// Visits the live rows of any catalog, given by name: "pg_index". Their columns are those
    /// that pg_attribute lists. Returns false if the release has no such catalog.
    bool scan(Oid database, std::string_view catalog,
              const std::function<void(const RowValues&)>& visit) const;

    /// What was skipped so far, each naming file, position and cause.
    std::vector<std::string> problems() const;

    /// What is built from the catalogs on demand is guarded by this lock too. A scan's visitor may
    /// ask for such a thing, and building it may scan, so two locks would be taken in either order.
    std::unique_lock<std::recursive_mutex> lock() const;

private:
    class Reader;
    std::unique_ptr<Reader> reader_;
};

}  // namespace walkit
