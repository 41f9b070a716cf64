// Backups in pg_basebackup's formats that lie side by side, and the chains that they form.
#include <algorithm>
#include <tuple>

#include "heapfile/base/worker_pool.h"
#include "heapfile/io/files.h"
#include "heapfile/source/backup_chain.h"
#include "heapfile/source/backup_lists.h"
#include "heapfile/source/incremental_file.h"

namespace walkit {
namespace {

void read_link_facts(FileSystem& fs, BaseBackupLink& link) {
    BackupInfo& info = link.info;
    const BaseBackupHead head = BaseBackupHead::read(fs, link.place.path);
    info.format = head.tars.empty() ? "directory" : "tar";
    if (head.label) {
        try {
            const IncrementalLabel label = IncrementalLabel::parse(*head.label);
            const BackupLabel start = BackupLabel::parse(label.text);
            info.start = start.start;
            info.timeline = start.timeline;
            link.parent_start = label.parent_start;
            link.parent_timeline = label.parent_timeline;
        } catch (Error& error) {
            error.add_context(fmt::format("the backup_label of \"{}\"", link.place.path));
            throw;
        }
    }
    if (link.parent_start != Lsn::invalid) {
        info.kind = "incremental";
    }
    if (const auto manifest = read_backup_manifest(fs, link.place.path, head)) {
        info.end = manifest->end;
        info.system_id = manifest->system_id;
    } else if (head.label && head.tars.empty() &&
               !fs.exists(join_path(link.place.path, "global/pg_control"))) {
        info.is_unfinished = true;  // That file is sent last.
        info.problem = "it was not finished: it has no global/pg_control";
    }
}

/// A copy that pg_combinebackup made starts where its original does, and is quicker to read.
const BaseBackupLink* find_parent_link(const BaseBackupLink& child,
                                       std::span<const BaseBackupLink> links) {
    const auto merit = [](const BaseBackupLink& link) {
        return std::pair(link.info.problem.empty(), link.parent_start == Lsn::invalid);
    };
    const BaseBackupLink* best = nullptr;
    for (const BaseBackupLink& link : links) {
        const bool is_other_cluster = link.info.system_id && child.info.system_id &&
                                      link.info.system_id != child.info.system_id;
        // Backups of a standby may start at the same point, so a parent must go further back.
        if (link.info.start == child.parent_start && link.info.timeline == child.parent_timeline &&
            link.parent_start < child.parent_start && !is_other_cluster &&
            (best == nullptr || merit(link) > merit(*best))) {
            best = &link;
        }
    }
    return best;
}

BackupInfo link_base_backup(FileSystem& fs, const BaseBackupLink& newest,
                            std::span<const BaseBackupLink> links) {
    BackupInfo info = newest.info;
    std::vector<BaseBackupPlace> chain{newest.place};
    for (const BaseBackupLink* link = &newest;
         link->parent_start != Lsn::invalid && info.problem.empty();) {
        const BaseBackupLink* const parent = find_parent_link(*link, links);
        if (parent == nullptr) {
            info.problem = fmt::format(
                "the backup that {} builds on, which started at {} on timeline {}, is not beside "
                "it",
                link->info.name, link->parent_start, link->parent_timeline);
            break;
        }
        if (!parent->info.problem.empty()) {
            info.problem =
                fmt::format("it builds on {}, and {}", parent->info.name, parent->info.problem);
        }
        info.parent = info.parent.value_or(parent->info.name);
        chain.push_back(parent->place);
        link = parent;
    }
    info.open = [&fs, chain] { return open_backup_chain(fs, chain); };
    return info;
}

/// A data directory without a label is a cluster, perhaps one that was restored here.
bool holds_base_backup(std::span<const DirectoryEntry> listing) {
    const auto has = [&](std::string_view name) {
        return std::ranges::count(listing, name, &DirectoryEntry::name) != 0;
    };
    return find_base_tar(listing) || has("backup_label") ||
           (has(manifest_file_name) && !has("backup_label.old"));
}

}  // namespace

BaseBackupLink BaseBackupLink::read(FileSystem& fs, BaseBackupPlace where, std::string name) {
    BaseBackupLink link{{.name = std::move(name), .path = where.path, .own_wal = where.path}};
    link.place = std::move(where);
    try {
        read_link_facts(fs, link);
    } catch (const Error& error) {
        link.info.problem = error.what();
        link.info.is_damaged = dynamic_cast<const DataError*>(&error) != nullptr;
    }
    if (fs.exists(join_path(link.place.path, "backup_manifest.tmp"))) {
        link.info.is_unfinished = true;
        link.info.problem = "it was not finished: its manifest is still backup_manifest.tmp";
    }
    return link;
}

std::vector<BackupInfo> link_base_backups(FileSystem& fs, std::span<const BaseBackupLink> links) {
    std::vector<BackupInfo> backups;
    backups.reserve(links.size());
    for (const BaseBackupLink& link : links) {
        backups.push_back(link_base_backup(fs, link, links));
    }
    return backups;
}

std::vector<BaseBackupLink> read_backup_folder(FileSystem& fs, const std::string& folder) {
    std::vector<std::string> paths;
    BackupPaths real_paths;
    std::vector<DirectoryEntry> entries = fs.list(folder);
    // A link such as "latest" must not take the place of the name that it leads to.
    std::stable_partition(entries.begin(), entries.end(), [](const DirectoryEntry& entry) {
        return entry.kind == FileKind::directory;
    });
    for (const DirectoryEntry& entry : entries) {
        const std::string path = join_path(folder, entry.name);
        if (entry.kind == FileKind::regular || entry.name == "lost+found") {
            continue;
        }
        const std::optional<FileStatus> status = fs.status(path, Links::follow);
        if (status && status->kind == FileKind::directory &&
            real_paths.insert(fs.real_path(path)).second) {
            paths.push_back(path);
        }
    }
    std::vector<std::optional<BaseBackupLink>> found(paths.size());
    constexpr std::size_t readers = 4;  // Each holds a manifest in memory.
    WorkerPool(std::clamp<std::size_t>(paths.size(), 1, readers))
        .run(paths.size(), [&](std::size_t index, std::size_t /*worker*/) {
            const std::string& path = paths[index];
            const std::string name(base_name(path));
            try {
                if (holds_base_backup(fs.list(path))) {
                    found[index] = BaseBackupLink::read(fs, {path}, name);
                }
            } catch (const IoError& error) {
                // It may be the newest backup, so it is not passed over in silence.
                found[index] = BaseBackupLink{
                    {.name = name, .path = path, .problem = error.what(), .is_damaged = false}};
            }
        });
    std::vector<BaseBackupLink> links;
    for (std::optional<BaseBackupLink>& link : found) {
        if (link) {
            links.push_back(std::move(*link));
        }
    }
    // One whose start is not known may be the newest.
    const auto order = [](const BaseBackupLink& link) {
        return std::tuple(link.info.start == Lsn::invalid, link.info.timeline, link.info.start,
                          link.parent_start == Lsn::invalid);
    };
    std::stable_sort(links.begin(), links.end(), [&](const auto& left, const auto& right) {
        return order(left) < order(right);
    });
    return links;
}

}  // namespace walkit
