// Sorts leaf tuples that lie in memory into an index's order.
//
// Column by column, a radix sort orders them by words: abbreviations of a value, or of its next
// seven bytes. Only tuples with equal words are looked at again. Under a collation, and for
// numeric, the words are a guess, and a merge sort that is linear on sorted input decides.
#pragma once

#include "heapfile/index/btree_key.h"

namespace walkit {

/// A leaf tuple without a posting list, whose stated size is known to be right.
inline Bytes sound_tuple_at(const Byte* start) {
    return {start, static_cast<std::size_t>(load<std::uint16_t>(start + IndexTuple::info_position) &
                                            index_tuple_info::size_mask)};
}

struct SortEntry {
    std::uint64_t word;
    const Byte* start;

    Bytes tuple() const { return sound_tuple_at(start); }
};

/// How the values of one key column turn into words.
class Abbreviator {
public:
    explicit Abbreviator(const KeyColumn& column);

    bool has_words() const { return method_ != Method::none; }
    /// Whether the order of the words is that of the values.
    bool is_exact() const { return method_ != Method::weights && method_ != Method::numeric; }
    /// Ascending. For text, the seven bytes after `depth`, and how many were left, up to eight.
    [[gnu::always_inline]] inline std::uint64_t word(Bytes payload, std::size_t depth,
                                                     bool lies_in_tuple) const;
    bool reads_bytes() const { return method_ >= Method::bytes; }
    /// Whether values with this word may differ further on.
    bool continues(std::uint64_t word) const {
        return reads_bytes() && (word & 0xFF) > bytes_per_word;
    }

    static constexpr std::size_t bytes_per_word = 7;

private:
    enum class Method : std::uint8_t { none, integer, floating, numeric, label, bytes, weights };

    void learn_weights();
    std::uint64_t unusual_word(Bytes payload, std::size_t depth) const;

    const KeyColumn* column_;
    Method method_ = Method::none;
    /// For each byte, its place in the alphabet, regardless of letter case.
    std::array<Byte, 256> weights_{};
};

/// For one thread. Its memory is used again and again.
class EntrySorter {
public:
    void clear() { entries_.clear(); }
    /// Borrows tuples that lie back to back.
    void add(Bytes tuples);
    /// There is an abbreviator for each key column.
    void sort(const BtreeKey& key, std::span<const Abbreviator> abbreviators);

    std::span<const SortEntry> entries() const { return entries_; }
    /// False if the sort saw that the entry after this one has another key.
    bool may_equal_next(std::size_t index) const { return may_equal_next_[index] != 0; }

private:
    using Entries = std::span<SortEntry>;

    void sort_from_column(Entries range, std::size_t column);
    /// Returns the entries that are not null, having moved the others to their end of the range.
    Entries load_words(Entries range, std::size_t column, std::size_t depth);
    [[gnu::always_inline]] inline AttributeValue value_of(const SortEntry& entry,
                                                          std::size_t column) const;
    /// How many bytes all values start with alike, if that is quickly found. At least `depth`.
    std::size_t shared_length(Entries range, std::size_t column, std::size_t depth) const;
    void note_possible_ties(Entries range);
    void sort_values(Entries range, std::size_t column, std::size_t depth);
    void sort_by_word(Entries range);
    void sort_by_comparing(Entries range);

    const BtreeKey* key_ = nullptr;
    std::span<const Abbreviator> abbreviators_;
    std::vector<SortEntry> entries_;
    std::vector<SortEntry> spare_;
    ByteVector may_equal_next_;
    std::vector<std::uint32_t> bucket_ends_;  ///< A stack, with a part for each open radix pass.
    ByteVector expanded_;
};

}  // namespace walkit
