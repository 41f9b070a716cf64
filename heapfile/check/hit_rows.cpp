#include "heapfile/check/hit_rows.h"

#include "heapfile/base/error.h"
#include "heapfile/index/btree_page.h"
#include "heapfile/inspect/shown_row.h"

namespace walkit {
namespace {

bool is_live_leaf(PageView page) {
    return page_kind(page) == PageKind::btree &&
           (special_area<BtreeSpecial>(page).flags &
            (btree_flag::leaf | btree_flag::deleted | btree_flag::half_dead)) == btree_flag::leaf;
}

}  // namespace

HitRows::HitRows(const CheckSetting& setting, const Catalog& catalog, const TypeCatalog& types,
                 const CheckedRelation& table, const IndexDefinition* key,
                 const StoredRelation* key_files)
    : setting_(&setting),
      table_(&table),
      key_files_(key_files),
      table_context_{.columns = catalog.columns(*table.relation), .types = &types} {
    if (key == nullptr) {
        return;
    }
    key_context_ = {.columns = catalog.columns(*key->relation), .types = &types};
    for (std::size_t index = 0; index < std::min(key->key_count, key_context_.columns.size());
         ++index) {
        const auto column = static_cast<std::size_t>(key->columns[index].table_column - 1);
        if (column < table_context_.columns.size()) {
            table_key_.push_back(table_context_.columns[column].name);
            index_key_.push_back(key_context_.columns[index].name);
        }
    }
}

void HitRows::add(Finding& finding, std::span<const ItemPointer> rows, std::uint64_t count) const {
    finding.row_count += count;
    PageBuffer buffer;
    for (const ItemPointer place : rows) {
        if (finding.rows.size() >= setting_->options->row_limit()) {
            return;
        }
        std::optional<ShownRow> row;
        if (!table_key_.empty()) {
            table_->fork(Fork::main).read(setting_->cluster->fs(), place.block, buffer.page());
            row = show_row(PageFields(buffer.page(), table_context_), place.offset, table_key_);
        }
        finding.rows.push_back(row.value_or(
            ShownRow{.values = {{"ctid", fmt::format("({},{})", place.block, place.offset)}}}));
    }
}

void HitRows::complete(std::span<Finding> findings) const {
    std::map<BlockNumber, BlockRun> runs;
    for (Finding& finding : findings) {
        if (finding.fork != Fork::main || finding.row_count != 0 || table_key_.empty()) {
            continue;
        }
        const bool is_unreadable = finding.problem == Problem::damaged_page ||
                                   finding.problem == Problem::damaged_row ||
                                   finding.problem == Problem::lost_page;
        if (!finding.block) {  // The file is missing or cut off.
            runs.try_emplace(BlockNumber{reachable_blocks(table_->fork(Fork::main))},
                             BlockRun{BlockNumber::invalid, &finding});
        } else if (is_unreadable) {
            runs.try_emplace(*finding.block,
                             BlockRun{finding.last_block.value_or(*finding.block), &finding});
        } else if (finding.item != 0) {
            const ItemPointer place{*finding.block, finding.item};
            add(finding, {&place, 1}, 1);
        }
    }
    if (!runs.empty() && key_files_ != nullptr) {
        add_from_index(runs);
    }
}

void HitRows::add_from_index(const std::map<BlockNumber, BlockRun>& runs) const {
    const auto visit_entry = [&](PageView page, OffsetNumber item) {
        const BtreeLeafTuple entry = BtreeLeafTuple::parse(IndexTuple(page.item(item)));
        for (std::size_t index = 0; index < entry.address_count(); ++index) {
            const BlockNumber block =
                ItemPointer::load_from(entry.address_range(index, index + 1).data()).block;
            auto run = runs.upper_bound(block);
            if (run == runs.begin() || (--run)->second.last < block) {
                continue;
            }
            Finding& finding = *run->second.finding;
            ++finding.row_count;
            if (finding.rows.size() < setting_->options->row_limit()) {
                if (auto row = show_row(PageFields(page, key_context_), item, index_key_)) {
                    for (std::size_t column = 0; column < row->values.size(); ++column) {
                        row->values[column].column = table_key_[column];
                    }
                    finding.rows.push_back(std::move(*row));
                }
            }
            return;
        }
    };
    BlockSpanReader reader;
    for (const auto& [segment, file] : (*key_files_)[Fork::main].segments) {
        reader.start(setting_->cluster->fs(), &file,
                     {0, Fork::main, segment, 0, file.block_count()});
        for (std::uint32_t index = 0; index < file.block_count(); ++index) {
            const PageView page = reader.page(index);
            if (!is_live_leaf(page)) {
                continue;
            }
            try {
                for (OffsetNumber item = special_area<BtreeSpecial>(page).first_data_item();
                     item <= page.item_count(); ++item) {
                    if (page.line_pointer(item).state == ItemState::normal) {
                        visit_entry(page, item);
                    }
                }
            } catch (const DataError&) {
                // The index has a finding of its own for this page.
            }
        }
    }
}

}  // namespace walkit
