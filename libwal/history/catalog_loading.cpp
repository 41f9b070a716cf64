// The half of CatalogTracker that knows which files are catalogs, and reads them whole.
#include "libwal/history/catalog_tracker.h"
#include "libwal/rmgr/database/database_records.h"
#include "libwal/rmgr/relmap/relmap_records.h"

namespace walkit {
namespace {

/// The one that a relation map leads to.
Oid first_catalog(Oid database) {
    return database == Oid::invalid ? catalog_oid::pg_database : catalog_oid::pg_class;
}

/// Where the status is lost, the log may still tell.
bool is_undecided(RowFate::Step step) {
    return step == RowFate::Step::open || step == RowFate::Step::unknown;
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

CatalogTracker::CatalogTracker(const DataDirectory& directory, Lsn start, CatalogHistory* history)
    : directory_(&directory),
      history_(history),
      judge_(directory),
      pages_(directory),
      versions_{start} {
    load_database(Oid::invalid, global_tablespace);
    for (const auto& [oid, versions] : versions_.database_rows) {
        if (versions.stored) {
            load_database(oid, versions.stored->tablespace);
        }
    }
    // The databases' own catalogs list the shared ones.
    scan_other_catalogs(Oid::invalid, global_tablespace, Scan::first);
}

bool CatalogTracker::follows(Oid catalog) const {
    return history_ != nullptr ? CatalogHistory::follows(catalog)
                               : is_name_catalog(catalog) || catalog == catalog_oid::pg_attribute ||
                                     catalog == pg_inherits_oid;
}

void CatalogTracker::track_mapped_catalog(const RelationMap& map, Oid tablespace, Oid database_oid,
                                          CatalogPages::Source source) {
    const Oid catalog = first_catalog(database_oid);
    if (const std::optional<Oid> number = map.file_number(catalog)) {
        pages_.track({tablespace, database_oid, *number}, catalog, source);
    }
    if (history_ != nullptr) {
        history_->set_map(database_oid, map);
    }
}

void CatalogTracker::load_database(Oid oid, Oid tablespace) {
    try {
        const RelationMap map = RelationMap::read(*directory_, tablespace, oid);
        database(oid).map.stored = map;
        track_mapped_catalog(map, tablespace, oid, CatalogPages::Source::directory);
        scan_database(database(oid), tablespace, Scan::first);
        if (oid != Oid::invalid) {
            scan_other_catalogs(oid, tablespace, Scan::first);
        }
    } catch (const Error& error) {
        problems_.emplace_back(error.what());
        lose_history(oid, Lsn::max, error.what());
    }
}

/// Reads pg_database, or pg_class and then the pg_namespace that it points to.
void CatalogTracker::scan_database(const DatabaseVersions& versions, Oid tablespace, Scan kind) {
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
        pages_.track(file, catalog_oid::pg_namespace, CatalogPages::Source::directory);
    }
    if (row != nullptr) {
        scan(file, kind);
    }
}

/// Follows the other catalogs that pg_class lists, or only one of them, and reads those whose
/// stored rows are needed.
void CatalogTracker::scan_other_catalogs(Oid oid, Oid tablespace, Scan kind, Oid only) {
    const DatabaseVersions& versions = database(oid);
    const RelationMap* map = versions.map.at(Lsn::max, versions.stored_at);
    for (const auto& [catalog, class_versions] : versions.relations) {
        const ClassRow* row = class_versions.at(Lsn::max, versions.stored_at);
        if (!follows(catalog) || row == nullptr || row->kind != RelationKind::table ||
            map == nullptr || (only != Oid::invalid && catalog != only)) {
            continue;
        }
        // In WAL from before the directory's time, it may still have the file that initdb gave it.
        if (kind == Scan::first && history_ != nullptr) {
            pages_.track(locator_of(*row, catalog, oid, tablespace), catalog,
                         CatalogPages::Source::directory);
        }
        const Locator file =
            locator_of(*row, file_number_of(*row, map).value_or(catalog), oid, tablespace);
        if (!is_name_catalog(catalog)) {
            pages_.track(file, catalog, CatalogPages::Source::directory);
            if (history_ != nullptr || catalog == pg_inherits_oid) {
                scan(file, kind);
            }
        }
    }
}

void CatalogTracker::scan(const Locator& file, Scan kind) {
    const std::optional<Oid> catalog = pages_.catalog_of(file);
    if (!catalog) {
        return;
    }
    if (history_ != nullptr) {
        history_->forget_stored(file.database, *catalog);
    }
    pages_.visit(file, [&](TupleView tuple, ItemPointer place) {
        if (kind == Scan::first) {
            absorb(file, tuple, place);
        } else if (judge_.fate_of(tuple).is_live()) {
            store(file, tuple);
        }
    });
}

/// A backup during which a catalog was rewritten may have caught neither its old file nor its new
/// one, but the log has all of the new one.
void CatalogTracker::scan_rewritten_catalog(Oid oid, Oid catalog, Lsn lsn) {
    const DatabaseRow* row = version_at(versions_.database_rows, oid, lsn, versions_.stored_at);
    const Oid tablespace = row != nullptr ? row->tablespace : global_tablespace;
    if (is_name_catalog(catalog)) {
        scan_database(database(oid), tablespace, Scan::again);
    } else {
        scan_other_catalogs(oid, tablespace, Scan::again, catalog);
    }
}

/// Takes in a tuple that was there before the log said anything about it.
void CatalogTracker::absorb(const Locator& file, TupleView tuple, ItemPointer place) {
    const RowFate fate = judge_.fate_of(tuple);
    if (fate.inserted == RowFate::Step::not_done || fate.removed == RowFate::Step::done) {
        return;
    }
    if (fate.is_unknown()) {
        lose_history(file.database, Lsn::max, to_string(judge_.why_unknown(tuple)));
    }
    const auto event_of = [&](TupleEvent::Kind kind) {
        return TupleEvent{kind,
                          pages_.catalog_of(file).value_or(Oid::invalid),
                          file,
                          place,
                          {tuple.bytes().begin(), tuple.bytes().end()}};
    };
    if (is_undecided(fate.inserted)) {
        add_event(tuple.xmin(), event_of(TupleEvent::Kind::inserted));
    } else {
        store(file, tuple);
    }
    if (is_undecided(fate.removed)) {
        add_event(fate.remover, event_of(TupleEvent::Kind::removed));
    }
}

void CatalogTracker::store(const Locator& file, TupleView tuple) {
    const Oid catalog = pages_.catalog_of(file).value_or(Oid::invalid);
    if (is_name_catalog(catalog)) {
        versions_.store(file.database, decode_catalog_row(catalog, tuple, directory_->version()));
    } else if (catalog == pg_inherits_oid) {
        versions_.note_inheritance(file.database, tuple);
    }
    if (history_ != nullptr) {
        history_->store(file.database, catalog, tuple);
    }
}

void CatalogTracker::change_database(const Record& record) {
    switch (database_change(record)) {
        case DatabaseChange::copy:
            copy_database(record);
            break;
        case DatabaseChange::create:
            begin_logged_copy(record);
            break;
        case DatabaseChange::drop: {
            const auto drop = DatabaseDrop::decode(record);
            if (versions_.databases.contains(drop.database)) {
                database(drop.database).removed_at = record.lsn;
            }
            for (const Oid tablespace : drop.tablespaces) {
                if (record.lsn >= versions_.stored_at) {
                    pages_.forget_database(tablespace, drop.database);
                }
            }
            break;
        }
    }
}

void CatalogTracker::copy_database(const Record& record) {
    const auto copy = DatabaseCopy::decode(record);
    if (record.lsn < versions_.stored_at) {
        if (copy.database == copy.source_database) {
            lose_history(copy.database, record.lsn,
                         "its database has since moved to another tablespace");
        }
        return;  // What the source held at that time cannot be known.
    }
    pages_.copy_database(copy.source_tablespace, copy.source_database, copy.tablespace,
                         copy.database);
    if (copy.database == copy.source_database) {
        return;  // A move to another tablespace, which its row in pg_database will tell.
    }
    const DatabaseVersions& source = database(copy.source_database);
    DatabaseVersions& target = versions_.begin_database(copy.database, record.lsn);
    target.schemas = snapshot(source.schemas, record.lsn, source.stored_at);
    target.relations = snapshot(source.relations, record.lsn, source.stored_at);
    target.inheritance = source.inheritance;
    if (const RelationMap* map = source.map.at(record.lsn, source.stored_at)) {
        target.map.stored = *map;
    }
    if (history_ != nullptr && target.map.stored) {
        history_->set_map(copy.database, *target.map.stored);
        scan_database(target, copy.tablespace, Scan::again);
        scan_other_catalogs(copy.database, copy.tablespace, Scan::again);
    }
}

void CatalogTracker::begin_logged_copy(const Record& record) {
    const auto create = DatabaseCreate::decode(record);
    if (record.lsn < versions_.stored_at && versions_.databases.contains(create.database)) {
        return;  // The directory has it.
    }
    pages_.forget_database(create.tablespace, create.database);
    // A catalog may arrive before the pg_class that names its file. The record does not name the
    // template, so the file may have the number that it has in any database.
    for (const Locator& model : pages_.files()) {
        if (model.database != Oid::invalid) {
            pages_.track({create.tablespace, create.database, model.relation},
                         pages_.catalog_of(model).value_or(Oid::invalid),
                         CatalogPages::Source::log_only);
        }
    }
    versions_.begin_database(create.database, record.lsn);
    being_copied_.insert(create.database);
}

void CatalogTracker::finish_logged_copy(const DatabaseRow& row) {
    const DatabaseVersions& copied = database(row.oid);
    scan_database(copied, row.tablespace, Scan::first);
    // Of the numbers that were guessed, keep those that its pg_class or its map has for catalogs.
    std::set<Oid> numbers;
    const RelationMap* map = copied.map.at(Lsn::max, copied.stored_at);
    for (const auto& [oid, versions] : copied.relations) {
        if (const ClassRow* catalog = versions.at(Lsn::max, copied.stored_at);
            catalog != nullptr && follows(oid)) {
            numbers.insert(file_number_of(*catalog, map).value_or(Oid::invalid));
        }
    }
    for (const Locator& file : pages_.files()) {
        if (file.database == row.oid && !numbers.contains(file.relation)) {
            pages_.forget(file);
        }
    }
    scan_other_catalogs(row.oid, row.tablespace, Scan::first);
}

void CatalogTracker::change_relation_map(const Record& record) {
    const auto update = RelationMapUpdate::decode(record);
    const RelationMap map = RelationMap::decode(update.file, record.version);
    const bool is_copy = being_copied_.contains(update.database);
    // Whatever changes a map changes pg_class too, so that was in a file which is not followed.
    if (!is_copy && record.lsn < versions_.stored_at && !open_.all().contains(record.xid)) {
        lose_history(update.database, record.lsn, "pg_class has been rewritten since");
    }
    track_mapped_catalog(
        map, update.tablespace, update.database,
        is_copy ? CatalogPages::Source::log_only : CatalogPages::Source::directory);
    DatabaseVersions& versions = database(update.database);
    const RelationMap* old = versions.map.at(record.lsn, versions.stored_at);
    versions.map.changes.push_back({record.lsn, old != nullptr ? *old : map, map});
}

}  // namespace walkit
