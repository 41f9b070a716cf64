// What Archive, Source and Target hold, for the classes that take them.
#pragma once

#include <wal/source.h>

#include "libwal/recovery/open_source.h"

namespace wal {

struct SourceSettings {
    walkit::RecoveryOptions options;
    walkit::BackupChoice choice;
    std::vector<std::string> mappings;  ///< In the form that TablespaceMappings parses.
};

struct Archive::Body {
    walkit::WalLocation location;
};

struct Source::Body {
    SourceSettings settings;
};

struct Target::Body {
    walkit::RecoveryTarget target;
};

std::string tablespace_mapping(std::string_view from, std::string_view to);
/// 0 means the latest.
void choose_timeline(walkit::RecoveryOptions& options, std::uint32_t timeline);
/// Throws UsageError for one that cannot be exclusive, and is.
void require_sound(const walkit::RecoveryTarget& target);

}  // namespace wal
