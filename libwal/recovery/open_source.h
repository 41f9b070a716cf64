// From what the user typed to a data directory that can be read, whatever tool made the backup.
#pragma once

#include "heapfile/source/backup.h"
#include "libwal/recovery/recovery.h"

namespace walkit {

struct BackupChoice {
    std::optional<std::string> name;
    std::optional<std::string> stanza;
    /// Whether the files of a plain backup, named directly, are verified against its manifest as
    /// they are opened. Those of all other backups always are.
    bool checks_plain_backup = true;
    /// Whether the oldest backup will do if none is consistent by the target.
    bool settles_for_oldest = false;
    /// Whether a table's decoded copy can be dropped when the work has moved on to other tables.
    bool reads_each_table_once = false;
};

class OpenedSource {
public:
    /// It shows the cluster at the data directory that open_source gave back, and passes all other
    /// paths on.
    FileSystem& fs() const { return view_ ? *view_ : *outer_; }
    /// Null for a data directory that is read just as it is.
    const BackupInfo* backup() const { return info_ ? &*info_ : nullptr; }
    /// Whether the path held several backups, or could have.
    bool was_chosen() const { return was_chosen_; }

private:
    friend OpenedSource open_source(FileSystem& fs, const BackupChoice& choice,
                                    RecoveryOptions& options);
    friend struct SourceCheck;

    FileSystem* outer_ = nullptr;
    std::string path_;
    std::size_t jobs_ = 1;
    bool was_chosen_ = false;
    std::optional<BackupInfo> info_;
    std::unique_ptr<Backup> files_;
    std::unique_ptr<FileSystem> view_;
};

/// `options.data_directory` is a data directory, a backup or a repository. Unless `choice` names
/// a backup, the newest that is consistent by `options.target` is taken. Afterwards
/// `data_directory` is a plain data directory in the source's `fs()`, and `wal` is the
/// repository's archive if it was empty. Throws DataError if that backup is damaged.
OpenedSource open_source(FileSystem& fs, const BackupChoice& choice, RecoveryOptions& options);

/// What has been read of a backup. The files of its pg_wal have CRCs of their own, and do not
/// count.
struct BackupCoverage {
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    /// Of those files, the ones for which the backup records no checksum.
    std::uint64_t unchecked = 0;
};

struct SourceCheck : BackupCoverage {
    /// One message for each file that is missing or damaged.
    std::vector<std::string> problems;

    /// Takes a path such as "base/5/16384".
    using Filter = std::function<bool(std::string_view path)>;
    static SourceCheck run(const OpenedSource& source, const Filter& wanted);
};

/// Reads all that a restore would, or the wanted part of it, and verifies it against the manifests.
inline SourceCheck verify_source(const OpenedSource& source,
                                 const SourceCheck::Filter& wanted = {}) {
    return SourceCheck::run(source, wanted);
}

}  // namespace walkit
