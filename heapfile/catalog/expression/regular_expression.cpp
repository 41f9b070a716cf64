#include "heapfile/catalog/expression/regular_expression.h"

#include <unicode/utf8.h>

#include <algorithm>

#include "heapfile/base/ascii.h"

namespace walkit {
namespace {

/// `text` is not empty.
char32_t take_character(std::string_view& text, CharacterWidth width) {
    const Bytes bytes = as_bytes(text);
    UChar32 character = bytes[0];
    std::size_t length = 1;
    if (character >= 0x80 && width == CharacterWidth::utf8) {
        length = 0;
        U8_NEXT_OR_FFFD(bytes.data(), length, bytes.size(), character);
    }
    text.remove_prefix(length);
    return static_cast<char32_t>(character);
}

}  // namespace

bool RegularExpression::CharacterSet::contains(char32_t character) const {
    const auto in_range = [&](const auto& range) {
        return range.first <= character && character <= range.second;
    };
    const auto in_class = [&](const CharacterTest& test) { return test(character); };
    return (std::ranges::any_of(ranges, in_range) || std::ranges::any_of(classes, in_class)) !=
           is_negated;
}

class RegularExpression::Parser {
public:
    using Steps = std::vector<Step>;

    Parser(std::string_view pattern, const Rules& rules, std::vector<CharacterSet>& sets)
        : pattern_(pattern), rest_(pattern), rules_(rules), sets_(sets) {}

    Steps read_whole() {
        ignores_case_ = take("(?i)") || rules_.ignores_case;
        require(rules_.width != CharacterWidth::other);
        if (ignores_case_ && rules_.cases()->lower("I") != "i") {
            throw UnsupportedExpression("it ignores letter case under a Turkish locale");
        }
        Steps steps = read_alternatives(0);
        require(rest_.empty());
        return steps;
    }

private:
    static constexpr std::size_t most_steps = 20'000;
    static constexpr std::size_t deepest_group = 50;
    static constexpr std::size_t highest_count = 255;
    static constexpr std::size_t endless = SIZE_MAX;

    void require(bool is_known) const {
        if (!is_known) {
            throw UnsupportedExpression(
                "walkit cannot follow its regular expression \"{}\" beyond byte {}", pattern_,
                pattern_.size() - rest_.size());
        }
    }

    bool take(std::string_view text) {
        const bool found = rest_.starts_with(text);
        rest_.remove_prefix(found ? text.size() : 0);
        return found;
    }

    void extend(Steps& steps, const Steps& more) const {
        require(steps.size() + more.size() <= most_steps);
        steps.insert(steps.end(), more.begin(), more.end());
    }

    Steps read_alternatives(std::size_t depth) {
        require(depth <= deepest_group);
        Steps steps = read_sequence(depth);
        while (take("|")) {
            const Steps other = read_sequence(depth);
            steps.insert(steps.begin(), {Step::Kind::fork, std::ssize(steps) + 2});
            steps.push_back({Step::Kind::jump, std::ssize(other) + 1});
            extend(steps, other);
        }
        return steps;
    }

    Steps read_sequence(std::size_t depth) {
        Steps steps;
        while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
            if (take("^") || take("\\A")) {
                steps.push_back({Step::Kind::at_start});
            } else if (take("$") || take("\\Z")) {
                steps.push_back({Step::Kind::at_end});
            } else {
                extend(steps, read_repetition(read_atom(depth)));
            }
        }
        return steps;
    }

    Steps read_atom(std::size_t depth) {
        if (take("(?:") || take("(")) {
            Steps group = read_alternatives(depth + 1);
            require(take(")"));
            return group;
        }
        require(std::string_view("*+?{").find(rest_[0]) == std::string_view::npos);
        CharacterSet set;
        if (take(".")) {
            set.is_negated = true;
        } else if (take("[")) {
            read_bracket(set);
        } else if (take_shorthand("DSW", set)) {
            set.is_negated = true;
        } else if (!take_shorthand("dsw", set)) {
            const char32_t character = read_character();
            add_range(character, character, set);
        }
        for (char32_t character = 0; character < set.has_ascii.size(); ++character) {
            set.has_ascii[character] = set.contains(character);
        }
        sets_.push_back(std::move(set));
        return {{Step::Kind::character, std::ssize(sets_) - 1}};
    }

    std::size_t read_count() {
        require(!rest_.empty() && is_digit(rest_[0]));
        std::size_t count = 0;
        for (; !rest_.empty() && is_digit(rest_[0]); rest_.remove_prefix(1)) {
            count = count * 10 + digit_value(rest_[0]);
            require(count <= highest_count);
        }
        return count;
    }

    Steps read_repetition(const Steps& atom) {
        std::size_t least = 0;
        std::size_t most = endless;
        if (take("{")) {
            least = most = read_count();
            if (take(",")) {
                most = rest_.starts_with('}') ? endless : read_count();
            }
            require(take("}") && least <= most);
        } else if (take("+")) {
            least = 1;
        } else if (take("?")) {
            most = 1;
        } else if (!take("*")) {
            return atom;
        }
        take("?");  // Greed decides where a match ends, but not whether there is one.

        Steps steps;
        for (std::size_t count = 0; count < least; ++count) {
            extend(steps, atom);
        }
        const std::ptrdiff_t length = std::ssize(atom) + 1;
        if (most == endless) {
            steps.push_back({Step::Kind::fork, length + 1});
            extend(steps, atom);
            steps.push_back({Step::Kind::jump, -length});
            return steps;
        }
        for (auto left = static_cast<std::ptrdiff_t>(most - least); left > 0; --left) {
            steps.push_back({Step::Kind::fork, left * length});
            extend(steps, atom);
        }
        return steps;
    }

    char32_t read_character() {
        const bool is_escaped = take("\\");
        require(!rest_.empty());
        if (is_escaped && (is_letter(rest_[0]) || is_digit(rest_[0]) || (rest_[0] & 0x80) != 0)) {
            const std::size_t control = std::string_view("tnvfr").find(rest_[0]);
            require(control != std::string_view::npos);
            rest_.remove_prefix(1);
            return static_cast<char32_t>('\t' + control);
        }
        return take_character(rest_, rules_.width);
    }

    /// `letters` stand for digits, white space and the characters of words.
    bool take_shorthand(std::string_view letters, CharacterSet& set) {
        const std::size_t kind =
            rest_.size() > 1 && rest_[0] == '\\' ? letters.find(rest_[1]) : std::string_view::npos;
        if (kind == std::string_view::npos) {
            return false;
        }
        rest_.remove_prefix(2);
        add_class(kind == 0 ? "digit" : kind == 1 ? "space" : "alnum", set);
        if (kind == 2) {
            add_range('_', '_', set);
        }
        return true;
    }

    /// The server adds the other case of each letter to the pattern, and leaves the text alone.
    void add_range(char32_t first, char32_t last, CharacterSet& set) const {
        require(first <= last && (!ignores_case_ || last < 0x80));
        set.ranges.emplace_back(first, last);
        for (char32_t character = first; ignores_case_ && character <= last; ++character) {
            if (is_letter(static_cast<char>(character))) {
                set.ranges.emplace_back(character ^ 0x20, character ^ 0x20);
            }
        }
    }

    void add_class(std::string_view name, CharacterSet& set) const {
        if (name == "xdigit") {
            set.ranges.insert(set.ranges.end(), {{'0', '9'}, {'A', 'F'}, {'a', 'f'}});
            return;
        }
        const bool is_cased = name == "lower" || name == "upper";
        try {
            set.classes.push_back(
                rules_.classes()->character_class(ignores_case_ && is_cased ? "alpha" : name));
        } catch (const UnusableCollation& error) {
            throw UnsupportedExpression("{}", error.what());
        }
    }

    void read_bracket(CharacterSet& set) {
        set.is_negated = take("^");
        for (bool is_first = true; is_first || !take("]"); is_first = false) {
            require(!rest_.starts_with("[.") && !rest_.starts_with("[="));
            // A hyphen that follows a range or a class is an error, unless it is the last.
            require(is_first || !rest_.starts_with('-') || rest_.starts_with("-]"));
            if (take("[:")) {
                const std::string_view name = rest_.substr(0, rest_.find(':'));
                rest_.remove_prefix(name.size());
                require(take(":]"));
                add_class(name, set);
            } else if (!take_shorthand("dsw", set)) {
                const char32_t first = read_character();
                const bool is_range = !rest_.starts_with("-]") && take("-");
                require(!is_range || !rest_.starts_with('['));
                add_range(first, is_range ? read_character() : first, set);
            }
        }
    }

    std::string_view pattern_;
    std::string_view rest_;
    const Rules& rules_;
    std::vector<CharacterSet>& sets_;
    bool ignores_case_ = false;
};

/// Follows all the ways through the steps at once, one character at a time.
class RegularExpression::Search {
public:
    bool run(const RegularExpression& pattern, std::string_view text) {
        visited_.resize(std::max(visited_.size(), pattern.steps_.size()));
        pending_.clear();
        for (bool is_first = true;; is_first = false) {
            pending_.push_back(0);
            if (reach_characters(pattern.steps_, is_first, text.empty())) {
                return true;
            }
            if (text.empty()) {
                return false;
            }
            const char32_t character = take_character(text, pattern.width_);
            for (const std::ptrdiff_t at : waiting_) {
                const CharacterSet& set = pattern.sets_[pattern.steps_[at].operand];
                if (character < 0x80 ? set.has_ascii[character] : set.contains(character)) {
                    pending_.push_back(at + 1);
                }
            }
        }
    }

private:
    /// Goes from the pending steps to those that need a character. True at the pattern's end.
    bool reach_characters(std::span<const Step> steps, bool is_at_start, bool is_at_end) {
        ++round_;
        waiting_.clear();
        while (!pending_.empty()) {
            const std::ptrdiff_t at = pending_.back();
            pending_.pop_back();
            if (at == std::ssize(steps)) {
                return true;
            }
            if (std::exchange(visited_[at], round_) == round_) {
                continue;
            }
            const auto [kind, operand] = steps[at];
            if (kind == Step::Kind::character) {
                waiting_.push_back(at);
            }
            if (kind == Step::Kind::fork || kind == Step::Kind::jump) {
                pending_.push_back(at + operand);
            }
            if (kind == Step::Kind::fork || (kind == Step::Kind::at_start && is_at_start) ||
                (kind == Step::Kind::at_end && is_at_end)) {
                pending_.push_back(at + 1);
            }
        }
        return false;
    }

    std::uint64_t round_ = 0;
    std::vector<std::uint64_t> visited_;  ///< The last round that came to each step.
    std::vector<std::ptrdiff_t> pending_;
    std::vector<std::ptrdiff_t> waiting_;
};

RegularExpression::RegularExpression(std::string_view pattern, const Rules& rules)
    : width_(rules.width), steps_(Parser(pattern, rules, sets_).read_whole()) {}

bool RegularExpression::is_found_in(std::string_view text) const {
    thread_local Search search;
    return search.run(*this, text);
}

}  // namespace walkit
