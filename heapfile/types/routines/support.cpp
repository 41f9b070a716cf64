#include "heapfile/types/routines/support.h"

#include <algorithm>

#include "heapfile/types/varlena.h"

namespace walkit {
namespace {

/// Three words, of which each step changes one by the two others.
class JenkinsState {
public:
    explicit JenkinsState(std::uint32_t start) : words_{start, start, start} {}

    void add(const std::array<std::uint32_t, 3>& block) {
        for (std::size_t at = 0; at < 3; ++at) {
            words_[at] += block[at];
        }
    }

    void mix() {
        mix_step<0>(4);
        mix_step<1>(6);
        mix_step<2>(8);
        mix_step<0>(16);
        mix_step<1>(19);
        mix_step<2>(4);
    }

    std::uint64_t finish() {
        std::size_t at = 2;
        for (const int bits : {14, 11, 25, 16, 4, 14, 24}) {
            const std::uint32_t before = words_[(at + 2) % 3];
            words_[at] = (words_[at] ^ before) - std::rotl(before, bits);
            at = (at + 1) % 3;
        }
        return std::uint64_t{words_[1]} << 32 | words_[2];
    }

private:
    template <std::size_t At>
    void mix_step(int bits) {
        std::uint32_t& before = words_[(At + 2) % 3];
        words_[At] = (words_[At] - before) ^ std::rotl(before, bits);
        before += words_[(At + 1) % 3];
    }

    std::array<std::uint32_t, 3> words_;
};

}  // namespace

void throw_damaged(const Type& type, std::string_view cause) {
    throw DataError("a value of type {} is damaged: {}", printable(type.sql_name()), cause);
}

void append_stored_value(ByteVector& out, Bytes payload, TypeLayout layout, char storage,
                         std::size_t bias) {
    if (out.size() + payload.size() > max_varlena_size - 32) {
        throw DataError("the value takes more than the 1 GB that the server can store");
    }
    if (layout.width == 0 && storage != 'p' && payload.size() <= max_short_varlena_payload) {
        out.push_back(short_varlena_header(payload.size()));
    } else {
        pad_to(out, layout.alignment, bias);
        if (layout.width == 0) {
            append_value(out, long_varlena_header(payload.size()));
        }
    }
    append(out, payload);
}

void put_hex(TextBuffer& out, Bytes bytes, std::string_view digits) {
    char* at = out.room_for(2 * bytes.size());
    for (const Byte byte : bytes) {
        *at++ = digits[byte >> 4];
        *at++ = digits[byte & 15];
    }
    out.keep_until(at);
}

void put_json_string(TextBuffer& out, std::string_view text) {
    constexpr std::string_view named = "\"\\\b\f\n\r\t";
    constexpr std::string_view letters = "\"\\bfnrt";
    out.put('"');
    std::size_t done = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto byte = static_cast<Byte>(text[at]);
        if (byte >= ' ' && byte != '"' && byte != '\\') [[likely]] {
            continue;
        }
        out.put(text.substr(done, at - done), '\\');
        done = at + 1;
        if (const std::size_t place = named.find(text[at]); place != std::string_view::npos) {
            out.put(letters[place]);
        } else {
            out.put('u', LowerHex{byte, 4});
        }
    }
    out.put(text.substr(done), '"');
}

void quote_tail(TextBuffer& out, std::size_t start, char quote, QuoteEscape escape) {
    const auto is_special = [quote](char byte) { return byte == quote || byte == '\\'; };
    const std::string_view tail = out.view().substr(start);
    const std::size_t added = std::count_if(tail.begin(), tail.end(), is_special) + 2;
    limit_text(tail.size() + added);
    const char* from = out.room_for(added);
    char* to = out.room_for(added) + added;
    out.keep_until(to);
    *--to = quote;
    for (std::size_t left = tail.size(); left > 0; --left) {
        const char byte = *--from;
        *--to = byte;
        if (is_special(byte)) {
            *--to = escape == QuoteEscape::doubled ? byte : '\\';
        }
    }
    *--to = quote;
}

bool needs_quotes(std::string_view part, std::string_view marks) {
    return part.empty() || std::any_of(part.begin(), part.end(), [marks](char byte) {
               return !is_letter(byte) && !is_digit(byte) &&
                      (is_space(byte) || byte == '"' || byte == '\\' ||
                       marks.find(byte) != std::string_view::npos);
           });
}

void put_member(TextBuffer& out, const Type& type, Bytes payload, std::string_view marks) {
    const std::size_t start = out.size();
    type.output(payload, out);
    if (needs_quotes(out.view().substr(start), marks)) {
        quote_tail(out, start, '"', QuoteEscape::doubled);
    }
}

void ValueScanner::refuse() const {
    throw DataError("{}", expectation_);
}

bool ValueScanner::take_member(std::string_view stops, std::string& member) {
    const std::size_t before = rest_.size();
    member.clear();
    for (bool quoted = false; quoted || stops.find(peek()) == std::string_view::npos;) {
        const char character = next();
        if (character == '\\') {
            member += next();
        } else if (character != '"' || (quoted && take('"'))) {
            member += character;
        } else {
            quoted = !quoted;
        }
    }
    return rest_.size() != before;
}

std::uint64_t parse_unsigned(std::string_view text, std::uint64_t most) {
    text = trim(text);
    std::uint64_t value = 0;
    const auto read = std::from_chars(text.begin(), text.end(), value);
    if (read.ec != std::errc{} || read.ptr != text.end() || value > most ||
        (text.size() > 1 && text.front() == '0')) {
        throw DataError("not a decimal number from 0 to {}, without a sign or leading zeros", most);
    }
    return value;
}

int compare_nullable(const Type& type, std::optional<Bytes> left, std::optional<Bytes> right,
                     const TextOrder* collation) {
    return left && right ? type.compare(*left, *right, collation) : three_way(!left, !right);
}

std::uint64_t hash_memory(Bytes bytes, std::uint64_t seed) {
    using Block = std::array<std::uint32_t, 3>;
    JenkinsState state(static_cast<std::uint32_t>(0x9E3779B9 + 3923095 + bytes.size()));
    if (seed != 0) {
        state.add({static_cast<std::uint32_t>(seed >> 32), static_cast<std::uint32_t>(seed), 0});
        state.mix();
    }
    for (; bytes.size() >= sizeof(Block); bytes = bytes.subspan(sizeof(Block))) {
        state.add(load<Block>(bytes.data()));
        state.mix();
    }
    Block last{};
    copy_bytes(reinterpret_cast<Byte*>(last.data()), bytes);
    last[2] <<= 8;
    state.add(last);
    return state.finish();
}

std::uint64_t hash_integer(std::int64_t value, std::uint64_t seed) {
    const auto folded = static_cast<std::uint32_t>(value ^ (value < 0 ? ~value : value) >> 32);
    return hash_memory(bytes_of(folded), seed);
}

}  // namespace walkit
