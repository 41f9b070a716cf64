// Finds what keeps a server from reading the rows of a sound heap page.
#pragma once

#include "heapfile/catalog/row_cutter.h"
#include "heapfile/catalog/toast_reader.h"
#include "heapfile/check/relation_scan.h"

namespace walkit {

/// What pg_class says of a table besides ClassRow.
struct TableMarks {
    Xid frozen_xid{};
    MultiXactId oldest_multi{};
    std::int32_t pages = 0;
};

/// The live rows whose values are not whole in the TOAST table.
struct ToastLosses {
    std::uint64_t count = 0;
    std::map<ItemPointer, std::string> first;  ///< With the causes.

    void keep_first(std::size_t limit);
};

/// For one table and one thread.
class RowCheck {
public:
    /// Without `columns`, only the tuples' headers are checked. `toast` may be null.
    RowCheck(const CheckSetting& setting, const CheckedRelation& table, TableMarks marks,
             std::optional<std::span<const ColumnRow>> columns, const ToastDirectory* toast,
             RowJudge& judge);

    /// Adds one finding at most, and then returns false. The xids of a page that `is_late` may lie
    /// ahead.
    bool check_page(PageView page, const PageFindings& out, bool is_late);

    std::uint64_t live_rows = 0;
    ToastLosses toast_losses;

private:
    struct Fault {
        Problem problem;
        OffsetNumber item;
        std::string detail;
    };

    void note(Problem problem, OffsetNumber item, std::string detail);
    void check_xid(std::string_view field, Xid xid, OffsetNumber item);
    void check_xids(TupleView tuple, OffsetNumber item);
    void check_values(TupleView tuple, ItemPointer place);
    void check_stored_value(TupleView tuple, ItemPointer place, const AttributeValue& value);
    /// The item that a HOT update has made of this one; 0 if there is none on the page.
    OffsetNumber successor_of(PageView page, TupleView tuple, BlockNumber block);
    void check_chains(PageView page, BlockNumber block);

    const CheckSetting* setting_;
    RelationPasses* passes_;
    Oid toast_table_;
    TableMarks marks_;
    RowJudge* judge_;
    std::optional<RowCutter> cutter_;
    std::vector<AttributeValue> values_;
    ToastReader toast_;
    ItemPointer recent_loss_;
    /// Null where the page in hand may be ahead of pg_control.
    const Checkpoint* counters_ = nullptr;
    std::optional<Fault> fault_;
    std::size_t fault_count_ = 0;
};

}  // namespace walkit
