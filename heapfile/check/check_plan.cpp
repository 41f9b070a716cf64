#include "heapfile/check/check_plan.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/check/cluster_files.h"
#include "heapfile/cluster/relation_map.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

/// A table or the like, and then its indexes.
using RelationGroup = std::vector<const Relation*>;

bool has_lasting_files(const Relation* relation) {
    return relation != nullptr && relation->locator &&
           relation->row.persistence != Persistence::temporary;
}

}  // namespace

CheckPlan::CheckPlan(const CheckSetting& setting, const StoredRelations& stored,
                     RelationNames& names)
    : setting_(&setting), stored_(&stored), wishes_(setting.options->relations, names) {}

bool CheckPlan::is_wanted(const Locator& locator) {
    const ReportOptions& options = *setting_->options;
    return wishes_.includes(locator, setting_->cluster->relative_path(locator)) &&
           (!options.takes || options.takes(locator));
}

bool CheckPlan::require_folder(Oid tablespace, Oid database) {
    const DataDirectory& cluster = *setting_->cluster;
    if (cluster.fs().exists(cluster.database_path(tablespace, database))) {
        return true;
    }
    const bool has_tablespace = tablespace == default_tablespace ||
                                cluster.fs().exists(cluster.tablespace_path(tablespace));
    lost_folders_.insert(has_tablespace
                             ? parent_path(cluster.relative_path({tablespace, database, {}}))
                             : fmt::format("pg_tblspc/{}", tablespace));
    return false;
}

void CheckPlan::require_fork(CheckedRelation& checked, Fork fork) {
    if (checked.fork(fork).find(0) != nullptr) {
        return;
    }
    const Locator& locator = *checked.subject.locator;
    checked.subject.is_missing = checked.subject.is_missing || fork == Fork::main;
    checked.harm.whole_forks.at(raw(fork)) = true;
    if (require_folder(locator.tablespace, locator.database)) {
        checked.subject.findings.add(
            {.problem = Problem::missing_file,
             .fork = fork,
             .detail = fmt::format(R"(the file "{}" is missing)",
                                   setting_->cluster->relative_path(locator, fork))});
    }
}

CheckedRelation* CheckPlan::add(const Locator& locator, const Relation* relation) {
    const auto found = stored_->relations.find(locator);
    const StoredRelation& files =
        found != stored_->relations.end()
            ? found->second
            : lost_.emplace_back(StoredRelation{setting_->cluster->relative_path(locator)});
    CheckedRelation& checked = relations_.emplace_back(locator, files, relation);
    if (setting_->passes != nullptr) {
        checked.passes = &setting_->passes->of(locator);
    }
    if (relation != nullptr) {
        const bool is_unlogged = relation->row.persistence == Persistence::unlogged;
        if (!is_unlogged || setting_->keeps_unlogged()) {
            require_fork(checked, Fork::main);
        }
        if (is_unlogged) {
            require_fork(checked, Fork::init);
            checked.subject.is_missing = checked.subject.is_missing || !files[Fork::main].exists();
        } else if (files.is_unlogged()) {
            checked.subject.findings.add(
                {.problem = Problem::damaged_file,
                 .fork = Fork::init,
                 .detail = "the relation is not unlogged, yet this file makes recovery empty it"});
        }
    }
    return &checked;
}

std::vector<TableFamily> CheckPlan::families_of(const Catalog& catalog, Oid database,
                                                const TableChecks& checks) {
    std::vector<TableFamily> families;
    std::set<const Relation*> unfinished;
    const auto group_of = [&](const Relation* table) {
        RelationGroup group;
        if (has_lasting_files(table) && seen_.insert(*table->locator).second) {
            group.push_back(table);
            for (const IndexDefinition& index : checks.indexes_of(*table)) {
                if (has_lasting_files(index.relation) &&
                    seen_.insert(*index.relation->locator).second) {
                    group.push_back(index.relation);
                    if (!index.is_ready) {
                        unfinished.insert(index.relation);
                    }
                }
            }
        }
        return group;
    };
    const auto add_group = [&](const RelationGroup& group) {
        CheckedTable part;
        for (const Relation* relation : group) {
            CheckedRelation* checked = add(*relation->locator, relation);
            checked->is_abandoned = unfinished.contains(relation);
            if (part.table == nullptr) {
                part.table = checked;
            } else {
                part.indexes.push_back(checked);
            }
        }
        return part;
    };
    // Tables take their TOAST tables and indexes along; the later rounds get what is left.
    for (const std::string_view kinds : {"rmS", "t", "i"}) {
        for (const Relation& relation : catalog.relations(database)) {
            if (kinds.find(raw(relation.row.kind)) == std::string_view::npos) {
                continue;
            }
            const RelationGroup main = group_of(&relation);
            const Relation* toast_table = catalog.find(database, relation.row.toast_table);
            const RelationGroup toast = main.empty() ? RelationGroup{} : group_of(toast_table);
            std::size_t wanted = 0;
            for (const RelationGroup* group : {&main, &toast}) {
                for (const Relation* member : *group) {
                    wanted += is_wanted(*member->locator) ? 1 : 0;
                }
            }
            if (wanted != 0) {
                families.push_back({add_group(main), add_group(toast)});
            }
        }
    }
    return families;
}

void CheckPlan::require_mapped_files(Oid tablespace, Oid database) {
    if (!setting_->cluster->fs().exists(
            relation_map_path(*setting_->cluster, tablespace, database))) {
        return;  // The catalogs report it, as they do a damaged one.
    }
    try {
        for (const auto& entry :
             RelationMap::read(*setting_->cluster, tablespace, database).entries) {
            const Locator locator{tablespace, database, entry.file_number};
            if (!seen_.contains(locator) && is_wanted(locator)) {
                const auto found = stored_->relations.find(locator);
                if (found == stored_->relations.end() || !found->second[Fork::main].exists()) {
                    seen_.insert(locator);
                    require_fork(*add(locator, nullptr), Fork::main);
                }
            }
        }
    } catch (const DataError&) {
        return;
    }
}

std::vector<CheckedRelation*> CheckPlan::the_rest() {
    std::vector<CheckedRelation*> rest;
    for (const auto& entry : stored_->relations) {
        if (seen_.insert(entry.first).second && is_wanted(entry.first)) {
            rest.push_back(add(entry.first, nullptr));
        }
    }
    wishes_.require_all_found();
    return rest;
}

std::vector<CheckedRelation> CheckPlan::take_relations() {
    std::vector<CheckedRelation> all(std::make_move_iterator(relations_.begin()),
                                     std::make_move_iterator(relations_.end()));
    relations_.clear();
    std::ranges::sort(all, {},
                      [](const CheckedRelation& checked) { return *checked.subject.locator; });
    return all;
}

std::vector<Subject> CheckPlan::lost_folders() const {
    std::vector<Subject> subjects;
    subjects.reserve(lost_folders_.size());
    for (const std::string& folder : lost_folders_) {
        subjects.push_back(damaged_part(folder, Problem::missing_file,
                                        "the folder is missing, with all the relations in it"));
    }
    return subjects;
}

}  // namespace walkit
