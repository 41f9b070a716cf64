// Writes one SQL transaction that reverses the row changes that a request selects.
#pragma once

#include "libwal/rows/changes/change_request.h"
#include "libwal/rows/shortfalls.h"

namespace walkit {

/// What the script does about a row that is no longer as the change left it.
enum class OnConflict : std::uint8_t { fail, skip, overwrite };

/// Writes nothing until the whole script is known. What it cannot undo is in its head, and among
/// the shortfalls. Throws DataError for damage and Error for other trouble.
void write_undo_script(FileSystem& fs, const RecoveryOptions& options, ChangeRequest request,
                       OnConflict on_conflict, Shortfalls& shortfalls,
                       const std::function<void(std::string_view)>& write);

}  // namespace walkit
