// jsonpath, for output only. Each item is a code, the distance to the item that follows it in its
// path, and its own fields, of which those for operands are distances too.
#include "heapfile/types/routines/jsonpath.h"

#include <algorithm>

#include "heapfile/types/numeric.h"
#include "heapfile/types/routines/support.h"

namespace walkit {
namespace {

enum class PathShape : std::uint8_t {
    word,    ///< Only `before`.
    string,  ///< `before`, then a string.
    key,     ///< A string, with a dot before it inside a path.
    any_key,
    any_level,
    number,
    boolean,
    infix,
    prefix,
    enclosing,  ///< `before`, an operand if there is one, `after`.
    two_arguments,
    subscripts,
    like_regex,
    impossible,
};

constexpr int tightest_binding = 6;

struct PathItemRow {
    PathShape shape;
    std::string_view before = {};
    std::string_view after = {};
    int binding = tightest_binding;
};

/// By code. Those from .bigint() on came with release 17.
constexpr auto path_items = [] {
    using enum PathShape;
    const auto infix_row = [](std::string_view text, int binding) {
        return PathItemRow{infix, text, {}, binding};
    };
    // clang-format off
    return std::to_array<PathItemRow>({
        {word, "null"}, {string}, {number}, {boolean}, infix_row(" && ", 1), infix_row(" || ", 0),
        {enclosing, "!(", ")"}, {enclosing, "(", ") is unknown"},
        infix_row(" == ", 2), infix_row(" != ", 2), infix_row(" < ", 2), infix_row(" > ", 2),
        infix_row(" <= ", 2), infix_row(" >= ", 2), infix_row(" + ", 3), infix_row(" - ", 3),
        infix_row(" * ", 4), infix_row(" / ", 4), infix_row(" % ", 4),
        {prefix, "+", {}, 5}, {prefix, "-", {}, 5},
        {word, "[*]"}, {any_key}, {subscripts}, {any_level}, {key}, {word, "@"}, {word, "$"},
        {string, "$"}, {enclosing, "?(", ")"}, {enclosing, "exists (", ")"},
        {word, ".type()"}, {word, ".size()"}, {word, ".abs()"}, {word, ".floor()"},
        {word, ".ceiling()"}, {word, ".double()"}, {enclosing, ".datetime(", ")"},
        {word, ".keyvalue()"}, {impossible}, {word, "last"}, infix_row(" starts with ", 2),
        {like_regex}, {word, ".bigint()"}, {word, ".boolean()"}, {word, ".date()"},
        {two_arguments, ".decimal(", ")"}, {word, ".integer()"}, {word, ".number()"},
        {word, ".string()"}, {enclosing, ".time(", ")"}, {enclosing, ".time_tz(", ")"},
        {enclosing, ".timestamp(", ")"}, {enclosing, ".timestamp_tz(", ")"},
    });
    // clang-format on
}();

/// Works off a stack of its own, so any depth is safe.
class PathPrinter {
public:
    PathPrinter(const Type& type, Bytes items, bool is_for_input, TextBuffer& out)
        : type_(type), items_(items), is_for_input_(is_for_input), out_(out) {}

    void print() {
        const std::size_t start = out_.size();
        work_.push_back({Step::item, 0, true});
        // Every item has one parent, so a path that shares them is damaged.
        for (std::size_t budget = items_.size(); !work_.empty();) {
            limit_text(out_.size() - start);
            const Task task = work_.back();
            work_.pop_back();
            if (task.step == Step::text) {
                out_.put(task.text);
            } else if (task.step == Step::pattern) {
                put_pattern(task.at);
            } else {
                require_sound(budget-- > 0, type_, "its items are shared");
                const auto planned = static_cast<std::ptrdiff_t>(work_.size());
                start_item(task);
                std::reverse(work_.begin() + planned, work_.end());
            }
        }
    }

private:
    enum class Step : std::uint8_t { text, pattern, item, following_item };

    struct Task {
        Step step;
        std::size_t at = 0;
        bool bracketed = false;  ///< If it is an operator.
        std::string_view text = {};
    };

    const PathItemRow& row_at(std::size_t at) const {
        const auto code = cursor_at(items_, at).read<Byte>();
        require_sound(code < path_items.size(), type_, "an item is of no known kind");
        return path_items[code];
    }

    static std::string_view read_string(Cursor& in) {
        return as_text(in.read_bytes(in.read<std::uint32_t>()));
    }

    void then_text(std::string_view text) { work_.push_back({Step::text, 0, false, text}); }

    /// An operator gets brackets unless it binds more tightly than `binding`.
    void then_operand(const Task& parent, std::uint32_t distance, int binding = -1) {
        require_sound(distance != 0, type_, "an operand is missing");
        const std::size_t at = parent.at + distance;
        work_.push_back({Step::item, at, row_at(at).binding <= binding});
    }

    void then_optional(const Task& parent, std::string_view lead, std::uint32_t distance) {
        if (distance != 0) {
            then_text(lead);
            then_operand(parent, distance);
        }
    }

    void put_levels(Cursor& in) {
        const auto [first, last] = in.read<std::array<std::uint32_t, 2>>();
        const auto name = [](std::uint32_t level) {
            return level == UINT32_MAX ? "last" : std::to_string(level);
        };
        if (first == last) {
            out_.format("**{{{}}}", name(first));
        } else if (first == 0 && last == UINT32_MAX) {
            out_.put("**");
        } else {
            out_.format("**{{{} to {}}}", name(first), name(last));
        }
    }

    void put_pattern(std::size_t at) {
        Cursor in = cursor_at(items_, at);
        const auto flags = in.read<std::uint32_t>();
        in.skip(4);
        out_.put(" like_regex ");
        put_json_string(out_, read_string(in));
        if (flags != 0) {
            constexpr std::string_view letters = "ismxq";
            out_.put(" flag \"");
            for (std::size_t bit = 0; bit < letters.size(); ++bit) {
                out_.put(letters.substr(bit, flags >> bit & 1));
            }
            out_.put('"');
        }
    }

    void start_operator(const Task& task, const PathItemRow& row, Cursor& in) {
        out_.put(task.bracketed ? "(" : "");
        if (row.shape == PathShape::like_regex) {
            const std::size_t fields = in.position();
            in.skip(4);
            then_operand(task, in.read<std::uint32_t>(), row.binding);
            work_.push_back({Step::pattern, fields});
        } else {
            if (row.shape == PathShape::infix) {
                then_operand(task, in.read<std::uint32_t>(), row.binding);
            }
            then_text(row.before);
            then_operand(task, in.read<std::uint32_t>(), row.binding);
        }
        then_text(task.bracketed ? ")" : "");
    }

    /// Prints how the item begins, and plans the rest in order.
    void start_item(const Task& task) {
        const PathItemRow& row = row_at(task.at);
        Cursor in = cursor_at(items_, task.at + 1);
        in.align(4);
        const auto following = in.read<std::uint32_t>();
        const std::string_view dot = task.step == Step::following_item ? "." : "";
        // What follows an operator or a predicate would otherwise seem to follow its last operand.
        const bool is_grouped = is_for_input_ && following != 0;
        const bool is_grouped_predicate = is_grouped && row.shape == PathShape::enclosing &&
                                          !row.before.starts_with('.') && row.before != "?(";
        switch (row.shape) {
            case PathShape::word:
                out_.put(row.before);
                break;
            case PathShape::string:
            case PathShape::key:
                out_.put(row.shape == PathShape::key ? dot : row.before);
                put_json_string(out_, read_string(in));
                break;
            case PathShape::any_key:
                out_.put(dot, '*');
                break;
            case PathShape::any_level:
                out_.put(dot);
                put_levels(in);
                break;
            case PathShape::number: {
                const bool bracketed =
                    is_grouped || (following != 0 && type_.version >= PgVersion::v15);
                out_.put(bracketed ? "(" : "");
                put_stored_numeric(out_, in.read_rest());
                out_.put(bracketed ? ")" : "");
                break;
            }
            case PathShape::boolean:
                out_.put(in.read_bool() ? "true" : "false");
                break;
            case PathShape::infix:
            case PathShape::prefix:
            case PathShape::like_regex:
                start_operator({task.step, task.at, task.bracketed || is_grouped}, row, in);
                break;
            case PathShape::enclosing:
            case PathShape::two_arguments:
                out_.put(is_grouped_predicate ? "(" : "", row.before);
                then_optional(task, "", in.read<std::uint32_t>());
                if (row.shape == PathShape::two_arguments) {
                    then_optional(task, ",", in.read<std::uint32_t>());
                }
                then_text(row.after);
                then_text(is_grouped_predicate ? ")" : "");
                break;
            case PathShape::subscripts:
                out_.put('[');
                for (std::uint32_t index = 0, count = in.read<std::uint32_t>(); index < count;
                     ++index) {
                    then_text(index > 0 ? "," : "");
                    then_operand(task, in.read<std::uint32_t>());
                    then_optional(task, " to ", in.read<std::uint32_t>());
                }
                then_text("]");
                break;
            case PathShape::impossible:
                throw_damaged(type_, "an item is of no known kind");
        }
        if (following != 0) {
            work_.push_back({Step::following_item, task.at + following, true});
        }
        require_sound(work_.size() <= items_.size(), type_, "its items are shared");
    }

    const Type& type_;
    Bytes items_;
    bool is_for_input_;
    TextBuffer& out_;
    std::vector<Task> work_;
};

template <bool is_for_input>
void output_jsonpath(const Type& type, Bytes payload, TextBuffer& out) {
    constexpr std::uint32_t lax = 0x80000000;
    Cursor in(payload);
    const auto header = in.read<std::uint32_t>();
    require_sound((header & ~lax) == 1, type, "its format has an unknown version");
    out.put((header & lax) != 0 ? "" : "strict ");
    PathPrinter(type, in.read_rest(), is_for_input, out).print();
}

}  // namespace

const TypeRoutines jsonpath_routines{output_jsonpath<false>};

void output_jsonpath_for_input(const Type& type, Bytes payload, TextBuffer& out) {
    output_jsonpath<true>(type, payload, out);
}

}  // namespace walkit
