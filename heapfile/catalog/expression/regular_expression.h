// The common part of PostgreSQL's regular expressions, which no library reads in the same way.
#pragma once

#include "heapfile/catalog/expression/expression.h"
#include "heapfile/types/collation.h"

namespace walkit {

/// Any thread may use it. A search takes time in proportion to the text, as on the server.
class RegularExpression {
public:
    struct Rules {
        bool ignores_case = false;
        CharacterWidth width{};
        /// These are called only if the pattern has a character class, or ignores letter case.
        std::function<const Collation*()> classes;
        std::function<const Collation*()> cases;
    };

    /// Throws UnsupportedExpression for back references, lookahead and other rare forms, and for
    /// every pattern that the server would refuse.
    RegularExpression(std::string_view pattern, const Rules& rules);

    bool is_found_in(std::string_view text) const;

private:
    class Parser;
    class Search;

    struct CharacterSet {
        std::vector<std::pair<char32_t, char32_t>> ranges;
        std::vector<CharacterTest> classes;
        bool is_negated = false;
        std::array<bool, 128> has_ascii{};

        bool contains(char32_t character) const;
    };

    /// One state of the automaton. Each but a jump leads to the step after it.
    struct Step {
        enum class Kind : std::uint8_t { character, fork, jump, at_start, at_end };

        Kind kind;
        /// The number of a set, or the distance to the step that a fork or a jump leads to.
        std::ptrdiff_t operand = 0;
    };

    CharacterWidth width_;
    std::vector<CharacterSet> sets_;
    std::vector<Step> steps_;
};

}  // namespace walkit
