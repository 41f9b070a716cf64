#include "libwal/archive/file_store.h"

#include <algorithm>
#include <cerrno>

#include "heapfile/base/error.h"
#include "heapfile/base/worker_pool.h"
#include "heapfile/io/bucket/bucket_file_system.h"
#include "heapfile/io/files.h"
#include "libwal/archive/repository_cipher.h"

namespace walkit {
namespace {

/// Enough for a pgBackRest repository: archive/STANZA/MAJOR-N.
constexpr int max_search_depth = 3;

class FolderStore final : public FileStore {
public:
    FolderStore(FileSystem& fs, std::vector<ArchivedFile> files)
        : fs_(&fs), files_(std::move(files)), cipher_(fs) {}

    std::span<const ArchivedFile> files() const override { return files_; }

    SegmentPointer open(const ArchivedFile& file) override { return open(file, false); }
    SegmentPointer open_whole(const ArchivedFile& file) override { return open(file, true); }

private:
    SegmentPointer open(const ArchivedFile& file, bool whole) {
        std::shared_ptr<const File> opened = fs_->try_open(file.path, OpenMode::read);
        if (!opened) {
            return nullptr;
        }
        if (whole && is_bucket_path(file.path)) {
            opened->will_read(0, opened->size());
        }
        return cipher_.decrypt(
            segment_in_file(std::move(opened), {}, file.path, file.name.is_partial));
    }

    FileSystem* fs_;
    std::vector<ArchivedFile> files_;
    RepositoryCipher cipher_;
};

bool is_folder(FileSystem& fs, const std::string& path) {
    const std::optional<FileStatus> status = fs.status(path, Links::follow);
    return status && status->kind == FileKind::directory;
}

void add_files(FileSystem& fs, const std::string& folder, std::vector<ArchivedFile>& files,
               bool with_groups = true) {
    if (!is_folder(fs, folder)) {
        return;
    }
    std::vector<std::string> groups;
    for (const DirectoryEntry& entry : fs.list(folder)) {
        const std::string path = join_path(folder, entry.name);
        if (with_groups && is_segment_group_name(entry.name)) {
            groups.push_back(path);
        } else if (entry.kind == FileKind::regular || entry.kind == FileKind::link) {
            if (std::optional<WalFileName> name = parse_wal_file_name(entry.name)) {
                files.push_back({path, std::move(*name), {}});
            }
        }
    }
    constexpr std::size_t requests_at_once = 16;
    std::vector<std::vector<ArchivedFile>> grouped(groups.size());
    WorkerPool(is_bucket_path(folder) && groups.size() > 1 ? requests_at_once : 1)
        .run(groups.size(), [&](std::size_t group, std::size_t /*worker*/) {
            add_files(fs, groups[group], grouped[group], false);
        });
    for (std::vector<ArchivedFile>& group : grouped) {
        std::ranges::move(group, std::back_inserter(files));
    }
}

struct WalFolder {
    std::string path;
    std::vector<ArchivedFile> files;
};

/// Only names that backup tools use are entered, so that a wrong path is refused at once.
bool may_lead_to_wal(std::string_view parent, std::string_view name) {
    const bool is_release_and_number =
        name.find('-') != std::string_view::npos &&
        name.find_first_not_of("0123456789.-") == std::string_view::npos;
    return name == "wal_005" || name == "wal" || name == "archive" || parent == "wal" ||
           parent == "archive" || is_release_and_number;
}

std::vector<ArchivedFile> own_files(FileSystem& fs, const std::string& folder) {
    std::vector<ArchivedFile> files;
    add_files(fs, folder, files);
    if (files.empty()) {
        add_files(fs, join_path(folder, "pg_wal"), files);
    }
    return files;
}

void find_wal_folders(FileSystem& fs, const std::string& folder, int depth,
                      std::vector<WalFolder>& found) {
    std::vector<ArchivedFile> files = own_files(fs, folder);
    if (files.empty() && is_folder(fs, join_path(folder, "wals"))) {
        // A Barman server, whose newest segments wait beside the archive proper.
        for (const char* part : {"wals", "incoming", "streaming"}) {
            add_files(fs, join_path(folder, part), files);
        }
    }
    if (!files.empty()) {
        found.push_back({folder, std::move(files)});
        return;
    }
    if (depth == max_search_depth) {
        return;
    }
    const std::string real = fs.real_path(folder);
    for (const DirectoryEntry& entry : fs.list(folder)) {
        const std::string path = join_path(folder, entry.name);
        if (may_lead_to_wal(base_name(real), entry.name) && is_folder(fs, path)) {
            find_wal_folders(fs, path, depth + 1, found);
        }
    }
}

/// pg_basebackup puts streamed WAL in a tar file of its own, and fetched WAL in the main one.
std::optional<std::string> find_backup_tar(FileSystem& fs, const std::string& folder) {
    const std::vector<DirectoryEntry> entries = fs.list(folder);
    for (const char* stem : {"pg_wal.tar", "base.tar"}) {
        for (const DirectoryEntry& entry : entries) {
            if (entry.name.starts_with(stem)) {
                return join_path(folder, entry.name);
            }
        }
    }
    return std::nullopt;
}

}  // namespace

bool holds_wal_itself(FileSystem& fs, const std::string& folder) {
    try {
        return !own_files(fs, folder).empty();
    } catch (const IoError&) {
        return false;
    }
}

std::unique_ptr<FileStore> open_file_store(FileSystem& fs, const std::string& path) {
    const std::optional<FileStatus> status = fs.status(path, Links::follow);
    if (!status) {
        throw IoError("open", path, ENOENT);
    }
    if (status->kind == FileKind::other) {
        throw Error("\"{}\" is neither a folder nor a file; WAL cannot be read from a pipe", path);
    }
    if (status->kind != FileKind::directory) {
        std::optional<WalFileName> name = parse_wal_file_name(base_name(path));
        if (!name || base_name(path).find(".tar") != std::string_view::npos) {
            return open_tar_store(fs, path);
        }
        return std::make_unique<FolderStore>(fs, std::vector<ArchivedFile>{{path, *name, {}}});
    }

    std::vector<WalFolder> found;
    find_wal_folders(fs, path, 0, found);
    if (found.size() > 1) {
        std::string choices;
        for (const WalFolder& folder : found) {
            choices += fmt::format("{}\"{}\"", choices.empty() ? "" : ", ", folder.path);
        }
        throw Error("\"{}\" holds several archives; name one of {}", path, choices);
    }
    if (found.empty()) {
        if (const std::optional<std::string> tar = find_backup_tar(fs, path)) {
            return open_tar_store(fs, *tar);
        }
        found.emplace_back();
    }
    return std::make_unique<FolderStore>(fs, std::move(found.front().files));
}

}  // namespace walkit
