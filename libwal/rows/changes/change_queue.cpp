#include "libwal/rows/changes/change_queue.h"

#include <queue>

namespace walkit {
namespace {

ChangeHead head_at(const Spool& spool, std::uint64_t offset) {
    std::array<Byte, sizeof(ChangeHead)> bytes;
    spool.read(offset, bytes);
    return load<ChangeHead>(bytes.data());
}

}  // namespace

void ChangeQueue::add(const ChangeHead& head, Bytes old_tuple, Bytes new_tuple) {
    if (recent_ == nullptr || recent_writer_ != head.writer) {
        recent_ = &open_.of(head.writer, *space_);
        recent_writer_ = head.writer;
    }
    recent_->append(bytes_of(head));
    recent_->append(old_tuple);
    recent_->append(new_tuple);
}

void ChangeQueue::restart() {
    recent_ = nullptr;
    for (const Xid xid : open_.unprepared()) {
        open_.take(xid, [](Xid /*xid*/, Spool& /*changes*/) {});
    }
}

void ChangeQueue::discard(const TransactionEnd& end) {
    recent_ = nullptr;
    open_.take(end, [](Xid /*xid*/, Spool& /*changes*/) {});
}

void ChangeQueue::commit(const TransactionEnd& end, Lsn lsn,
                         std::span<const CatalogHistory::Truncation> truncations) {
    recent_ = nullptr;
    open_.take(end, [&](Xid /*xid*/, Spool& changes) { parts_.push_back(std::move(changes)); });
    if (!truncations.empty()) {
        Spool& part = parts_.emplace_back(*space_);
        for (const CatalogHistory::Truncation& cut : truncations) {
            part.append(bytes_of(ChangeHead{.lsn = cut.lsn,
                                            .file = {{}, cut.database, cut.table},
                                            .writer = end.xid,
                                            .kind = ChangeKind::truncate}));
        }
    }
    ready_.append(bytes_of(ChangeHead{.old_size = sizeof(Commit), .opens_transaction = true}));
    ready_.append(bytes_of(Commit{end.xid, end.time, lsn}));
    if (parts_.size() == 1) {
        copy_to_ready(parts_.front(), 0, parts_.front().size());
    } else {
        merge(parts_);
    }
    parts_.clear();
}

/// A transaction and its subtransactions take turns, so their changes are put in log order.
void ChangeQueue::merge(std::vector<Spool>& parts) {
    using Next =
        std::tuple<Lsn, std::size_t, std::uint64_t>;  // Of a change, its part and its offset.
    std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
    for (std::size_t index = 0; index < parts.size(); ++index) {
        queue.emplace(head_at(parts[index], 0).lsn, index, 0);
    }
    while (!queue.empty()) {
        const auto [lsn, index, offset] = queue.top();
        queue.pop();
        Spool& part = parts[index];
        const std::uint64_t end =
            queue.empty() ? part.size() : offset + head_at(part, offset).whole_size();
        copy_to_ready(part, offset, end - offset);
        if (end < part.size()) {
            queue.emplace(head_at(part, end).lsn, index, end);
        } else {
            part.clear();
        }
    }
}

void ChangeQueue::copy_to_ready(const Spool& from, std::uint64_t offset, std::uint64_t size) {
    buffer_.resize(64 << 10);
    for (std::uint64_t done = 0; done < size; done += buffer_.size()) {
        const MutableBytes piece =
            MutableBytes(buffer_).first(std::min<std::uint64_t>(buffer_.size(), size - done));
        from.read(offset + done, piece);
        ready_.append(piece);
    }
}

}  // namespace walkit
