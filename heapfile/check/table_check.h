// Checks a table against its catalogs, its TOAST table and its indexes.
#pragma once

#include "heapfile/catalog/type_catalog.h"
#include "heapfile/check/hit_rows.h"
#include "heapfile/check/index_check.h"
#include "heapfile/check/row_check.h"

namespace walkit {

struct CheckedTable {
    /// May also be a sequence, or an index that no table claims.
    CheckedRelation* table = nullptr;
    std::vector<CheckedRelation*> indexes;
};

/// Relations that are checked together.
struct TableFamily {
    CheckedTable main;
    CheckedTable toast;  ///< Its table is null if there is none.

    std::vector<CheckedRelation*> members() const;
};

/// For one database. Several threads may check families at once.
class TableChecks {
public:
    TableChecks(const CheckSetting& setting, const Catalog& catalog, Oid database);

    std::span<const IndexDefinition> indexes_of(const Relation& table) const {
        return indexes_.of(table.row.oid);
    }
    void check(const TableFamily& family, const CheckCrew& crew) const;

private:
    ToastLosses check_table(const CheckedTable& part, const ToastDirectory* toast,
                            const CheckCrew& crew) const;
    ToastLosses check_heap(const CheckedTable& part, const ToastDirectory* toast,
                           const CheckCrew& crew) const;
    /// Null if there is no index to check.
    std::unique_ptr<TableIndexCheck> start_index_check(const CheckedTable& part,
                                                       std::size_t workers) const;
    void check_sequence(CheckedRelation& sequence) const;
    void report_toast_losses(const TableFamily& family, const ToastLosses& losses) const;
    bool has_pages(const CheckedRelation& checked) const;
    HitRows hit_rows_of(const CheckedTable& part) const;

    const CheckSetting* setting_;
    const Catalog* catalog_;
    IndexCatalog indexes_;
    TypeCatalog types_;
    std::map<Oid, TableMarks> marks_;
    mutable IndexChecks index_checks_;
    mutable SpillSpace spill_space_;
};

}  // namespace walkit
