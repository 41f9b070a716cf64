// Ranges and multiranges of any type. A range is its type's oid, its bounds as in a tuple, and a
// byte of flags. A multirange is its type's oid, a count, where each range but the first starts,
// each one's flags, and each one's bounds.
#include <algorithm>

#include "heapfile/types/routines/support.h"
#include "heapfile/types/stored_value.h"
#include "heapfile/types/time/date_input.h"
#include "heapfile/types/varlena.h"

namespace walkit {
namespace {

namespace range_flag {
constexpr unsigned empty = 0x01;
constexpr unsigned inclusive = 0x02;  // For the lower bound; the next bit is the upper one's.
constexpr unsigned infinite = 0x08;   // The same.
}  // namespace range_flag

constexpr std::uint32_t multirange_item_is_offset = 0x80000000;
constexpr std::size_t multirange_items_per_offset = 4;

/// Only the built-in ranges, whose oids are lower, have canonical forms that walkit knows.
constexpr Oid first_catalog_made_type{10000};

enum RangeSide : std::uint8_t { lower_side, upper_side };

/// Borrows the bounds of a stored range, unless they are compressed.
class RangeView {
public:
    RangeView(const Type& subtype, unsigned flags, Bytes bounds)
        : subtype_(subtype), flags_(flags) {
        Cursor in(bounds);
        for (const RangeSide side : {lower_side, upper_side}) {
            if (!is_empty() && !is_infinite(side)) {
                values_[side] = inline_payload(take_stored_value(in, subtype.layout),
                                               subtype.layout, expanded_[side]);
            }
        }
    }
    RangeView(const RangeView&) = delete;
    RangeView& operator=(const RangeView&) = delete;

    bool is_empty() const { return (flags_ & range_flag::empty) != 0; }
    bool is_infinite(RangeSide side) const { return (flags_ & range_flag::infinite << side) != 0; }
    bool is_inclusive(RangeSide side) const {
        return (flags_ & range_flag::inclusive << side) != 0;
    }
    std::optional<Bytes> bound(RangeSide side) const {
        return is_infinite(side) ? std::nullopt : std::optional(values_[side]);
    }

    void print(TextBuffer& out) const {
        if (is_empty()) {
            out.put("empty");
            return;
        }
        out.put(is_inclusive(lower_side) ? '[' : '(');
        for (const RangeSide side : {lower_side, upper_side}) {
            if (!is_infinite(side)) {
                put_member(out, subtype_, values_[side], "()[],");
            }
            out.put(side == lower_side ? ',' : is_inclusive(upper_side) ? ']' : ')');
        }
    }

private:
    const Type& subtype_;
    unsigned flags_;
    std::array<Bytes, 2> values_;
    std::array<ByteVector, 2> expanded_;
};

/// A bound as a place between values: just before its value, or just after it.
struct RangeCut {
    std::optional<Bytes> value;  ///< Nothing if it is infinite.
    RangeSide side;
    bool inclusive;

    int compare(const RangeCut& other, const Type& subtype) const {
        if (!value || !other.value) {
            return three_way(remoteness(), other.remoteness());
        }
        const int order = subtype.compare(*value, *other.value);
        return order != 0 ? order : three_way(is_after_value(), other.is_after_value());
    }
    int remoteness() const { return value ? 0 : side == lower_side ? -1 : 1; }
    bool is_after_value() const { return inclusive == (side == upper_side); }
};

int compare_range_views(const Type& subtype, const RangeView& left, const RangeView& right) {
    if (left.is_empty() || right.is_empty()) {
        return three_way(right.is_empty(), left.is_empty());
    }
    for (const RangeSide side : {lower_side, upper_side}) {
        const RangeCut cut{left.bound(side), side, left.is_inclusive(side)};
        if (const int order =
                cut.compare({right.bound(side), side, right.is_inclusive(side)}, subtype);
            order != 0) {
            return order;
        }
    }
    return 0;
}

RangeView open_range(const Type& type, Bytes payload) {
    Cursor in(payload);
    require_sound(in.read<Oid>() == type.oid, type, "it is of another type");
    const Bytes bounds = in.read_bytes(in.remaining() - 1);
    return {*type.element, in.read<Byte>(), bounds};
}

void output_range(const Type& type, Bytes payload, TextBuffer& out) {
    open_range(type, payload).print(out);
}

int compare_ranges(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    return compare_range_views(*type.element, open_range(type, left), open_range(type, right));
}

class MultirangeReader {
public:
    MultirangeReader(const Type& type, Bytes payload) : subtype_(*type.element->element) {
        Cursor in(payload);
        require_sound(in.read<Oid>() == type.oid, type, "it is of another type");
        const auto count = in.read<std::uint32_t>();
        items_ = in.read_array<std::uint32_t>(count > 0 ? count - 1 : 0);
        flags_ = in.read_bytes(count);
        if (count > 0) {
            const std::size_t at = in.position() + long_varlena_header_size;
            in.skip(align_up(at, subtype_.layout.alignment) - at);
        }
        bounds_ = Cursor(in.read_rest());
    }

    bool at_end() const { return done_ == flags_.size(); }

    RangeView next() {
        std::size_t size = bounds_.remaining();
        if (done_ < items_.size()) {
            const std::uint32_t item = items_[done_];
            size = (item & multirange_item_is_offset) != 0
                       ? (item & ~multirange_item_is_offset) - bounds_.position()
                       : item;
        }
        return {subtype_, flags_[done_++], bounds_.read_bytes(size)};
    }

private:
    const Type& subtype_;
    PackedArray<std::uint32_t> items_;
    Bytes flags_;
    Cursor bounds_{Bytes()};
    std::size_t done_ = 0;
};

void output_multirange(const Type& type, Bytes payload, TextBuffer& out) {
    const std::size_t start = out.size();
    out.put('{');
    for (MultirangeReader ranges(type, payload); !ranges.at_end();) {
        ranges.next().print(out);
        limit_text(out.size() - start);
        out.put(ranges.at_end() ? "" : ",");
    }
    out.put('}');
}

int compare_multiranges(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    MultirangeReader first(type, left);
    MultirangeReader second(type, right);
    while (!first.at_end() && !second.at_end()) {
        const int order = compare_range_views(*type.element->element, first.next(), second.next());
        if (order != 0) {
            return order;
        }
    }
    return three_way(second.at_end(), first.at_end());
}

struct ParsedBound {
    ByteVector value;
    bool infinite = true;
    bool inclusive = false;
};

struct ParsedRange {
    std::array<ParsedBound, 2> bounds;

    RangeCut cut(RangeSide side) const {
        const ParsedBound& bound = bounds[side];
        return {bound.infinite ? std::nullopt : std::optional(Bytes(bound.value)), side,
                bound.inclusive};
    }

    bool holds_nothing(const Type& subtype) const {
        return cut(lower_side).compare(cut(upper_side), subtype) >= 0;
    }

    /// Appends the bounds and returns the flags.
    Byte append_to(ByteVector& out, const Type& subtype, std::size_t bias) const {
        unsigned flags = 0;
        for (const RangeSide side : {lower_side, upper_side}) {
            const ParsedBound& bound = bounds[side];
            flags |= (bound.infinite ? range_flag::infinite : 0) << side;
            flags |= (bound.inclusive ? range_flag::inclusive : 0) << side;
            if (!bound.infinite) {
                append_stored_value(out, bound.value, subtype.layout, subtype.storage, bias);
            }
        }
        return static_cast<Byte>(flags);
    }
};

/// Restates a bound of whole numbers or days as an inclusive lower or an exclusive upper one.
void make_canonical(ParsedBound& bound, RangeSide side, const Type& subtype) {
    if (bound.infinite || bound.inclusive == (side == lower_side)) {
        return;
    }
    const Byte* const stored = bound.value.data();
    const bool is_wide = subtype.oid == type_oid::int8;
    const bool is_date = subtype.oid == type_oid::date;
    const std::int64_t value = is_wide ? load<std::int64_t>(stored) : load<std::int32_t>(stored);
    if (is_date && (value == INT32_MAX || value == INT32_MIN)) {
        return;
    }
    if (value == (is_wide ? INT64_MAX : is_date ? day_after_dates - 1 : INT32_MAX)) {
        throw DataError("out of range");
    }
    const std::int64_t next = value + 1;
    copy_bytes(bound.value.data(), bytes_of(next).first(bound.value.size()));
    bound.inclusive = !bound.inclusive;
}

/// Nothing for an empty range.
std::optional<ParsedRange> take_range(ValueScanner& in, const Type& type, const InputRules& rules) {
    in.skip_blanks();
    if (in.take_word("empty")) {
        return std::nullopt;
    }
    const Type& subtype = *type.element;
    ParsedRange range;
    std::string text;
    ByteVector scratch;
    const auto read_bound = [&](ParsedBound& bound) {
        bound.infinite = !in.take_member(",)]", text);
        if (!bound.infinite) {
            append(bound.value, subtype.input(text, -1, rules, scratch));
        }
    };
    ParsedBound& lower = range.bounds[lower_side];
    ParsedBound& upper = range.bounds[upper_side];
    const char opening = in.next();
    in.require(opening == '[' || opening == '(');
    read_bound(lower);
    in.expect(',');
    read_bound(upper);
    const char closing = in.next();
    in.require(closing != ',');
    lower.inclusive = !lower.infinite && opening == '[';
    upper.inclusive = !upper.infinite && closing == ']';

    if (!lower.infinite && !upper.infinite && subtype.compare(lower.value, upper.value) > 0) {
        throw DataError("its lower bound is above its upper bound");
    }
    const bool is_discrete = type.oid < first_catalog_made_type &&
                             (subtype.oid == type_oid::int4 || subtype.oid == type_oid::int8 ||
                              subtype.oid == type_oid::date);
    if (is_discrete && !range.holds_nothing(subtype)) {
        make_canonical(lower, lower_side, subtype);
        make_canonical(upper, upper_side, subtype);
    }
    return range.holds_nothing(subtype) ? std::nullopt : std::optional(std::move(range));
}

Bytes input_range(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                  const InputRules& rules, ByteVector& buffer) {
    ValueScanner in(text, "not a range such as [1,5), (,5] or empty");
    const std::optional<ParsedRange> range = take_range(in, type, rules);
    in.expect_end();
    keep_value(buffer, type.oid);
    const Byte flags = range ? range->append_to(buffer, *type.element, long_varlena_header_size)
                             : Byte{range_flag::empty};
    buffer.push_back(flags);
    return buffer;
}

/// Sorts the ranges, and joins those that overlap or touch.
std::vector<ParsedRange> joined_ranges(std::vector<ParsedRange> ranges, const Type& subtype) {
    const auto order_at = [&](const ParsedRange& left, const ParsedRange& right, RangeSide side) {
        return left.cut(side).compare(right.cut(side), subtype);
    };
    std::stable_sort(ranges.begin(), ranges.end(), [&](const auto& left, const auto& right) {
        const int order = order_at(left, right, lower_side);
        return (order != 0 ? order : order_at(left, right, upper_side)) < 0;
    });
    std::vector<ParsedRange> joined;
    for (ParsedRange& range : ranges) {
        if (joined.empty() ||
            joined.back().cut(upper_side).compare(range.cut(lower_side), subtype) < 0) {
            joined.push_back(std::move(range));
            continue;
        }
        // Of two equal bounds, such as 1.0 and 1.00, the server keeps the later.
        for (const RangeSide side : {lower_side, upper_side}) {
            const int order = order_at(joined.back(), range, side);
            if (side == lower_side ? order >= 0 : order <= 0) {
                joined.back().bounds[side] = range.bounds[side];
            }
        }
    }
    return joined;
}

Bytes input_multirange(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                       const InputRules& rules, ByteVector& buffer) {
    ValueScanner in(trim(text), "not a multirange such as {[1,3),[5,7)}");
    const Type& subtype = *type.element->element;
    std::vector<ParsedRange> ranges;
    in.expect('{');
    in.skip_blanks();
    for (bool more = in.peek() != '}'; more; more = in.take(',')) {
        if (std::optional<ParsedRange> range = take_range(in, *type.element, rules)) {
            ranges.push_back(std::move(*range));
        }
        in.skip_blanks();
    }
    in.expect('}');
    in.expect_end();
    ranges = joined_ranges(std::move(ranges), subtype);

    keep_value(buffer, std::array{raw(type.oid), static_cast<std::uint32_t>(ranges.size())});
    ByteVector flags(ranges.size());
    ByteVector bounds;
    for (std::size_t index = 0, previous = 0; index < ranges.size(); ++index) {
        if (index > 0) {
            append_value(buffer,
                         static_cast<std::uint32_t>(index % multirange_items_per_offset == 0
                                                        ? bounds.size() | multirange_item_is_offset
                                                        : bounds.size() - previous));
        }
        previous = bounds.size();
        flags[index] = ranges[index].append_to(bounds, subtype, 0);
        pad_to(bounds, subtype.layout.alignment);
    }
    append(buffer, flags);
    pad_to(buffer, subtype.layout.alignment, long_varlena_header_size);
    append(buffer, bounds);
    return buffer;
}

}  // namespace

const TypeRoutines range_routines{output_range, input_range, compare_ranges};
const TypeRoutines multirange_routines{output_multirange, input_multirange, compare_multiranges};

}  // namespace walkit
