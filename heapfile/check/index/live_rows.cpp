#include "heapfile/check/index/live_rows.h"

#include <set>

#include "heapfile/check/index/entry_hash.h"
#include "heapfile/cluster/status/hot_chain.h"
#include "heapfile/index/page_kind.h"

namespace walkit {

IndexedTable::IndexedTable(const DataDirectory& directory, const Table& table,
                           std::vector<CoveringIndex> indexes, std::size_t memory)
    : directory_(directory), table_(table), indexes_(std::move(indexes)), memory_(memory) {
    std::set<std::size_t> used;
    for (const CoveringIndex& index : indexes_) {
        for (const KeyColumn& column : index.key->columns) {
            if (column.table_column) {
                used.insert(*column.table_column);
            }
        }
        if (index.condition != nullptr) {
            used.insert(index.condition->columns.begin(), index.condition->columns.end());
        }
    }
    std::ranges::copy_if(used, std::back_inserter(wide_columns_),
                         [&](std::size_t column) { return table.columns[column].length == -1; });
}

const ToastDirectory* IndexedTable::toast() {
    std::call_once(has_toast_, [&] {
        if (table_.toast) {
            WorkerPool alone(1);
            toast_.emplace(directory_.fs(), directory_.relation_path(*table_.toast),
                           directory_.control().has_checksums, toast_space_.emplace(memory_),
                           alone);
        }
    });
    return toast_ ? &*toast_ : nullptr;
}

LiveRowReader::LiveRowReader(IndexedTable& table)
    : table_(table),
      judge_(table.directory_),
      values_(table.table_.columns.size()),
      expanded_(values_.size()),
      entries_(table.indexes_.size()) {
    evaluation_.row = values_;
}

bool LiveRowReader::read(BlockNumber block, PageView page) {
    unread_rows_ = 0;
    for (std::vector<Entry>& entries : entries_) {
        entries.clear();
    }
    if (page_kind(page) > PageKind::heap || page.item_count() > max_heap_tuples) {
        return false;
    }
    marks_.resize(page.item_count());
    for (OffsetNumber root = 1; root <= page.item_count(); ++root) {
        try {
            marks_[root - 1] = read_item(block, page, root);
        } catch (const IoError&) {
            throw;
        } catch (const Error& error) {
            marks_[root - 1] = ItemMark::not_live;
            note_unread(error.what());
            for (std::vector<Entry>& entries : entries_) {
                std::erase_if(entries, [&](const Entry& entry) { return entry.root == root; });
            }
        }
    }
    return true;
}

void LiveRowReader::note_unread(std::string cause) {
    if (unread_rows_++ == 0) {
        first_cause_ = std::move(cause);
    }
}

ItemMark LiveRowReader::read_item(BlockNumber block, PageView page, OffsetNumber root) {
    // Most rows have no chain to follow.
    if (const LinePointer pointer = page.line_pointer(root); pointer.state == ItemState::normal) {
        const TupleView tuple(page.slice(pointer.offset, pointer.length));
        if ((tuple.infomask2() & infomask2::heap_only) == 0 && judge_.fate_of(tuple).is_live()) {
            add_entries(tuple, {block, root});
            return ItemMark::live;
        }
    }
    const ChainMember row = follow_hot_chain(page, root, judge_);
    if (row.offset == 0) {
        const ItemState state = page.line_pointer(root).state;
        const bool is_root = state == ItemState::normal
                                 ? (tuple_at(page, root).infomask2() & infomask2::heap_only) == 0
                                 : state != ItemState::unused;
        return is_root ? ItemMark::not_live : ItemMark::nothing;
    }
    if (!row.fate.is_live()) {
        if (row.fate.is_unknown()) {
            note_unread(to_string(judge_.why_unknown(tuple_at(page, row.offset))));
        }
        return ItemMark::not_live;
    }
    add_entries(tuple_at(page, row.offset), {block, root});
    return ItemMark::live;
}

void LiveRowReader::add_entries(TupleView tuple, ItemPointer root) {
    if (entries_.empty()) {
        return;
    }
    table_.table_.cutter.cut(tuple, values_);
    for (const std::size_t column : table_.wide_columns_) {
        AttributeValue& value = values_[column];
        if (value.form != VarlenaForm::plain) [[unlikely]] {
            ToastReader reader(value.form == VarlenaForm::external ? table_.toast() : nullptr);
            const Bytes plain = reader.payload_of(value);
            expanded_[column].assign(plain.begin(), plain.end());
            value = {expanded_[column], false};
        }
    }
    for (std::size_t at = 0; at < entries_.size(); ++at) {
        const CoveringIndex& index = table_.indexes_[at];
        if (index.condition != nullptr) {
            evaluation_.forget_results();
            if (!index.condition->test(evaluation_).value_or(false)) {
                continue;
            }
        }
        Entry& entry = entries_[at].emplace_back();
        entry.root = root.offset;
        entry.hash = KeyHash::of_row(*index.key, values_).with(root);
    }
}

}  // namespace walkit
