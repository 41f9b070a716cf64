// The page is read as 64 rows of 32 words. Each column is hashed on its own, which suits vector
// registers, and the columns are then folded together with the block number.
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

constexpr std::size_t row_size = 128;

constexpr std::array<std::uint32_t, 32> column_seeds{
    0x5B1F36E9, 0xB8525960, 0x02AB50AA, 0x1DE66D2A, 0x79FF467A, 0x9BB9F8A3, 0x217E7CD2, 0x83E13D2C,
    0xF8D4474F, 0xE39EB970, 0x42C6AE16, 0x993216FA, 0x7B093B5D, 0x98DAFF3C, 0xF718902A, 0x0B1C9CDB,
    0xE58F764B, 0x187636BC, 0x5D7B3BB1, 0xE73DE7DE, 0x92BEC979, 0xCCA6C0B2, 0x304A0979, 0x85AA43D4,
    0x783125BB, 0x6CA8EAA2, 0xE407EAC6, 0x4B5CFC3E, 0x9FBF8C76, 0x15CA20BE, 0xF2CA9FD3, 0x959BD756};

using EightWords [[gnu::vector_size(32)]] = std::uint32_t;

/// Compiled once for each instruction set, by being inlined into its callers.
[[gnu::always_inline]] inline std::uint16_t hash_page(PageView page, BlockNumber block) {
    struct Group {
        EightWords words;
    };
    auto groups = load<std::array<Group, 4>>(bytes_of(column_seeds).data());
    const auto mix_row = [&](const Byte* row) __attribute__((always_inline)) {
#pragma GCC unroll 4
        for (Group& group : groups) {
            EightWords mixed;
            std::memcpy(&mixed, row, sizeof mixed);
            row += sizeof mixed;
            mixed ^= group.words;
            group.words = mixed * 16777619 ^ mixed >> 17;
        }
    };

    auto row = load<std::array<Byte, row_size>>(page.data());
    store(row.data() + page_field::checksum, std::uint16_t{0});
    mix_row(row.data());
    for (std::size_t at = row_size; at < page_size; at += row_size) {
        mix_row(page.data() + at);
    }
    row.fill(0);
    mix_row(row.data());
    mix_row(row.data());

    const EightWords folded = groups[0].words ^ groups[1].words ^ groups[2].words ^ groups[3].words;
    std::uint32_t hash = raw(block);
    for (int word = 0; word < 8; ++word) {
        hash ^= folded[word];
    }
    return static_cast<std::uint16_t>(hash % 65535 + 1);
}

#if defined(__x86_64__)
[[gnu::target("avx2")]] std::uint16_t hash_page_avx2(PageView page, BlockNumber block) {
    return hash_page(page, block);
}
#endif

}  // namespace

std::uint16_t compute_checksum_portable(PageView page, BlockNumber block) {
    return hash_page(page, block);
}

std::uint16_t compute_checksum(PageView page, BlockNumber block) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        return hash_page_avx2(page, block);
    }
#endif
    return compute_checksum_portable(page, block);
}

void set_checksum(Page page, BlockNumber block) {
    if (!page.is_new()) {
        page.set(page_field::checksum, compute_checksum(page, block));
    }
}

std::optional<std::string> find_page_fault(PageView page, BlockNumber block, bool has_checksums) {
    constexpr std::uint16_t known_flags = 0x0007;
    if (page.is_new()) {
        if (all_zero(page.bytes())) {
            return std::nullopt;
        }
        return "broken page header: upper is 0, but the page is not all zeros";
    }
    if (has_checksums) {
        const std::uint16_t expected = compute_checksum(page, block);
        if (page.checksum() != expected) {
            return fmt::format("bad checksum: stored {}, computed {}", page.checksum(), expected);
        }
    }
    if (!page.has_sound_bounds() || (page.flags() & ~known_flags) != 0) {
        return fmt::format("broken page header: flags 0x{:04X}, lower {}, upper {}, special {}",
                           page.flags(), page.lower(), page.upper(), page.special());
    }
    return std::nullopt;
}

}  // namespace walkit
