#include "libwal/history/name_tracker.h"

#include "libwal/rmgr/database/database_records.h"
#include "libwal/rmgr/relmap/relmap_records.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace walkit {
namespace {

using Source = CatalogPages::Source;

/// Nothing about these is logged but their catalog rows.
bool is_temporary(const CatalogRow& row) {
    if (const auto* schema = std::get_if<NamespaceRow>(&row)) {
        return schema->name.starts_with("pg_temp_") || schema->name.starts_with("pg_toast_temp_");
    }
    const auto* relation = std::get_if<ClassRow>(&row);
    return relation != nullptr && relation->persistence == Persistence::temporary;
}

/// Every database lists the shared catalogs, but they belong to none.
Oid owning_database(const CatalogRow& row, Oid listed_in) {
    const auto* relation = std::get_if<ClassRow>(&row);
    return relation != nullptr && relation->is_shared ? Oid::invalid : listed_in;
}

/// The one that a relation map leads to.
Oid first_catalog(Oid database) {
    return database == Oid::invalid ? catalog_oid::pg_database : catalog_oid::pg_class;
}

bool is_name_catalog(Oid oid) {
    return oid == catalog_oid::pg_database || oid == catalog_oid::pg_namespace ||
           oid == catalog_oid::pg_class;
}

/// The files of a row found in `pg_class`, unless only a relation map can tell.
std::optional<Locator> files_of_row(const ClassRow& row, const Locator& pg_class) {
    // The transient table for a mapped catalog is mapped too, but starts with its oid as number.
    const bool is_mapped = row.file_number == Oid::invalid;
    if (!row.has_storage() || (is_mapped && row.rewrites == Oid::invalid)) {
        return std::nullopt;
    }
    return locator_of(row, is_mapped ? row.oid : row.file_number, pg_class.database,
                      pg_class.tablespace);
}

template <class Row>
std::optional<Row> row_as(const std::optional<CatalogRow>& row) {
    return row ? std::optional(std::get<Row>(*row)) : std::nullopt;
}

template <class Row>
VersionsByOid<Row> snapshot(const VersionsByOid<Row>& all, Lsn lsn, Lsn stored_at) {
    VersionsByOid<Row> copy;
    for (const auto& [oid, versions] : all) {
        if (const Row* row = versions.at(lsn, stored_at)) {
            copy[oid].stored = *row;
        }
    }
    return copy;
}

}  // namespace

NameTracker::NameTracker(const DataDirectory& directory, Lsn start)
    : directory_(&directory), judge_(directory), pages_(directory), versions_{start} {
    load_database(Oid::invalid, global_tablespace);
    for (const auto& [oid, versions] : versions_.database_rows) {
        if (versions.stored) {
            load_database(oid, versions.stored->tablespace);
        }
    }
}

DatabaseVersions& NameTracker::database(Oid oid) {
    std::vector<DatabaseVersions>& lives = versions_.databases[oid];
    if (lives.empty()) {
        lives.push_back({oid, versions_.stored_at});
    }
    return lives.back();
}

DatabaseVersions& NameTracker::begin_database(Oid oid, Lsn lsn) {
    std::vector<DatabaseVersions>& lives = versions_.databases[oid];
    if (!lives.empty()) {
        lives.back().until = lsn;
    }
    return lives.emplace_back(DatabaseVersions{.oid = oid, .stored_at = lsn, .from = lsn});
}

template <class Use>
void NameTracker::with_versions(Oid database_oid, const CatalogRow& row, Use use) {
    if (const auto* relation = std::get_if<ClassRow>(&row)) {
        use(database(database_oid).relations[relation->oid]);
    } else if (const auto* schema = std::get_if<NamespaceRow>(&row)) {
        use(database(database_oid).schemas[schema->oid]);
    } else {
        use(versions_.database_rows[oid_of(row)]);
    }
}

void NameTracker::track_mapped_catalog(const RelationMap& map, Oid tablespace, Oid database_oid,
                                       Source source) {
    const Oid catalog = first_catalog(database_oid);
    if (const std::optional<Oid> number = map.file_number(catalog)) {
        pages_.track({tablespace, database_oid, *number}, catalog, source);
    }
}

void NameTracker::load_database(Oid oid, Oid tablespace) {
    try {
        const RelationMap map = RelationMap::read(*directory_, tablespace, oid);
        database(oid).map.stored = map;
        track_mapped_catalog(map, tablespace, oid, Source::directory);
        scan_database(database(oid), tablespace, Scan::first);
    } catch (const Error& error) {
        problems_.emplace_back(error.what());
    }
}

/// Reads pg_database, or pg_class and then the pg_namespace that it points to.
void NameTracker::scan_database(const DatabaseVersions& versions, Oid tablespace, Scan kind) {
    const RelationMap* map = versions.map.at(Lsn::max, versions.stored_at);
    const Oid number = map == nullptr
                           ? Oid::invalid
                           : map->file_number(first_catalog(versions.oid)).value_or(Oid::invalid);
    scan({tablespace, versions.oid, number}, kind);
    if (versions.oid == Oid::invalid) {
        return;
    }
    // Without its row, the file that initdb gave it is worth following: the row may yet turn up.
    const ClassRow* row =
        version_at(versions.relations, catalog_oid::pg_namespace, Lsn::max, versions.stored_at);
    const Locator file = row != nullptr
                             ? locator_of(*row, row->file_number, versions.oid, tablespace)
                             : Locator{tablespace, versions.oid, catalog_oid::pg_namespace};
    if (kind == Scan::first) {
        pages_.track(file, catalog_oid::pg_namespace, Source::directory);
    }
    if (row != nullptr) {
        scan(file, kind);
    }
}

void NameTracker::scan(const Locator& file, Scan kind) {
    if (!pages_.tracks(file)) {
        return;
    }
    pages_.visit(file, [&](TupleView tuple, ItemPointer place) {
        if (kind == Scan::first) {
            absorb(file, tuple, place);
        } else if (judge_.fate_of(tuple).is_live()) {
            store(file.database, pages_.decode(file, tuple));
        }
    });
}

/// A backup during which a catalog was rewritten may have caught neither its old file nor its new
/// one, but the log has all of the new one.
void NameTracker::scan_rewritten_catalog(Oid oid, Lsn lsn) {
    const DatabaseRow* row = version_at(versions_.database_rows, oid, lsn, versions_.stored_at);
    scan_database(database(oid), row != nullptr ? row->tablespace : global_tablespace, Scan::again);
}

/// Takes in a tuple that was there before the log said anything about it.
void NameTracker::absorb(const Locator& file, TupleView tuple, ItemPointer place) {
    const RowFate fate = judge_.fate_of(tuple);
    if (fate.inserted == RowFate::Step::not_done || fate.removed == RowFate::Step::done) {
        return;
    }
    const CatalogRow row = pages_.decode(file, tuple);
    if (fate.inserted != RowFate::Step::done) {
        add_event(tuple.xmin(), {RowEvent::Kind::inserted, row, tuple.xmin(), file, place});
    } else {
        store(file.database, row);
    }
    if (fate.removed != RowFate::Step::not_done) {
        add_event(fate.remover, {RowEvent::Kind::removed, row, tuple.xmin(), file, place});
    }
}

void NameTracker::store(Oid database_oid, const CatalogRow& row) {
    if (is_temporary(row)) {
        return;
    }
    const auto* schema = std::get_if<NamespaceRow>(&row);
    if (schema != nullptr && (schema->oid == catalog_schema || schema->oid == toast_schema)) {
        database(Oid::invalid).schemas[schema->oid].stored = *schema;  // For the shared catalogs.
    }
    with_versions(owning_database(row, database_oid), row, [&]<class Row>(Versions<Row>& versions) {
        if (versions.changes.empty()) {
            versions.stored = std::get<Row>(row);
        }
    });
}

void NameTracker::lose_track(Lsn from, std::string_view cause) {
    if (is_following()) {
        known_until_ = from - 1;
        problems_.push_back(fmt::format("no names from {} on: {}", from, cause));
    }
}

void NameTracker::follow(const Record& record) {
    if (record.previous != last_record_) [[unlikely]] {
        if (record.previous >= versions_.stored_at) {
            lose_track(std::max(last_record_ + 1, versions_.stored_at),
                       fmt::format("the WAL from there to {} was not read", record.lsn));
        }
        pages_.forget_changes();
    }
    if (!is_following()) {
        return;
    }
    try {
        if (!record.blocks.empty()) {
            if (pages_.tracks(record.blocks.front().locator)) {
                change_catalog(record);
            }
        } else if (ends_transaction(record)) {
            if (!open_events_.empty()) {
                end_transaction(TransactionEnd::decode(record), record.lsn);
            }
        } else if (record.rmgr == RmgrId::database) {
            change_database(record);
        } else if (record.rmgr == RmgrId::relmap) {
            change_relation_map(record);
        }
    } catch (const DataError& error) {
        // Before its start, the directory itself has the outcome of whatever this record did.
        if (record.lsn >= versions_.stored_at) {
            lose_track(record.lsn, error.what());
        }
    }
    last_record_ = record.lsn;
}

void NameTracker::change_catalog(const Record& record) {
    const Locator file = record.blocks.front().locator;
    for (RowEvent& event : pages_.apply(
             record, [&](TupleView tuple, ItemPointer place) { absorb(file, tuple, place); })) {
        add_event(record.xid, std::move(event));
    }
}

void NameTracker::add_event(Xid xid, RowEvent event) {
    if (is_temporary(event.row)) {
        return;
    }
    if (const auto* relation = std::get_if<ClassRow>(&event.row)) {
        // A catalog's next file is filled before anything says that it has become the catalog.
        const std::optional<Locator> file = files_of_row(*relation, event.file);
        if (file && is_name_catalog(relation->rewrites) && event.kind == RowEvent::Kind::inserted) {
            pages_.track(*file, relation->rewrites, Source::directory);
        }
    }
    open_events_[xid].push_back(std::move(event));
}

void NameTracker::end_transaction(const TransactionEnd& end, Lsn lsn) {
    std::vector<Xid> xids;
    std::vector<RowEvent> events;
    const auto take_events = [&](Xid xid) {
        if (auto taken = open_events_.extract(xid)) {
            xids.push_back(xid);
            std::move(taken.mapped().begin(), taken.mapped().end(), std::back_inserter(events));
        }
    };
    take_events(end.xid);
    for (const Xid xid : end.subtransactions) {
        take_events(xid);
    }
    std::stable_sort(events.begin(), events.end(), [](const RowEvent& left, const RowEvent& right) {
        return left.lsn < right.lsn;
    });

    std::vector<NetChange> changes;
    if (end.is_commit && !events.empty()) {
        for (const Xid xid : xids) {
            judge_.note_commit(xid);
        }
        changes = net_changes(events, xids);
    }
    for (const NetChange& change : changes) {
        commit(change, lsn);
    }
    for (const NetChange& change : changes) {
        const auto* row = change.after ? std::get_if<ClassRow>(&*change.after) : nullptr;
        if (row != nullptr && is_name_catalog(row->oid) && lsn >= versions_.stored_at) {
            scan_rewritten_catalog(owning_database(*row, change.database), lsn);
        }
    }
    keep_drafts(events, changes, lsn);
    for (const Locator file : end.dropped_relations) {
        pages_.forget(file);
    }
}

void NameTracker::keep_drafts(std::span<const RowEvent> events, std::span<const NetChange> changes,
                              Lsn lsn) {
    std::set<std::pair<Oid, Oid>> committed_files;
    for (const NetChange& change : changes) {
        if (const auto* row = change.after ? std::get_if<ClassRow>(&*change.after) : nullptr) {
            committed_files.emplace(change.database, row->file_number);
        }
    }
    for (const RowEvent& event : events) {
        const Oid oid = event.file.database;
        if (event.kind == RowEvent::Kind::removed) {
            continue;
        }
        if (const auto* schema = std::get_if<NamespaceRow>(&event.row)) {
            database(oid).draft_schemas[schema->oid] = schema->name;
        } else if (const auto* row = std::get_if<ClassRow>(&event.row)) {
            const std::optional<Locator> file = files_of_row(*row, event.file);
            if (file && !committed_files.contains({oid, file->relation})) {
                database(oid).drafts.push_back({lsn, *file, *row});
            }
        }
    }
}

void NameTracker::commit(const NetChange& change, Lsn lsn) {
    const std::optional<CatalogRow>& row = change.after ? change.after : change.before;
    if (!row) {
        return;
    }
    const Oid owner = owning_database(*row, change.database);
    with_versions(owner, *row, [&]<class Row>(Versions<Row>& versions) {
        const Row* current = versions.at(lsn, database(owner).stored_at);
        if (change.before != change.after || current == nullptr) {
            versions.changes.push_back(
                {lsn, row_as<Row>(change.before), row_as<Row>(change.after)});
        }
    });
    for (const SchemaChange::Action action : change.actions) {
        versions_.ddl.push_back({lsn, action, owner, change.before, change.after});
    }
    const auto* new_database = std::get_if<DatabaseRow>(&*row);
    if (new_database != nullptr && being_copied_.erase(new_database->oid) > 0) {
        finish_logged_copy(*new_database);
    }
}

void NameTracker::change_database(const Record& record) {
    switch (database_change(record)) {
        case DatabaseChange::copy:
            copy_database(record);
            break;
        case DatabaseChange::create:
            begin_logged_copy(record);
            break;
        case DatabaseChange::drop: {
            const auto drop = DatabaseDrop::decode(record);
            for (const Oid tablespace : drop.tablespaces) {
                if (record.lsn >= versions_.stored_at) {
                    pages_.forget_database(tablespace, drop.database);
                }
            }
            break;
        }
    }
}

void NameTracker::copy_database(const Record& record) {
    if (record.lsn < versions_.stored_at) {
        return;  // What the source held at that time cannot be known.
    }
    const auto copy = DatabaseCopy::decode(record);
    pages_.copy_database(copy.source_tablespace, copy.source_database, copy.tablespace,
                         copy.database);
    if (copy.database == copy.source_database) {
        return;  // A move to another tablespace, which its row in pg_database will tell.
    }
    const DatabaseVersions& source = database(copy.source_database);
    DatabaseVersions& target = begin_database(copy.database, record.lsn);
    target.schemas = snapshot(source.schemas, record.lsn, source.stored_at);
    target.relations = snapshot(source.relations, record.lsn, source.stored_at);
    if (const RelationMap* map = source.map.at(record.lsn, source.stored_at)) {
        target.map.stored = *map;
    }
}

void NameTracker::begin_logged_copy(const Record& record) {
    const auto create = DatabaseCreate::decode(record);
    if (record.lsn < versions_.stored_at && versions_.databases.contains(create.database)) {
        return;  // The directory has it.
    }
    pages_.forget_database(create.tablespace, create.database);
    // pg_namespace may arrive before the pg_class that names its file. The record does not name
    // the template, so the file may have the number that it has in any database.
    for (const Locator& model : pages_.files_of(catalog_oid::pg_namespace)) {
        pages_.track({create.tablespace, create.database, model.relation},
                     catalog_oid::pg_namespace, Source::log_only);
    }
    begin_database(create.database, record.lsn);
    being_copied_.insert(create.database);
}

void NameTracker::finish_logged_copy(const DatabaseRow& row) {
    const DatabaseVersions& copied = database(row.oid);
    scan_database(copied, row.tablespace, Scan::first);
    const ClassRow* pg_namespace =
        version_at(copied.relations, catalog_oid::pg_namespace, Lsn::max, copied.stored_at);
    for (const Locator& file : pages_.files_of(catalog_oid::pg_namespace)) {
        if (file.database == row.oid &&
            (pg_namespace == nullptr || file.relation != pg_namespace->file_number)) {
            pages_.forget(file);
        }
    }
}

void NameTracker::change_relation_map(const Record& record) {
    const auto update = RelationMapUpdate::decode(record);
    const RelationMap map = RelationMap::decode(update.file, record.version);
    const bool is_copy = being_copied_.contains(update.database);
    track_mapped_catalog(map, update.tablespace, update.database,
                         is_copy ? Source::log_only : Source::directory);
    DatabaseVersions& versions = database(update.database);
    const RelationMap* old = versions.map.at(record.lsn, versions.stored_at);
    versions.map.changes.push_back({record.lsn, old != nullptr ? *old : map, map});
}

NameHistory NameTracker::finish() && {
    // Transactions that never ended have written to files too.
    for (const auto& [xid, events] : open_events_) {
        keep_drafts(events, {}, std::max(last_record_, versions_.stored_at));
    }
    for (const auto& [oid, versions] : versions_.database_rows) {
        const DatabaseRow* row = versions.at(Lsn::max, versions_.stored_at);
        if (row != nullptr && !database(oid).schemas.contains(catalog_schema)) {
            problems_.push_back(fmt::format("the catalogs of database {} could not be read",
                                            quote_identifier(row->name)));
        }
    }
    NameHistory::Contents contents = compose_names(versions_);
    contents.known_until = known_until_;
    contents.problems = pages_.problems();
    contents.problems.insert(contents.problems.end(), problems_.begin(), problems_.end());
    return NameHistory(std::move(contents));
}

}  // namespace walkit
