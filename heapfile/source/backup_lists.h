// The backups of each tool's layout, oldest first. find_backups.h chooses among these.
#pragma once

#include "heapfile/source/base_backup.h"

namespace walkit {

/// `stanza` is REPOSITORY/backup/NAME.
std::vector<BackupInfo> list_pgbackrest_stanza(FileSystem& fs, const std::string& stanza);

/// A backup that is in one of pg_basebackup's formats, before its parent has been looked for.
struct BaseBackupLink {
    BackupInfo info;
    BaseBackupPlace place;
    Lsn parent_start{};
    TimelineId parent_timeline{};

    /// Reads its label and manifest. What is wrong with them becomes `info.problem`.
    static BaseBackupLink read(FileSystem& fs, BaseBackupPlace where, std::string name);
};

/// Finds each one's chain among the others, and keeps their order.
std::vector<BackupInfo> link_base_backups(FileSystem& fs, std::span<const BaseBackupLink> links);

/// The subfolders that are backups.
std::vector<BaseBackupLink> read_backup_folder(FileSystem& fs, const std::string& folder);

/// `server` holds the folders base and wals.
std::vector<BackupInfo> list_barman_server(FileSystem& fs, const std::string& server);

/// Reads Python's spelling of a list of (name, number, location). Throws DataError.
std::vector<TablespaceLocation> parse_barman_tablespaces(std::string_view text);

}  // namespace walkit
