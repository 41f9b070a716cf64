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

[[gnu::target("sse4.2")]] std::uint32_t crc_of_short(std::uint32_t previous, Bytes bytes) {
    const Byte* at = bytes.data();
    std::size_t left = bytes.size();
    std::uint64_t wide = ~previous;
    for (; left >= 8; left -= 8, at += 8) {
        wide = _mm_crc32_u64(wide, load<std::uint64_t>(at));
    }
    auto state = static_cast<std::uint32_t>(wide);
    for (; left > 0; --left) {
        state = _mm_crc32_u8(state, *at++);
    }
    return ~state;
}

/// No branch depends on the odd bytes of `body`, which has at least eight: they go first, behind
/// zeros, which leave a state of 0 as it is. The ones that a CRC starts with are laid over the
/// data.
[[gnu::target("sse4.2")]] std::uint32_t crc_of_short_record(Bytes body, const Byte* head) {
    constexpr std::uint64_t ones = UINT32_MAX;
    const std::size_t odd = (body.size() - 1) % 8 + 1;
    std::uint64_t state =
        _mm_crc32_u64(0, (load<std::uint64_t>(body.data()) ^ ones) << (64 - 8 * odd));
    state ^= ones >> 1 >> (8 * odd - 1);
    for (std::size_t at = odd; at < body.size(); at += 8) {
        state = _mm_crc32_u64(state, load<std::uint64_t>(body.data() + at));
    }
    state = _mm_crc32_u64(state, load<std::uint64_t>(head));
    state = _mm_crc32_u64(state, load<std::uint64_t>(head + 8));
    return ~_mm_crc32_u32(static_cast<std::uint32_t>(state), load<std::uint32_t>(head + 16));
}

#endif

}  // namespace

// Inlined in crc32c_joined, it would make that save registers for every short record.
[[gnu::noinline]] std::uint32_t crc32c(Bytes bytes, std::uint32_t previous) {
#if defined(__x86_64__)
    if (has_crc_instruction && bytes.size() < short_crc_limit) {
        return crc_of_short(previous, bytes);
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

std::uint32_t crc32c_joined(Bytes body, std::span<const Byte, 20> head) {
#if defined(__x86_64__)
    if (has_crc_instruction && body.size() >= 8 && body.size() < short_crc_limit) [[likely]] {
        return crc_of_short_record(body, head.data());
    }
#endif
    return crc32c(head, crc32c(body));
}

}  // namespace walkit
