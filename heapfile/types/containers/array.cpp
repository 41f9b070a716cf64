// Arrays of any type.
#include <algorithm>
#include <tuple>
#include <utility>

#include "heapfile/types/containers/array_reader.h"
#include "heapfile/types/varlena.h"

namespace walkit {
namespace {

ArrayReader open_array(const Type& type, Bytes payload) {
    ArrayReader array(payload, type.element->layout);
    require_sound(array.element_type() == type.element->oid || type.element->oid == Oid::invalid,
                  type, "its elements are of another type");
    return array;
}

void put_array_bounds(TextBuffer& out, const ArrayShape& shape) {
    const auto lower = std::span(shape.lower_bounds).first(shape.dimensions);
    if (std::all_of(lower.begin(), lower.end(), [](std::int32_t bound) { return bound == 1; })) {
        return;
    }
    for (std::size_t at = 0; at < lower.size(); ++at) {
        out.put('[', lower[at], ':', std::int64_t{lower[at]} + shape.lengths[at] - 1, ']');
    }
    out.put('=');
}

void output_array(const Type& type, Bytes payload, TextBuffer& out) {
    ArrayReader array = open_array(type, payload);
    if (array.size() == 0) {
        out.put("{}");
        return;
    }
    const Type& element = *type.element;
    const ArrayShape& shape = array.shape();
    const std::array<char, 3> marks{'{', '}', element.delimiter};
    const std::size_t array_start = out.size();
    put_array_bounds(out, shape);
    std::array<std::int32_t, max_array_dimensions> counts{};
    std::size_t depth = 0;
    do {
        for (; depth < shape.dimensions; ++depth) {
            out.put('{');
        }
        const std::size_t start = out.size();
        limit_text(start - array_start);
        if (const std::optional<Bytes> value = array.next()) {
            element.output(*value, out);
            const std::string_view text = out.view().substr(start);
            if (needs_quotes(text, {marks.data(), marks.size()}) ||
                equal_ignoring_case(text, "null")) {
                quote_tail(out, start, '"', QuoteEscape::backslash);
            }
        } else {
            out.put("NULL");
        }
        while (depth > 0 && ++counts[depth - 1] == shape.lengths[depth - 1]) {
            counts[--depth] = 0;
            out.put('}');
        }
        if (depth > 0) {
            out.put(element.delimiter);
        }
    } while (depth > 0);
}

/// Reads the spellings that all releases take alike.
class ArrayParser {
public:
    ArrayParser(const Type& element, std::string_view text, std::int32_t modifier,
                const InputRules& rules, ByteVector& out)
        : element_(element),
          in_(text, R"(not an array such as {1,2,NULL} or {{"a b",c},{d,e}}, of one even shape)"),
          modifier_(modifier),
          rules_(rules),
          out_(out) {}

    void parse() {
        out_.clear();
        const ArrayShape declared = read_bounds();
        in_.expect('{');
        in_.skip_blanks();
        if (!in_.take('}')) {
            read_level(0);
        }
        in_.expect_end();
        if (declared.dimensions > 0) {
            in_.require(declared.dimensions == shape_.dimensions &&
                        declared.lengths == shape_.lengths);
            shape_ = declared;
        } else {
            shape_.lower_bounds.fill(1);
        }
        put_header_first();
    }

private:
    ArrayShape read_bounds() {
        ArrayShape declared;
        for (in_.skip_blanks(); in_.take('['); in_.skip_blanks()) {
            auto upper = in_.take_number<std::int32_t>();
            const std::int32_t lower =
                in_.take(':') ? std::exchange(upper, in_.take_number<std::int32_t>()) : 1;
            const std::int64_t length = std::int64_t{upper} - lower + 1;
            in_.require(in_.take(']') && length > 0 && length <= INT32_MAX && upper < INT32_MAX &&
                        declared.dimensions < max_array_dimensions);
            declared.lower_bounds[declared.dimensions] = lower;
            declared.lengths[declared.dimensions++] = static_cast<std::int32_t>(length);
        }
        in_.require(declared.dimensions == 0 || in_.take('='));
        in_.skip_blanks();
        return declared;
    }

    /// From after its opening brace to after its closing one.
    void read_level(std::size_t level) {
        if (level == max_array_dimensions) {
            throw DataError("an array has at most {} dimensions", max_array_dimensions);
        }
        std::int32_t length = 0;
        do {
            in_.skip_blanks();
            if (in_.take('{')) {
                read_level(level + 1);
            } else {
                in_.require(shape_.dimensions == 0 || shape_.dimensions == level + 1);
                shape_.dimensions = level + 1;
                read_element();
            }
            ++length;
            in_.skip_blanks();
        } while (in_.take(element_.delimiter));
        in_.expect('}');
        in_.require(shape_.lengths[level] == 0 || shape_.lengths[level] == length);
        shape_.lengths[level] = length;
    }

    /// Returns false for a null.
    bool read_element_text() {
        text_.clear();
        if (in_.take('"')) {
            for (text_ = in_.take_until("\"\\"); !in_.take('"'); text_ += in_.take_until("\"\\")) {
                in_.expect('\\');
                text_ += in_.next();
            }
            return true;
        }
        const std::array<char, 5> stops{'{', '}', '"', '\\', element_.delimiter};
        std::size_t escaped_until = 0;
        for (;; escaped_until = text_.size()) {
            text_ += in_.take_until({stops.data(), stops.size()});
            if (!in_.take('\\')) {
                break;
            }
            text_ += in_.next();
        }
        while (text_.size() > escaped_until && is_space(text_.back())) {
            text_.pop_back();
        }
        in_.require(!text_.empty());
        return escaped_until > 0 || !equal_ignoring_case(text_, "null");
    }

    void read_element() {
        constexpr std::size_t most_elements = max_varlena_size / 8;
        if (count_ == most_elements) {
            throw DataError("an array holds at most {} elements", most_elements);
        }
        if (!read_element_text()) {
            nulls_.push_back(count_++);
            return;
        }
        ++count_;
        try {
            append_stored_value(out_, element_.input(text_, modifier_, rules_, scratch_),
                                element_.layout, 'p', 0);
        } catch (Error& error) {
            error.add_context(fmt::format("element {}", count_));
            throw;
        }
        pad_to(out_, element_.layout.alignment);
    }

    void put_header_first() {
        const std::size_t bitmap_at = 12 + 8 * shape_.dimensions;
        const std::size_t data_offset = max_align(long_varlena_header_size + bitmap_at +
                                                  (nulls_.empty() ? 0 : (count_ + 7) / 8));
        out_.insert(out_.begin(), data_offset - long_varlena_header_size, 0);
        store(out_.data(), std::array{static_cast<std::uint32_t>(shape_.dimensions),
                                      static_cast<std::uint32_t>(nulls_.empty() ? 0 : data_offset),
                                      raw(element_.oid)});
        for (std::size_t at = 0; at < shape_.dimensions; ++at) {
            store(&out_[12 + 4 * at], shape_.lengths[at]);
            store(&out_[12 + 4 * (shape_.dimensions + at)], shape_.lower_bounds[at]);
        }
        for (std::size_t index = 0; !nulls_.empty() && index < count_; ++index) {
            const bool is_null = std::binary_search(nulls_.begin(), nulls_.end(), index);
            out_[bitmap_at + index / 8] |= static_cast<Byte>((is_null ? 0 : 1) << index % 8);
        }
    }

    const Type& element_;
    ValueScanner in_;
    std::int32_t modifier_;
    const InputRules& rules_;
    ByteVector& out_;
    ArrayShape shape_;
    std::size_t count_ = 0;
    std::vector<std::size_t> nulls_;
    std::string text_;
    ByteVector scratch_;
};

Bytes input_array(const Type& type, std::string_view text, std::int32_t modifier,
                  const InputRules& rules, ByteVector& buffer) {
    ArrayParser(*type.element, text, modifier, rules, buffer).parse();
    return buffer;
}

int compare_arrays(const Type& type, Bytes left, Bytes right, const TextOrder* collation) {
    ArrayReader first = open_array(type, left);
    ArrayReader second = open_array(type, right);
    for (std::size_t due = std::min(first.size(), second.size()); due > 0; --due) {
        const int order = compare_nullable(*type.element, first.next(), second.next(), collation);
        if (order != 0) {
            return order;
        }
    }
    const auto rest_of = [](const ArrayReader& array) {
        const ArrayShape& shape = array.shape();
        return std::tuple(array.size(), shape.dimensions, shape.lengths, shape.lower_bounds);
    };
    return three_way(rest_of(first), rest_of(second));
}

std::uint64_t hash_array(const Type& type, Bytes payload, std::uint64_t seed) {
    ArrayReader array = open_array(type, payload);
    std::uint64_t total = 1;
    for (std::size_t due = array.size(); due > 0; --due) {
        const std::optional<Bytes> value = array.next();
        total = total * 31 + (value ? type.element->hash(*value, seed) : 0);
    }
    return total;
}

}  // namespace

const TypeRoutines array_routines{output_array, input_array, compare_arrays, hash_array};

}  // namespace walkit
