// The data directory that a restore makes, and the folders of its tablespaces.
//
// A server refuses a directory that has no PG_VERSION. So that file is made first, under another
// name, and one rename ends the restore. Until then it marks what is there as a restore's own,
// which the next run may clear away. pg_control waits likewise until all files have been unpacked,
// so that no tool takes a part for the whole.
#pragma once

#include <mutex>

#include "heapfile/base/worker_pool.h"
#include "heapfile/io/process_lock.h"
#include "heapfile/source/backup.h"

namespace walkit {

class RestoreFolder {
public:
    /// Writes nothing. Throws unless every place is new, empty or left by an unfinished restore,
    /// lies outside `sources`, and has room for the backup.
    RestoreFolder(FileSystem& fs, std::string path, const Backup& backup,
                  const TablespaceMappings& mappings, std::span<const std::string> sources);

    /// As far as the manifests tell; 0 if they do not.
    std::uint64_t expected_size() const { return expected_size_; }

    void begin();
    /// These two take a backup's paths, and may be called from several threads.
    void make_folder(const std::string& name);
    std::unique_ptr<File> open_file(const std::string& name, OpenMode mode);
    /// Makes it a data directory that can be replayed, though not yet started.
    void end_unpacking();
    void commit(WorkerPool& pool);
    /// Removes all that was made.
    void abandon();

private:
    std::string inside(std::string_view name) const;
    bool is_unfinished() const;
    std::vector<std::string> linked_places() const;
    void place_tablespaces(const Backup& backup);
    void require_unused() const;
    void measure(const Backup& backup);
    void require_room() const;
    void make_place(const std::string& place);
    void clear_away();

    FileSystem* fs_;
    std::string path_;
    const TablespaceMappings* mappings_;
    std::vector<TablespaceLocation> tablespaces_;
    std::map<std::string, std::uint64_t> needed_by_place_;
    std::uint64_t expected_size_ = 0;
    std::optional<ProcessLock> lock_;
    std::vector<std::string> made_places_;
    std::mutex mutex_;
    BackupPaths folders_;
};

}  // namespace walkit
