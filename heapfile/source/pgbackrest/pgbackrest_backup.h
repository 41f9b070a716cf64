// One backup set of a pgBackRest repository.
#pragma once

#include "heapfile/source/backup.h"
#include "heapfile/source/pgbackrest/pgbackrest_info.h"

namespace walkit {

/// `stanza` is the folder of the stanza's backups, and `label` one of them.
std::unique_ptr<Backup> open_pgbackrest_backup(FileSystem& fs, const std::string& stanza,
                                               const std::string& label,
                                               const PgBackRestInfo& manifest);

/// Throws DataError unless it can name a folder of the repository.
std::string pgbackrest_folder_name(std::string_view name);

}  // namespace walkit
