#include "heapfile/base/crc32c.h"

#include <array>

#if defined(__x86_64__)
#include <nmmintrin.h>
#include <wmmintrin.h>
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

[[gnu::target("sse4.2,pclmul")]] std::uint32_t crc32c_hardware(Bytes bytes,
                                                               std::uint32_t previous) {
    constexpr std::size_t long_stream = 512;
    constexpr std::size_t short_stream = 64;
    std::uint64_t wide = ~previous;
    const Byte* at = bytes.data();
    std::size_t left = bytes.size();
    if (left >= 3 * short_stream) {
        for (; left >= 3 * long_stream; left -= 3 * long_stream, at += 3 * long_stream) {
            wide = three_streams<long_stream>(wide, at);
        }
        for (; left >= 3 * short_stream; left -= 3 * short_stream, at += 3 * short_stream) {
            wide = three_streams<short_stream>(wide, at);
        }
    }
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
    if ((left & 1) != 0) {
        state = _mm_crc32_u8(state, *at);
    }
    return ~state;
}

const bool has_crc_instruction = [] {
    __builtin_cpu_init();
    return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul");
}();

#endif

}  // namespace

std::uint32_t crc32c_portable(Bytes bytes, std::uint32_t previous) {
    std::uint32_t state = ~previous;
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
    return ~state;
}

std::uint32_t crc32c(Bytes bytes, std::uint32_t previous) {
#if defined(__x86_64__)
    if (has_crc_instruction) [[likely]] {
        return crc32c_hardware(bytes, previous);
    }
#endif
    return crc32c_portable(bytes, previous);
}

}  // namespace walkit
