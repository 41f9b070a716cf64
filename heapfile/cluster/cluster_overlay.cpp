#include "heapfile/cluster/cluster_overlay.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {

ClusterOverlay::ClusterOverlay(const DataDirectory& stored, ChosenFiles chosen, OutsideLinks links,
                               std::uint64_t memory)
    : Overlay(stored.fs(), stored.root(), memory),
      folder_(parent_path(stored.path("base")) + '/'),
      chosen_(std::move(chosen)),
      skipped_(mark_count) {
    mount_tablespaces(stored, links);
}

void ClusterOverlay::mount_tablespaces(const DataDirectory& stored, OutsideLinks links) {
    const std::string version = tablespace_version_name(stored.version());
    const auto mount_at = [&](Oid tablespace, const std::function<std::string()>& find_origin) {
        const std::string link = stored.tablespace_link(tablespace);
        mount(link, "");
        try {
            mount(join_path(link, version), find_origin());
        } catch (const IoError&) {
            throw;
        } catch (const Error& error) {
            unreachable_tablespaces_[tablespace] = error.what();
        }
    };
    const std::vector<Oid> linked = stored.tablespaces();
    for (const Oid tablespace : linked) {
        mount_at(tablespace, [&] {
            const std::string link = stored.tablespace_link(tablespace);
            if (links == OutsideLinks::need_mapping) {
                stored.writable_link_target(link);
            }
            return stored.tablespace_path(tablespace);
        });
    }
    // The map names the places on the server that was backed up, whose files are of another time.
    for (const TablespaceLocation& location : read_tablespace_map(stored)) {
        const Oid tablespace = location.tablespace;
        if (std::ranges::find(linked, tablespace) == linked.end()) {
            mount_at(tablespace, [&] {
                return join_path(stored.writable_location(location.path,
                                                          fmt::format("tablespace {}", tablespace)),
                                 version);
            });
        }
    }
}

std::optional<Locator> ClusterOverlay::locator_of(std::string_view path) const {
    const std::optional<RelationFileName> name = parse_relation_file_name(base_name(path));
    if (!name || !path.starts_with(folder_)) {
        return std::nullopt;
    }
    const std::string place = parent_path(path.substr(path.find_first_not_of('/', folder_.size())));
    if (place == "global") {
        return Locator{global_tablespace, Oid::invalid, name->relation};
    }
    const std::optional<Oid> database = parse_oid_name(base_name(place));
    const std::optional<Oid> tablespace =
        place.starts_with("pg_tblspc/") ? parse_oid_name(base_name(parent_path(parent_path(place))))
        : place.starts_with("base/")    ? std::optional(default_tablespace)
                                        : std::nullopt;
    if (!database || !tablespace) {
        return std::nullopt;
    }
    return Locator{*tablespace, *database, name->relation};
}

std::vector<std::string> ClusterOverlay::chosen_files(bool main_forks_only) {
    if (chosen_.all && !unreachable_tablespaces_.empty()) {
        throw Error("{}", unreachable_tablespaces_.begin()->second);
    }
    std::vector<std::string> paths;
    for (const DatabaseDirectory& database : DataDirectory(*this, folder_).database_directories()) {
        const auto first = chosen_.keys.lower_bound({database.database, Oid::invalid});
        if (!chosen_.all && (first == chosen_.keys.end() || first->database != database.database)) {
            continue;
        }
        for (const DirectoryEntry& entry : Overlay::list(database.path)) {
            const std::optional<RelationFileName> name = parse_relation_file_name(entry.name);
            if (name ? chosen_.has({database.database, name->relation}) &&
                           (!main_forks_only || name->fork == Fork::main)
                     : entry.name == "pg_filenode.map" || entry.name == "PG_VERSION") {
                paths.push_back(join_path(database.path, entry.name));
            }
        }
    }
    return paths;
}

void ClusterOverlay::need(FileKey key) {
    std::set<FileKey> missed;
    // A copied database has its files from its template, and that perhaps from another.
    for (std::vector<Oid> pending{key.database}; !pending.empty();) {
        const FileKey next{pending.back(), key.number};
        pending.pop_back();
        if (missed.insert(next).second) {
            const auto [first, last] = copies_.equal_range(next.database);
            std::for_each(first, last, [&](const auto& copy) { pending.push_back(copy.second); });
        }
    }
    if (trusts_the_rest_ && !was_copied(key.database) && !skipped_[hash_of(key)]) {
        return;
    }
    std::erase_if(missed, [&](FileKey it) { return chosen_.has(it); });
    if (refuses_misses_ && !missed.empty()) {
        throw Error("the files {} of database {} were not replayed", key.number, key.database);
    }
    const std::scoped_lock lock(misses_mutex_);
    misses_.merge(missed);
}

void ClusterOverlay::need_file(const std::string& path) {
    if (const std::optional<Locator> locator = is_replaying_ ? std::nullopt : locator_of(path)) {
        if (const auto found = unreachable_tablespaces_.find(locator->tablespace);
            found != unreachable_tablespaces_.end()) {
            throw Error("{}", found->second);
        }
        need(FileKey::of(*locator));
    }
}

std::set<FileKey> ClusterOverlay::take_misses() {
    const std::scoped_lock lock(misses_mutex_);
    return std::exchange(misses_, {});
}

std::unique_ptr<File> ClusterOverlay::try_open(const std::string& path, OpenMode mode) {
    need_file(path);
    return Overlay::try_open(path, mode);
}

void ClusterOverlay::will_open(std::span<const std::string> paths) {
    for (const std::string& path : paths) {
        need_file(path);
    }
    Overlay::will_open(paths);
}

std::vector<DirectoryEntry> ClusterOverlay::list(const std::string& directory) {
    std::vector<DirectoryEntry> entries = Overlay::list(directory);
    if (is_replaying_ && !chosen_.all) {
        std::erase_if(entries, [&](const DirectoryEntry& entry) {
            const std::optional<Locator> locator = locator_of(join_path(directory, entry.name));
            return locator && !chosen_.has(FileKey::of(*locator));
        });
    }
    return entries;
}

}  // namespace walkit
