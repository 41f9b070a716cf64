#include "heapfile/index/sort/entry_sort.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "heapfile/types/numeric.h"

namespace walkit {
namespace {

constexpr std::size_t longest_insertion_sort = 16;
/// Values that agree for longer than this are compared instead.
constexpr std::size_t deepest_word = 140;

/// NaN is above everything, and the two zeros are one.
std::uint64_t floating_rank(Bytes payload) {
    const double value = payload.size() == sizeof(float) ? double{load<float>(payload.data())}
                                                         : load<double>(payload.data());
    if (std::isnan(value)) {
        return UINT64_MAX;
    }
    constexpr std::uint64_t sign = std::uint64_t{1} << 63;
    const std::uint64_t bits = value == 0 ? 0 : std::bit_cast<std::uint64_t>(value);
    return (bits & sign) != 0 ? ~bits : bits | sign;
}

/// The sign, the weight and the first twelve digits.
std::uint64_t numeric_rank(Bytes payload) {
    constexpr int group_bits = 14;
    constexpr std::size_t groups = 3;
    constexpr int rank_shift = 60;
    const StoredNumeric number(payload);
    auto magnitude = static_cast<std::uint64_t>(static_cast<std::uint16_t>(number.weight + 0x8000));
    for (std::size_t at = 0; at < groups; ++at) {
        magnitude = (magnitude << group_bits) + (at < number.groups.size() ? number.groups[at] : 0);
    }
    const std::uint64_t base = std::uint64_t{raw(number.rank)} << rank_shift;
    if (number.rank == StoredNumeric::Rank::negative) {
        return base - magnitude;
    }
    return number.rank == StoredNumeric::Rank::positive ? base + magnitude : base;
}

/// Gives the entries the words of their first column, up to the first entry that has a NULL, and
/// returns how many those are. A word is the integer with the bits of `flip` turned.
template <class Unsigned>
std::size_t load_leading_integers(std::span<SortEntry> range, std::uint64_t flip) {
    std::size_t count = 0;
    for (; count < range.size(); ++count) {
        const Byte* const tuple = range[count].start;
        if ((load<std::uint16_t>(tuple + IndexTuple::info_position) &
             index_tuple_info::has_nulls) != 0) {
            break;
        }
        range[count].word = load<Unsigned>(tuple + IndexTuple::header_size) ^ flip;
    }
    return count;
}

void insertion_sort_by_word(std::span<SortEntry> range) {
    for (std::size_t next = 1; next < range.size(); ++next) {
        const SortEntry entry = range[next];
        std::size_t at = next;
        for (; at > 0 && range[at - 1].word > entry.word; --at) {
            range[at] = range[at - 1];
        }
        range[at] = entry;
    }
}

}  // namespace

Abbreviator::Abbreviator(const KeyColumn& column) : column_(&column) {
    const Type* type = column.ordering_type;
    if (column.order == KeyOrder::signed_integer || column.order == KeyOrder::unsigned_integer) {
        method_ = Method::integer;
    } else if (column.order == KeyOrder::bytes) {
        method_ = Method::bytes;
    } else if (column.order == KeyOrder::collated || type->extension == "citext") {
        method_ = Method::weights;
        learn_weights();
    } else if (type->oid == type_oid::float4 || type->oid == type_oid::float8) {
        method_ = Method::floating;
    } else if (type->oid == type_oid::numeric) {
        method_ = Method::numeric;
    } else if (type->form == TypeForm::enumeration) {
        method_ = Method::label;
    }
}

// Two characters have one weight if a later letter can overrule the difference between them.
void Abbreviator::learn_weights() {
    std::iota(weights_.begin(), weights_.end(), Byte{0});
    const auto compare = [&](Byte left, Byte left_next, Byte right, Byte right_next) {
        return column_->compare(std::array{left, left_next}, std::array{right, right_next});
    };
    std::array<Byte, '~' - ' ' + 1> alphabet{};
    std::iota(alphabet.begin(), alphabet.end(), Byte{' '});
    std::ranges::stable_sort(
        alphabet, [&](Byte left, Byte right) { return compare(left, 'm', right, 'm') < 0; });
    Byte weight = weights_[alphabet[0]] = ' ';
    for (std::size_t at = 1; at < alphabet.size(); ++at) {
        if (compare(alphabet[at - 1], 'x', alphabet[at], 'b') < 0) {
            ++weight;
        }
        weights_[alphabet[at]] = weight;
    }
}

std::uint64_t Abbreviator::word(Bytes payload, std::size_t depth, bool lies_in_tuple) const {
    if (method_ == Method::integer) {
        return column_->integer_rank(payload.data());
    }
    if (method_ != Method::bytes || column_->ignores_padding || !lies_in_tuple) {
        return unusual_word(payload, depth);
    }
    // Loading the eight bytes that end with the wanted ones may reach back into the tuple's header.
    const std::size_t left = payload.size() - depth;
    const std::size_t taken = std::min(left, bytes_per_word);
    const std::uint64_t last =
        __builtin_bswap64(load<std::uint64_t>(payload.data() + depth + taken - 8));
    return last << 8 << 8 * (bytes_per_word - taken) | std::min(left, bytes_per_word + 1);
}

std::uint64_t Abbreviator::unusual_word(Bytes payload, std::size_t depth) const {
    if (method_ == Method::floating) {
        return floating_rank(payload);
    }
    if (method_ == Method::numeric) {
        return numeric_rank(payload);
    }
    if (method_ == Method::label) {
        const std::vector<EnumLabel>& labels = column_->ordering_type->labels;
        const auto label = std::ranges::find(labels, load<Oid>(payload.data()), &EnumLabel::oid);
        if (label == labels.end()) {
            throw DataError("type {} has no label with the oid {}", column_->ordering_type->name,
                            load<Oid>(payload.data()));
        }
        return static_cast<std::uint64_t>(label - labels.begin());
    }
    const Bytes rest = column_->significant_part(payload).subspan(depth);
    std::uint64_t bits = std::min(rest.size(), bytes_per_word + 1);
    for (std::size_t at = 0; at < std::min(rest.size(), bytes_per_word); ++at) {
        bits |= std::uint64_t{method_ == Method::bytes ? rest[at] : weights_[rest[at]]}
                << (56 - 8 * at);
    }
    return bits;
}

void EntrySorter::add(Bytes tuples) {
    const Byte* const end = tuples.data() + tuples.size();
    for (const Byte* at = tuples.data(); at != end; at += sound_tuple_at(at).size()) {
        entries_.emplace_back().start = at;
    }
}

void EntrySorter::sort(const BtreeKey& key, std::span<const Abbreviator> abbreviators) {
    key_ = &key;
    abbreviators_ = abbreviators;
    bucket_ends_.clear();
    if (spare_.size() < entries_.size()) {
        spare_.resize(entries_.size());
    }
    may_equal_next_.assign(entries_.size(), 0);
    if (!entries_.empty()) {
        may_equal_next_.back() = 1;
    }
    sort_from_column(entries_, 0);
}

void EntrySorter::note_possible_ties(Entries range) {
    if (range.size() > 1) {
        std::fill_n(may_equal_next_.begin() + (range.data() - entries_.data()), range.size() - 1,
                    1);
    }
}

AttributeValue EntrySorter::value_of(const SortEntry& entry, std::size_t column) const {
    KeyReader reader(entry.tuple());
    for (std::size_t skipped = 0; skipped < column; ++skipped) {
        reader.next(key_->columns[skipped]);
    }
    return reader.next(key_->columns[column]);
}

std::size_t EntrySorter::shared_length(Entries range, std::size_t column, std::size_t depth) const {
    const AttributeValue model = value_of(range.back(), column);
    if (range.size() <= longest_insertion_sort || !abbreviators_[column].reads_bytes() ||
        model.form != VarlenaForm::plain) {
        return depth;
    }
    std::size_t shared = key_->columns[column].significant_part(model.payload).size();
    for (auto entry = range.begin(); entry != range.end() && shared > depth; ++entry) {
        const AttributeValue value = value_of(*entry, column);
        if (value.is_null) {
            continue;
        }
        const Bytes bytes = key_->columns[column].significant_part(value.payload);
        shared = value.form == VarlenaForm::plain ? std::min(shared, bytes.size()) : depth;
        std::size_t at = depth;
        while (at + 8 <= shared &&
               load<std::uint64_t>(&bytes[at]) == load<std::uint64_t>(&model.payload[at])) {
            at += 8;
        }
        while (at < shared && bytes[at] == model.payload[at]) {
            ++at;
        }
        shared = at;
    }
    return std::max(shared, depth);
}

void EntrySorter::sort_from_column(Entries range, std::size_t column) {
    if (range.size() < 2) {
        return;
    }
    if (column == key_->key_count) {
        for (SortEntry& entry : range) {
            const ItemPointer address = ItemPointer::load_from(entry.start);
            entry.word = std::uint64_t{raw(address.block)} << 16 | address.offset;
        }
        sort_by_word(range);
        note_possible_ties(range);
        return;
    }
    if (!abbreviators_[column].has_words()) {
        sort_by_comparing(range);
        return;
    }
    const std::size_t depth = shared_length(range, column, 0);
    const Entries values = load_words(range, column, depth);
    const std::size_t null_count = range.size() - values.size();
    sort_from_column(
        key_->columns[column].nulls_first ? range.first(null_count) : range.last(null_count),
        column + 1);
    sort_values(values, column, depth);
    if (!abbreviators_[column].is_exact()) {
        sort_by_comparing(values);
    }
}

EntrySorter::Entries EntrySorter::load_words(Entries range, std::size_t column, std::size_t depth) {
    constexpr std::size_t look_ahead = 8;
    const Abbreviator& abbreviator = abbreviators_[column];
    const std::uint64_t flip = key_->columns[column].descending ? UINT64_MAX : 0;
    std::size_t values = 0;
    std::size_t nulls = 0;
    if (const KeyColumn& first = key_->columns[0];
        column == 0 &&
        (first.order == KeyOrder::signed_integer || first.order == KeyOrder::unsigned_integer)) {
        constexpr std::array<Byte, sizeof(std::uint64_t)> zero{};
        const std::uint64_t turned = first.integer_rank(zero.data()) ^ flip;
        if (first.attribute.layout.width == sizeof(std::uint32_t)) {
            values = load_leading_integers<std::uint32_t>(range, turned);
        } else if (first.attribute.layout.width == sizeof(std::uint64_t)) {
            values = load_leading_integers<std::uint64_t>(range, turned);
        }
    }
    for (std::size_t at = values; at < range.size(); ++at) {
        __builtin_prefetch(range[std::min(at + look_ahead, range.size() - 1)].start);
        const SortEntry entry = range[at];
        const AttributeValue value = value_of(entry, column);
        if (value.is_null) [[unlikely]] {
            spare_[nulls++] = entry;
        } else {
            range[values].word = abbreviator.word(plain_payload(value, expanded_), depth,
                                                  value.form == VarlenaForm::plain) ^
                                 flip;
            range[values++].start = entry.start;
        }
    }
    if (nulls == 0 || !key_->columns[column].nulls_first) {
        std::ranges::copy(Entries(spare_).first(nulls), range.last(nulls).begin());
        return range.first(values);
    }
    std::ranges::copy_backward(range.first(values), range.end());
    std::ranges::copy(Entries(spare_).first(nulls), range.begin());
    return range.last(values);
}

void EntrySorter::sort_values(Entries range, std::size_t column, std::size_t depth) {
    sort_by_word(range);
    const std::uint64_t flip = key_->columns[column].descending ? UINT64_MAX : 0;
    const std::size_t deeper = depth + Abbreviator::bytes_per_word;
    for (std::size_t first = 0, end = 0; first < range.size(); first = end) {
        const std::uint64_t word = range[first].word;
        for (end = first + 1; end < range.size() && range[end].word == word;) {
            ++end;
        }
        if (end - first == 1) [[likely]] {
            continue;
        }
        const Entries tied = range.subspan(first, end - first);
        if (!abbreviators_[column].continues(word ^ flip)) {
            sort_from_column(tied, column + 1);
        } else if (deeper > deepest_word) {
            sort_by_comparing(tied);
        } else {
            const std::size_t shared = shared_length(tied, column, deeper);
            sort_values(load_words(tied, column, shared), column, shared);
        }
    }
}

// Stable. Each pass spreads the range of the words over about as many buckets as there are entries.
void EntrySorter::sort_by_word(Entries range) {
    if (range.size() <= longest_insertion_sort) {
        insertion_sort_by_word(range);
        return;
    }
    if (std::ranges::is_sorted(range, {}, &SortEntry::word)) {
        return;
    }
    std::uint64_t lowest = UINT64_MAX;
    std::uint64_t highest = 0;
    for (const SortEntry& entry : range) {
        lowest = std::min(lowest, entry.word);
        highest = std::max(highest, entry.word);
    }
    constexpr int most_bits = 15;
    const int bits = std::min(static_cast<int>(std::bit_width(range.size())) + 1, most_bits);
    const int shift = std::max(static_cast<int>(std::bit_width(highest - lowest)) - bits, 0);
    const std::size_t buckets = ((highest - lowest) >> shift) + 1;

    const std::size_t base = bucket_ends_.size();
    bucket_ends_.resize(base + buckets);
    std::uint32_t* const places = &bucket_ends_[base];
    SortEntry* const copy = spare_.data();
    for (std::size_t at = 0; at < range.size(); ++at) {
        copy[at] = range[at];
        ++places[(range[at].word - lowest) >> shift];
    }
    std::uint32_t fullest = 0;
    for (std::uint32_t bucket = 0, start = 0; bucket < buckets; ++bucket) {
        fullest = std::max(fullest, places[bucket]);
        start += std::exchange(places[bucket], start);
    }
    for (std::size_t at = 0; at < range.size(); ++at) {
        range[places[(copy[at].word - lowest) >> shift]++] = copy[at];
    }
    if (shift > 0) {
        std::size_t unsorted = 0;
        for (std::size_t bucket = 0, start = 0;
             fullest > longest_insertion_sort && bucket < buckets; ++bucket) {
            const std::size_t end = bucket_ends_[base + bucket];
            if (end - start > longest_insertion_sort) {
                insertion_sort_by_word(range.subspan(unsorted, start - unsorted));
                sort_by_word(range.subspan(start, end - start));
                unsorted = end;
            }
            start = end;
        }
        insertion_sort_by_word(range.subspan(unsorted));
    }
    bucket_ends_.resize(base);
}

// Merges the ascending runs that the range has, pair by pair.
void EntrySorter::sort_by_comparing(Entries range) {
    const auto precedes = [&](const SortEntry& left, const SortEntry& right) {
        return key_->precedes(left.tuple(), right.tuple());
    };
    note_possible_ties(range);
    std::vector<Entries::iterator> ends;
    for (auto at = range.begin(); at != range.end(); at = ends.back()) {
        ends.push_back(std::is_sorted_until(at, range.end(), precedes));
    }
    while (ends.size() > 1) {
        auto start = range.begin();
        for (std::size_t left = 0; left < ends.size(); left += 2) {
            const auto middle = ends[left];
            const auto end = ends[std::min(left + 1, ends.size() - 1)];
            if (middle != end) {
                const auto first = std::upper_bound(start, middle, *middle, precedes);
                auto from = spare_.begin();
                const auto from_end = std::copy(first, middle, from);
                for (auto to = first, right = middle; from != from_end; ++to) {
                    *to = right != end && precedes(*right, *from) ? *right++ : *from++;
                }
            }
            start = ends[left / 2] = end;
        }
        ends.resize((ends.size() + 1) / 2);
    }
}

}  // namespace walkit
