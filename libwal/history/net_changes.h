// What the row events of a committed transaction come to, object by object, and as DDL.
#pragma once

#include "libwal/history/catalog_pages.h"

namespace walkit {

struct NetChange {
    Oid database{};  ///< Invalid for a row of pg_database.
    std::optional<CatalogRow> before;
    std::optional<CatalogRow> after;
    /// Empty if nothing of note happened, or if part of it was not seen.
    std::vector<SchemaChange::Action> actions;
};

/// `events` are in log order; `xids` are the transaction's and its committed subtransactions'.
/// An object that came and went is left out. The order is that of NameHistory::changes_at.
std::vector<NetChange> net_changes(std::span<const RowEvent> events, std::span<const Xid> xids);

inline Oid oid_of(const CatalogRow& row) {
    return std::visit([](const auto& it) { return it.oid; }, row);
}

}  // namespace walkit
