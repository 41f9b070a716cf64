// What the row events of a committed transaction come to, object by object, and as DDL.
#pragma once

#include "libwal/history/catalog_pages.h"
#include "libwal/history/catalog_versions.h"

namespace walkit {

/// A TupleEvent of one of the catalogs that names are made of, decoded.
struct RowEvent {
    using Kind = TupleEvent::Kind;

    Kind kind;
    CatalogRow row;
    Xid xmin;
    Locator file;
    ItemPointer place;
    bool is_half = false;
};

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

}  // namespace walkit
