// The SQL that undoes one set of rows. The set goes into a temporary table by COPY, and one guarded
// statement joins that with the table. Many deleted rows go straight into their table instead.
#pragma once

#include "libwal/rows/undo/row_sets.h"
#include "libwal/rows/undo/undo.h"

namespace walkit {

struct UndoContext {
    OnConflict on_conflict;
    PgVersion version;
    /// A row written by this transaction or a later one is newer than the script.
    Xid next_xid;
    std::span<const ForeignKeyRule> foreign_keys;
};

struct SetStatements {
    std::string staging;  ///< Up to the COPY command.
    std::string first;   ///< From the end of its data. It takes rows out, or changes them in place.
    std::string second;  ///< Puts rows in, once all sets have had their first statements.
    std::string after_direct_rows;  ///< If the set has those, `second` ends with their COPY.
    /// For the end of the script. They stand in for the triggers that enforce constraints.
    std::string checks;
};

/// `number` makes the names of its temporary tables unique.
SetStatements make_set_statements(const RowSet& set, std::size_t number,
                                  const UndoContext& context);

/// The temporary procedures that those statements call.
std::string undo_procedures(OnConflict on_conflict);

}  // namespace walkit
