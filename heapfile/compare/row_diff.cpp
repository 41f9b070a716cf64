#include "heapfile/compare/row_diff.h"

namespace walkit {
namespace {

std::optional<TupleView> stored_tuple(const PageFields& page, OffsetNumber item) {
    if (page.kind() != PageKind::heap || item > page.item_count() ||
        page.page().line_pointer(item).state != ItemState::normal ||
        page.storage(item).size() < tuple_header_size) {
        return std::nullopt;
    }
    return TupleView(page.storage(item));
}

/// Nothing if the other side has the row too, or may have it.
std::optional<std::string> label_of_lone_row(TupleView row, std::optional<TupleView> other,
                                             RowJudge& other_judge, ItemPointer place,
                                             std::size_t side) {
    const char here = "AB"[side];
    const char there = "BA"[side];
    if (other && other->xmin() == row.xmin()) {
        const RowFate fate = other_judge.fate_of(*other);
        if (fate.is_live() || fate.is_unknown()) {
            return std::nullopt;
        }
        if (fate.removed == RowFate::Step::done) {
            return fmt::format("{} in {}", other->ctid() == place ? "deleted" : "updated", there);
        }
    }
    return fmt::format("only in {}", here);
}

}  // namespace

void add_lone_rows(const std::array<PageView, 2>& pages, const PageContext& context,
                   const std::array<RowJudge*, 2>& judges, std::size_t most, Finding& finding) {
    const std::array sides{PageFields(pages[0], context), PageFields(pages[1], context)};
    for (std::size_t side = 0; side < 2; ++side) {
        const PageFields& page = sides.at(side);
        const OffsetNumber last = finding.item != 0 ? finding.item : page.item_count();
        for (OffsetNumber item = std::max<OffsetNumber>(finding.item, 1); item <= last; ++item) {
            const std::optional<TupleView> row = stored_tuple(page, item);
            if (!row || !judges.at(side)->fate_of(*row).is_live()) {
                continue;
            }
            std::optional<std::string> label =
                label_of_lone_row(*row, stored_tuple(sides.at(1 - side), item),
                                  *judges.at(1 - side), {context.block, item}, side);
            if (!label) {
                continue;
            }
            ++finding.row_count;
            if (finding.rows.size() < most) {
                if (std::optional<ShownRow> shown = show_row(page, item)) {
                    shown->label = std::move(*label);
                    finding.rows.push_back(std::move(*shown));
                }
            }
        }
    }
}

}  // namespace walkit
