#include "heapfile/check/index/btree_walk.h"

#include <algorithm>

#include "heapfile/index/btree_order.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

bool has_order(const BtreeKey& key) {
    return key.columns.front().order != KeyOrder::unknown;
}

/// An inner page whose children are still to be walked.
struct ParentPage {
    BlockNumber block{};
    ByteVector lower_bound;  ///< Empty at the left edge.
};

/// A page's place in the chain of its level.
struct ChainLink {
    BlockNumber block{};
    BtreeSpecial special;
};

/// The children of one parent.
struct Subtrees {
    /// Nothing where a page could not be read.
    std::optional<ChainLink> first;
    std::optional<ChainLink> last;
    std::vector<ParentPage> parents;
    bool is_whole = true;
};

class BtreeWalk {
public:
    BtreeWalk(const BtreeFile& file, const BtreeKey& key, const BtreeMeta& meta,
              LeafVisitor& visitor, IndexFaultList& faults)
        : file_(file),
          key_(key),
          meta_(meta),
          has_order_(has_order(key)),
          order_(key, meta.version),
          visitor_(visitor),
          faults_(faults) {}

    void run(WorkerPool& pool) {
        scratches_.resize(pool.size());
        std::vector<Subtrees> sections(1);
        visitor_.expect_sections(1);
        walk_child({0, 0, meta_.level, sections[0]}, meta_.root, {}, {}, true);
        bool is_whole = join(sections, meta_.level, true);
        for (std::uint32_t level = meta_.level; level-- > 0;) {
            std::vector<ParentPage> parents;
            for (Subtrees& section : sections) {
                std::ranges::move(section.parents, std::back_inserter(parents));
            }
            sections.assign(parents.size(), {});
            visitor_.expect_sections(parents.size());
            pool.run(parents.size(), [&](std::size_t task, std::size_t worker) {
                walk_children({task, worker, level, sections[task]}, parents[task]);
            });
            is_whole = join(sections, level, is_whole);
        }
        if (is_whole && meta_.fast_root != meta_.root) {
            check_fast_root();
        }
    }

private:
    struct Scratch {
        PageBuffer parent;
        PageBuffer child;
        std::vector<LeafEntry> entries;
    };
    struct Task {
        std::size_t number;
        std::size_t worker;
        std::uint32_t level;
        Subtrees& section;
    };

    bool is_in_order(const KeyPosition& left, const KeyPosition& right, bool may_equal) const {
        return !has_order_ ||
               order_.compare(left, right) < (may_equal || !order_.uses_addresses() ? 1 : 0);
    }

    /// A high key and the pivot that was copied from it differ only in the downlink.
    bool is_same_pivot(Bytes left, Bytes right) const {
        const std::size_t skipped =
            order_.uses_addresses() ? sizeof(BlockNumber) : IndexTuple::header_size;
        return left.empty() || right.empty()
                   ? left.empty() == right.empty()
                   : std::ranges::equal(left.subspan(skipped), right.subspan(skipped));
    }

    static Bytes high_key_of(PageView page, const BtreeSpecial& special) {
        return special.next == btree_no_page ? Bytes() : btree_item(page, btree_high_key).bytes();
    }

    void check_bounds(BlockNumber block, Bytes lower, const KeyPosition& first,
                      const KeyPosition& last, Bytes high_key, bool is_leaf) {
        if (!lower.empty() && !is_in_order(order_.of_pivot(lower), first, false)) {
            faults_.add_broken({block},
                               DataError("its first key is below the one that leads to it"));
        }
        if (!high_key.empty() && !is_in_order(last, order_.of_pivot(high_key), is_leaf)) {
            faults_.add_broken({block}, DataError("its last key is above its high key"));
        }
    }

    void check_inner_page(PageView page, const ChainLink& link, Bytes lower, IndexPlace& place) {
        std::optional<KeyPosition> first;
        std::optional<KeyPosition> last;
        place.offset = link.special.first_data_item();
        btree_item(page, place.offset);
        while (place.offset++ < page.item_count()) {
            const KeyPosition position = order_.of_pivot(btree_item(page, place.offset).bytes());
            if (last && !is_in_order(*last, position, false)) {
                faults_.add_broken(place, DataError("its key is below the one before it"));
            }
            first = first.value_or(position);
            last = position;
        }
        place.offset = 0;
        if (first && last) {
            check_bounds(link.block, lower, *first, *last, high_key_of(page, link.special), false);
        }
    }

    /// Returns whether the key is that of the entry before.
    bool check_neighbours(const BtreeLeafTuple& left, const BtreeLeafTuple& right,
                          IndexPlace place) {
        if (!has_order_) {
            return key_.has_same_image(left.key, right.key);
        }
        const int order = key_.compare(left.key, right.key, key_.key_count).order;
        if (order > 0) [[unlikely]] {
            faults_.add_broken(place, DataError("the key {} is below the one before it, {}",
                                                key_.describe(right.key), key_.describe(left.key)));
        } else if (order == 0 && order_.uses_addresses() &&
                   order_.of_last(left).address >= order_.of_first(right).address) [[unlikely]] {
            faults_.add_broken(place, DataError("the heap addresses of equal keys do not rise"));
        }
        return order == 0;
    }

    /// True only if the first column, without nulls or compression, shows it at a glance.
    [[gnu::always_inline]] bool plainly_rise(Bytes left, Bytes right) const {
        const KeyColumn& column = key_.columns.front();
        const bool is_integer =
            column.order == KeyOrder::signed_integer || column.order == KeyOrder::unsigned_integer;
        if (!is_integer && (column.order != KeyOrder::bytes || column.ignores_padding)) {
            return false;
        }
        const AttributeValue low = KeyReader(column.descending ? right : left).next(column);
        const AttributeValue high = KeyReader(column.descending ? left : right).next(column);
        if (low.is_null || high.is_null || low.form != VarlenaForm::plain ||
            high.form != VarlenaForm::plain) {
            return false;
        }
        return is_integer ? column.integer_rank(low.payload.data()) <
                                column.integer_rank(high.payload.data())
                          : as_text(low.payload) < as_text(high.payload);
    }

    /// Field by field, and without a call for a sound tuple that has one address.
    [[gnu::always_inline]] static void read_entry(PageView page, OffsetNumber item,
                                                  LeafEntry& entry) {
        const LinePointer pointer = page.line_pointer(item);
        const Bytes bytes = page.slice(pointer.offset, pointer.length);
        entry.item = item;
        entry.is_killed = pointer.state == ItemState::dead;
        if (pointer.state == ItemState::normal && !bytes.empty() && bytes.size() % 8 == 0 &&
            bytes.size() < page_size &&
            (load<std::uint16_t>(&bytes[IndexTuple::info_position]) &
             (index_tuple_info::size_mask | index_tuple_info::method_bit)) == pointer.length)
            [[likely]] {
            entry.tuple.key = bytes;
            entry.tuple.addresses = bytes.first(ItemPointer::stored_size);
        } else {
            entry.tuple = BtreeLeafTuple::parse(btree_item(page, item));
        }
    }

    void check_leaf(const Task& task, PageView page, const ChainLink& link, Bytes lower,
                    IndexPlace& place) {
        std::vector<LeafEntry>& entries = scratches_[task.worker].entries;
        entries.clear();
        for (place.offset = link.special.first_data_item(); place.offset <= page.item_count();
             ++place.offset) {
            LeafEntry& entry = entries.emplace_back();
            read_entry(page, place.offset, entry);
            const LeafEntry* const before = &entry == entries.data() ? nullptr : &entry - 1;
            if (before != nullptr && !plainly_rise(before->tuple.key, entry.tuple.key)) {
                entry.repeats_key = check_neighbours(before->tuple, entry.tuple, place);
            }
            for (std::size_t at = 1;
                 entry.tuple.is_posting_list && at < entry.tuple.address_count(); ++at) {
                if (order_.of_address(entry.tuple, at - 1).address >=
                    order_.of_address(entry.tuple, at).address) {
                    throw DataError("the heap addresses of its posting list do not rise");
                }
            }
        }
        place.offset = 0;
        if (!entries.empty()) {
            check_bounds(link.block, lower, order_.of_first(entries.front().tuple),
                         order_.of_last(entries.back().tuple), high_key_of(page, link.special),
                         true);
        }
        visitor_.visit(task.number, task.worker, link.block, entries);
    }

    void visit_changed_leaf(const Task& task, PageView page, BlockNumber block) {
        std::vector<LeafEntry>& entries = scratches_[task.worker].entries;
        entries.clear();
        if (find_page_fault(page, block, false)) {
            return;
        }
        try {
            for (OffsetNumber item = btree_special_of(page, 0).first_data_item();
                 item <= page.item_count(); ++item) {
                read_entry(page, item, entries.emplace_back());
            }
            visitor_.visit_changed(task.worker, entries);
        } catch (const DataError&) {
            // The page is torn or no longer a leaf. The next pass looks for its entries.
        }
    }

    /// A page that a crash left without a downlink halfway through its deletion.
    bool is_being_deleted(BlockNumber block, std::uint32_t level, BtreeSpecial& special) const {
        PageBuffer buffer;
        special = file_.read_page(block, level, buffer.page());
        if (level == 0 || (special.flags & btree_flag::half_dead) != 0) {
            return (special.flags & btree_flag::half_dead) != 0;
        }
        BtreeSpecial below;
        return buffer.page().item_count() == special.first_data_item() &&
               is_being_deleted(
                   btree_item(buffer.page(), special.first_data_item()).address().block, level - 1,
                   below);
    }

    void check_links(ChainLink left, const ChainLink& right) {
        for (std::uint32_t steps = 0; left.special.next != right.block; ++steps) {
            ChainLink between{left.special.next};
            try {
                if (between.block == btree_no_page || steps == file_.block_count() ||
                    !is_being_deleted(between.block, right.special.level, between.special) ||
                    between.special.previous != left.block) {
                    throw DataError(
                        "its right link leads to block {}, but the next downlink to block {}",
                        between.block, right.block);
                }
            } catch (const SkippedPage&) {
                return;
            } catch (const DataError& error) {
                faults_.add_broken({left.block}, DataError("{}", error.what()));
                return;
            }
            left = between;
        }
        if (right.special.previous != left.block) {
            faults_.add_broken({right.block},
                               DataError("its left link leads to block {}, not to block {}",
                                         right.special.previous, left.block));
        }
    }

    /// Takes the page that a downlink leads to, and the right halves of its unfinished splits.
    void walk_child(const Task& task, BlockNumber block, Bytes lower, Bytes upper, bool is_first) {
        const Page page = scratches_[task.worker].child.page();
        Subtrees& section = task.section;
        ByteVector split_key;
        for (IndexPlace place{block};; is_first = false) {
            try {
                // Only downlinks that repeat can lead to more pages than there are.
                if (pages_met_++ >= file_.block_count()) {
                    throw DataError("the tree leads to its pages more than once");
                }
                const ChainLink link{place.block, file_.read_page(place.block, task.level, page)};
                if ((link.special.flags & btree_flag::half_dead) != 0) {
                    throw DataError("a downlink leads to this page, but it is half dead");
                }
                if (section.last) {
                    check_links(*section.last, link);
                }
                section.last = link;
                section.first = is_first ? link : section.first;
                if (task.level == 0) {
                    check_leaf(task, page, link, lower, place);
                } else {
                    check_inner_page(page, link, lower, place);
                    section.parents.push_back({link.block, {lower.begin(), lower.end()}});
                }
                const Bytes high_key = high_key_of(page, link.special);
                if ((link.special.flags & btree_flag::incomplete_split) == 0 || high_key.empty()) {
                    if (!is_same_pivot(high_key, upper)) {
                        throw DataError("its high key is not the key after its downlink");
                    }
                    return;
                }
                split_key.assign(high_key.begin(), high_key.end());
                lower = split_key;
                place = {link.special.next};
            } catch (const DataError& error) {
                section.last.reset();
                if (task.level == 0 && dynamic_cast<const SkippedPage*>(&error) != nullptr) {
                    visit_changed_leaf(task, page, place.block);
                } else {
                    faults_.add_broken(place, error);
                    section.is_whole = false;
                }
                return;
            }
        }
    }

    void walk_children(const Task& task, const ParentPage& parent) {
        const Page page = scratches_[task.worker].parent.page();
        try {
            const BtreeSpecial special = file_.read_page(parent.block, task.level + 1, page);
            const OffsetNumber first = special.first_data_item();
            for (OffsetNumber item = first; item <= page.item_count(); ++item) {
                const IndexTuple pivot = btree_item(page, item);
                walk_child(task, pivot.address().block,
                           item == first ? Bytes(parent.lower_bound) : pivot.bytes(),
                           item == page.item_count()
                               ? high_key_of(page, special)
                               : btree_item(page, static_cast<OffsetNumber>(item + 1)).bytes(),
                           item == first);
            }
        } catch (const DataError& error) {
            faults_.add_broken({parent.block}, error);
            task.section.is_whole = false;
        }
    }

    /// Below a broken page, sections need not adjoin. Returns whether the level is whole.
    bool join(const std::vector<Subtrees>& sections, std::uint32_t level, bool has_all_parents) {
        if (!has_all_parents) {
            return false;
        }
        for (std::size_t at = 1; at < sections.size(); ++at) {
            const std::optional<ChainLink>& left = sections[at - 1].last;
            const std::optional<ChainLink>& right = sections[at].first;
            if (left && right) {
                check_links(*left, *right);
            }
        }
        const std::optional<ChainLink>& first = sections.front().first;
        if (first && first->special.previous != btree_no_page) {
            try {
                BtreeSpecial left;
                if (!is_being_deleted(first->special.previous, level, left)) {
                    throw DataError(
                        "it is the first page of its level, but has a left link to block {}",
                        first->special.previous);
                }
            } catch (const SkippedPage&) {
                // The next pass has that page.
            } catch (const DataError& error) {
                faults_.add_broken({first->block}, DataError("{}", error.what()));
            }
        }
        return std::ranges::all_of(sections, &Subtrees::is_whole);
    }

    /// Searches start there.
    void check_fast_root() {
        try {
            PageBuffer buffer;
            if (file_.read_page(meta_.fast_root, meta_.fast_level, buffer.page()).previous !=
                btree_no_page) {
                throw DataError("it is the fast root, but not the first page of its level");
            }
        } catch (const DataError& error) {
            faults_.add_broken({meta_.fast_root}, error);
        }
    }

    const BtreeFile& file_;
    const BtreeKey& key_;
    BtreeMeta meta_;
    bool has_order_;
    BtreeOrder order_;
    LeafVisitor& visitor_;
    IndexFaultList& faults_;
    std::vector<Scratch> scratches_;
    std::atomic<std::uint64_t> pages_met_ = 0;
};

}  // namespace

bool has_equal_keys(const BtreeKey& key, Bytes left, Bytes right) {
    return has_order(key) ? key.compare(left, right, key.key_count).order == 0
                          : key.has_same_image(left, right);
}

void walk_btree(const BtreeFile& file, const BtreeKey& key, LeafVisitor& visitor,
                IndexFaultList& faults, WorkerPool& pool) {
    BtreeMeta meta;
    try {
        meta = file.read_meta();
    } catch (const DataError& error) {
        faults.add_broken({btree_no_page}, error);
        return;
    }
    if (meta.root != btree_no_page) {
        BtreeWalk(file, key, meta, visitor, faults).run(pool);
    }
}

}  // namespace walkit
