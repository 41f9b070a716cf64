// hstore: a count, the end of each key and of each value, and their text.
#include <algorithm>

#include "heapfile/types/routines/support.h"

namespace walkit {
namespace {

namespace hstore_bits {
constexpr std::uint32_t since_release_9 = 0x80000000;
constexpr std::uint32_t count_mask = 0x0FFFFFFF;
constexpr std::uint32_t first_entry = 0x80000000;
constexpr std::uint32_t null_entry = 0x40000000;
constexpr std::uint32_t end_mask = 0x3FFFFFFF;
}  // namespace hstore_bits

void output_hstore(const Type& type, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    const auto header = in.read<std::uint32_t>();
    require_sound(header == 0 || (header & hstore_bits::since_release_9) != 0, type,
                  "it is not in the format of releases since 9.0");
    const auto entries = in.read_array<std::uint32_t>(2 * (header & hstore_bits::count_mask));
    Cursor texts(in.read_rest());
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const std::uint32_t entry = entries[index];
        const bool is_value = index % 2 == 1;
        const Bytes text = texts.read_bytes((entry & hstore_bits::end_mask) - texts.position());
        out.put(is_value ? "=>" : index > 0 ? ", " : "");
        if (is_value && (entry & hstore_bits::null_entry) != 0) {
            out.put("NULL");
        } else {
            const std::size_t start = out.size();
            out.put(as_text(text));
            quote_tail(out, start, '"', QuoteEscape::backslash);
        }
    }
}

struct HstorePair {
    std::string key;
    std::optional<std::string> value;

    friend bool operator==(const HstorePair&, const HstorePair&) = default;
};

std::string take_hstore_text(ValueScanner& in) {
    if (!in.take('"')) {
        const std::string_view word = in.take_until(" \t\n\r\v\f=,\"\\");
        in.require(!word.empty());
        return std::string(word);
    }
    std::string text;
    while (!in.take('"')) {
        in.take('\\');
        text += in.next();
    }
    return text;
}

std::vector<HstorePair> read_hstore_pairs(std::string_view text) {
    ValueScanner in(text, R"(not an hstore such as "a"=>"1", "b"=>NULL)");
    // Releases differ on whether a vertical tab is a blank.
    const auto skip_gap = [&] {
        in.take_while([](char next) { return is_space(next) && next != '\v'; });
    };
    std::vector<HstorePair> pairs;
    for (skip_gap(); !in.at_end(); skip_gap()) {
        HstorePair& pair = pairs.emplace_back();
        pair.key = take_hstore_text(in);
        skip_gap();
        in.require(in.take("=>"));
        skip_gap();
        const bool quoted = in.peek() == '"';
        if (std::string value = take_hstore_text(in);
            quoted || !equal_ignoring_case(value, "null")) {
            pair.value = std::move(value);
        }
        skip_gap();
        in.require(in.take(',') || in.at_end());
    }
    return pairs;
}

Bytes input_hstore(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                   const InputRules& /*rules*/, ByteVector& buffer) {
    std::vector<HstorePair> pairs = read_hstore_pairs(text);
    std::sort(pairs.begin(), pairs.end(), [](const HstorePair& left, const HstorePair& right) {
        return left.key.size() != right.key.size() ? left.key.size() < right.key.size()
                                                   : left.key < right.key;
    });
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    keep_value(buffer, static_cast<std::uint32_t>(pairs.size()) | hstore_bits::since_release_9);
    std::string texts;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
        const auto& [key, value] = pairs[index];
        if (index > 0 && key == pairs[index - 1].key) {
            throw DataError("a key has two values, and the server does not say which it keeps");
        }
        texts += key;
        append_value(buffer, static_cast<std::uint32_t>(texts.size()) |
                                 (index == 0 ? hstore_bits::first_entry : 0));
        texts += value.value_or("");
        append_value(buffer, static_cast<std::uint32_t>(texts.size()) |
                                 (value ? 0 : hstore_bits::null_entry));
    }
    append(buffer, as_bytes(texts));
    return buffer;
}

}  // namespace

const TypeRoutines hstore_routines{output_hstore, input_hstore};

}  // namespace walkit
