#include "libwal/load/index/toast_index.h"

#include <algorithm>
#include <iterator>

#include "heapfile/base/error.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

/// The first version whose keys are made unique by the heap address.
constexpr std::uint32_t current_btree_version = 4;
/// Far above what 2^32 pages can reach, and low enough for one record to hold the right edge.
constexpr std::uint32_t max_btree_level = 12;
constexpr std::size_t toast_entry_size = IndexTuple::header_size + sizeof(ToastKey);

/// On a leaf, `address` is the row's. A pivot has its child there, and the number of key columns.
ByteVector make_entry(ItemPointer address, Bytes key, bool is_pivot) {
    ByteVector entry(IndexTuple::header_size);
    address.store_to(entry.data());
    store(&entry[IndexTuple::info_position],
          static_cast<std::uint16_t>((entry.size() + key.size()) |
                                     (is_pivot ? index_tuple_info::method_bit : 0)));
    append(entry, key);
    return entry;
}

/// The first item of an inner page has no key: it stands for everything below the second.
ByteVector make_lowest_pivot(BlockNumber child) {
    return make_entry({child, 0}, {}, true);
}

Bytes key_bytes(Bytes entry) {
    Cursor in(entry);
    in.skip(IndexTuple::header_size);
    return in.read_bytes(sizeof(ToastKey));
}

}  // namespace

ToastIndexWriter::ToastIndexWriter(StagedFork& fork, LogWriter* log, Xid xid)
    : fork_(fork),
      log_(log),
      xid_(xid),
      next_block_(BlockNumber{fork.old_block_count()}),
      metapage_{fork.read_old(btree_no_page), btree_no_page},
      first_unpublished_(next_block_) {
    try {
        read_right_edge();
    } catch (const DataError& error) {
        throw Error("the TOAST index {} cannot be extended: {}; run REINDEX TABLE first",
                    fork.locator(), error.what());
    }
}

void ToastIndexWriter::read_right_edge() {
    const auto meta = metapage_data<BtreeMeta>(metapage_.buffer.page());
    if (meta.magic != btree_magic || meta.version != current_btree_version ||
        meta.level > max_btree_level) {
        throw DataError("it is not a B-tree of version {}", current_btree_version);
    }
    BlockNumber block = meta.root;
    for (std::uint32_t level = meta.level; meta.root != btree_no_page; --level) {
        const PageView page =
            right_edge_.emplace_front(NumberedPage{fork_.read_old(block), block}).buffer.page();
        page.require_sound_bounds();
        const auto special = special_area<BtreeSpecial>(page);
        constexpr std::uint16_t unusable = btree_flag::deleted | btree_flag::half_dead |
                                           btree_flag::incomplete_split | btree_flag::meta;
        if (special.next != btree_no_page || special.level != level ||
            (special.flags & unusable) != 0) {
            throw DataError("block {} is not the last page of level {}", block, level);
        }
        const Bytes last =
            level > 0 || page.item_count() > 0 ? page.item(page.item_count()) : Bytes();
        if (last.size() > IndexTuple::header_size) {
            highest_old_value_ =
                std::max(highest_old_value_, load<ToastKey>(key_bytes(last).data()).value);
        }
        if (level == 0) {
            break;
        }
        block = IndexTuple(last).address().block;
    }
}

ToastIndexWriter::NumberedPage ToastIndexWriter::new_page(std::uint32_t level) {
    NumberedPage page{.block = next_block_};
    next_block_ = next_block_ + 1;
    init_index_page(
        page.buffer.page(),
        BtreeSpecial{.level = level, .flags = level == 0 ? btree_flag::leaf : std::uint16_t{0}});
    return page;
}

void ToastIndexWriter::add(ToastKey key, ItemPointer row) {
    if (right_edge_.empty()) {
        right_edge_.push_back(new_page(0));
    }
    ByteVector item = make_entry(row, bytes_of(key), false);
    for (std::uint32_t level = 0;; ++level) {
        const Page page = right_edge_[level].buffer.page();
        // Room for a high key stays free.
        if (page.free_space() >= item.size() + line_pointer_size + toast_entry_size) {
            append_item(page, item);
            if (level > 0) {
                publish();
            }
            return;
        }
        if (level + 1 == right_edge_.size()) {
            right_edge_.push_back(new_page(level + 1));
            append_item(right_edge_.back().buffer.page(),
                        make_lowest_pivot(right_edge_[level].block));
        }
        item = split(level, item);
    }
}

ByteVector ToastIndexWriter::split(std::uint32_t level, Bytes item) {
    const NumberedPage full = right_edge_[level];
    const PageView page = full.buffer.page();
    std::vector<Bytes> items;
    for (OffsetNumber offset = 1; offset <= page.item_count(); ++offset) {
        items.push_back(IndexTuple(page.item(offset)).bytes());
    }
    items.push_back(item);
    // The last old item moves too, so that even a page that the server filled has room for its
    // high key. Dead rows may share its key, and equal keys stay together.
    std::size_t kept = std::max<std::size_t>(items.size(), 2) - 2;
    while (level == 0 && kept > 0 &&
           std::ranges::equal(key_bytes(items[kept - 1]), key_bytes(items[kept]))) {
        --kept;
    }
    if (kept == 0) {
        throw Error("block {} of the TOAST index {} cannot be split; run REINDEX TABLE first",
                    full.block, fork_.locator());
    }
    ByteVector pivot = level == 0 ? make_entry({btree_no_page, 2}, key_bytes(items[kept]), true)
                                  : ByteVector(items[kept].begin(), items[kept].end());

    NumberedPage& right = right_edge_[level] = new_page(level);
    edit_special_area<BtreeSpecial>(right.buffer.page(),
                                    [&](auto& special) { special.previous = full.block; });
    for (std::size_t index = kept; index < items.size(); ++index) {
        if (index == kept && level > 0) {
            append_item(right.buffer.page(),
                        make_lowest_pivot(IndexTuple(items[index]).address().block));
        } else {
            append_item(right.buffer.page(), items[index]);
        }
    }

    NumberedPage left{.block = full.block};
    auto special = special_area<BtreeSpecial>(page);
    special.next = right.block;
    special.flags &= btree_flag::leaf;
    init_index_page(left.buffer.page(), special);
    append_item(left.buffer.page(), pivot);
    for (const Bytes kept_item : std::span(items).first(kept)) {
        append_item(left.buffer.page(), kept_item);
    }
    left_halves_.push_back(left);

    set_downlink(pivot, right.block);
    return pivot;
}

void ToastIndexWriter::publish() {
    if (right_edge_.empty()) {
        return;
    }
    set_special_flags<BtreeSpecial>(right_edge_.back().buffer.page(), btree_flag::root, true);
    auto meta = metapage_data<BtreeMeta>(metapage_.buffer.page());
    meta.root = meta.fast_root = right_edge_.back().block;
    meta.level = meta.fast_level = static_cast<std::uint32_t>(right_edge_.size() - 1);
    set_metapage_data(metapage_.buffer.page(), meta);
    // New pages go first: a reader on a standby must find no link to a page that is not there.
    std::vector<NumberedPage> pages;
    for (const bool is_new : {true, false}) {
        const auto has_turn = [&](const NumberedPage& page) {
            return (page.block >= first_unpublished_) == is_new;
        };
        std::ranges::copy_if(left_halves_, std::back_inserter(pages), has_turn);
        std::ranges::copy_if(right_edge_, std::back_inserter(pages), has_turn);
    }
    pages.push_back(metapage_);
    left_halves_.clear();
    first_unpublished_ = next_block_;
    log_and_write(pages);
}

void ToastIndexWriter::log_and_write(std::span<NumberedPage> pages) {
    std::vector<NewBlock> images;
    for (NumberedPage& numbered : pages) {
        const Page page = numbered.buffer.page();
        std::ranges::fill(page.slice(page.lower(), page.hole_size()), Byte{0});
        images.push_back({.id = static_cast<std::uint8_t>(images.size()),
                          .page = {fork_.locator(), Fork::main, numbered.block},
                          .image = page});
    }
    if (log_ != nullptr) {
        log_->append({RmgrId::xlog, xlog_opcode::fpi, xid_, images});
    }
    for (NumberedPage& numbered : pages) {
        if (log_ != nullptr) {
            numbered.buffer.page().set_lsn(log_->end());
        }
        fork_.write(numbered.block, numbered.buffer.bytes);
    }
}

}  // namespace walkit
