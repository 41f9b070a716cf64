// What the name of a file in an archive says about it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace walkit {

inline constexpr std::size_t segment_name_length = 24;

struct WalFileName {
    /// The server's own name for it: 24 digits, or "00000002.history".
    std::string plain;
    bool is_history = false;
    bool is_partial = false;
    bool says_compressed = false;
    bool says_encrypted = false;
    /// Some suffix is none that a known tool adds.
    bool is_unusual = false;
    /// Of the plain content, as pgBackRest adds it.
    std::string sha1;
};

/// Nothing for files that hold no WAL or history, such as backup markers and copies in progress.
std::optional<WalFileName> parse_wal_file_name(std::string_view name);

/// Whether this is a folder named after the first 16 digits of its segments.
bool is_segment_group_name(std::string_view name);

}  // namespace walkit
