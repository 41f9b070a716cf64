// tsvector: a count, an entry for each word, and then each word with its positions.
#include <algorithm>
#include <tuple>

#include "heapfile/types/routines/lexeme.h"

namespace walkit {
namespace {

/// A position has its weight in the two highest bits.
constexpr unsigned last_word_position = 0x3FFF;
constexpr std::size_t max_word_positions = 256;

void output_tsvector(const Type& type, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    const auto entries = in.read_array<std::uint32_t>(in.read<std::uint32_t>());
    Cursor words(in.read_rest());
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const std::uint32_t entry = entries[index];
        require_sound(entry >> 12 >= words.position(), type, "its words overlap");
        words.skip((entry >> 12) - words.position());
        out.put(index > 0 ? " " : "");
        put_lexeme(out, as_text(words.read_bytes(entry >> 1 & 0x7FF)));
        if ((entry & 1) == 0) {
            continue;
        }
        words.align(2);
        char lead = ':';
        for (const unsigned position :
             words.read_array<std::uint16_t>(words.read<std::uint16_t>())) {
            constexpr std::array<std::string_view, 4> weights{"", "C", "B", "A"};
            out.put(lead, position & last_word_position, weights[position >> 14]);
            lead = ',';
        }
    }
}

/// One mention of a word; at position 0 if it has none.
struct WordMention {
    std::string word;
    unsigned position;
    unsigned weight;

    /// Of two at one position, the heavier comes first.
    bool operator<(const WordMention& other) const {
        return std::tie(word, position, other.weight) <
               std::tie(other.word, other.position, weight);
    }
};

std::vector<WordMention> read_mentions(std::string_view text) {
    ValueScanner in(text, "not a tsvector such as 'fat':2,4A 'cat':3");
    std::vector<WordMention> mentions;
    for (in.skip_blanks(); !in.at_end(); in.skip_blanks()) {
        const std::string word = take_lexeme(in, ":");
        if (!in.take(':')) {
            mentions.push_back({word, 0, 0});
            continue;
        }
        do {
            const auto position = in.take_number<std::int32_t>();
            const std::size_t weight = std::string_view("dcba").find(to_lower(in.peek()));
            const bool has_weight = weight != std::string_view::npos;
            in.take_count(has_weight ? 1 : 0);
            in.require(position > 0);
            mentions.push_back({word, std::min<unsigned>(position, last_word_position),
                                static_cast<unsigned>(has_weight ? weight : 0)});
        } while (in.take(','));
        in.require(in.at_end() || is_space(in.peek()));
    }
    std::sort(mentions.begin(), mentions.end());
    return mentions;
}

/// Takes the mentions of the first word, and gives its positions as they are stored.
std::vector<std::uint16_t> take_positions(std::span<const WordMention>& mentions) {
    const std::string& word = mentions.front().word;
    std::vector<std::uint16_t> positions;
    for (; !mentions.empty() && mentions.front().word == word; mentions = mentions.subspan(1)) {
        const WordMention& mention = mentions.front();
        const auto stored = static_cast<std::uint16_t>(mention.weight << 14 | mention.position);
        const unsigned last = positions.empty() ? 0 : positions.back() & last_word_position;
        const bool is_full = positions.size() == max_word_positions || last == last_word_position;
        if (is_full && mention.position == last && stored != positions.back()) {
            throw DataError("the last position that a word can hold has two weights");
        }
        if (!is_full && mention.position != last) {
            positions.push_back(stored);
        }
    }
    return positions;
}

Bytes input_tsvector(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                     const InputRules& /*rules*/, ByteVector& buffer) {
    const std::vector<WordMention> mentions = read_mentions(text);
    ByteVector words;
    buffer.assign(4, 0);
    for (std::span<const WordMention> rest = mentions; !rest.empty();) {
        const std::string& word = rest.front().word;
        const std::vector<std::uint16_t> positions = take_positions(rest);
        append_value(buffer, static_cast<std::uint32_t>(words.size() << 12 | word.size() << 1 |
                                                        (positions.empty() ? 0 : 1)));
        append(words, as_bytes(word));
        if (!positions.empty()) {
            pad_to(words, 2);
            append_value(words, static_cast<std::uint16_t>(positions.size()));
            for (const std::uint16_t position : positions) {
                append_value(words, position);
            }
        }
    }
    if (words.size() > max_lexeme_bytes) {
        throw DataError("its words and positions take more than {} bytes", max_lexeme_bytes);
    }
    store(buffer.data(), static_cast<std::uint32_t>(buffer.size() / 4 - 1));
    append(buffer, words);
    return buffer;
}

}  // namespace

const TypeRoutines tsvector_routines{output_tsvector, input_tsvector};

}  // namespace walkit
