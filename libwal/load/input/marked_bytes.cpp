#include "libwal/load/input/marked_bytes.h"

#include <algorithm>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace walkit {
namespace {

#if defined(__x86_64__)
/// `text` is a whole number of vectors.
[[gnu::target("avx2")]] bool mark_with_avx2(std::string_view text, const MarkedBytes::Marks& marks,
                                            Byte* bits) {
    using Vector = signed char __attribute__((vector_size(32)));
    const auto [first, second, third, fourth, fifth] =
        std::bit_cast<std::array<signed char, 5>>(marks);
    Vector not_plain{};
    for (std::size_t at = 0; at < text.size(); at += sizeof(Vector)) {
        Vector bytes;
        std::memcpy(&bytes, &text[at], sizeof bytes);
        const Vector marked = (bytes == first) | (bytes == second) | (bytes == third) |
                              (bytes == fourth) | (bytes == fifth);
        store(bits + at / 8, _mm256_movemask_epi8(reinterpret_cast<__m256i>(marked)));
        not_plain |= bytes <= 0;
    }
    return _mm256_movemask_epi8(reinterpret_cast<__m256i>(not_plain)) == 0;
}
#endif

}  // namespace

void MarkedBytes::make_room(std::size_t text_size) {
    bits_.resize(std::max(bits_.size(), text_size / 8 + sizeof(std::uint64_t)));
}

bool MarkedBytes::scan(std::string_view text, const Marks& marks) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        make_room(text.size());
        const std::size_t whole = text.size() / 32 * 32;
        const bool plain = mark_with_avx2(text.substr(0, whole), marks, bits_.data());
        return scan_rest(text, whole, marks) && plain;
    }
#endif
    return scan_portable(text, marks);
}

bool MarkedBytes::scan_portable(std::string_view text, const Marks& marks) {
    make_room(text.size());
    return scan_rest(text, 0, marks);
}

bool MarkedBytes::scan_rest(std::string_view text, std::size_t first, const Marks& marks) {
    std::array<Byte, 256> is_mark{};
    for (const char mark : marks) {
        is_mark[static_cast<Byte>(mark)] = 1;
    }
    std::fill_n(&bits_[first / 8], (text.size() - first) / 8 + sizeof(std::uint64_t), Byte{0});
    bool plain = true;
    for (std::size_t at = first; at < text.size(); ++at) {
        const auto byte = static_cast<Byte>(text[at]);
        bits_[at / 8] |= static_cast<Byte>(is_mark[byte] << at % 8);
        plain &= byte != 0 && byte < 0x80;
    }
    bits_[text.size() / 8] |= static_cast<Byte>(1 << text.size() % 8);
    return plain;
}

bool has_odd_count(std::string_view text, char character) {
    // Most files have no quote at all, and the C library searches fastest.
    text.remove_prefix(std::min(text.find(character), text.size()));
    Byte count = 0;  // One byte wide, so that the compiler counts a whole vector at a time.
    for (const char other : text) {
        count = static_cast<Byte>(count + (other == character ? 1 : 0));
    }
    return count % 2 != 0;
}

bool has_empty_or_quoted_field(std::string_view rows, char delimiter) {
    // It has no branch, so that the compiler looks at a whole vector at a time.
    const auto is = [](char byte, char wanted) { return static_cast<Byte>(byte == wanted); };
    auto found = static_cast<Byte>(rows.starts_with('"') || rows.starts_with(delimiter));
    for (std::size_t at = 1; at < rows.size(); ++at) {
        const char before = rows[at - 1];
        const char next = rows[at];
        found |= static_cast<Byte>(
            ((is(before, delimiter) | is(before, '\n')) & (is(next, '"') | is(next, delimiter))) |
            (is(before, delimiter) & (is(next, '\n') | is(next, '\r'))));
    }
    return found != 0;
}

}  // namespace walkit
