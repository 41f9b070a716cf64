#include "heapfile/base/crc32c.h"

#include <array>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace walkit {
namespace {

constexpr std::uint32_t castagnoli = 0x82F63B78;  // Bit-reversed, as all values here are.

constexpr std::uint32_t times_x(std::uint32_t value, std::size_t times) {
    for (std::size_t step = 0; step < times; ++step) {
        value = (value >> 1) ^ ((value & 1) != 0 ? castagnoli : 0);
    }
    return value;
}

/// Row n holds the CRC of each byte followed by n zero bytes.
constexpr auto slice_tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
        std::uint32_t value = byte;
        for (auto& table : tables) {
            value = times_x(value, 8);
            table[byte] = value;
        }
    }
    return tables;
}();

#if defined(__x86_64__)

/// The CRC state after `Length` more zero bytes, by one carry-less multiplication.
template <std::size_t Length>
[[gnu::target("sse4.2,pclmul")]] inline std::uint64_t skip_zeros(std::uint64_t state) {
    // The product and its reduction contribute 33 of the powers of x.
    constexpr std::uint32_t factor = times_x(0x80000000, 8 * Length - 33);
    const __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<long long>(state)),
                                                 _mm_cvtsi64_si128(factor), 0);
    return _mm_crc32_u64(0, _mm_cvtsi128_si64(product));
}

/// The instruction takes three cycles but can start every cycle, so three streams run at once.
template <std::size_t Length>
[[gnu::target("sse4.2,pclmul")]] inline std::uint64_t three_streams(std::uint64_t first,
                                                                    const Byte* at) {
    std::uint64_t second = 0;
    std::uint64_t third = 0;
    for (std::size_t offset = 0; offset < Length; offset += 8) {
        first = _mm_crc32_u64(first, load<std::uint64_t>(at + offset));
        second = _mm_crc32_u64(second, load<std::uint64_t>(at + Length + offset));
        third = _mm_crc32_u64(third, load<std::uint64_t>(at + 2 * Length + offset));
    }
    return skip_zeros<2 * Length>(first) ^ skip_zeros<Length>(second) ^ third;
}

[[gnu::target("sse4.2"), gnu::always_inline]] inline std::uint32_t one_stream(std::uint64_t wide,
                                                                              Bytes bytes) {
    const Byte* at = bytes.data();
    std::size_t left = bytes.size();
    for (; left >= 8; left -= 8, at += 8) {
        wide = _mm_crc32_u64(wide, load<std::uint64_t>(at));
    }
    auto state = static_cast<std::uint32_t>(wide);
    if ((left & 4) != 0) {
        state = _mm_crc32_u32(state, load<std::uint32_t>(at));
        at += 4;
    }
    if ((left & 2) != 0) {
        state = _mm_crc32_u16(state, load<std::uint16_t>(at));
        at += 2;
    }
    return (left & 1) != 0 ? _mm_crc32_u8(state, *at) : state;
}

constexpr std::size_t long_stream = 512;
constexpr std::size_t short_stream = 64;

[[gnu::target("sse4.2,pclmul")]] std::uint32_t update_by_instruction(std::uint64_t state,
                                                                     Bytes bytes) {
    for (; bytes.size() >= 3 * long_stream; bytes = bytes.subspan(3 * long_stream)) {
        state = three_streams<long_stream>(state, bytes.data());
    }
    for (; bytes.size() >= 3 * short_stream; bytes = bytes.subspan(3 * short_stream)) {
        state = three_streams<short_stream>(state, bytes.data());
    }
    return one_stream(state, bytes);
}

[[gnu::target("sse4.2")]] std::uint32_t crc_of_short_pair(Bytes first, Bytes second) {
    return ~one_stream(one_stream(UINT32_MAX, first), second);
}

/// Replaces each 16 bytes of `early` by what has the same CRC `Distance` bytes later, and adds that
/// to the bytes which are there.
template <std::size_t Distance>
[[gnu::target("avx512f,vpclmulqdq")]] inline __m512i fold(__m512i early, __m512i late) {
    constexpr long long low = times_x(0x80000000, 8 * Distance + 31);
    constexpr long long high = times_x(0x80000000, 8 * Distance - 33);
    const __m512i factors = _mm512_set4_epi64(high, low, high, low);
    return _mm512_clmulepi64_epi128(early, factors, 0x00) ^
           _mm512_clmulepi64_epi128(early, factors, 0x11) ^ late;
}

constexpr std::size_t vector_step = 2 * sizeof(__m512i);

/// For at least vector_step bytes.
[[gnu::target("avx512f,vpclmulqdq,sse4.2")]] std::uint32_t update_by_vectors(std::uint32_t state,
                                                                             Bytes bytes) {
    constexpr std::size_t half = vector_step / 2;
    __m512i first = _mm512_loadu_si512(bytes.data()) ^ _mm512_set_epi64(0, 0, 0, 0, 0, 0, 0, state);
    __m512i second = _mm512_loadu_si512(bytes.data() + half);
    for (bytes = bytes.subspan(vector_step); bytes.size() >= vector_step;
         bytes = bytes.subspan(vector_step)) {
        first = fold<vector_step>(first, _mm512_loadu_si512(bytes.data()));
        second = fold<vector_step>(second, _mm512_loadu_si512(bytes.data() + half));
    }
    std::array<Byte, half> folded;
    _mm512_storeu_si512(folded.data(), fold<half>(first, second));
    return one_stream(one_stream(0, folded), bytes);
}

#endif

CrcMethod find_crc_method() {
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul")) {
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("vpclmulqdq")
                   ? CrcMethod::wide_vectors
                   : CrcMethod::instruction;
    }
#endif
    return CrcMethod::table;
}

const CrcMethod crc_method = find_crc_method();

std::uint32_t update_by_table(std::uint32_t state, Bytes bytes) {
    for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
        const std::uint64_t word = load<std::uint64_t>(bytes.data()) ^ state;
        state = 0;
        for (std::size_t index = 0; index < 8; ++index) {
            state ^= slice_tables[7 - index][word >> (8 * index) & 0xFF];
        }
    }
    for (const Byte byte : bytes) {
        state = (state >> 8) ^ slice_tables[0][(state ^ byte) & 0xFF];
    }
    return state;
}

}  // namespace

CrcMethod best_crc_method() {
    return crc_method;
}

std::uint32_t crc32c_by([[maybe_unused]] CrcMethod method, Bytes bytes, std::uint32_t previous) {
#if defined(__x86_64__)
    if (method == CrcMethod::wide_vectors && bytes.size() >= 4 * vector_step) {
        return ~update_by_vectors(~previous, bytes);
    }
    if (method != CrcMethod::table) {
        return ~update_by_instruction(~previous, bytes);
    }
#endif
    return ~update_by_table(~previous, bytes);
}

std::uint32_t crc32c(Bytes bytes, std::uint32_t previous) {
    return crc32c_by(crc_method, bytes, previous);
}

std::uint32_t crc32c_joined(Bytes first, Bytes second) {
#if defined(__x86_64__)
    if (crc_method != CrcMethod::table && first.size() < 3 * short_stream) {
        return crc_of_short_pair(first, second);
    }
#endif
    return crc32c(second, crc32c(first));
}

}  // namespace walkit
