// Finds what a base backup holds. base_backup_reading.cpp reads it.
#include "heapfile/source/base_backup.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/io/decompress.h"
#include "heapfile/io/files.h"
#include "heapfile/source/backup_tar.h"

namespace walkit {
namespace {

constexpr std::size_t max_head_file_size = 16 << 20;

/// "base" for "base.tar.gz".
std::optional<std::string_view> tar_stem(std::string_view name) {
    const std::size_t end = name.find(".tar");
    if (end == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string_view rest = name.substr(end + 4);
    return rest.empty() || (rest[0] == '.' && is_compression_suffix(rest.substr(1)))
               ? std::optional(name.substr(0, end))
               : std::nullopt;
}

std::string tablespace_folder(Oid tablespace) {
    return fmt::format("pg_tblspc/{}", tablespace);
}

std::optional<Oid> tablespace_of_folder(std::string_view folder) {
    return parent_path(folder) == "pg_tblspc" ? parse_oid_name(base_name(folder)) : std::nullopt;
}

std::map<std::string, std::string> tars_in_folder(FileSystem& fs, const std::string& folder) {
    const std::vector<DirectoryEntry> listing = fs.list(folder);
    std::map<std::string, std::string> tars;
    if (!find_base_tar(listing)) {
        return tars;
    }
    for (const DirectoryEntry& entry : listing) {
        const std::string_view stem = tar_stem(entry.name).value_or("");
        const std::optional<Oid> tablespace = parse_oid_name(stem);
        if (!tablespace && stem != "base" && stem != "pg_wal") {
            continue;
        }
        const std::string top(stem == "base" ? "" : stem);
        const auto [earlier, is_new] = tars.emplace(
            tablespace ? tablespace_folder(*tablespace) : top, join_path(folder, entry.name));
        if (!is_new) {
            throw Error(R"("{}" and "{}" are both there; move one of them away)", earlier->second,
                        entry.name);
        }
    }
    return tars;
}

std::vector<TablespaceLocation> parse_head_map(std::string_view text, std::string_view path) {
    try {
        // Only 13 spells a backslash singly, and the release is not known this early. A path
        // that 13 wrote keeps its backslashes, unless two of them stand together.
        return parse_tablespace_map(
            text, text.find("\\\\") != std::string_view::npos ? PgVersion::newest : PgVersion::v13);
    } catch (Error& error) {
        error.add_context(fmt::format("the tablespace_map of \"{}\"", path));
        throw;
    }
}

/// The server sends these two files first. In a tar file made by hand they may be anywhere.
void read_tar_head(FileSystem& fs, const std::string& path, BaseBackupHead& head) {
    BackupTar tar(fs, path, "", TarBytes::Pace::on_demand);
    while (const std::optional<TarMember> member = tar.next()) {
        if (member->name == "backup_label") {
            head.label = tar.read_text(*member, max_head_file_size);
        } else if (member->name == "tablespace_map") {
            head.tablespace_map = parse_head_map(tar.read_text(*member, max_head_file_size), path);
        } else if (tar.is_from_server()) {
            return;
        } else if (const std::optional<Oid> tablespace = tablespace_of_folder(member->name);
                   tablespace && member->kind == FileKind::link) {
            head.tablespace_map.push_back({*tablespace, member->link_target});
        }
    }
}

}  // namespace

std::optional<std::string> find_base_tar(std::span<const DirectoryEntry> listing) {
    std::optional<std::string> found;
    for (const DirectoryEntry& entry : listing) {
        if (entry.name == "global") {
            return std::nullopt;  // It has been unpacked in place.
        }
        if (tar_stem(entry.name) == "base") {
            found = entry.name;
        }
    }
    return found;
}

BaseBackupHead BaseBackupHead::read(FileSystem& fs, const std::string& path) {
    BaseBackupHead head;
    const std::optional<FileStatus> status = fs.status(path, Links::follow);
    if (status && status->kind == FileKind::regular) {
        head.tars[""] = path;
    } else {
        head.tars = tars_in_folder(fs, path);
    }
    if (!head.tars.empty()) {
        read_tar_head(fs, head.tars.at(""), head);
        return head;
    }
    if (const auto text = try_read_file(fs, join_path(path, "backup_label"), max_head_file_size)) {
        head.label = as_text(*text);
    }
    if (const auto map = try_read_file(fs, join_path(path, "tablespace_map"), max_head_file_size)) {
        head.tablespace_map = parse_head_map(as_text(*map), path);
    }
    return head;
}

std::optional<BackupManifest> read_backup_manifest(FileSystem& fs, const std::string& path,
                                                   const BaseBackupHead& head) {
    if (!head.tars.empty() && head.tars.at("") == path) {
        return std::nullopt;
    }
    // Recovery renames the label. If it is merely lost, the manifest is there to show that.
    if (!head.label && head.tars.empty() && fs.exists(join_path(path, "backup_label.old"))) {
        return std::nullopt;
    }
    const std::string file = join_path(path, manifest_file_name);
    const std::optional<ByteVector> text = try_read_file(fs, file, max_manifest_size);
    return text ? std::optional(BackupManifest::parse(as_text(*text), file)) : std::nullopt;
}

BaseBackup::BaseBackup(FileSystem& fs, const BaseBackupPlace& place) : fs_(&fs), path_(place.path) {
    const BaseBackupHead head = BaseBackupHead::read(fs, path_);
    manifest_ = read_backup_manifest(fs, path_, head);
    if (head.tars.empty()) {
        index_folder(place, head);
    } else {
        index_tars(head);
    }
    if (!manifest_) {
        return;
    }
    for (const auto& [name, file] : manifest_->files) {
        const auto found = tree_.find(name);
        add_to_tree(tree_, name,
                    {.size = file.size,
                     .has_checksum = !file.checksum.empty(),
                     .in_place = found != tree_.end() ? found->second.in_place : std::nullopt});
    }
}

void BaseBackup::add_file(const std::string& name, const StoredPiece& piece) {
    if (name != manifest_file_name) {
        add_to_tree(tree_, name, {.size = piece.length, .in_place = piece});
    }
}

/// Links are followed, so that what comes out stands on its own.
void BaseBackup::add_folder_content(const std::string& folder, const std::string& prefix,
                                    const BackupPaths& left_out) {
    for (const DirectoryEntry& entry : fs_->list(folder)) {
        const std::string stored = join_path(folder, entry.name);
        const std::string name = confined_path(join_path(prefix, entry.name));
        if (entry.name == "lost+found" || left_out.contains(name)) {
            continue;
        }
        if (entry.kind == FileKind::regular && manifest_ && manifest_->files.contains(name)) {
            add_file(name, {stored, 0, manifest_->files.at(name).size, true});
            continue;
        }
        const std::optional<FileStatus> status = entry.kind == FileKind::directory
                                                     ? FileStatus{FileKind::directory, 0, 0}
                                                     : fs_->status(stored, Links::follow);
        if (!status && name != "pg_wal") {
            throw DataError("\"{}\" is a link that leads nowhere", stored);
        }
        if (!status || status->kind == FileKind::directory) {
            add_to_tree(tree_, name, {.is_folder = true});
            add_folder_content(stored, name, left_out);
        } else if (status->kind == FileKind::regular) {
            add_file(name, {stored, 0, status->size, true});
        }
    }
}

void BaseBackup::index_folder(const BaseBackupPlace& place, const BaseBackupHead& head) {
    std::map<Oid, BaseBackupPlace::Tablespace> spaces = place.tablespaces;
    const std::string links = join_path(path_, "pg_tblspc");
    for (const DirectoryEntry& entry : fs_->list(links)) {
        const std::optional<Oid> tablespace = parse_oid_name(entry.name);
        if (tablespace && entry.kind == FileKind::link) {
            const std::string target = fs_->read_link(join_path(links, entry.name));
            const std::string location =
                fs_->real_path(target.starts_with('/') ? target : join_path(links, target));
            spaces.insert({*tablespace, {location, location}});
        }
    }
    // The path in the map is not tried: it is probably the running cluster's own.
    for (const TablespaceLocation& mapped : head.tablespace_map) {
        const std::string folder = join_path(path_, tablespace_folder(mapped.tablespace));
        if (!spaces.contains(mapped.tablespace) && !fs_->exists(folder)) {
            throw Error(
                R"(tablespace {} is not in "{}"; make "{}" a link to the backup's copy of it)",
                mapped.tablespace, path_, folder);
        }
        spaces.insert({mapped.tablespace, {mapped.path, folder}});
    }

    const std::string top = fs_->real_path(path_);
    BackupPaths left_out;
    for (const auto& [tablespace, space] : spaces) {
        left_out.insert(tablespace_folder(tablespace));
        if (space.folder != top && is_within(space.folder, top)) {
            left_out.insert(space.folder.substr(top.size() + 1));
        }
    }
    add_folder_content(path_, "", left_out);
    if (spaces.empty()) {
        return;
    }

    // Clusters of other releases may share a tablespace's folder.
    const std::optional<ByteVector> release =
        try_read_file(*fs_, join_path(path_, "PG_VERSION"), 64);
    const std::string own = fmt::format("PG_{}_", release ? trim(as_text(*release)) : "");
    for (const auto& [tablespace, space] : spaces) {
        if (!fs_->exists(space.folder)) {
            throw DataError(R"(tablespace {} of "{}" is missing: there is no "{}")", tablespace,
                            path_, space.folder);
        }
        tablespaces_.push_back({tablespace, space.location});
        add_to_tree(tree_, tablespace_folder(tablespace), {.is_folder = true});
        for (const DirectoryEntry& entry : fs_->list(space.folder)) {
            if (entry.name.starts_with(own)) {
                const std::string name = join_path(tablespace_folder(tablespace), entry.name);
                add_to_tree(tree_, name, {.is_folder = true});
                add_folder_content(join_path(space.folder, entry.name), name, {});
            }
        }
    }
}

void BaseBackup::index_tar(const std::string& tar, const std::string& prefix) {
    BackupTar members(*fs_, tar, prefix, TarBytes::Pace::on_demand);
    if (members.is_compressed()) {
        compressed_[prefix] = tar;
        return;
    }
    while (const std::optional<TarMember> member = members.next()) {
        if (member->kind != FileKind::regular) {
            add_to_tree(tree_, member->name, {.is_folder = true});
        } else if (member->name == manifest_file_name && !manifest_ && members.is_from_server()) {
            manifest_ = BackupManifest::parse(members.read_text(*member, max_manifest_size),
                                              members.describe(member->name));
        } else {
            add_file(member->name, {tar, member->offset, member->size});
        }
    }
}

void BaseBackup::index_tars(const BaseBackupHead& head) {
    for (const TablespaceLocation& mapped : head.tablespace_map) {
        if (!head.tars.contains(tablespace_folder(mapped.tablespace))) {
            throw DataError(R"(tablespace {0} is missing: there is no {0}.tar beside "{1}")",
                            mapped.tablespace, head.tars.at(""));
        }
        if (std::ranges::count(tablespaces_, mapped.tablespace, &TablespaceLocation::tablespace) ==
            0) {
            tablespaces_.push_back(mapped);
        }
    }
    for (const auto& [prefix, tar] : head.tars) {
        tar_folders_.insert(prefix);
        if (!prefix.empty()) {
            add_to_tree(tree_, prefix, {.is_folder = true});
        }
        index_tar(tar, prefix);
    }
}

}  // namespace walkit
