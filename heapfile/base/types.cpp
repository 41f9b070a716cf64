#include "heapfile/base/types.h"

#include <array>
#include <charconv>

namespace walkit {
namespace {

constexpr std::array<std::string_view, fork_count> fork_names{"main", "fsm", "vm", "init"};

std::optional<std::uint32_t> parse_lsn_half(std::string_view text) {
    std::uint32_t value = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, problem] = std::from_chars(text.data(), end, value, 16);
    if (problem != std::errc{} || stop != end) {
        return std::nullopt;
    }
    return value;
}

}  // namespace

std::string_view fork_name(Fork fork) {
    return fork_names.at(raw(fork));
}

std::optional<Fork> parse_fork(std::string_view name) {
    for (std::size_t index = 0; index < fork_count; ++index) {
        if (fork_names[index] == name) {
            return static_cast<Fork>(index);
        }
    }
    return std::nullopt;
}

std::optional<Lsn> parse_lsn(std::string_view text) {
    const std::size_t slash = text.find('/');
    if (slash == std::string_view::npos) {
        return std::nullopt;
    }
    const auto high = parse_lsn_half(text.substr(0, slash));
    const auto low = parse_lsn_half(text.substr(slash + 1));
    if (!high || !low) {
        return std::nullopt;
    }
    return Lsn{std::uint64_t{*high} << 32 | *low};
}

std::string to_string(Lsn lsn) {
    return fmt::format("{:X}/{:X}", raw(lsn) >> 32, raw(lsn) & UINT32_MAX);
}

std::string to_string(const Locator& locator) {
    return fmt::format("{}/{}/{}", locator.tablespace, locator.database, locator.relation);
}

std::string to_string(const PageId& page) {
    if (page.fork == Fork::main) {
        return fmt::format("{} block {}", page.locator, page.block);
    }
    return fmt::format("{} {} block {}", page.locator, fork_name(page.fork), page.block);
}

}  // namespace walkit
