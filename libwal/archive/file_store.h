// The segment and history files of an archive, as they are stored.
#pragma once

#include "libwal/archive/file_name.h"
#include "libwal/archive/segments.h"

namespace walkit {

struct ArchivedFile {
    std::string path;
    WalFileName name;
    Extent extent;
};

class FileStore {
public:
    FileStore() = default;
    FileStore(const FileStore&) = delete;
    FileStore& operator=(const FileStore&) = delete;
    virtual ~FileStore() = default;

    virtual std::span<const ArchivedFile> files() const = 0;
    /// Takes an element of files(). Null if it has been removed since. Safe on several threads.
    virtual SegmentPointer open(const ArchivedFile& file) = 0;
    /// The same for a file that will be read to its end.
    virtual SegmentPointer open_whole(const ArchivedFile& file) { return open(file); }
    /// Whether reading files out of order is costly.
    virtual bool is_sequential() const { return false; }
};

/// Whether WAL can be listed in this very folder or in its pg_wal, with no search below.
bool holds_wal_itself(FileSystem& fs, const std::string& folder);

/// Finds the WAL at or below a path, in any known layout. Throws Error if there are several.
std::unique_ptr<FileStore> open_file_store(FileSystem& fs, const std::string& path);

/// The tar file may be compressed as a whole.
std::unique_ptr<FileStore> open_tar_store(FileSystem& fs, const std::string& path);

}  // namespace walkit
