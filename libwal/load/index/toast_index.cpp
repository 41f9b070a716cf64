#include "libwal/load/index/toast_index.h"

#include <algorithm>

#include "heapfile/index/btree_file.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

std::array<SystemIndexKey::Value, 2> toast_key_values(ToastKey key) {
    return {key.value, static_cast<Oid>(key.chunk)};
}

}  // namespace

ToastIndexWriter::ToastIndexWriter(StagedFork& fork, LogWriter* log, Xid xid)
    : fork_(fork),
      log_(log),
      xid_(xid),
      next_block_(BlockNumber{fork.old_block_count()}),
      first_unpublished_(next_block_),
      columns_(toast_key_values({})) {
    try {
        find_highest_value();
    } catch (const DataError& error) {
        refuse(error);
    }
}

void ToastIndexWriter::refuse(const DataError& cause) const {
    throw Error("the TOAST index {} cannot be extended: {}; run REINDEX TABLE first",
                fork_.locator(), cause.what());
}

// The last leaf may be empty, so the pivots above it count too.
void ToastIndexWriter::find_highest_value() {
    const BtreeMeta meta = btree_meta_of(page(btree_no_page));
    BlockNumber block = meta.root;
    for (std::uint32_t level = meta.level + 1; meta.root != btree_no_page && level-- > 0;) {
        const PageView content = page(block);
        if (btree_special_of(content, level).next != btree_no_page) {
            throw DataError("block {} is not the last page of level {}", block, level);
        }
        if (content.item_count() > 0) {
            const IndexTuple last = btree_item(content, content.item_count());
            Cursor key(last.bytes().subspan(IndexTuple::header_size));
            highest_old_value_ =
                std::max(highest_old_value_, key.at_end() ? Oid{} : key.read<Oid>());
            block = last.address().block;
        }
    }
}

Page ToastIndexWriter::page(BlockNumber block) {
    auto found = pages_.find(block);
    if (found == pages_.end()) {
        found = pages_.emplace(block, fork_.read_old(block)).first;
    }
    return found->second.page();
}

BlockNumber ToastIndexWriter::extend() {
    next_block_ = next_block_ + 1;
    return BlockNumber{raw(next_block_) - 1};
}

void ToastIndexWriter::add(ToastKey key, ItemPointer row) {
    try {
        for (const BlockNumber block : columns_.insert(*this, toast_key_values(key), row).changed) {
            if (std::ranges::count(changed_, block) == 0) {
                changed_.push_back(block);
            }
        }
    } catch (const DataError& error) {
        refuse(error);
    }
    if (changed_.size() + most_pages_per_insertion > part_id::max_block) {
        publish();
    }
}

void ToastIndexWriter::publish() {
    // New pages go first, and then the others from the leaves up: a reader on a standby must find
    // no link to a page that is not there.
    std::ranges::sort(changed_, {}, [&](BlockNumber block) {
        return std::tuple(block < first_unpublished_, block == btree_no_page,
                          special_area<BtreeSpecial>(page(block)).level, block);
    });
    std::vector<NewBlock> images;
    images.reserve(changed_.size());
    for (const BlockNumber block : changed_) {
        const Page content = page(block);
        std::ranges::fill(content.slice(content.lower(), content.hole_size()), Byte{0});
        images.push_back({.id = static_cast<std::uint8_t>(images.size()),
                          .page = {fork_.locator(), Fork::main, block},
                          .image = content});
    }
    if (log_ != nullptr && !images.empty()) {
        log_->append({RmgrId::xlog, xlog_opcode::fpi, xid_, images});
    }
    for (const BlockNumber block : changed_) {
        if (log_ != nullptr) {
            page(block).set_lsn(log_->end());
        }
        PageBuffer copy = pages_.at(block);
        fork_.write(block, copy.bytes);
        if (special_area<BtreeSpecial>(copy.page()).next != btree_no_page) {
            pages_.erase(block);
        }
    }
    changed_.clear();
    first_unpublished_ = next_block_;
}

}  // namespace walkit
