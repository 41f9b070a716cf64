#include "libwal/recovery/restore/restore_folder.h"

#include <algorithm>

#include "heapfile/base/text_buffer.h"
#include "heapfile/cluster/directory_sync.h"
#include "heapfile/io/disk_space.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"

namespace walkit {
namespace {

constexpr std::string_view restore_mark = "PG_VERSION.incomplete";
constexpr std::string_view waiting_control_file = "global/pg_control.incomplete";

/// A server needs these even when they are empty, and a bucket keeps no empty folder.
constexpr std::array<const char*, 17> server_folders{"pg_commit_ts",
                                                     "pg_dynshmem",
                                                     "pg_logical/mappings",
                                                     "pg_logical/snapshots",
                                                     "pg_multixact/members",
                                                     "pg_multixact/offsets",
                                                     "pg_notify",
                                                     "pg_replslot",
                                                     "pg_serial",
                                                     "pg_snapshots",
                                                     "pg_stat",
                                                     "pg_stat_tmp",
                                                     "pg_subtrans",
                                                     "pg_tblspc",
                                                     "pg_twophase",
                                                     "pg_wal/archive_status",
                                                     "pg_xact"};

/// A mount point has lost+found.
std::vector<std::string> content_of_place(FileSystem& fs, const std::string& place) {
    std::vector<std::string> names;
    for (DirectoryEntry& entry : fs.list(place)) {
        if (entry.name != "lost+found") {
            names.push_back(std::move(entry.name));
        }
    }
    return names;
}

bool is_free_place(FileSystem& fs, const std::string& place) {
    const std::optional<FileStatus> status = fs.status(place, Links::follow);
    return !status || (status->kind == FileKind::directory && content_of_place(fs, place).empty());
}

}  // namespace

RestoreFolder::RestoreFolder(FileSystem& fs, std::string path, const Backup& backup,
                             const TablespaceMappings& mappings,
                             std::span<const std::string> sources)
    : fs_(&fs), path_(std::move(path)), mappings_(&mappings) {
    place_tablespaces(backup);
    std::vector<std::string> places{fs.real_path(path_)};
    for (const TablespaceLocation& tablespace : tablespaces_) {
        const auto overlaps = [&](const std::string& place) {
            return is_within(tablespace.path, place) || is_within(place, tablespace.path);
        };
        if (std::ranges::any_of(places, overlaps)) {
            throw UsageError(R"(tablespace {} needs a folder of its own, apart from --output and )"
                             R"(from the others, not "{}")",
                             tablespace.tablespace, tablespace.path);
        }
        places.push_back(tablespace.path);
    }
    for (const std::string& place : places) {
        for (const std::string& source : sources) {
            if (is_within(place, fs.real_path(source)) || is_within(fs.real_path(source), place)) {
                throw UsageError(R"("{}" must lie apart from "{}", which is only to be read)",
                                 place, source);
            }
        }
    }
    require_unused();
    measure(backup);
    if (!is_unfinished()) {  // What an earlier run left takes room, until `begin` has cleared it.
        require_room();
    }
}

std::string RestoreFolder::inside(std::string_view name) const {
    return join_path(path_, name);
}

bool RestoreFolder::is_unfinished() const {
    return fs_->exists(inside(restore_mark)) && !fs_->exists(inside("PG_VERSION"));
}

/// The folders that this restore, or the unfinished one before it, has filled with tablespaces.
std::vector<std::string> RestoreFolder::linked_places() const {
    std::vector<std::string> places;
    for (const DirectoryEntry& entry : fs_->list(inside("pg_tblspc"))) {
        if (entry.kind == FileKind::link) {
            std::string place = fs_->read_link(join_path(inside("pg_tblspc"), entry.name));
            if (mappings_->find(*fs_, place) == place) {
                places.push_back(std::move(place));
            }
        }
    }
    return places;
}

void RestoreFolder::place_tablespaces(const Backup& backup) {
    for (const TablespaceLocation& old : backup.tablespaces()) {
        std::optional<std::string> place = mappings_->find(*fs_, old.path);
        if (!place) {
            throw Error(
                R"(the backup has tablespace {0} at "{1}"; add -T "{1}=NEW" to restore it )"
                R"(into the new or empty directory NEW, or -T "{1}={1}" to restore it there)",
                old.tablespace, old.path);
        }
        tablespaces_.push_back({old.tablespace, std::move(*place)});
    }
}

void RestoreFolder::require_unused() const {
    const bool is_own = is_unfinished();
    if (!is_own && !is_free_place(*fs_, path_)) {
        throw Error(R"("{}" exists and {})", path_,
                    fs_->exists(inside("PG_VERSION")) ? "already holds a data directory"
                                                      : "is not an empty directory");
    }
    const std::vector<std::string> own = is_own ? linked_places() : std::vector<std::string>{};
    for (const TablespaceLocation& tablespace : tablespaces_) {
        if (std::ranges::count(own, tablespace.path) == 0 &&
            !is_free_place(*fs_, tablespace.path)) {
            throw Error(
                R"("{}", the place for tablespace {}, exists and is not an empty directory)",
                tablespace.path, tablespace.tablespace);
        }
    }
    // The WAL may create a tablespace in any of these, and a failed restore empties its places.
    for (const std::string& place : mappings_->destinations()) {
        if (std::ranges::count(own, place) == 0 && !is_free_place(*fs_, place)) {
            throw Error(R"("{}", given as a place for a tablespace, is not an empty directory)",
                        place);
        }
    }
}

void RestoreFolder::measure(const Backup& backup) {
    std::map<std::string, std::string, std::less<>> places_by_folder;
    for (const TablespaceLocation& tablespace : tablespaces_) {
        places_by_folder[fmt::format("pg_tblspc/{}/", tablespace.tablespace)] = tablespace.path;
    }
    for (const auto& [name, entry] : backup.tree()) {
        const std::size_t end = name.find('/', std::string_view("pg_tblspc/").size());
        const auto place = places_by_folder.find(std::string_view(name).substr(0, end + 1));
        needed_by_place_[place != places_by_folder.end() ? place->second : path_] += entry.size;
        expected_size_ += entry.size;
    }
}

void RestoreFolder::require_room() const {
    std::map<std::uint64_t, std::uint64_t> needed_by_disk;
    for (const auto& [place, size] : needed_by_place_) {
        const DiskSpace space = disk_space(place);
        const std::uint64_t needed = needed_by_disk[space.disk] += size;
        if (needed > space.free) {
            throw Error(R"(the backup needs {} on the disk of "{}", and only {} is free)",
                        format_size(needed), place, format_size(space.free));
        }
    }
}

void RestoreFolder::make_place(const std::string& place) {
    if (!fs_->exists(place)) {
        make_private_directory(*fs_, place);
        made_places_.push_back(place);
    }
}

void RestoreFolder::clear_away() {
    // pg_control goes first: without it no tool takes the rest for a cluster.
    if (fs_->remove(inside("global/pg_control"))) {
        fs_->sync_directory(inside("global"));
    }
    for (const std::string& place : linked_places()) {
        for (const std::string& name : content_of_place(*fs_, place)) {
            remove_tree(*fs_, join_path(place, name));
        }
        if (fs_->exists(place)) {
            fs_->sync_directory(place);
        }
    }
    for (const std::string& name : content_of_place(*fs_, inside("global"))) {
        remove_tree(*fs_, join_path(inside("global"), name));
    }
    for (const std::string& name : content_of_place(*fs_, path_)) {
        if (name != restore_mark && name != "global") {
            remove_tree(*fs_, inside(name));
        }
    }
    fs_->sync_directory(path_);
}

void RestoreFolder::begin() {
    const auto require_held = [&](const ProcessLock& lock) {
        if (!lock.is_held()) {
            throw Error(R"(another walkit run is using "{}")", path_);
        }
    };
    make_place(path_);
    {
        // Replay will lock the directory itself, so the lasting lock is on a folder inside.
        const ProcessLock entry(path_);
        require_held(entry);
        require_unused();
        fs_->open(inside(restore_mark), OpenMode::create);
        fs_->sync_directory(path_);
        fs_->make_directory(inside("global"));
        require_held(lock_.emplace(inside("global")));
    }
    // A server refuses a directory that others may enter. What is made in one has the right mode.
    fs_->copy_ownership(inside("global"), path_);
    clear_away();
    require_room();
    folders_ = {"", "global"};
    for (const char* name : server_folders) {
        make_folder(name);
    }
    for (const TablespaceLocation& tablespace : tablespaces_) {
        const std::string name = fmt::format("pg_tblspc/{}", tablespace.tablespace);
        make_place(tablespace.path);
        fs_->copy_ownership(path_, tablespace.path);
        fs_->make_link(tablespace.path, inside(name));
        folders_.insert(name);
    }
    fs_->sync_directory(inside("pg_tblspc"));
    fs_->sync_directory(path_);
}

void RestoreFolder::make_folder(const std::string& name) {
    const std::lock_guard lock(mutex_);
    for (std::size_t end = 0; end != std::string::npos && !folders_.contains(name);) {
        end = name.find('/', end + 1);
        if (const std::string folder = name.substr(0, end); folders_.insert(folder).second) {
            fs_->make_directory(inside(folder));
        }
    }
}

std::unique_ptr<File> RestoreFolder::open_file(const std::string& name, OpenMode mode) {
    if (name == "PG_VERSION") {
        return fs_->open(inside(restore_mark), OpenMode::overwrite);
    }
    if (const std::size_t slash = name.rfind('/'); slash != std::string::npos) {
        make_folder(name.substr(0, slash));
    }
    return fs_->open(inside(name == "global/pg_control" ? waiting_control_file : name), mode);
}

void RestoreFolder::end_unpacking() {
    const std::optional<FileStatus> release = fs_->status(inside(restore_mark), Links::keep);
    if (!release || release->size == 0 || !fs_->exists(inside(waiting_control_file))) {
        throw DataError("the backup lacks PG_VERSION or global/pg_control");
    }
    fs_->rename(inside(waiting_control_file), inside("global/pg_control"));
}

void RestoreFolder::commit(WorkerPool& pool) {
    if (fs_->syncs()) {
        for (const std::string& place : linked_places()) {
            sync_tree(*fs_, place, pool);
        }
        sync_tree(*fs_, path_, pool);
    }
    fs_->rename(inside(restore_mark), inside("PG_VERSION"));
    fs_->sync_directory(path_);
}

void RestoreFolder::abandon() {
    if (lock_ && lock_->is_held()) {
        if (fs_->exists(inside("PG_VERSION"))) {
            fs_->rename(inside("PG_VERSION"), inside(restore_mark));  // The last sync failed.
        }
        clear_away();
        fs_->remove(inside("global"));
        fs_->sync_directory(path_);
        fs_->remove(inside(restore_mark));
    }
    for (const std::string& place : made_places_) {
        if (fs_->list(place).empty()) {
            fs_->remove(place);
        }
    }
}

}  // namespace walkit
