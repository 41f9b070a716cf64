// The numbers that PostgreSQL's files are made of, each with a type of its own.
#pragma once

#include <fmt/core.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace walkit {

enum class Lsn : std::uint64_t { invalid = 0, max = UINT64_MAX };
enum class Xid : std::uint32_t { invalid = 0, bootstrap = 1, frozen = 2, first_normal = 3 };
/// An epoch in the high half and an Xid in the low one.
enum class FullXid : std::uint64_t {};
enum class MultiXactId : std::uint32_t { invalid = 0, first = 1 };
enum class Oid : std::uint32_t { invalid = 0 };
enum class BlockNumber : std::uint32_t { invalid = UINT32_MAX };
enum class TimelineId : std::uint32_t { invalid = 0, first = 1 };
/// Microseconds since 2000-01-01 00:00 UTC.
enum class Timestamp : std::int64_t {};
enum class Fork : std::uint8_t { main, free_space, visibility, init };
/// A line pointer's place on its page, from 1; 0 means none.
using OffsetNumber = std::uint16_t;

inline constexpr std::size_t fork_count = 4;
inline constexpr Oid default_tablespace{1663};
inline constexpr Oid global_tablespace{1664};

template <class Enum>
constexpr std::underlying_type_t<Enum> raw(Enum value) {
    return static_cast<std::underlying_type_t<Enum>>(value);
}

constexpr Lsn operator+(Lsn lsn, std::uint64_t bytes) {
    return Lsn{raw(lsn) + bytes};
}
constexpr Lsn operator-(Lsn lsn, std::uint64_t bytes) {
    return Lsn{raw(lsn) - bytes};
}
constexpr std::uint64_t operator-(Lsn later, Lsn earlier) {
    return raw(later) - raw(earlier);
}
constexpr BlockNumber operator+(BlockNumber block, std::uint32_t count) {
    return BlockNumber{raw(block) + count};
}

constexpr bool is_normal(Xid xid) {
    return raw(xid) >= raw(Xid::first_normal);
}
/// Normal xids lie on a circle; the special ones are older than all of them.
constexpr bool precedes(Xid left, Xid right) {
    if (is_normal(left) && is_normal(right)) {
        return static_cast<std::int32_t>(raw(left) - raw(right)) < 0;
    }
    return raw(left) < raw(right);
}
constexpr bool precedes(MultiXactId left, MultiXactId right) {
    return static_cast<std::int32_t>(raw(left) - raw(right)) < 0;
}
constexpr Xid xid_of(FullXid full) {
    return static_cast<Xid>(raw(full));
}
constexpr std::uint32_t epoch_of(FullXid full) {
    return static_cast<std::uint32_t>(raw(full) >> 32);
}
constexpr FullXid full_xid(std::uint32_t epoch, Xid xid) {
    return FullXid{std::uint64_t{epoch} << 32 | raw(xid)};
}

/// Names a relation's files. Laid out as in WAL, so a Cursor can read it whole.
struct Locator {
    Oid tablespace{};
    Oid database{};
    Oid relation{};

    friend bool operator==(const Locator&, const Locator&) = default;
    friend auto operator<=>(const Locator&, const Locator&) = default;
};

struct LocatorHash {
    std::size_t operator()(const Locator& locator) const {
        const std::uint64_t key =
            (std::uint64_t{raw(locator.database) ^ raw(locator.tablespace) << 16} << 32) |
            raw(locator.relation);
        const std::uint64_t mixed = key * 0x9E3779B97F4A7C15;
        return mixed ^ mixed >> 32;
    }
};

struct PageId {
    Locator locator;
    Fork fork{};
    BlockNumber block{};

    friend bool operator==(const PageId&, const PageId&) = default;
    friend auto operator<=>(const PageId&, const PageId&) = default;
};

/// "main", "fsm", "vm" or "init".
std::string_view fork_name(Fork fork);
std::optional<Fork> parse_fork(std::string_view name);
/// Reads "16/B374D848", in either letter case.
std::optional<Lsn> parse_lsn(std::string_view text);
/// "16/B374D848".
std::string to_string(Lsn lsn);
/// "1663/5/16384".
std::string to_string(const Locator& locator);
/// "1663/5/16384 vm block 7"; the main fork goes unnamed.
std::string to_string(const PageId& page);

template <class T>
concept PrintsAsNumber =
    std::is_same_v<T, Xid> || std::is_same_v<T, FullXid> || std::is_same_v<T, MultiXactId> ||
    std::is_same_v<T, Oid> || std::is_same_v<T, BlockNumber> || std::is_same_v<T, TimelineId>;

template <PrintsAsNumber T>
constexpr auto format_as(T value) {
    return raw(value);
}

/// Lets fmt print a type through its to_string.
struct ToStringFormatter {
    static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }

    template <class T>
    auto format(const T& value, fmt::format_context& context) const {
        // Not format_to, whose symbol Clang cannot find in a libfmt 9 that GCC built.
        auto out = context.out();
        for (const char character : to_string(value)) {
            *out++ = character;
        }
        return out;
    }
};

}  // namespace walkit

template <>
struct fmt::formatter<walkit::Lsn> : walkit::ToStringFormatter {};
template <>
struct fmt::formatter<walkit::Locator> : walkit::ToStringFormatter {};
template <>
struct fmt::formatter<walkit::PageId> : walkit::ToStringFormatter {};
