// Adds single entries to the B-trees of catalogs and TOAST tables, which cannot be built anew.
#pragma once

#include <variant>

#include "heapfile/index/btree_key.h"

namespace walkit {

/// One insertion changes at most three pages on each level, a new root and the metapage.
inline constexpr std::uint32_t highest_insertable_level = 6;
inline constexpr std::size_t most_pages_per_insertion = 3 * (highest_insertable_level + 1) + 2;

/// A tree's pages, held in memory once they are asked for.
class EditableBtree {
public:
    virtual ~EditableBtree() = default;

    /// It stays valid during an insertion.
    virtual Page page(BlockNumber block) = 0;
    virtual BlockNumber extend() = 0;
};

struct BtreeInsertion {
    Bytes tuple;
    /// In an order that never leads a reader on a standby to a page before it is there.
    std::vector<BlockNumber> changed;
    /// Where the tuple is, if adding it to the one changed page was all.
    std::optional<OffsetNumber> plain_offset;
};

/// The key of an index on oids and names. A number that is never negative passes for an oid.
class SystemIndexKey {
public:
    using Value = std::variant<Oid, std::string>;

    /// `model` shows the columns' types.
    explicit SystemIndexKey(std::span<const Value> model);

    /// The result's tuple lasts until the next call. Throws DataError for a tree that is damaged,
    /// older than version 4, or has a split that a crash left unfinished.
    BtreeInsertion insert(EditableBtree& tree, std::span<const Value> values, ItemPointer row);

private:
    BtreeKey key_;
    std::vector<AttributeValue> row_;
    std::array<Byte, BtreeKey::room_to_form> tuple_{};
};

}  // namespace walkit
