#include "libwal/history/catalog_versions.h"

#include "heapfile/base/cursor.h"

namespace walkit {
namespace {

template <class Row>
void add_change_times(std::vector<Lsn>& times, const VersionsByOid<Row>& all, Oid oid) {
    if (const auto found = all.find(oid); found != all.end()) {
        for (const auto& change : found->second.changes) {
            times.push_back(change.lsn);
        }
    }
}

template <class Visit>
void for_each_version(const Versions<ClassRow>& versions, Visit visit) {
    const auto visit_if_any = [&](const std::optional<ClassRow>& row) {
        if (row) {
            visit(*row);
        }
    };
    visit_if_any(versions.stored);
    for (const auto& change : versions.changes) {
        visit_if_any(change.before);
        visit_if_any(change.after);
    }
}

/// Names the files of one database.
class DatabaseComposer {
public:
    DatabaseComposer(const CatalogVersions& cluster, const DatabaseVersions& database)
        : cluster_(&cluster), database_(&database) {
        const auto note_toast_owner = [&](const ClassRow& row) {
            if (row.toast_table != Oid::invalid) {
                toast_owners_.emplace(row.toast_table,
                                      row.rewrites != Oid::invalid ? row.rewrites : row.oid);
            }
        };
        for (const auto& [oid, versions] : database.relations) {
            for_each_version(versions, note_toast_owner);
        }
        for (const DatabaseVersions::Draft& draft : database.drafts) {
            note_toast_owner(draft.row);
        }
    }

    void add_committed_files(NameHistory::Contents& contents) const {
        for (const auto& [oid, versions] : database_->relations) {
            const std::vector<Lsn> times = change_times(oid, versions);
            for (std::size_t index = 0; index + 1 < times.size(); ++index) {
                std::optional<NamedFile> file = committed_file(versions, times[index] + 1);
                if (!file) {
                    continue;
                }
                file->from = times[index];
                file->until = times[index + 1];
                std::vector<NamedFile>& files =
                    file->locator.relation != Oid::invalid ? contents.files : contents.fileless;
                if (!files.empty() && continues(files.back(), *file)) {
                    files.back().until = file->until;
                } else {
                    files.push_back(std::move(*file));
                }
            }
        }
    }

    /// The newest draft names a file that is not in `named` yet.
    void add_draft_files(std::vector<NamedFile>& files, std::set<Locator>& named) const {
        for (std::size_t index = database_->drafts.size(); index-- > 0;) {
            const DatabaseVersions::Draft* const draft = &database_->drafts[index];
            if (named.contains(draft->locator)) {
                continue;
            }
            const Oid owner =
                draft->row.rewrites != Oid::invalid ? draft->row.rewrites : draft->row.oid;
            const ClassRow* row = relation_at(owner, draft->lsn);
            row = row != nullptr ? row : relation_at(owner, draft->lsn + 1);
            if (auto file = name_file(row != nullptr ? *row : draft->row, draft->lsn)) {
                file->locator = draft->locator;
                file->from = file->until = draft->lsn;
                file->committed = false;
                named.insert(draft->locator);
                files.push_back(std::move(*file));
            }
        }
    }

private:
    static bool continues(const NamedFile& earlier, const NamedFile& later) {
        return earlier.database == later.database && earlier.relation == later.relation &&
               earlier.until == later.from && earlier.locator == later.locator &&
               earlier.name == later.name && earlier.kind == later.kind &&
               earlier.persistence == later.persistence;
    }

    const ClassRow* relation_at(Oid oid, Lsn lsn) const {
        return version_at(database_->relations, oid, lsn, database_->stored_at);
    }

    const DatabaseRow* database_row_at(Lsn lsn) const {
        return version_at(cluster_->database_rows, database_->oid, lsn, cluster_->stored_at);
    }

    /// When anything that the relation's name or place depends on changed, and both ends.
    std::vector<Lsn> change_times(Oid oid, const Versions<ClassRow>& versions) const {
        std::vector<Lsn> times{database_->from, database_->stored_at, database_->until};
        add_change_times(times, database_->relations, oid);
        add_change_times(times, cluster_->database_rows, database_->oid);
        std::set<Oid> schemas;
        bool is_mapped = false;
        for_each_version(versions, [&](const ClassRow& row) {
            schemas.insert(row.schema);
            is_mapped = is_mapped || (row.has_storage() && row.file_number == Oid::invalid);
        });
        for (const Oid schema : schemas) {
            add_change_times(times, database_->schemas, schema);
        }
        for (std::size_t index = 0; is_mapped && index < database_->map.changes.size(); ++index) {
            times.push_back(database_->map.changes[index].lsn);
        }
        std::erase_if(times,
                      [&](Lsn lsn) { return lsn < database_->from || lsn > database_->until; });
        std::sort(times.begin(), times.end());
        times.erase(std::unique(times.begin(), times.end()), times.end());
        return times;
    }

    std::optional<NamedFile> committed_file(const Versions<ClassRow>& versions, Lsn lsn) const {
        const ClassRow* row = versions.at(lsn, database_->stored_at);
        if (row == nullptr) {
            return std::nullopt;
        }
        if (!row->has_storage()) {
            return name_file(*row, lsn);
        }
        const std::optional<Oid> number =
            file_number_of(*row, database_->map.at(lsn, database_->stored_at));
        std::optional<NamedFile> file = name_file(*row, lsn);
        if (!number || !file) {
            return std::nullopt;
        }
        const DatabaseRow* database = database_row_at(lsn);
        file->locator = locator_of(*row, *number, database_->oid,
                                   database != nullptr ? database->tablespace : global_tablespace);
        return file;
    }

    std::optional<std::string> schema_name(Oid schema, Lsn lsn) const {
        for (const Lsn when : {lsn, lsn + 1}) {
            if (const auto* row =
                    version_at(database_->schemas, schema, when, database_->stored_at)) {
                return row->name;
            }
        }
        const auto draft = database_->draft_schemas.find(schema);
        return draft != database_->draft_schemas.end() ? std::optional(draft->second)
                                                       : std::nullopt;
    }

    /// Nothing if the name of its database or schema is unknown.
    std::optional<NamedFile> name_file(const ClassRow& row, Lsn lsn) const {
        const DatabaseRow* database = database_row_at(lsn);
        const std::optional<std::string> schema = schema_name(row.schema, lsn);
        if (!schema || (database == nullptr && database_->oid != Oid::invalid)) {
            return std::nullopt;
        }
        const auto owner = toast_owners_.find(row.oid);
        NamedFile file{.database = database_->oid,
                       .relation = row.oid,
                       .kind = row.kind,
                       .persistence = row.persistence,
                       .is_catalog = row.oid < first_user_oid,
                       .toast_owner = owner != toast_owners_.end() ? owner->second : Oid::invalid,
                       .name = {database != nullptr ? database->name : "", *schema, row.name}};
        file.text = to_string(file.name);
        return file;
    }

    const CatalogVersions* cluster_;
    const DatabaseVersions* database_;
    std::map<Oid, Oid> toast_owners_;
};

/// A database or schema whose name is unknown appears as its oid.
template <class Row>
std::string name_or_number(const Row* row, Oid oid) {
    return row != nullptr ? quote_identifier(row->name) : std::to_string(raw(oid));
}

std::string ddl_object_name(const CatalogVersions& cluster, Oid database, const CatalogRow& row,
                            Lsn lsn) {
    std::string prefix;
    if (database != Oid::invalid) {
        const auto* owner = version_at(cluster.database_rows, database, lsn, cluster.stored_at);
        prefix = name_or_number(owner, database) + '.';
    }
    if (const auto* relation = std::get_if<ClassRow>(&row)) {
        const NamespaceRow* schema = nullptr;
        for (const DatabaseVersions& versions : cluster.databases.at(database)) {
            if (versions.from <= lsn) {
                schema = version_at(versions.schemas, relation->schema, lsn, versions.stored_at);
            }
        }
        prefix += name_or_number(schema, relation->schema) + '.';
    }
    return prefix + std::visit([](const auto& it) { return quote_identifier(it.name); }, row);
}

SchemaChange name_ddl(const CatalogVersions& cluster, const CommittedDdl& ddl) {
    SchemaChange change{ddl.action};
    change.database = ddl.database;
    const auto name_by = [&](const CatalogRow& row, Lsn lsn) {
        const auto* relation = std::get_if<ClassRow>(&row);
        change.object = std::holds_alternative<DatabaseRow>(row) ? "database" : "schema";
        change.object = relation != nullptr ? kind_name(relation->kind) : change.object;
        change.oid = oid_of(row);
        change.name = ddl_object_name(cluster, ddl.database, row, lsn);
    };
    if (ddl.before) {
        name_by(*ddl.before, ddl.commit);
    }
    if (ddl.action == SchemaChange::Action::rename) {
        change.old_name = change.name;
    }
    if (ddl.after) {
        name_by(*ddl.after, ddl.commit + 1);
    }
    return change;
}

}  // namespace

CatalogRow decode_catalog_row(Oid catalog, TupleView tuple, PgVersion version) {
    if (catalog == catalog_oid::pg_database) {
        return DatabaseRow::decode(tuple, version);
    }
    if (catalog == catalog_oid::pg_namespace) {
        return NamespaceRow::decode(tuple, version);
    }
    return ClassRow::decode(tuple, version);
}

bool is_temporary(const CatalogRow& row) {
    if (const auto* schema = std::get_if<NamespaceRow>(&row)) {
        return schema->name.starts_with("pg_temp_") || schema->name.starts_with("pg_toast_temp_");
    }
    const auto* relation = std::get_if<ClassRow>(&row);
    return relation != nullptr && relation->persistence == Persistence::temporary;
}

Oid owning_database(const CatalogRow& row, Oid listed_in) {
    const auto* relation = std::get_if<ClassRow>(&row);
    return relation != nullptr && relation->is_shared ? Oid::invalid : listed_in;
}

DatabaseVersions& CatalogVersions::database(Oid oid) {
    std::vector<DatabaseVersions>& lives = databases[oid];
    if (lives.empty()) {
        lives.push_back({oid, stored_at});
    }
    return lives.back();
}

DatabaseVersions& CatalogVersions::begin_database(Oid oid, Lsn lsn) {
    std::vector<DatabaseVersions>& lives = databases[oid];
    if (!lives.empty()) {
        lives.back().until = lsn;
    }
    return lives.emplace_back(DatabaseVersions{.oid = oid, .stored_at = lsn, .from = lsn});
}

void CatalogVersions::store(Oid listed_in, const CatalogRow& row) {
    if (is_temporary(row)) {
        return;
    }
    const auto* schema = std::get_if<NamespaceRow>(&row);
    if (schema != nullptr && (schema->oid == catalog_schema || schema->oid == toast_schema)) {
        database(Oid::invalid).schemas[schema->oid].stored = *schema;  // For the shared catalogs.
    }
    with_versions(owning_database(row, listed_in), row, [&]<class Row>(Versions<Row>& versions) {
        if (versions.changes.empty()) {
            versions.stored = std::get<Row>(row);
        }
    });
}

void CatalogVersions::note_inheritance(Oid listed_in, TupleView tuple) {
    const auto [child, parent] = Cursor(tuple.column_data()).read<std::array<Oid, 2>>();
    database(listed_in).inheritance.emplace(parent, child);
}

NameHistory::Contents compose_names(const CatalogVersions& versions) {
    NameHistory::Contents contents;
    std::vector<DatabaseComposer> composers;
    for (const auto& [oid, lives] : versions.databases) {
        for (const DatabaseVersions& database : lives) {
            composers.emplace_back(versions, database).add_committed_files(contents);
            for (const auto& [parent, child] : database.inheritance) {
                contents.children[{oid, parent}].push_back(child);
            }
        }
    }
    std::set<Locator> named;
    for (const NamedFile& file : contents.files) {
        named.insert(file.locator);
    }
    for (const DatabaseComposer& composer : composers) {
        composer.add_draft_files(contents.files, named);
    }
    for (const CommittedDdl& ddl : versions.ddl) {
        contents.changes[ddl.commit].push_back(name_ddl(versions, ddl));
        if (const auto* row = ddl.before ? std::get_if<DatabaseRow>(&*ddl.before) : nullptr;
            row != nullptr && !ddl.after && versions.databases.contains(row->oid)) {
            for (const DatabaseVersions& life : versions.databases.at(row->oid)) {
                if (life.removed_at != Lsn::invalid && life.removed_at < ddl.commit) {
                    contents.database_removals[ddl.commit] = life.removed_at;
                }
            }
        }
    }
    for (const CommittedColumnDdl& ddl : versions.column_ddl) {
        ColumnChange& change = contents.column_changes[ddl.commit].emplace_back(ddl.change);
        change.table = ddl_object_name(versions, ddl.database, ddl.table, ddl.commit + 1);
        change.database = ddl.database;
        change.table_oid = ddl.table.oid;
    }
    return contents;
}

}  // namespace walkit
