#include "libwal/load/write/catalog_index.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/index/btree_page.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/btree/btree_records.h"

namespace walkit {
namespace {

/// A pivot's offset holds its number of key columns, and this bit if it ends with an address.
constexpr OffsetNumber pivot_with_address = 0x1000;
constexpr OffsetNumber pivot_column_mask = 0x0FFF;
/// A split of every level must fit into one record.
constexpr std::uint32_t tallest_catalog_tree = 8;

using ItemList = std::vector<ByteVector>;

ByteVector owned(Bytes bytes) {
    return {bytes.begin(), bytes.end()};
}

void set_item_info(ByteVector& item, std::uint16_t flags) {
    store(&item[IndexTuple::info_position], static_cast<std::uint16_t>(item.size() | flags));
}

ByteVector make_leaf_item(const CatalogKey& key, ItemPointer row) {
    ByteVector item(IndexTuple::header_size);
    row.store_to(item.data());
    std::uint16_t flags = 0;
    for (const auto& column : key) {
        if (const auto* name = std::get_if<std::string>(&column)) {
            append(item, as_bytes(*name));
            item.push_back(0);
            flags = index_tuple_info::has_variable_widths;
        } else {
            item.resize(align_up(item.size(), sizeof(Oid)));
            append_value(item, std::get<Oid>(column));
        }
    }
    item.resize(max_align(item.size()));
    set_item_info(item, flags);
    return item;
}

/// A pivot without any key, as the first item of an inner page is.
ByteVector make_first_downlink(BlockNumber child) {
    ByteVector item(IndexTuple::header_size);
    ItemPointer{child, 0}.store_to(item.data());
    set_item_info(item, index_tuple_info::method_bit);
    return item;
}

ItemPointer highest_address(const BtreeLeafTuple& tuple) {
    return ItemPointer::load_from(tuple.addresses.last(ItemPointer::stored_size).data());
}

class CatalogInsertion {
public:
    CatalogInsertion(PageEditor& pages, const Locator& index, const CatalogKey& key,
                     ItemPointer row)
        : pages_(pages), index_(index), key_(key), row_(row), item_(make_leaf_item(key, row)) {}

    void run(Xid xid) {
        descend();
        const auto [leaf, offset] = path_.back();
        const Page page = page_at(leaf);
        const OffsetNumber first = special_area<BtreeSpecial>(page).first_data_item();
        const auto before = static_cast<OffsetNumber>(offset - 1);
        const bool is_inside_list = offset > first && lies_within(IndexTuple(page.item(before)));
        if (!is_inside_list && page.free_space() >= item_.size()) {
            add_item(page, offset, item_);
            const PageEditor::Change change{id_of(leaf), item_};
            pages_.log({.rmgr = RmgrId::btree,
                        .info = btree_opcode::insert_leaf,
                        .xid = xid,
                        .main_data = bytes_of(path_.back().second)},
                       {&change, 1});
            return;
        }
        ItemList items = data_items(page);
        items.insert(items.begin() + (offset - first), item_);
        if (is_inside_list) {
            cut_posting_list(items, before - first);
        }
        rewrite_path(std::move(items));
        pages_.log_images(xid, changed_);
    }

private:
    PageId id_of(BlockNumber block) const { return {index_, Fork::main, block}; }
    Page page_at(BlockNumber block) { return pages_.page(id_of(block)); }

    /// Compares the first `columns` of two tuples.
    std::strong_ordering compare_keys(Bytes left, Bytes right, std::size_t columns) const {
        std::array<Cursor, 2> sides{Cursor(left), Cursor(right)};
        for (Cursor& side : sides) {
            side.skip(IndexTuple::header_size);
        }
        auto order = std::strong_ordering::equal;
        for (std::size_t at = 0; at < std::min(columns, key_.size()) && std::is_eq(order); ++at) {
            if (std::holds_alternative<Oid>(key_[at])) {
                sides[0].align(sizeof(Oid));
                sides[1].align(sizeof(Oid));
                order = sides[0].read<Oid>() <=> sides[1].read<Oid>();
            } else {
                order = sides[0].read_c_string() <=> sides[1].read_c_string();
            }
        }
        return order;
    }

    /// What a pivot leaves out counts as lower than anything.
    bool follows_pivot(IndexTuple pivot) const {
        const OffsetNumber shape = pivot.address().offset;
        const auto order = compare_keys(item_, pivot.bytes(), shape & pivot_column_mask);
        if (std::is_neq(order) || (shape & pivot_with_address) == 0) {
            return std::is_gteq(order);
        }
        return row_ > ItemPointer::load_from(pivot.bytes().last(ItemPointer::stored_size).data());
    }

    bool follows_leaf_item(IndexTuple item) const {
        const BtreeLeafTuple tuple = BtreeLeafTuple::parse(item);
        const auto order = compare_keys(item_, tuple.key, key_.size());
        return std::is_neq(order) ? std::is_gt(order)
                                  : row_ > ItemPointer::load_from(tuple.addresses.data());
    }

    bool lies_within(IndexTuple item) const {
        const BtreeLeafTuple tuple = BtreeLeafTuple::parse(item);
        return std::is_eq(compare_keys(item_, tuple.key, key_.size())) &&
               row_ < highest_address(tuple);
    }

    void descend() {
        const auto meta = metapage_data<BtreeMeta>(page_at(btree_no_page));
        if (meta.magic != btree_magic || meta.version != 4 || meta.root == btree_no_page ||
            meta.level > tallest_catalog_tree) {
            throw DataError("its metapage is not that of a filled B-tree of version 4");
        }
        BlockNumber block = meta.root;
        for (std::uint32_t level = meta.level;; --level) {
            const PageView page = page_at(block);
            page.require_sound_bounds();
            const auto special = special_area<BtreeSpecial>(page);
            constexpr std::uint16_t unusable = btree_flag::deleted | btree_flag::half_dead |
                                               btree_flag::incomplete_split | btree_flag::meta;
            if (special.level != level || (special.flags & unusable) != 0 ||
                (special.next != btree_no_page &&
                 follows_pivot(IndexTuple(page.item(btree_high_key))))) {
                throw DataError("block {} is not where its parent says", block);
            }
            OffsetNumber offset = special.first_data_item();
            while (offset <= page.item_count() &&
                   (level == 0 ? follows_leaf_item(IndexTuple(page.item(offset)))
                               : follows_pivot(IndexTuple(page.item(offset))))) {
                ++offset;
            }
            path_.emplace_back(block, offset);
            if (level == 0) {
                return;
            }
            block = IndexTuple(page.item(static_cast<OffsetNumber>(offset - 1))).address().block;
        }
    }

    static ItemList data_items(PageView page) {
        ItemList items;
        for (OffsetNumber offset = special_area<BtreeSpecial>(page).first_data_item();
             offset <= page.item_count(); ++offset) {
            items.push_back(owned(IndexTuple(page.item(offset)).bytes()));
        }
        return items;
    }

    /// The new item follows the list at `at`. The list's higher addresses move behind it.
    void cut_posting_list(ItemList& items, std::size_t at) const {
        const ByteVector whole = items[at];
        const BtreeLeafTuple list = BtreeLeafTuple::parse(IndexTuple(whole));
        std::size_t lower = 1;
        while (ItemPointer::load_from(list.address_range(lower, lower + 1).data()) < row_) {
            ++lower;
        }
        const auto part = [&](std::size_t first, std::size_t end) {
            BtreeLeafBuilder builder(list.key);
            builder.add_addresses(list.address_range(first, end));
            return owned(builder.finish());
        };
        items[at] = part(0, lower);
        items.insert(items.begin() + static_cast<std::ptrdiff_t>(at + 2),
                     part(lower, list.address_count()));
    }

    ByteVector pivot_between(Bytes left, Bytes right) const {
        const BtreeLeafTuple last = BtreeLeafTuple::parse(IndexTuple(left));
        ByteVector pivot = owned(BtreeLeafTuple::parse(IndexTuple(right)).key);
        auto shape = static_cast<OffsetNumber>(key_.size());
        if (std::is_eq(compare_keys(last.key, pivot, key_.size()))) {
            pivot.resize(pivot.size() + max_align(ItemPointer::stored_size));
            highest_address(last).store_to(&pivot[pivot.size() - ItemPointer::stored_size]);
            shape |= pivot_with_address;
        }
        ItemPointer{btree_no_page, shape}.store_to(pivot.data());
        set_item_info(pivot, (IndexTuple(right).info() & index_tuple_info::has_variable_widths) |
                                 index_tuple_info::method_bit);
        return pivot;
    }

    void fill(BlockNumber block, BtreeSpecial special, Bytes high_key,
              std::span<const ByteVector> items) {
        const Page page = page_at(block);
        special.flags &= btree_flag::leaf | btree_flag::root;
        special.cycle_id = 0;
        init_index_page(page, special);
        if (special.next != btree_no_page) {
            append_item(page, high_key);
        }
        for (const ByteVector& item : items) {
            append_item(page, item);
        }
        changed_.push_back(id_of(block));
    }

    /// Gives a page these items, and splits it if they do not fit. Returns the new downlink then.
    std::optional<ByteVector> rewrite(BlockNumber block, ItemList items) {
        const PageView page = page_at(block);
        auto special = special_area<BtreeSpecial>(page);
        const ByteVector high_key =
            special.next == btree_no_page ? ByteVector() : owned(page.item(btree_high_key));
        std::size_t total = 0;
        for (const ByteVector& item : items) {
            total += item.size() + line_pointer_size;
        }
        if (page_header_size + high_key.size() + line_pointer_size + total <= page.special()) {
            fill(block, special, high_key, items);
            return std::nullopt;
        }
        std::size_t kept = 0;
        for (std::size_t size = 0; size < total / 2 && kept + 1 < items.size(); ++kept) {
            size += items[kept].size() + line_pointer_size;
        }
        if (kept == 0) {
            throw DataError("block {} has an item that no page can hold", block);
        }
        ByteVector pivot =
            special.level == 0 ? pivot_between(items[kept - 1], items[kept]) : items[kept];
        if (special.level > 0) {
            items[kept] = make_first_downlink(IndexTuple(pivot).address().block);
        }
        const BlockNumber right = pages_.extend(index_).block;
        special.flags &= btree_flag::leaf;
        fill(right, {block, special.next, special.level, special.flags}, high_key,
             std::span(items).subspan(kept));
        fill(block, {special.previous, right, special.level, special.flags}, pivot,
             std::span(items).first(kept));
        if (special.next != btree_no_page) {
            page_at(special.next).require_sound_bounds();
            edit_special_area<BtreeSpecial>(page_at(special.next),
                                            [&](auto& sibling) { sibling.previous = right; });
            changed_.push_back(id_of(special.next));
        }
        set_downlink(pivot, right);
        return pivot;
    }

    void rewrite_path(ItemList items) {
        auto meta = metapage_data<BtreeMeta>(page_at(btree_no_page));
        bool moves_root = false;
        for (auto step = path_.rbegin(); step != path_.rend(); ++step) {
            const std::optional<ByteVector> downlink = rewrite(step->first, items);
            if (!downlink) {
                break;
            }
            moves_root = moves_root || step->first == meta.fast_root || step->first == meta.root;
            if (const auto parent = std::next(step); parent != path_.rend()) {
                const PageView page = page_at(parent->first);
                items = data_items(page);
                items.insert(items.begin() + (parent->second -
                                              special_area<BtreeSpecial>(page).first_data_item()),
                             *downlink);
            } else {
                items = {make_first_downlink(meta.root), *downlink};
                meta.root = pages_.extend(index_).block;
                fill(meta.root, {.level = ++meta.level, .flags = btree_flag::root}, {}, items);
            }
        }
        if (moves_root) {
            meta.fast_root = meta.root;
            meta.fast_level = meta.level;
            set_metapage_data(page_at(btree_no_page), meta);
            changed_.push_back(id_of(btree_no_page));
        }
    }

    PageEditor& pages_;
    const Locator& index_;
    const CatalogKey& key_;
    ItemPointer row_;
    ByteVector item_;
    /// From the root down: each page, and the offset at which it would get a new item.
    std::vector<std::pair<BlockNumber, OffsetNumber>> path_;
    /// In an order that never leads a reader on a standby to a page before it is there.
    std::vector<PageId> changed_;
};

}  // namespace

void insert_into_catalog_index(PageEditor& pages, const Locator& index, const CatalogKey& key,
                               ItemPointer row, Xid xid) {
    try {
        CatalogInsertion(pages, index, key, row).run(xid);
    } catch (const DataError& error) {
        throw DataError("the catalog index {} cannot be extended: {}; run REINDEX SYSTEM first",
                        index, error.what());
    }
}

}  // namespace walkit
