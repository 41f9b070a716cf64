// backup_label and tablespace_map, which an online base backup adds to a data directory.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

struct BackupLabel {
    Lsn start{};  ///< Also the redo pointer of its checkpoint.
    Lsn checkpoint{};
    TimelineId timeline{};
    bool is_streamed = false;
    bool is_from_standby = false;

    /// Throws DataError, or Error for an incremental backup.
    static BackupLabel parse(std::string_view text);
};

struct TablespaceLocation {
    Oid tablespace;
    std::string path;
};

/// Throws DataError.
std::vector<TablespaceLocation> parse_tablespace_map(std::string_view text, PgVersion version);

std::optional<BackupLabel> read_backup_label(const DataDirectory& directory);
/// Empty if there is no such file.
std::vector<TablespaceLocation> read_tablespace_map(const DataDirectory& directory);
/// Renames both files, as the server does once pg_control holds what they say.
void retire_backup_files(const DataDirectory& directory);

}  // namespace walkit
