// A backup of any tool, as the files of the data directory that it holds.
// Paths are relative to that directory; a tablespace is the folder pg_tblspc/N.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "heapfile/base/error.h"
#include "heapfile/cluster/backup_label.h"
#include "heapfile/source/stored_piece.h"

namespace walkit {

struct BackupEntry {
    bool is_folder = false;
    std::uint64_t size = 0;
    /// An incremental file must be read to learn its size.
    bool size_is_estimate = false;
    bool has_checksum = false;
    /// Set if its bytes are stored just as they are.
    std::optional<StoredPiece> in_place;
};

using BackupTree = std::map<std::string, BackupEntry, std::less<>>;
using BackupPaths = std::set<std::string, std::less<>>;

/// Also adds the folders above it.
void add_to_tree(BackupTree& tree, const std::string& path, BackupEntry entry);

/// A name from a manifest or a tar file, without "./" and doubled slashes; empty for the top.
/// Throws DataError if it could lead outside the directory.
std::string confined_path(std::string_view name);

using FileWriter = std::function<void(std::uint64_t offset, Bytes)>;

/// Takes a backup's files. Different files arrive on different threads at once. Bytes arrive
/// before their checksum is known to be right, so they count only once `extract` has returned.
class BackupSink {
public:
    BackupSink() = default;
    BackupSink(const BackupSink&) = delete;
    BackupSink& operator=(const BackupSink&) = delete;
    virtual ~BackupSink() = default;

    virtual void add_folder(const std::string& path) = 0;
    /// Bytes that are never written are zeros. An empty result leaves the file unread.
    virtual FileWriter create(const std::string& path, std::uint64_t size) = 0;
    /// For the blocks that an older backup adds to a file.
    virtual FileWriter reopen(const std::string& path) = 0;
    /// A stored file has been read to its end.
    virtual void count(std::uint64_t /*size*/, bool /*had_checksum*/) {}
    /// The file is missing or wrong. Unless this throws, the other files are still read.
    virtual void damaged(const std::string& path, const DataError& error) = 0;
};

class Backup {
public:
    Backup() = default;
    Backup(const Backup&) = delete;
    Backup& operator=(const Backup&) = delete;
    virtual ~Backup() = default;

    /// Whether each call of `extract` costs a pass over a compressed tar file.
    virtual bool is_sequential() const = 0;
    /// Of a sequential backup, only what its manifest tells.
    virtual BackupTree tree() const = 0;
    /// Where the server had them. In-place tablespaces are left out.
    virtual std::vector<TablespaceLocation> tablespaces() const = 0;
    /// Reads these files, or with null all files and folders, and checks them against the
    /// manifest. Throws DataError for damage that is not confined to one file.
    virtual void extract(const BackupPaths* only, BackupSink& sink, std::size_t jobs) const = 0;
};

/// What can be said of a backup without reading its data.
struct BackupInfo {
    std::string name;
    std::string path;
    std::string format;  ///< "directory", "tar", "pgbackrest" or "barman".
    std::string kind = "full";
    std::optional<std::string> parent;
    std::optional<std::uint64_t> system_id;
    TimelineId timeline{};
    Lsn start{};  ///< Invalid if it is not known, like `end`.
    Lsn end{};
    std::optional<Timestamp> start_time;
    /// Not before the moment at which it became consistent.
    std::optional<Timestamp> end_time;
    std::optional<std::string> wal;      ///< The repository's archive.
    std::optional<std::string> own_wal;  ///< Where to look for WAL inside the backup.
    /// Why it cannot be used; empty if no reason is known.
    std::string problem;
    /// Whether the problem is damage, as opposed to trouble such as a denied request.
    bool is_damaged = true;
    /// Its tool has not finished it, or gave up, so nobody counts on it.
    bool is_unfinished = false;
    std::function<std::unique_ptr<Backup>()> open;
};

}  // namespace walkit
