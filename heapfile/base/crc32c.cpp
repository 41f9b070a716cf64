#include "heapfile/base/crc32c.h"

#include <isa-l/crc.h>

#include <algorithm>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace walkit {
namespace {

#if defined(__x86_64__)

/// Most records are shorter, and for them the library's set-up costs more than the work.
constexpr std::size_t short_crc_limit = 160;

const bool has_crc_instruction = [] {
    __builtin_cpu_init();
    return static_cast<bool>(__builtin_cpu_supports("sse4.2"));
}();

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

[[gnu::target("sse4.2")]] std::uint32_t crc_of_short_pair(std::uint32_t previous, Bytes first,
                                                          Bytes second) {
    return ~one_stream(one_stream(~previous, first), second);
}

#endif

}  // namespace

std::uint32_t crc32c(Bytes bytes, std::uint32_t previous) {
#if defined(__x86_64__)
    if (has_crc_instruction && bytes.size() < short_crc_limit) {
        return crc_of_short_pair(previous, bytes, {});
    }
#endif
    std::uint32_t state = ~previous;
    while (!bytes.empty()) {
        const std::size_t count = std::min<std::size_t>(bytes.size(), 1 << 30);
        // The library only reads its input.
        state = crc32_iscsi(const_cast<Byte*>(bytes.data()), static_cast<int>(count), state);
        bytes = bytes.subspan(count);
    }
    return ~state;
}

std::uint32_t crc32c_joined(Bytes first, Bytes second) {
#if defined(__x86_64__)
    if (has_crc_instruction && first.size() < short_crc_limit) {
        return crc_of_short_pair(0, first, second);
    }
#endif
    return crc32c(second, crc32c(first));
}

}  // namespace walkit
