// One backup in either of pg_basebackup's formats, or any copy of a data directory, with its files
// as they are stored: incremental ones are not yet combined.
#pragma once

#include "heapfile/source/backup_manifest.h"

namespace walkit {

struct BaseBackupPlace {
    struct Tablespace {
        std::string location;  ///< Where the server had it.
        std::string folder;    ///< Where its copy is, unless that is a tar file.
    };

    /// A folder, or the tar file of the data directory.
    std::string path;
    /// For tools that keep tablespaces apart and say so in files of their own.
    std::map<Oid, Tablespace> tablespaces;
};

/// "base.tar.gz" or the like, if the listing is that of a backup in tar format.
std::optional<std::string> find_base_tar(std::span<const DirectoryEntry> listing);

/// What lies at the front of a backup, and is quick to read.
struct BaseBackupHead {
    /// By the folder that each is unpacked in: "", "pg_wal" or "pg_tblspc/N". None if it is plain.
    std::map<std::string, std::string> tars;
    std::optional<std::string> label;
    std::vector<TablespaceLocation> tablespace_map;

    static BaseBackupHead read(FileSystem& fs, const std::string& path);
};

/// Nothing if there is none beside the backup, or if replay has made it stale.
std::optional<BackupManifest> read_backup_manifest(FileSystem& fs, const std::string& path,
                                                   const BaseBackupHead& head);

class BaseBackup {
public:
    /// Takes the stored name. Returns whether it wanted the file; the rest of it is then read,
    /// so that it is checked.
    using Visitor = std::function<bool(const std::string& name, CheckedStream& content)>;

    BaseBackup(FileSystem& fs, const BaseBackupPlace& place);

    const std::string& path() const { return path_; }
    bool is_sequential() const { return !compressed_.empty(); }
    /// By stored names. A file that is lost is there all the same, with no place.
    const BackupTree& tree() const { return tree_; }
    const std::vector<TablespaceLocation>& tablespaces() const { return tablespaces_; }

    /// `only` and the sink have combined names. The sink gets folders, counts and damage.
    void read(const BackupPaths* only, BackupSink& sink, std::size_t jobs,
              const Visitor& visit) const;

private:
    class Reading;

    void add_file(const std::string& name, const StoredPiece& piece);
    void add_folder_content(const std::string& folder, const std::string& prefix,
                            const BackupPaths& left_out);
    void index_folder(const BaseBackupPlace& place, const BaseBackupHead& head);
    void index_tar(const std::string& tar, const std::string& prefix);
    void index_tars(const BaseBackupHead& head);

    FileSystem* fs_;
    std::string path_;
    std::optional<BackupManifest> manifest_;
    BackupTree tree_;
    std::vector<TablespaceLocation> tablespaces_;
    /// Like BaseBackupHead::tars, but only those that cannot be indexed.
    std::map<std::string, std::string> compressed_;
    /// The folders of all tar files.
    BackupPaths tar_folders_;
};

}  // namespace walkit
