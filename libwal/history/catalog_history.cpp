#include "libwal/history/catalog_history.h"

#include <algorithm>

#include "libwal/history/catalog_versions.h"

namespace walkit {
namespace {

constexpr Oid pg_index_oid{2610};
constexpr Oid pg_enum_oid{3501};

/// Tells a row version from all others, wherever a rewrite of its catalog has moved it. Two
/// catalogs have columns that change in place, and in those the oid does it.
std::string identity_of(Oid catalog, TupleView tuple) {
    const bool changes_in_place =
        catalog == catalog_oid::pg_class || catalog == catalog_oid::pg_database;
    const Bytes data = tuple.column_data();
    return std::string(as_text(bytes_of(tuple.xmin())))
        .append(as_text(changes_in_place ? Cursor(data).read_bytes(sizeof(Oid)) : data));
}

void spool_tuple(Spool& spool, Bytes tuple) {
    spool.append(bytes_of(static_cast<std::uint16_t>(tuple.size())));
    spool.append(tuple);
}

/// Reads the tuple at `offset`, and returns the offset of the next.
std::uint64_t unspool_tuple(const Spool& spool, std::uint64_t offset, ByteVector& tuple) {
    std::array<Byte, sizeof(std::uint16_t)> size{};
    spool.read(offset, size);
    tuple.resize(load<std::uint16_t>(size.data()));
    spool.read(offset + size.size(), tuple);
    return offset + size.size() + tuple.size();
}

}  // namespace

bool CatalogHistory::follows(Oid catalog) {
    constexpr std::array left_out{Oid{1214}, Oid{2396}, Oid{2609}, Oid{2613},
                                  Oid{2618}, Oid{2619}, Oid{2995}, Oid{3429}};
    constexpr Oid first_made_by_sql{10000};
    return catalog != Oid::invalid && catalog < first_made_by_sql &&
           std::ranges::count(left_out, catalog) == 0;
}

CatalogHistory::CatalogRows& CatalogHistory::rows_of(Oid database, Oid catalog) {
    return databases_[database].catalogs.try_emplace(catalog, *space_).first->second;
}

void CatalogHistory::forget_stored(Oid database, Oid catalog) {
    rows_of(database, catalog).stored.clear();
}

void CatalogHistory::store(Oid database, Oid catalog, TupleView tuple) {
    spool_tuple(rows_of(database, catalog).stored, tuple.bytes());
}

void CatalogHistory::lose(Oid database, Lsn until, std::string_view cause) {
    DatabaseRows& rows = databases_[database];
    if (until > rows.lost_until) {
        rows.lost_until = until;
        rows.loss = cause;
        rows.all_changes.try_emplace(until);
        rows.general_changes.try_emplace(until);
    }
}

void CatalogHistory::note_change(const TupleEvent& event, Lsn commit) {
    DatabaseRows& rows = databases_[event.file.database];
    rows.all_changes[commit].push_back(event.lsn);
    Cursor in(event.tuple().column_data());
    if (event.catalog == pg_enum_oid || event.catalog == catalog_oid::pg_namespace ||
        event.catalog == catalog_oid::pg_database || event.catalog == pg_inherits_oid) {
        rows.general_changes[commit].push_back(event.lsn);
    } else if (event.catalog == catalog_oid::pg_class ||
               event.catalog == catalog_oid::pg_attribute || event.catalog == pg_index_oid) {
        in.skip(event.catalog == pg_index_oid ? sizeof(Oid) : 0);
        rows.table_changes[in.read<Oid>()][commit].push_back(event.lsn);
    }
}

void CatalogHistory::commit(std::span<const TupleEvent> events, Lsn lsn) {
    using enum TupleEvent::Kind;
    std::set<std::tuple<Locator, ItemPointer, TupleEvent::Kind>> logged;
    std::set<std::tuple<Locator, ItemPointer, TupleEvent::Kind>> found;
    for (const TupleEvent& event : events) {
        (event.lsn != Lsn::invalid ? logged : found).emplace(event.file, event.place, event.kind);
    }
    // A page that was copied late shows events that the log then tells again, with their positions.
    std::erase_if(found, [&](const auto& event) { return logged.contains(event); });
    for (const TupleEvent& event : events) {
        const bool came_and_went = found.contains({event.file, event.place, inserted}) &&
                                   found.contains({event.file, event.place, removed});
        if (event.lsn == Lsn::invalid &&
            (came_and_went || !found.contains({event.file, event.place, event.kind}))) {
            continue;
        }
        CatalogRows& rows = rows_of(event.file.database, event.catalog);
        rows.turns[identity_of(event.catalog, event.tuple())].push_back(
            {event.lsn, lsn, event.kind == inserted, rows.changed.size()});
        spool_tuple(rows.changed, event.bytes);
        note_change(event, lsn);
    }
    commits_.insert(lsn);
    find_truncations(events, lsn);
}

/// A rewrite takes the file of a transient table, and a move changes the tablespace.
void CatalogHistory::find_truncations(std::span<const TupleEvent> events, Lsn lsn) {
    std::set<Oid> transient_files;
    std::optional<ClassRow> before;
    for (const TupleEvent& event : events) {
        if (event.catalog != catalog_oid::pg_class) {
            continue;
        }
        const ClassRow row = ClassRow::decode(event.tuple(), version_);
        if (row.rewrites != Oid::invalid) {
            transient_files.insert(row.file_number);
        } else if (event.kind == TupleEvent::Kind::removed) {
            before = row;
        } else if (before && before->oid == row.oid && before->file_number != row.file_number &&
                   before->tablespace == row.tablespace &&
                   !transient_files.contains(row.file_number) && row.kind == RelationKind::table &&
                   row.persistence == Persistence::permanent && event.lsn != Lsn::invalid) {
            truncations_[lsn].push_back({event.lsn, event.file.database, row.oid});
        }
    }
}

std::span<const CatalogHistory::Truncation> CatalogHistory::truncations_at(Lsn lsn) const {
    const auto found = truncations_.find(lsn);
    return found == truncations_.end() ? std::span<const Truncation>() : found->second;
}

void CatalogHistory::narrow(ViewSpan& span, Viewpoint view, const ChangeTimes& changes) {
    const auto cut_at = [&](Lsn change) {
        if (change <= view.lsn) {
            span.from = std::max(span.from, change);
        } else {
            span.until = std::min(span.until, change);
        }
    };
    const auto next = changes.upper_bound(view.lsn);
    if (next != changes.end()) {
        cut_at(next->first);
    }
    if (next != changes.begin()) {
        cut_at(std::prev(next)->first);
    }
    if (const auto own = changes.find(view.own_commit); own != changes.end()) {
        span.own_commit = view.own_commit;
        const auto later = std::ranges::upper_bound(own->second, view.lsn);
        if (later != own->second.end()) {
            cut_at(*later);
        }
        if (later != own->second.begin()) {
            cut_at(*std::prev(later));
        }
    }
}

ViewSpan CatalogHistory::span_of(Oid database, Viewpoint view,
                                 ChangeTimes DatabaseRows::*changes) const {
    ViewSpan span;
    for (const Oid oid : {database, Oid::invalid}) {
        if (const auto rows = databases_.find(oid); rows != databases_.end()) {
            narrow(span, view, rows->second.*changes);
        }
    }
    return span;
}

ViewSpan CatalogHistory::stable_span(Oid database, Viewpoint view) const {
    return span_of(database, view, &DatabaseRows::all_changes);
}

ViewSpan CatalogHistory::stable_span(Oid database, Oid table, Viewpoint view) const {
    ViewSpan span = span_of(database, view, &DatabaseRows::general_changes);
    if (const auto rows = databases_.find(database); rows != databases_.end()) {
        if (const auto changes = rows->second.table_changes.find(table);
            changes != rows->second.table_changes.end()) {
            narrow(span, view, changes->second);
        }
    }
    return span;
}

RelationMap CatalogHistory::Moment::map(Oid database) const {
    const auto rows = history_->databases_.find(database);
    if (rows == history_->databases_.end() || rows->second.map.entries.empty()) {
        throw DataError(
            "the data directory no longer has the catalogs of database {}; a backup from before it "
            "was dropped has them",
            database);
    }
    return rows->second.map;
}

void CatalogHistory::Moment::visit(Oid database, Oid catalog,
                                   const std::function<void(TupleView)>& use) const {
    const auto known = history_->databases_.find(database);
    if (known != history_->databases_.end() && view_.lsn < known->second.lost_until) {
        throw DataError("{}", known->second.loss);
    }
    if (const auto damage = history_->damage_.find({database, catalog});
        damage != history_->damage_.end()) {
        throw DataError("{}", damage->second);
    }
    if (known == history_->databases_.end() || !known->second.catalogs.contains(catalog)) {
        throw DataError("catalog {} of database {} could not be followed through the WAL", catalog,
                        database);
    }
    const CatalogRows& rows = known->second.catalogs.at(catalog);
    ByteVector bytes;
    for (std::uint64_t offset = 0; offset < rows.stored.size();) {
        offset = unspool_tuple(rows.stored, offset, bytes);
        const TupleView tuple(bytes);
        if (rows.turns.empty() || !rows.turns.contains(identity_of(catalog, tuple))) {
            use(tuple);
        }
    }
    for (const auto& [identity, turns] : rows.turns) {
        const auto next = std::ranges::find_if(turns, [this](const Turn& turn) {
            return (turn.commit == view_.own_commit ? turn.lsn : turn.commit) > view_.lsn;
        });
        // Before its first turn, a version was there if that turn removes it.
        const Turn& turn = next == turns.begin() ? *next : *std::prev(next);
        if (turn.is_live != (next == turns.begin())) {
            unspool_tuple(rows.changed, turn.tuple, bytes);
            use(TupleView(bytes));
        }
    }
}

}  // namespace walkit
