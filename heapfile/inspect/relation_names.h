// Names and columns for relation files, from whichever of the clusters at hand knows them.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "heapfile/catalog/type_catalog.h"
#include "heapfile/inspect/page_fields.h"
#include "heapfile/inspect/report.h"

namespace walkit {

/// Reads no catalog until it is asked. Several threads may use it at once. Damaged catalogs only
/// leave relations unnamed.
class RelationNames {
public:
    /// Nulls are passed over.
    explicit RelationNames(std::initializer_list<const DataDirectory*> clusters);

    std::optional<std::string> name_of(const Locator& locator);
    /// Adds what the catalogs know of the relation's pages; false if that is nothing.
    bool complete(const Locator& locator, PageContext& context);
    /// Whether sound catalogs show that nothing uses the file: no relation has it, or only an
    /// index whose build did not finish.
    bool is_abandoned(const Locator& locator);
    /// Whether sound catalogs show that this is not where a database keeps its catalogs.
    bool is_no_database_home(Oid tablespace, Oid database);
    /// In the order of the clusters that have any.
    std::span<const std::unique_ptr<Catalog>> catalogs();

    /// Names the subjects that will be shown, and notes trouble with the catalogs.
    void name_subjects(FindingReport& report);

private:
    bool is_unfinished_index(const Catalog& catalog, const Relation& relation);
    std::optional<std::int64_t> sequence_step(const Catalog& catalog, const Relation& sequence);

    std::vector<const DataDirectory*> clusters_;
    std::once_flag opened_;
    std::vector<std::unique_ptr<Catalog>> catalogs_;
    /// The files that prepared transactions have made, which no committed row names yet.
    std::set<Locator> prepared_;
    std::mutex types_mutex_;
    /// By the place of the catalog, and by database.
    std::map<std::pair<std::size_t, Oid>, TypeCatalog> types_;
    std::mutex steps_mutex_;
    /// By database, then by sequence.
    std::map<Oid, std::map<Oid, std::int64_t>> steps_;
    std::mutex abandoned_mutex_;
    std::map<Locator, bool> abandoned_;
    std::map<std::pair<const Catalog*, Oid>, std::set<Oid>> unfinished_indexes_;
};

/// The relations that the user asked for: by name, by path, by locator or by file number. A name
/// means all that it fits, and their partitions.
class RelationWishes {
public:
    RelationWishes(std::span<const std::string> wanted, RelationNames& names);

    bool includes(const Locator& locator, std::string_view path);
    /// Throws Error for a wish that `includes` has never met.
    void require_all_found() const;

private:
    struct Wish {
        std::string text;
        std::set<Locator> named;
        bool is_met = false;
    };

    std::vector<Wish> wishes_;
};

}  // namespace walkit
