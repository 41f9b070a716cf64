#include "heapfile/cluster/directory_sync.h"

#include "heapfile/io/files.h"

namespace walkit {
void sync_tree(FileSystem& fs, const std::string& path, WorkerPool& pool) {
    if (!fs.exists(path)) {
        return;
    }
    std::vector<std::string> files;
    for (const DirectoryEntry& entry : fs.list(path)) {
        if (entry.kind == FileKind::regular) {
            files.push_back(join_path(path, entry.name));
        } else if (entry.kind == FileKind::directory && entry.name != "lost+found") {
            sync_tree(fs, join_path(path, entry.name), pool);
        }
    }
    pool.run_waiting(files.size(),
                     [&](std::size_t index) { fs.open(files[index], OpenMode::read)->sync(); });
    fs.sync_directory(path);
}

void sync_data_directory(const DataDirectory& directory, WorkerPool& pool) {
    FileSystem& fs = directory.fs();
    if (!fs.syncs()) {
        return;
    }
    sync_tree(fs, directory.path("pg_wal"), pool);
    for (const std::string_view folder : recovered_folders) {
        sync_tree(fs, directory.path(folder), pool);
    }
    sync_tree(fs, directory.path("pg_tblspc"), pool);
    for (const Oid tablespace : directory.tablespaces()) {
        sync_tree(fs, directory.tablespace_path(tablespace), pool);
    }
    fs.sync_directory(directory.root());
}

}  // namespace walkit
