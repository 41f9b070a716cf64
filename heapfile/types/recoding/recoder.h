// Converts text from one encoding to another, as the server does.
#pragma once

#include <array>
#include <memory>

#include "heapfile/types/recoding/disputed_characters.h"

namespace walkit {

/// For one thread.
class Recoder {
public:
    /// No character grows by more than this factor.
    static constexpr std::size_t most_growth = 8;

    /// Throws Error if this system cannot convert between them.
    Recoder(const TextEncoding& from, const TextEncoding& to);

    enum class Stop : std::uint8_t { at_end, inside_character, bad_character };
    struct Progress {
        std::size_t read;
        std::size_t written;
        Stop stop;
        /// The first character read that this system converts otherwise than the server.
        Bytes disputed;
    };
    /// `out` has room for most_growth times `text`.
    Progress convert(Bytes text, MutableBytes out);

private:
    /// What one byte becomes. A size of 0 says that it cannot be converted.
    struct Replacement {
        std::array<char, 4> bytes;
        std::uint8_t size;
    };

    void tabulate_bytes();

    DisputedCharacters disputed_;
    std::unique_ptr<void, int (*)(void*)> converter_;
    std::vector<Replacement> replacements_;  ///< By byte; empty if a character may have several.
};

}  // namespace walkit
