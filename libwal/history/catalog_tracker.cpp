// The half of CatalogTracker that follows transactions.
#include "libwal/history/catalog_tracker.h"

#include "libwal/history/column_changes.h"

namespace walkit {
namespace {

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

/// Those of the events that names are made of.
std::vector<RowEvent> name_events(std::span<const TupleEvent> events, PgVersion version) {
    std::vector<RowEvent> found;
    for (const TupleEvent& event : events) {
        if (!is_name_catalog(event.catalog)) {
            continue;
        }
        CatalogRow row = decode_catalog_row(event.catalog, event.tuple(), version);
        if (!is_temporary(row)) {
            found.push_back({event.kind, std::move(row), event.tuple().xmin(), event.file,
                             event.place, event.is_half});
        }
    }
    return found;
}

void keep_drafts(CatalogVersions& versions, std::span<const RowEvent> events,
                 std::span<const NetChange> changes, Lsn lsn) {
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
            versions.database(oid).draft_schemas[schema->oid] = schema->name;
        } else if (const auto* row = std::get_if<ClassRow>(&event.row)) {
            const std::optional<Locator> file = files_of_row(*row, event.file);
            if (file && !committed_files.contains({oid, file->relation})) {
                versions.database(oid).drafts.push_back({lsn, *file, *row});
            }
        }
    }
}

}  // namespace

void CatalogTracker::lose_track(Lsn from, std::string_view cause) {
    if (is_following()) {
        known_until_ = from - 1;
        problems_.push_back(fmt::format("no names from {} on: {}", from, cause));
    }
}

void CatalogTracker::lose_history(Oid database_oid, Lsn until, std::string_view why) {
    if (history_ != nullptr) {
        history_->lose(database_oid, until,
                       fmt::format("the table's columns at that time cannot be traced: {}. A "
                                   "backup from before then, as -D, would supply them",
                                   why));
    }
}

void CatalogTracker::follow(const Record& record) {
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
            if (pages_.catalog_of(record.blocks.front().locator)) {
                change_catalog(record);
            }
        } else if (ends_transaction(record)) {
            if (!open_.all().empty()) {
                end_transaction(TransactionEnd::decode(record), record.lsn);
            }
        } else if (record.rmgr == RmgrId::database) {
            change_database(record);
        } else if (record.rmgr == RmgrId::relmap) {
            change_relation_map(record);
        }
    } catch (const DataError& error) {
        const Locator file = record.blocks.empty() ? Locator{} : record.blocks.front().locator;
        // Before its start, the directory itself has the outcome of whatever this record did.
        const bool is_past_start = record.lsn >= versions_.stored_at;
        lose_history(file.database, is_past_start ? Lsn::max : record.end_lsn, error.what());
        if (is_past_start &&
            is_name_catalog(pages_.catalog_of(file).value_or(catalog_oid::pg_class))) {
            lose_track(record.lsn, error.what());
        }
    }
    last_record_ = record.lsn;
}

void CatalogTracker::change_catalog(const Record& record) {
    const Locator file = record.blocks.front().locator;
    CatalogPages::Applied applied = pages_.apply(
        record, [&](TupleView tuple, ItemPointer place) { absorb(file, tuple, place); });
    if (applied.lacks_events) {
        lose_history(file.database, record.end_lsn,
                     fmt::format("the record at {} changed a catalog, and has no image of its page",
                                 record.lsn));
    }
    for (TupleEvent& event : applied.events) {
        add_event(record.xid, std::move(event));
    }
}

void CatalogTracker::add_event(Xid xid, TupleEvent event) {
    if (event.catalog == catalog_oid::pg_class && event.kind == TupleEvent::Kind::inserted) {
        // A catalog's next file is filled before anything says that it has become the catalog.
        const ClassRow relation = ClassRow::decode(event.tuple(), directory_->version());
        const std::optional<Locator> file = files_of_row(relation, event.file);
        if (file && relation.kind == RelationKind::table && follows(relation.rewrites)) {
            pages_.track(*file, relation.rewrites, CatalogPages::Source::directory);
            if (event.lsn >= versions_.stored_at) {
                pages_.create(*file);
            }
        }
    }
    open_.of(xid).push_back(std::move(event));
    ++revision_;
}

void CatalogTracker::end_transaction(const TransactionEnd& end, Lsn lsn) {
    std::vector<Xid> xids;
    std::vector<TupleEvent> tuples;
    open_.take(end, [&](Xid xid, std::vector<TupleEvent>& taken) {
        xids.push_back(xid);
        std::ranges::move(taken, std::back_inserter(tuples));
        ++revision_;
    });
    std::ranges::stable_sort(tuples, {}, &TupleEvent::lsn);
    const std::vector<RowEvent> events = name_events(tuples, directory_->version());

    std::vector<NetChange> changes;
    if (end.is_commit && !tuples.empty()) {
        for (const Xid xid : xids) {
            judge_.note_commit(xid);
        }
        if (history_ != nullptr) {
            history_->commit(tuples, lsn);
        }
        for (const TupleEvent& event : tuples) {
            if (event.catalog == pg_inherits_oid) {
                versions_.note_inheritance(event.file.database, event.tuple());
            }
        }
        changes = net_changes(events, xids);
        for (const NetChange& change : changes) {
            commit(change, lsn);
        }
        commit_columns(tuples, lsn);
        commit_rewrites(events, end, lsn);
    }
    keep_drafts(versions_, events, changes, lsn);
    for (const Locator file : end.dropped_relations) {
        pages_.forget(file);
    }
}

void CatalogTracker::commit_rewrites(std::span<const RowEvent> events, const TransactionEnd& end,
                                     Lsn lsn) {
    std::set<std::pair<Oid, Oid>> rewritten;
    for (const RowEvent& event : events) {
        const auto* row = std::get_if<ClassRow>(&event.row);
        if (row != nullptr && row->kind == RelationKind::table && follows(row->rewrites)) {
            const bool is_shared = database(Oid::invalid).relations.contains(row->rewrites);
            rewritten.emplace(is_shared ? Oid::invalid : event.file.database, row->rewrites);
        }
    }
    for (const auto& [owner, catalog] : rewritten) {
        bool knew_old_file = false;
        for (const Locator file : end.dropped_relations) {
            knew_old_file = knew_old_file || pages_.catalog_of(file) == catalog;
        }
        if (lsn >= versions_.stored_at) {
            scan_rewritten_catalog(owner, catalog, lsn);
        } else if (!knew_old_file) {
            lose_history(owner, lsn, fmt::format("catalog {} has been rewritten since", catalog));
        }
    }
}

void CatalogTracker::commit_columns(std::span<const TupleEvent> events, Lsn lsn) {
    for (ColumnEdit& edit : find_column_edits(events, directory_->version())) {
        const DatabaseVersions& versions = database(edit.database);
        const ClassRow* after =
            version_at(versions.relations, edit.table, lsn + 1, versions.stored_at);
        const bool has_own_columns = after != nullptr && after->kind != RelationKind::index &&
                                     after->kind != RelationKind::partitioned_index;
        if (has_own_columns &&
            version_at(versions.relations, edit.table, lsn, versions.stored_at) != nullptr) {
            versions_.column_ddl.push_back({lsn, edit.database, *after, std::move(edit.change)});
        }
    }
}

void CatalogTracker::commit(const NetChange& change, Lsn lsn) {
    const std::optional<CatalogRow>& row = change.after ? change.after : change.before;
    if (!row) {
        return;
    }
    const Oid owner = owning_database(*row, change.database);
    versions_.with_versions(owner, *row, [&]<class Row>(Versions<Row>& versions) {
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

NameHistory CatalogTracker::names() {
    CatalogVersions versions = versions_;
    // Transactions that have not ended have written to files too.
    for (const auto& [xid, events] : open_.all()) {
        keep_drafts(versions, name_events(events, directory_->version()), {},
                    std::max(last_record_, versions.stored_at));
    }
    NameHistory::Contents contents = compose_names(versions);
    contents.known_until = known_until_;
    std::map<std::pair<Oid, Oid>, std::string> damage;
    for (const auto& [file, problem] : pages_.problems()) {
        const std::optional<Oid> catalog = pages_.catalog_of(file);
        if (!catalog || is_name_catalog(*catalog) || catalog == pg_inherits_oid) {
            contents.problems.push_back(problem);
        }
        damage.emplace(std::pair(file.database, catalog.value_or(Oid::invalid)), problem);
    }
    if (history_ != nullptr) {
        history_->set_damage(std::move(damage));
    }
    contents.problems.insert(contents.problems.end(), problems_.begin(), problems_.end());
    for (const auto& [oid, database_versions] : versions.database_rows) {
        const DatabaseRow* row = database_versions.at(Lsn::max, versions.stored_at);
        if (row != nullptr && !versions.database(oid).schemas.contains(catalog_schema)) {
            contents.problems.push_back(fmt::format("the catalogs of database {} could not be read",
                                                    quote_identifier(row->name)));
        }
    }
    return NameHistory(std::move(contents));
}

}  // namespace walkit
