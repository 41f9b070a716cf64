// One table that stores rows of a load, from its first row to its indexes.
#pragma once

#include "libwal/load/keys/table_keys.h"
#include "libwal/load/write/table_writer.h"

namespace walkit {

/// It costs next to nothing until it gets a row, and again once it is finished.
class TableLoad {
public:
    /// `freezes` says whether any of its rows will be frozen. It borrows the table.
    TableLoad(const TargetTable& table, bool freezes) : table_(table), freezes_(freezes) {}

    bool freezes() const { return freezes_; }
    bool is_open() const { return writer_ != nullptr; }
    bool has_got_rows() const { return is_open() || is_finished_; }
    /// Does nothing the second time. `stores` may be null if the table has no keys.
    void open(LoadTransaction& transaction, KeyStores* stores);
    TableWriter& writer() { return *writer_; }
    /// Null if the table has no keys.
    TableKeys* keys() { return keys_.get(); }

    /// Writes the last pages, builds the indexes that walkit can build, and marks the others
    /// invalid. It takes no more rows then.
    void finish(LoadTransaction& transaction, WorkerPool& pool, LoadSummary& summary);

private:
    const TargetTable& table_;
    bool freezes_;
    bool is_finished_ = false;
    std::unique_ptr<TableWriter> writer_;
    std::unique_ptr<TableKeys> keys_;
};

}  // namespace walkit
