#include "libwal/history/net_changes.h"

namespace walkit {
namespace {

using Action = SchemaChange::Action;

/// The events on one object.
struct ObjectEvents {
    std::vector<const RowEvent*> inserted;
    std::vector<const RowEvent*> removed;
    bool is_partial = false;
    std::set<Oid> file_numbers;
    std::set<Oid> tablespaces;
    std::set<Oid> transient_tables;

    /// A version that was both inserted and removed cancels out. It is known by its content, for
    /// a rewrite of the catalog in between moves it.
    void add(const RowEvent& event) {
        const bool inserts = event.kind == RowEvent::Kind::inserted;
        std::vector<const RowEvent*>& opposite = inserts ? removed : inserted;
        const auto twin = std::find_if(opposite.begin(), opposite.end(), [&](const RowEvent* it) {
            return it->xmin == event.xmin && it->row == event.row;
        });
        if (twin != opposite.end()) {
            opposite.erase(twin);
        } else {
            (inserts ? inserted : removed).push_back(&event);
        }
        is_partial = is_partial || event.is_half;
        if (const auto* relation = std::get_if<ClassRow>(&event.row)) {
            file_numbers.insert(relation->file_number);
            tablespaces.insert(relation->tablespace);
        }
    }
};

/// Indexes and sequences get new files along with their table.
bool follows_a_table(const CatalogRow& row) {
    const auto* relation = std::get_if<ClassRow>(&row);
    return relation != nullptr &&
           (relation->kind == RelationKind::index || relation->kind == RelationKind::sequence ||
            relation->kind == RelationKind::partitioned_index);
}

bool is_internal(const CatalogRow& row) {
    const auto* relation = std::get_if<ClassRow>(&row);
    return relation != nullptr &&
           (relation->schema == toast_schema || relation->rewrites != Oid::invalid);
}

std::vector<Action> actions_on_relation(const ClassRow& before, const ClassRow& after,
                                        const ObjectEvents& events) {
    std::vector<Action> actions;
    if (before.name != after.name || before.schema != after.schema) {
        actions.push_back(Action::rename);
    }
    // A rewrite goes through a transient table, and a move changes the tablespace. A table that
    // got more new files than these explain was truncated.
    const std::size_t new_files = events.file_numbers.size() - 1;
    const std::size_t copies = events.transient_tables.size() + events.tablespaces.size() - 1;
    const bool truncated = after.kind == RelationKind::table && new_files > copies;
    if (truncated) {
        actions.push_back(Action::truncate);
    }
    const bool is_mapped = after.has_storage() && after.file_number == Oid::invalid;
    if (copies > 0 ? new_files > 0 || is_mapped : new_files > 0 && !truncated) {
        actions.push_back(Action::rewrite);
    }
    return actions;
}

std::vector<Action> actions_of(const NetChange& change, const ObjectEvents& events) {
    if (!change.before || !change.after) {
        return {change.after ? Action::create : Action::drop};
    }
    if (const auto* relation = std::get_if<ClassRow>(&*change.before)) {
        return actions_on_relation(*relation, std::get<ClassRow>(*change.after), events);
    }
    const auto name = [](const auto& row) { return row.name; };
    if (std::visit(name, *change.before) != std::visit(name, *change.after)) {
        return {Action::rename};
    }
    const auto* database = std::get_if<DatabaseRow>(&*change.before);
    if (database != nullptr &&
        database->tablespace != std::get<DatabaseRow>(*change.after).tablespace) {
        return {Action::rewrite};
    }
    return {};
}

bool gives_new_files(Action action) {
    return action == Action::truncate || action == Action::rewrite;
}

/// Takes out the DDL that only says that indexes and sequences followed their table. A rewrite for
/// a column's new type even drops its indexes, and makes others of the same names.
void silence_rebuilt(std::vector<NetChange>& followers, bool after_rewrite) {
    std::map<std::pair<Oid, std::string>, std::vector<NetChange*>> made_or_dropped;
    for (NetChange& change : followers) {
        std::erase_if(change.actions, gives_new_files);
        const std::optional<CatalogRow>& only = change.before ? change.before : change.after;
        if (after_rewrite && only && change.before.has_value() != change.after.has_value()) {
            const auto& row = std::get<ClassRow>(*only);
            if (row.kind != RelationKind::sequence) {
                made_or_dropped[{row.schema, row.name}].push_back(&change);
            }
        }
    }
    for (const auto& [name, changes] : made_or_dropped) {
        if (changes.size() == 2) {
            changes[0]->actions.clear();
            changes[1]->actions.clear();
        }
    }
}

}  // namespace

std::vector<NetChange> net_changes(std::span<const RowEvent> events, std::span<const Xid> xids) {
    using ObjectKey = std::tuple<std::size_t, Oid, Oid>;
    std::map<ObjectKey, ObjectEvents> objects;
    // A page that a backup copied late shows events that the log then tells again.
    std::set<std::tuple<Locator, ItemPointer, RowEvent::Kind>> seen;
    for (const RowEvent& event : events) {
        if (!seen.emplace(event.file, event.place, event.kind).second) {
            continue;
        }
        objects[{event.row.index(), event.file.database, oid_of(event.row)}].add(event);
        const auto* relation = std::get_if<ClassRow>(&event.row);
        if (relation != nullptr && relation->rewrites != Oid::invalid) {
            objects[{event.row.index(), event.file.database, relation->rewrites}]
                .transient_tables.insert(relation->oid);
        }
    }

    std::vector<NetChange> changes;
    std::vector<NetChange> followers;
    std::set<Action> actions_on_tables;
    for (const auto& [key, object] : objects) {
        if (object.inserted.empty() && object.removed.empty()) {
            continue;
        }
        NetChange change{std::get<1>(key)};
        bool is_partial = object.is_partial;
        if (!object.removed.empty()) {
            const RowEvent& first = *object.removed.front();
            change.before = first.row;
            // Its own version, whose insertion was missed: the transaction began before the log.
            is_partial =
                is_partial || std::find(xids.begin(), xids.end(), first.xmin) != xids.end();
        }
        if (!object.inserted.empty()) {
            change.after = object.inserted.back()->row;
        }
        const CatalogRow& row =
            (object.inserted.empty() ? object.removed : object.inserted)[0]->row;
        if (!is_partial && !is_internal(row)) {
            change.actions = actions_of(change, object);
        }
        if (follows_a_table(row)) {
            followers.push_back(std::move(change));
        } else {
            actions_on_tables.insert(change.actions.begin(), change.actions.end());
            changes.push_back(std::move(change));
        }
    }
    if (std::any_of(actions_on_tables.begin(), actions_on_tables.end(), gives_new_files)) {
        silence_rebuilt(followers, actions_on_tables.contains(Action::rewrite));
    }
    std::move(followers.begin(), followers.end(), std::back_inserter(changes));
    return changes;
}

}  // namespace walkit
