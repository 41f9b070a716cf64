// PostgreSQL's own shapes, which are all lists of doubles.
#include <cmath>

#include "heapfile/types/routines/support.h"

namespace walkit {
namespace {

/// Prints `pattern` with a number from `in` for each n.
void put_figure(TextBuffer& out, Cursor& in, std::string_view pattern) {
    for (const char character : pattern) {
        if (character == 'n') {
            put_float(out, in.read<double>());
        } else {
            out.put(character);
        }
    }
}

constexpr std::string_view point_pattern = "(n,n)";
constexpr std::string_view lseg_pattern = "[(n,n),(n,n)]";
constexpr std::string_view box_pattern = "(n,n),(n,n)";
constexpr std::string_view line_pattern = "{n,n,n}";
constexpr std::string_view circle_pattern = "<(n,n),n>";

template <const std::string_view& Pattern>
void output_figure(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    put_figure(out, in, Pattern);
}

void put_points(TextBuffer& out, Cursor& in, std::uint32_t count, bool closed) {
    out.put(closed ? '(' : '[');
    for (std::uint32_t index = 0; index < count; ++index) {
        put_figure(out, in, index > 0 ? ",(n,n)" : "(n,n)");
    }
    out.put(closed ? ')' : ']');
    in.expect_end();
}

void output_path(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    const auto count = in.read<std::uint32_t>();
    const bool closed = in.read<std::uint32_t>() != 0;
    in.skip(4);
    put_points(out, in, count, closed);
}

void output_polygon(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    const auto count = in.read<std::uint32_t>();
    in.skip(4 * sizeof(double));  // Its bounding box.
    put_points(out, in, count, true);
}

/// A shape's text as its numbers, and its marks with an n for each number.
class SpelledFigure {
public:
    SpelledFigure(std::string_view text, std::string_view expectation) : in_(text, expectation) {
        constexpr std::string_view marks = "()[]<>{},";
        for (in_.skip_blanks(); !in_.at_end(); in_.skip_blanks()) {
            const std::string_view number = in_.take_until(marks);
            pattern_ += number.empty() ? in_.next() : 'n';
            if (!number.empty()) {
                numbers_.push_back(parse_double(number));
            }
        }
    }

    std::span<const double> numbers() const { return numbers_; }
    std::size_t point_count() const { return numbers_.size() / 2; }
    const std::string& pattern() const { return pattern_; }
    void require(bool holds) const { in_.require(holds); }

    /// Points with or without their own brackets, and around them round ones, none, or square
    /// ones if `may_be_open`. Returns whether they are square.
    bool require_points(bool may_be_open) const {
        for (const std::string_view point : {"(n,n)", "n,n"}) {
            std::string list;
            for (std::size_t index = 0; index < point_count(); ++index) {
                list.append(index > 0 ? "," : "").append(point);
            }
            const bool open = may_be_open && pattern_ == fmt::format("[{}]", list);
            if (!list.empty() &&
                (open || pattern_ == list || pattern_ == fmt::format("({})", list))) {
                return open;
            }
        }
        in_.refuse();
    }

    Bytes append_to(ByteVector& buffer) const {
        append(buffer, {reinterpret_cast<const Byte*>(numbers_.data()), numbers().size_bytes()});
        return buffer;
    }

    Bytes keep_in(ByteVector& buffer) const {
        buffer.clear();
        return append_to(buffer);
    }

    /// The upper right corner, then the lower left.
    std::array<double, 4> bounding_box() const {
        std::array<double, 4> box{numbers_[0], numbers_[1], numbers_[0], numbers_[1]};
        for (std::size_t at = 2; at < numbers_.size(); ++at) {
            if (compare_floats(numbers_[at], box[at % 2]) > 0) {
                box[at % 2] = numbers_[at];
            } else if (compare_floats(numbers_[at], box[2 + at % 2]) < 0) {
                box[2 + at % 2] = numbers_[at];
            }
        }
        return box;
    }

private:
    ValueScanner in_;
    std::string pattern_;
    std::vector<double> numbers_;
};

Bytes input_point(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                  const InputRules& /*rules*/, ByteVector& buffer) {
    const SpelledFigure figure(text, "not a point such as (1,2)");
    figure.require(figure.pattern() == point_pattern || figure.pattern() == "n,n");
    return figure.keep_in(buffer);
}

Bytes input_lseg(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& /*rules*/, ByteVector& buffer) {
    const SpelledFigure figure(text, "not a line segment such as [(1,2),(3,4)]");
    figure.require_points(true);
    figure.require(figure.point_count() == 2);
    return figure.keep_in(buffer);
}

Bytes input_box(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                const InputRules& /*rules*/, ByteVector& buffer) {
    const SpelledFigure figure(text, "not a box such as (3,4),(1,2)");
    figure.require_points(false);
    figure.require(figure.point_count() == 2);
    auto corners = load<std::array<double, 4>>(figure.keep_in(buffer).data());
    for (const std::size_t axis : {0, 1}) {
        if (compare_floats(corners[axis], corners[2 + axis]) < 0) {
            std::swap(corners[axis], corners[2 + axis]);
        }
    }
    return keep_value(buffer, corners);
}

Bytes input_line(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& /*rules*/, ByteVector& buffer) {
    constexpr double as_good_as_zero = 1e-6;
    const SpelledFigure figure(text, "not a line {A,B,C} in which A or B is other than zero");
    figure.require(figure.pattern() == line_pattern &&
                   !(std::abs(figure.numbers()[0]) <= as_good_as_zero &&
                     std::abs(figure.numbers()[1]) <= as_good_as_zero));
    return figure.keep_in(buffer);
}

Bytes input_circle(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                   const InputRules& /*rules*/, ByteVector& buffer) {
    const SpelledFigure figure(text, "not a centre and a radius such as <(1,2),3>");
    const std::string& pattern = figure.pattern();
    figure.require(pattern == circle_pattern || pattern == "((n,n),n)" || pattern == "(n,n),n" ||
                   pattern == "n,n,n");
    figure.require(!(figure.numbers()[2] < 0));
    return figure.keep_in(buffer);
}

Bytes input_path(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& /*rules*/, ByteVector& buffer) {
    const SpelledFigure figure(text, "not a path such as [(1,2),(3,4)] or ((1,2),(3,4))");
    const std::uint32_t closed = figure.require_points(true) ? 0 : 1;
    keep_value(buffer, std::array{static_cast<std::uint32_t>(figure.point_count()), closed, 0U});
    return figure.append_to(buffer);
}

Bytes input_polygon(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                    const InputRules& /*rules*/, ByteVector& buffer) {
    const SpelledFigure figure(text, "not a polygon such as ((0,0),(1,2),(3,4))");
    figure.require_points(false);
    keep_value(buffer, static_cast<std::uint32_t>(figure.point_count()));
    append_value(buffer, figure.bounding_box());
    return figure.append_to(buffer);
}

}  // namespace

const TypeRoutines point_routines{output_figure<point_pattern>, input_point};
const TypeRoutines lseg_routines{output_figure<lseg_pattern>, input_lseg};
const TypeRoutines box_routines{output_figure<box_pattern>, input_box};
const TypeRoutines line_routines{output_figure<line_pattern>, input_line};
const TypeRoutines circle_routines{output_figure<circle_pattern>, input_circle};
const TypeRoutines path_routines{output_path, input_path};
const TypeRoutines polygon_routines{output_polygon, input_polygon};

}  // namespace walkit
