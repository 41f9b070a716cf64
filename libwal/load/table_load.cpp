#include "libwal/load/table_load.h"

#include "heapfile/types/identifier.h"

namespace walkit {

void TableLoad::open(LoadTransaction& transaction, KeyStores* stores) {
    if (is_finished_) {
        throw Error("the input comes back to {} after its end", table_.name);
    }
    if (is_open()) {
        return;
    }
    writer_ = std::make_unique<TableWriter>(transaction, table_, freezes_);
    if (table_.has_keys()) {
        keys_ = std::make_unique<TableKeys>(transaction.directory(), table_, *stores);
    }
}

void TableLoad::finish(LoadTransaction& transaction, WorkerPool& pool, LoadSummary& summary) {
    if (!is_open()) {
        return;
    }
    is_finished_ = true;
    const double table_rows = std::exchange(writer_, nullptr)->finish(summary);
    // A standby's queries must not be using an index while the commit takes it away.
    if (!table_.is_unlogged && (!table_.indexes.empty() || !table_.foreign_indexes.empty())) {
        transaction.lock(*table_.relation);
    }
    if (keys_) {
        std::exchange(keys_, nullptr)->build_indexes(transaction, table_rows, pool, summary);
    }
    const PgVersion version = transaction.directory().version();
    for (const ForeignIndex& index : table_.foreign_indexes) {
        const Relation& relation = *index.definition->relation;
        transaction.mark_invalid(relation);
        summary.follow_up.push_back(fmt::format("REINDEX INDEX {}.{};",
                                                sql_identifier(relation.name.schema, version),
                                                sql_identifier(relation.name.relation, version)));
    }
}

}  // namespace walkit
