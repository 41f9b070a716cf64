// Matches a cluster's files with the relations that its catalogs name.
#pragma once

#include <deque>

#include "heapfile/check/table_check.h"
#include "heapfile/inspect/relation_names.h"

namespace walkit {

/// Hands out each relation once, and finds the files that are lost. For one thread.
class CheckPlan {
public:
    CheckPlan(const CheckSetting& setting, const StoredRelations& stored, RelationNames& names);

    /// Those of a database that the user wants. Shared catalogs come with the first database.
    std::vector<TableFamily> families_of(const Catalog& catalog, Oid database,
                                         const TableChecks& checks);
    /// For a database whose pg_class may be unreadable: notes the lost files of its relation map,
    /// or of the shared one.
    void require_mapped_files(Oid tablespace, Oid database);
    /// The wanted files that have not been handed out. Throws Error if the user named a
    /// relation that is not there.
    std::vector<CheckedRelation*> the_rest();
    /// Whether the folder is there. If not, it becomes one finding for all that it held.
    bool require_folder(Oid tablespace, Oid database);

    /// In the order of their locators.
    std::vector<CheckedRelation> take_relations();
    std::vector<Subject> lost_folders() const;

private:
    bool is_wanted(const Locator& locator);
    CheckedRelation* add(const Locator& locator, const Relation* relation);
    void require_fork(CheckedRelation& checked, Fork fork);

    const CheckSetting* setting_;
    const StoredRelations* stored_;
    RelationWishes wishes_;
    std::set<Locator> seen_;
    std::deque<StoredRelation> lost_;
    std::deque<CheckedRelation> relations_;
    std::set<std::string> lost_folders_;
};

}  // namespace walkit
