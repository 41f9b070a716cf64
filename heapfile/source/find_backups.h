// Tells from a path which tool wrote it, and which backups it holds.
#pragma once

#include "heapfile/source/backup.h"

namespace walkit {

/// The path is a folder, but of nothing that walkit knows as a backup.
class NoBackupError : public Error {
public:
    using Error::Error;
};

struct FoundBackups {
    /// Oldest first; never empty.
    std::vector<BackupInfo> backups;
    /// The path is that of one backup, so that there is nothing to choose.
    bool is_single = false;
};

/// Whether it is a cluster, or a full backup in the plain format.
bool is_plain_data_directory(FileSystem& fs, const std::string& path);

/// `stanza` picks a pgBackRest stanza or a Barman server. A plain data directory counts as one
/// backup. Throws Error if the path holds none that walkit reads.
FoundBackups find_backups(FileSystem& fs, const std::string& path,
                          const std::optional<std::string>& stanza);

}  // namespace walkit
