// Takes the keys out of one table's new rows, for its indexes and for foreign keys, and at the end
// builds the indexes.
#pragma once

#include "libwal/load/encode/row_batch.h"
#include "libwal/load/index/index_build.h"
#include "libwal/load/keys/foreign_key_check.h"
#include "libwal/load/write/load_transaction.h"

namespace walkit {

/// What all the tables of a load share for their keys.
struct KeyStores {
    /// `memory` is for all of it. The sort spills to `spill_path`.
    KeyStores(FileSystem& fs, std::string spill_path, std::size_t memory, std::size_t workers)
        : sorts(fs, std::move(spill_path), memory, workers), spill(memory / 32), origins(spill) {}

    SortSpace sorts;
    SpillSpace spill;
    RowOrigins origins;
    /// By TargetForeignKey::origin.
    std::map<Oid, ForeignKeyCheck> foreign_keys;
};

/// One thread's memory, for any table.
struct KeyScratch {
    std::vector<AttributeValue> row;
    std::vector<IndexEntries> entries;
    std::vector<ByteVector> keys;
    std::vector<RowOrigins::Run> runs;
    Evaluation evaluation;
};

class TableKeys {
public:
    /// It borrows its arguments. `stores` has all the foreign keys of the load by now.
    TableKeys(const DataDirectory& directory, const TargetTable& table, KeyStores& stores);

    /// `start` is where the first line of the rows' chunk is. Any threads may call it at once.
    /// Throws DataError, naming the line.
    void collect(const EncodedRows& rows, const PagePlan& plan, RowOrigin start,
                 KeyScratch& scratch);
    /// After the table's last page is logged. Throws DataError for a duplicate.
    void build_indexes(LoadTransaction& transaction, double table_rows, WorkerPool& pool,
                       LoadSummary& summary);

private:
    struct KeyUse {
        ForeignKeyCheck* check;
        std::vector<std::size_t> columns;
        bool is_referencing;
    };

    void collect_row(ItemPointer address, RowOrigin origin, KeyScratch& scratch) const;
    [[noreturn]] void throw_duplicate(const DuplicateKey& duplicate) const;

    const TargetTable& table_;
    KeyStores& stores_;
    std::vector<std::unique_ptr<IndexBuild>> builds_;
    std::vector<KeyUse> uses_;
    std::size_t columns_to_cut_ = 0;
    std::size_t most_expressions_ = 0;
    bool has_unique_index_ = false;
};

}  // namespace walkit
