// Prints the committed row changes that a request selects.
#pragma once

#include "libwal/rows/changes/change_request.h"
#include "libwal/rows/shortfalls.h"

namespace walkit {

enum class ChangeFormat : std::uint8_t { readable, coloured, json, sql };

/// The part of the WAL in which commits were looked for.
struct ChangeCoverage {
    Lsn from;
    Lsn to;
};

/// Throws DataError for damage and Error for other trouble.
ChangeCoverage print_changes(FileSystem& fs, const RecoveryOptions& options, ChangeRequest request,
                             ChangeFormat format, Shortfalls& shortfalls,
                             const std::function<void(std::string_view)>& write);

}  // namespace walkit
