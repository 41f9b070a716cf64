#include "heapfile/cluster/shared_files.h"

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

/// No file of a cluster lies deeper than "base/5/16384". The limit also ends a circle of links.
constexpr int deepest_level = 2;

void check_links(const DataDirectory& directory, const std::string& path, int level) {
    if (const std::optional<std::string> target = directory.link_target(path);
        target && !directory.may_write_at(*target)) {
        throw Error(R"("{0}" is a link to "{1}", outside the data directory, where another )"
                    R"(cluster may be using it; put a copy in the link's place, or add )"
                    R"(-T "{1}={1}" to write there)",
                    path, *target);
    }
    const std::optional<FileStatus> status = directory.fs().status(path, Links::follow);
    if (level == deepest_level || !status || status->kind != FileKind::directory) {
        return;
    }
    for (const DirectoryEntry& entry : directory.fs().list(path)) {
        if (entry.kind != FileKind::regular && entry.name != "lost+found") {
            check_links(directory, join_path(path, entry.name), level + 1);
        }
    }
}

}  // namespace

void require_no_hard_linked_copy(FileSystem& fs, const std::string& root) {
    // Every such copy links PG_VERSION, which never changes. Relation files would not tell:
    // pg_upgrade --link shares those with a cluster that it has disabled.
    const std::string path = join_path(root, "PG_VERSION");
    if (const std::optional<FileStatus> status = fs.status(path, Links::follow);
        status && status->hard_links > 1) {
        throw Error(R"("{}" has {} hard links, so "{}" shares files with another copy, which )"
                    "writing here would ruin; work on a copy made with cp -a",
                    path, status->hard_links, root);
    }
}

void require_no_stray_link(const DataDirectory& directory,
                           std::span<const TablespaceLocation> unlinked) {
    for (const std::string_view folder : recovered_folders) {
        check_links(directory, directory.path(folder), 0);
    }
    for (const Oid tablespace : directory.tablespaces()) {
        check_links(directory, directory.tablespace_path(tablespace), 0);
    }
    for (const TablespaceLocation& location : unlinked) {
        check_links(directory,
                    join_path(location.path, tablespace_version_name(directory.version())), 0);
    }
}

}  // namespace walkit
