// The PostgreSQL major releases that walkit knows, and the numbers that identify them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace walkit {

enum class PgVersion : std::uint8_t {
    v13 = 13,
    v14,
    v15,
    v16,
    v17,
    v18,
    oldest = v13,
    newest = v18
};

struct Release {
    PgVersion version;
    std::uint16_t wal_magic;
    std::uint32_t control_version;
    std::uint32_t catalog_version;
};

inline constexpr std::array<Release, 6> releases{{
    {PgVersion::v13, 0xD106, 1300, 202007201},
    {PgVersion::v14, 0xD10D, 1300, 202107181},
    {PgVersion::v15, 0xD110, 1300, 202209061},
    {PgVersion::v16, 0xD113, 1300, 202307071},
    {PgVersion::v17, 0xD116, 1700, 202406281},
    {PgVersion::v18, 0xD118, 1800, 202506291},
}};

/// The major number; also what fmt prints.
constexpr int format_as(PgVersion version) {
    return static_cast<int>(version);
}

constexpr std::size_t release_index(PgVersion version) {
    return static_cast<std::size_t>(version) - static_cast<std::size_t>(PgVersion::oldest);
}

constexpr const Release& release_of(PgVersion version) {
    return releases[release_index(version)];
}

/// Finds the release with a given number: `find_version(&Release::wal_magic, magic)`.
template <class Field>
constexpr std::optional<PgVersion> find_version(Field Release::*field, Field value) {
    for (const Release& release : releases) {
        if (release.*field == value) {
            return release.version;
        }
    }
    return std::nullopt;
}

}  // namespace walkit
