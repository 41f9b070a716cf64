// tsquery: a count, the items, and the words. An operator comes before its right operand, and that
// before the left one. Both directions keep their own stack, so any depth is safe.
#include <zlib.h>

#include "heapfile/types/routines/lexeme.h"

namespace walkit {
namespace {

enum class QueryOperator : Byte { negation = 1, conjunction, disjunction, phrase };

struct QueryItem {
    static constexpr Byte word_kind = 1;
    static constexpr Byte operator_kind = 2;

    Byte kind = 0;
    Byte detail = 0;          ///< A word's weights, A in bit 3; or a QueryOperator.
    std::int16_t number = 0;  ///< Whether a word is a prefix; or a phrase's distance.
    std::uint32_t link = 0;   ///< A word's CRC; or how many items on the left operand is.
    std::uint32_t place = 0;  ///< 20 bits of a word's offset above 12 of its length.

    QueryOperator operation() const { return static_cast<QueryOperator>(detail); }

    int binding() const {
        constexpr std::array<int, 5> bindings{0, 4, 2, 1, 3};
        return bindings[detail];
    }
};

void put_query_word(TextBuffer& out, QueryItem item, Bytes words) {
    put_lexeme(out, cursor_at(words, item.place >> 12).read_c_string());
    const bool is_prefix = (item.number & 0xFF) != 0;
    out.put(is_prefix || item.detail != 0 ? ":" : "", is_prefix ? "*" : "");
    for (std::size_t weight = 0; weight < 4; ++weight) {
        out.put(std::string_view("ABCD").substr(weight, item.detail >> (3 - weight) & 1));
    }
}

void put_query_operator(TextBuffer& out, QueryItem item) {
    if (item.operation() != QueryOperator::phrase) {
        out.put(item.operation() == QueryOperator::conjunction ? " & " : " | ");
    } else if (item.number == 1) {
        out.put(" <-> ");
    } else {
        out.put(" <", item.number, "> ");
    }
}

void output_tsquery(const Type& type, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    const auto items = in.read_array<QueryItem>(in.read<std::uint32_t>());
    const Bytes words = in.read_rest();
    enum class Step : Byte { operand, infix, bracket };
    struct Task {
        Step step;
        std::size_t first = 0;
        std::size_t end = 0;
        int least_binding = 0;  ///< Of an operator that needs no brackets here.
    };
    std::vector<Task> work(items.empty() ? 0 : 1, {Step::operand, 0, items.size()});
    for (const std::size_t start = out.size(); !work.empty(); limit_text(out.size() - start)) {
        const Task task = work.back();
        work.pop_back();
        const QueryItem item = items[task.first];
        if (task.step == Step::bracket) {
            out.put(" )");
        } else if (task.step == Step::infix) {
            put_query_operator(out, item);
        } else if (item.kind == QueryItem::word_kind) {
            require_sound(task.end == task.first + 1, type, "its items do not form a tree");
            put_query_word(out, item, words);
        } else {
            require_sound(
                item.kind == QueryItem::operator_kind && item.detail >= 1 && item.detail <= 4, type,
                "an item is of no known kind");
            const bool is_negation = item.operation() == QueryOperator::negation;
            const std::size_t left = task.first + (is_negation ? 1 : item.link);
            require_sound(left < task.end && (is_negation || item.link > 1), type,
                          "its items do not form a tree");
            if (item.binding() < task.least_binding) {
                out.put("( ");
                work.push_back({Step::bracket});
            }
            if (is_negation) {
                out.put('!');
            } else {
                // Phrases group from the left, so one on the right keeps its brackets.
                const int extra = item.operation() == QueryOperator::phrase ? 1 : 0;
                work.push_back({Step::operand, task.first + 1, left, item.binding() + extra});
                work.push_back({Step::infix, task.first});
            }
            work.push_back({Step::operand, left, task.end, item.binding()});
        }
    }
}

/// The server's oldest CRC: the usual table, used from the wrong end.
std::uint32_t query_word_crc(std::string_view word) {
    std::uint32_t crc = UINT32_MAX;
    for (const Byte byte : as_bytes(word)) {
        crc = static_cast<std::uint32_t>(get_crc_table()[crc >> 24 ^ byte]) ^ crc << 8;
    }
    return ~crc;
}

/// Reads operators by their precedence into postfix order, which is the stored one backwards.
class QueryReader {
public:
    explicit QueryReader(std::string_view text)
        : in_(text, "not a tsquery such as 'fat' & ( 'rat' | !'cat':*A )") {}

    void read_into(ByteVector& out) {
        in_.skip_blanks();
        for (bool more = !in_.at_end(); more; more = read_operator()) {
            read_operand();
        }
        settle_operators(0);
        in_.require(waiting_.empty());
        keep_value(out, static_cast<std::uint32_t>(items_.size()));
        for (std::size_t at = items_.size(); at > 0; --at) {
            append_value(out, items_[at - 1]);
        }
        append(out, as_bytes(words_));
    }

private:
    void wait_with(QueryOperator operation, std::int16_t distance = 0) {
        waiting_.push_back({QueryItem::operator_kind, raw(operation), distance});
    }

    /// Applies the operators since the last open bracket that bind at least so tightly.
    void settle_operators(int binding) {
        while (!waiting_.empty() && waiting_.back().kind != 0 &&
               waiting_.back().binding() >= binding) {
            QueryItem& item = items_.emplace_back(waiting_.back());
            waiting_.pop_back();
            item.link = 1;
            if (item.operation() != QueryOperator::negation) {
                item.link += operand_sizes_.back();
                operand_sizes_.pop_back();
            }
            operand_sizes_.back() += item.link;
        }
    }

    void read_operand() {
        for (in_.skip_blanks(); in_.peek() == '!' || in_.peek() == '('; in_.skip_blanks()) {
            if (in_.next() == '!') {
                wait_with(QueryOperator::negation);
            } else {
                waiting_.emplace_back();
            }
        }
        const std::string word = take_lexeme(in_, ":!&|()<");
        if (words_.size() >= max_lexeme_bytes) {
            throw DataError("its words take more than {} bytes", max_lexeme_bytes);
        }
        QueryItem item{.kind = QueryItem::word_kind,
                       .link = query_word_crc(word),
                       .place = static_cast<std::uint32_t>(words_.size() << 12 | word.size())};
        words_.append(word).push_back('\0');
        constexpr std::string_view marks = "dcba*";
        for (const bool marked = in_.take(':');
             marked && marks.find(to_lower(in_.peek())) != std::string_view::npos;) {
            if (const std::size_t mark = marks.find(to_lower(in_.next())); mark == 4) {
                item.number = 1;
            } else {
                item.detail |= static_cast<Byte>(1 << mark);
            }
        }
        items_.push_back(item);
        operand_sizes_.push_back(1);
    }

    /// Returns false at the end.
    bool read_operator() {
        for (in_.skip_blanks(); in_.take(')'); in_.skip_blanks()) {
            settle_operators(0);
            in_.require(!waiting_.empty());
            waiting_.pop_back();
        }
        if (in_.at_end()) {
            return false;
        }
        QueryOperator operation = QueryOperator::phrase;
        std::uint16_t distance = 0;
        if (in_.take('&')) {
            operation = QueryOperator::conjunction;
        } else if (in_.take('|')) {
            operation = QueryOperator::disjunction;
        } else {
            in_.expect('<');
            distance = in_.take('-') ? std::uint16_t{1} : in_.take_number<std::uint16_t>();
            in_.require(distance <= 16384 && in_.take('>'));
        }
        settle_operators(QueryItem{.detail = raw(operation)}.binding());
        wait_with(operation, static_cast<std::int16_t>(distance));
        return true;
    }

    ValueScanner in_;
    std::vector<QueryItem> items_;
    std::vector<QueryItem> waiting_;  ///< Operators; an item of no kind is an open bracket.
    std::vector<std::uint32_t> operand_sizes_;
    std::string words_;
};

Bytes input_tsquery(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                    const InputRules& /*rules*/, ByteVector& buffer) {
    QueryReader(text).read_into(buffer);
    return buffer;
}

}  // namespace

const TypeRoutines tsquery_routines{output_tsquery, input_tsquery};

}  // namespace walkit
