// Checks the structure of a table's indexes, and compares their entries with the table's rows.
//
// The scan of the heap notes which items are live, and adds up a hash of each live row's address
// and key, for each index and range of blocks. A walk of the index subtracts the same for its
// entries. Only where something is left are the rows read again, to name them.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/catalog/catalog.h"
#include "heapfile/check/online/passes.h"

namespace walkit {

struct IndexFault {
    enum class Kind : std::uint8_t {
        structure,
        unreadable_page,  ///< A lost file, or a page that fails the page-by-page check.
        missing_entries,
        wrong_entries,  ///< Of rows that have their right entry too, or should have none.
        duplicate_rows,
        entries_past_heap,
        entries_to_nothing,
    };

    Kind kind{};
    /// Where in the index it shows first.
    std::optional<BlockNumber> block;
    OffsetNumber item = 0;
    /// It says all but the place and the rows. It may hold users' text.
    std::string detail;
    /// How many rows are hit, or entries point astray. If there are very many rows, a lower bound.
    std::uint64_t count = 0;
    /// The first of those rows, by the addresses of their live versions.
    std::vector<ItemPointer> rows;
    /// The first blocks that stray entries point at, rising.
    std::vector<BlockNumber> heap_blocks;
};

struct IndexVerdict {
    const Relation* index = nullptr;
    /// At most one of each kind. Rows that a broken page cuts off are in that page's fault.
    std::vector<IndexFault> faults;
    /// Clauses: "the order of its keys, because ...".
    std::vector<std::string> unchecked;
};

class TableIndexCheck {
public:
    virtual ~TableIndexCheck() = default;

    /// For each page with a sound header, and each one of zeros, from any threads at once. Nothing
    /// is said about entries into other pages.
    virtual void add_heap_page(std::size_t worker, BlockNumber block, PageView page) = 0;
    /// Reads the indexes.
    virtual std::vector<IndexVerdict> finish(WorkerPool& pool) = 0;
};

/// For one database, whose files are consistent: stopped cleanly, or recovered. It borrows the
/// directory and the catalog, and must outlive its checks. Any thread may use it.
class IndexChecks {
public:
    /// `memory` bounds what each table's check holds. `passes` is null unless a server is running.
    IndexChecks(const DataDirectory& directory, const Catalog& catalog, Oid database,
                std::size_t memory, OnlinePasses* passes);
    IndexChecks(const IndexChecks&) = delete;
    IndexChecks& operator=(const IndexChecks&) = delete;
    ~IndexChecks();

    /// Null if the table has no index. Throws DataError if the catalogs do not describe them.
    std::unique_ptr<TableIndexCheck> start(const Relation& table, std::uint32_t heap_blocks,
                                           std::size_t workers);

private:
    struct Catalogs;
    std::unique_ptr<Catalogs> catalogs_;
    OnlinePasses* passes_;
};

}  // namespace walkit
