// What the spellings of integers and of numeric have in common.
#pragma once

#include "heapfile/base/ascii.h"
#include "heapfile/base/version.h"

namespace walkit {

/// Takes the parts of a number off the front of its text.
class NumberScanner {
public:
    NumberScanner(std::string_view text, PgVersion version)
        : rest_(trim(text)), modern_(version >= PgVersion::v16) {}

    std::string_view rest() const { return rest_; }
    bool at_end() const { return rest_.empty(); }

    /// Takes a character, given in lower case, if it comes next.
    bool take(char character) {
        const bool found = !rest_.empty() && to_lower(rest_.front()) == character;
        rest_.remove_prefix(found ? 1 : 0);
        return found;
    }

    /// Takes a sign, if there is one, and tells whether it was a minus.
    bool take_minus() { return !take('+') && take('-'); }

    /// Takes 0x, 0o or 0b, which release 16 introduced, and returns the base.
    unsigned take_base() {
        if (!modern_ || rest_.size() < 2 || rest_[0] != '0') {
            return 10;
        }
        const std::size_t prefix = std::string_view("box").find(to_lower(rest_[1]));
        if (prefix == std::string_view::npos) {
            return 10;
        }
        rest_.remove_prefix(2);
        return prefix == 0 ? 2 : static_cast<unsigned>(8 * prefix);
    }

    /// Passes on the values of the digits that come next and returns how many there were.
    /// From release 16, single underscores may stand between digits and after a base prefix.
    template <class Receiver>
    std::size_t take_digits(unsigned base, Receiver receive) {
        for (std::size_t count = 0;; ++count) {
            const bool grouped = modern_ && rest_.starts_with('_') && (count > 0 || base != 10);
            const std::size_t at = grouped ? 1 : 0;
            if (at >= rest_.size() || digit_value(rest_[at]) >= base) {
                return count;
            }
            receive(digit_value(rest_[at]));
            rest_.remove_prefix(at + 1);
        }
    }

    /// Before release 16, blanks may follow the "e" of an exponent.
    void skip_exponent_blanks() {
        if (!modern_) {
            rest_ = trim(rest_);
        }
    }

private:
    std::string_view rest_;
    bool modern_;
};

/// Throws DataError, naming the likely cause where the text shows one.
[[noreturn]] void throw_not_a_number(std::string_view text);

}  // namespace walkit
