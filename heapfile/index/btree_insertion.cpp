#include "heapfile/index/btree_insertion.h"

#include <algorithm>

#include "heapfile/index/btree_file.h"
#include "heapfile/index/btree_order.h"
#include "heapfile/page/items.h"

namespace walkit {
namespace {

using ItemList = std::vector<ByteVector>;

ByteVector owned(Bytes bytes) {
    return {bytes.begin(), bytes.end()};
}

BtreeLeafTuple leaf_tuple(Bytes item) {
    return BtreeLeafTuple::parse(IndexTuple(item));
}

ItemList data_items(PageView page) {
    ItemList items;
    for (OffsetNumber offset = special_area<BtreeSpecial>(page).first_data_item();
         offset <= page.item_count(); ++offset) {
        items.push_back(owned(btree_item(page, offset).bytes()));
    }
    return items;
}

class Inserter {
public:
    Inserter(EditableBtree& tree, const BtreeKey& key, Bytes tuple)
        : tree_(tree),
          key_(key),
          order_(key, btree_current_version),
          position_(order_.of_first(leaf_tuple(tuple))),
          meta_(btree_meta_of(tree.page(btree_no_page))),
          result_{tuple} {}

    BtreeInsertion run() && {
        if (meta_.version != btree_current_version || meta_.level > highest_insertable_level) {
            throw DataError("it is a B-tree of version {} with its root on level {}", meta_.version,
                            meta_.level);
        }
        if (meta_.root == btree_no_page) {
            add_root(0, {owned(result_.tuple)});
            return std::move(result_);
        }
        descend();
        const auto [leaf, offset] = path_.back();
        const Page page = tree_.page(leaf);
        const OffsetNumber first = special_area<BtreeSpecial>(page).first_data_item();
        const auto before = static_cast<OffsetNumber>(offset - 1);
        const bool is_inside_list =
            offset > first &&
            !follows(order_.of_last(BtreeLeafTuple::parse(btree_item(page, before))));
        if (!is_inside_list && page.free_space() >= result_.tuple.size()) {
            add_item(page, offset, result_.tuple);
            return {result_.tuple, {leaf}, offset};
        }
        ItemList items = data_items(page);
        items.insert(items.begin() + (offset - first), owned(result_.tuple));
        if (is_inside_list) {
            cut_posting_list(items, before - first);
        }
        rewrite_path(std::move(items));
        return std::move(result_);
    }

private:
    bool follows(const KeyPosition& other) const { return order_.compare(position_, other) > 0; }

    /// Keys mostly rise, so the last item is tried first.
    OffsetNumber place_on(PageView page, const BtreeSpecial& special) const {
        const auto is_passed = [&](std::size_t offset) {
            const IndexTuple item = btree_item(page, static_cast<OffsetNumber>(offset));
            return follows(special.level == 0 ? order_.of_first(BtreeLeafTuple::parse(item))
                                              : order_.of_pivot(item.bytes()));
        };
        std::size_t low = special.first_data_item() + (special.level == 0 ? 0U : 1U);
        std::size_t high = page.item_count() + 1U;
        for (std::size_t middle = high - 1; low < high; middle = (low + high) / 2) {
            if (is_passed(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return static_cast<OffsetNumber>(low);
    }

    void descend() {
        path_.reserve(meta_.level + 1);
        BlockNumber block = meta_.root;
        for (std::uint32_t level = meta_.level + 1; level-- > 0;) {
            const PageView page = tree_.page(block);
            try {
                const BtreeSpecial special = btree_special_of(page, level);
                if ((special.flags & (btree_flag::half_dead | btree_flag::incomplete_split)) != 0 ||
                    (special.next != btree_no_page &&
                     follows(order_.of_pivot(btree_item(page, btree_high_key).bytes())))) {
                    throw DataError("it is not where its parent says");
                }
                const OffsetNumber offset = place_on(page, special);
                path_.emplace_back(block, offset);
                if (level > 0) {
                    block = btree_item(page, static_cast<OffsetNumber>(offset - 1)).address().block;
                }
            } catch (DataError& error) {
                error.add_context(fmt::format("block {}", block));
                throw;
            }
        }
    }

    /// The new item follows the list at `at`. The list's higher addresses move behind it.
    void cut_posting_list(ItemList& items, std::size_t at) const {
        const ByteVector whole = items[at];
        const BtreeLeafTuple list = leaf_tuple(whole);
        std::size_t lower = 1;
        while (lower < list.address_count() && follows(order_.of_address(list, lower))) {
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

    void fill(BlockNumber block, BtreeSpecial special, Bytes high_key,
              std::span<const ByteVector> items) {
        const Page page = tree_.page(block);
        special.flags &= btree_flag::leaf | btree_flag::root;
        special.cycle_id = 0;
        init_index_page(page, special);
        if (special.next != btree_no_page) {
            append_item(page, high_key);
        }
        for (const ByteVector& item : items) {
            append_item(page, item);
        }
        result_.changed.push_back(block);
    }

    /// Gives a page these items, and splits it if they do not fit. Returns the new downlink then.
    std::optional<ByteVector> rewrite(BlockNumber block, ItemList items) {
        const PageView page = tree_.page(block);
        auto special = special_area<BtreeSpecial>(page);
        const bool is_last = special.next == btree_no_page;
        const ByteVector high_key = is_last ? ByteVector() : owned(page.item(btree_high_key));
        std::size_t total = 0;
        std::size_t longest = 0;
        for (const ByteVector& item : items) {
            total += item.size() + line_pointer_size;
            longest = std::max(longest, item.size());
        }
        if (page_header_size + high_key.size() + line_pointer_size + total <= page.special()) {
            fill(block, special, high_key, items);
            return std::nullopt;
        }
        // Where keys rise, the left half gets no more of them. It needs room for a high key, which
        // may be a whole item and a heap address.
        const std::size_t reserved = page_header_size + 2 * line_pointer_size + longest +
                                     max_align(ItemPointer::stored_size);
        const std::size_t room = page.special() - std::min<std::size_t>(page.special(), reserved);
        const std::size_t left_size = std::min(is_last ? total * 9 / 10 : total / 2, room);
        std::size_t kept = 0;
        for (std::size_t size = 0; kept + 1 < items.size() && size + items[kept].size() < left_size;
             ++kept) {
            size += items[kept].size() + line_pointer_size;
        }
        if (kept == 0) {
            throw DataError("block {} has an item that no page can hold", block);
        }
        ByteVector pivot = special.level > 0 ? items[kept]
                                             : key_.separator(leaf_tuple(items[kept - 1]),
                                                              leaf_tuple(items[kept]));
        if (special.level > 0) {
            items[kept] = owned(lowest_pivot(IndexTuple(pivot).address().block));
        }
        const BlockNumber right = tree_.extend();
        special.flags &= btree_flag::leaf;
        fill(right, {block, special.next, special.level, special.flags}, high_key,
             std::span(items).subspan(kept));
        fill(block, {special.previous, right, special.level, special.flags}, pivot,
             std::span(items).first(kept));
        if (!is_last) {
            const Page sibling = tree_.page(special.next);
            BtreeSpecial links = btree_special_of(sibling, special.level);
            links.previous = right;
            set_special_area(sibling, links);
            result_.changed.push_back(special.next);
        }
        set_downlink(pivot, right);
        return pivot;
    }

    void rewrite_path(ItemList items) {
        bool splits_fast_root = false;
        for (auto step = path_.rbegin();; ++step) {
            const std::optional<ByteVector> downlink = rewrite(step->first, items);
            if (!downlink) {
                break;
            }
            splits_fast_root = splits_fast_root || step->first == meta_.fast_root;
            const auto parent = std::next(step);
            if (parent == path_.rend()) {
                add_root(meta_.level + 1, {owned(lowest_pivot(meta_.root)), *downlink});
                return;
            }
            const PageView page = tree_.page(parent->first);
            items = data_items(page);
            items.insert(items.begin() +
                             (parent->second - special_area<BtreeSpecial>(page).first_data_item()),
                         *downlink);
        }
        if (splits_fast_root) {
            start_searches_at_root();
        }
    }

    void add_root(std::uint32_t level, const ItemList& items) {
        meta_.root = tree_.extend();
        meta_.level = level;
        const auto flags =
            static_cast<std::uint16_t>(btree_flag::root | (level == 0 ? btree_flag::leaf : 0));
        fill(meta_.root, {.level = level, .flags = flags}, {}, items);
        start_searches_at_root();
    }

    void start_searches_at_root() {
        meta_.fast_root = meta_.root;
        meta_.fast_level = meta_.level;
        set_metapage_data(tree_.page(btree_no_page), meta_);
        result_.changed.push_back(btree_no_page);
    }

    EditableBtree& tree_;
    const BtreeKey& key_;
    BtreeOrder order_;
    KeyPosition position_;
    BtreeMeta meta_;
    BtreeInsertion result_;
    /// From the root down: each page, and the offset at which it would get a new item.
    std::vector<std::pair<BlockNumber, OffsetNumber>> path_;
};

}  // namespace

SystemIndexKey::SystemIndexKey(std::span<const Value> model)
    : key_{.key_count = model.size()}, row_(model.size()) {
    key_.columns.reserve(model.size());
    for (const Value& value : model) {
        const bool is_name = std::holds_alternative<std::string>(value);
        key_.columns.push_back({.table_column = key_.columns.size(),
                                .attribute = {is_name ? TypeLayout{0, 1} : TypeLayout{4, 4}},
                                .is_c_string = is_name,
                                .order = is_name ? KeyOrder::bytes : KeyOrder::unsigned_integer});
    }
}

BtreeInsertion SystemIndexKey::insert(EditableBtree& tree, std::span<const Value> values,
                                      ItemPointer row) {
    std::ranges::transform(values, row_.begin(), [](const Value& value) {
        const auto* name = std::get_if<std::string>(&value);
        return AttributeValue{name != nullptr ? as_bytes(*name) : bytes_of(std::get<Oid>(value)),
                              false};
    });
    return Inserter(tree, key_, Bytes(tuple_).first(key_.form(row_, row, tuple_.data()))).run();
}

}  // namespace walkit
