#include "libwal/rows/undo/net_rows.h"

#include <algorithm>

#include "heapfile/io/digest.h"

namespace walkit {

std::span<const std::size_t> usable_key(const UndoTable& table, const RowImage& row) {
    const std::size_t known = row.version().table->columns.size();
    const bool is_usable = std::ranges::all_of(table.key, [&](std::size_t column) {
        return column < known && !row.stored(column).is_null;
    });
    return is_usable ? std::span(table.key) : std::span<const std::size_t>();
}

std::string NetRows::identity_of(const UndoTable& table, RowImage& row) {
    const std::span<const std::size_t> key = usable_key(table, row);
    std::string identity(as_text(bytes_of(table.table->relation->row.oid)));
    for (const std::size_t column : key.empty() ? std::span(row.version().columns) : key) {
        const std::optional<Bytes> payload = row.payload(column);
        identity
            .append(as_text(bytes_of(static_cast<std::int32_t>(payload ? payload->size() : -1))))
            .append(as_text(payload.value_or(Bytes())));
    }
    constexpr std::size_t longest = 256;
    if (identity.size() <= longest) {
        return identity;
    }
    Digest digest(DigestKind::sha256);
    digest.add(as_bytes(identity));
    return digest.finish_hex();
}

bool NetRows::is_as_left(const NetRow& row, RowImage& old_row) {
    earlier_.load(*row.after.version, row.after.tuple);
    const TableVersion& version = old_row.version();
    const auto is_same = [&](std::size_t column) {
        return earlier_.version().table->columns[column].type ==
                   version.table->columns[column].type &&
               earlier_.has_same_value(column, old_row, column);
    };
    return row.after.version->columns == version.columns &&
           std::ranges::all_of(version.columns, is_same);
}

/// Equal rows may be many. The old version is one that its own writer left, or else one that was
/// written before it.
NetRow* NetRows::take_earlier(const std::string& identity, Xid writer, RowImage& old_row) {
    const auto same = existing_.find(identity);
    if (same == existing_.end()) {
        return nullptr;
    }
    std::multimap<Xid, NetRow*>& by_writer = same->second;
    auto found = by_writer.find(writer);
    if (found == by_writer.end() && precedes(by_writer.begin()->first, writer)) {
        found = by_writer.begin();
    }
    // Under a deferrable key, they need not be equal.
    while (found != by_writer.end() && !is_as_left(*found->second, old_row)) {
        ++found;
    }
    if (found == by_writer.end()) {
        return nullptr;
    }
    NetRow* const row = found->second;
    by_writer.erase(found);
    if (by_writer.empty()) {
        existing_.erase(same);
    }
    return row;
}

NetRow* NetRows::take_moved_row(const RowChange& change) {
    if (change.moved_from == Lsn::invalid) {
        return nullptr;
    }
    if (moving_ == nullptr || moving_from_ != change.moved_from) {
        throw DataError("{}", half_move_refusal);
    }
    return std::exchange(moving_, nullptr);
}

bool NetRows::add(const RowChange& change, const UndoTable& table, ChangeImages& images) {
    const std::string new_identity = change.has_new() ? identity_of(table, images.new_row) : "";
    NetRow* row = take_moved_row(change);
    if (change.has_old()) {
        const std::string identity = identity_of(table, images.old_row);
        row = take_earlier(identity, TupleView(change.old_tuple).xmin(), images.old_row);
        if (row == nullptr && existing_.contains(identity) && !table.key_is_deferrable &&
            !usable_key(table, images.old_row).empty()) {
            return false;
        }
    }
    if (row == nullptr) {
        row = &rows_.emplace_back();
        if (change.has_old()) {
            row->before = {
                &table, change.version, {change.old_tuple.begin(), change.old_tuple.end()}};
        }
        constexpr std::size_t bookkeeping = sizeof(NetRow) + 200;
        memory_ += bookkeeping + change.old_tuple.size() + new_identity.size();
    }
    memory_ = memory_ + change.new_tuple.size() - row->after.tuple.size();
    row->after = {};
    if (change.has_new()) {
        row->after = {&table, change.version, {change.new_tuple.begin(), change.new_tuple.end()}};
        existing_[new_identity].emplace(change.head.writer, row);
    }
    row->writer = change.head.writer;
    row->file = change.head.file;
    row->is_moving = change.head.moves_partition;
    if (row->is_moving) {
        moving_ = row;
        moving_from_ = change.head.lsn;
    }
    return true;
}

std::uint64_t NetRows::truncate(const UndoTable& table) {
    std::uint64_t count = 0;
    std::erase_if(existing_, [&](const auto& entry) {
        if (entry.second.begin()->second->after.now != &table) {
            return false;
        }
        for (const auto& [writer, row] : entry.second) {
            count += row->before.now != nullptr ? 1 : 0;
            *row = {};
        }
        return true;
    });
    return count;
}

void NetRows::clear() {
    rows_.clear();
    existing_.clear();
    moving_ = nullptr;
    memory_ = 0;
}

}  // namespace walkit
