// Named time zones, from the system's zone data.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace walkit {

/// Cheap to copy, and safe to use from several threads.
class TimeZone {
public:
    /// A name such as "Europe/Berlin" or "UTC", in any letter case; nothing if there is none.
    static std::optional<TimeZone> find(std::string_view name);

    /// Seconds east of Greenwich at a local time, given in seconds since 2000-01-01 00:00.
    /// As in the server, a skipped time takes the offset before the jump, a repeated one that
    /// after.
    std::int64_t offset_at(std::int64_t local_seconds) const;

    /// The same at a moment, given in seconds since 2000-01-01 00:00 UTC.
    std::int64_t offset_at_instant(std::int64_t seconds) const;

    /// Whether this zone has ever used the abbreviation for another offset.
    bool contradicts(std::string_view abbreviation, std::int64_t offset) const;

private:
    struct Rules;
    explicit TimeZone(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}

    std::shared_ptr<const Rules> rules_;
};

}  // namespace walkit
