#include "heapfile/source/find_backups.h"

#include <algorithm>

#include "heapfile/io/files.h"
#include "heapfile/source/backup_lists.h"

namespace walkit {
namespace {

class BackupFinder {
public:
    BackupFinder(FileSystem& fs, std::string path, const std::optional<std::string>& stanza)
        : fs_(fs), path_(std::move(path)), stanza_(stanza) {}

    FoundBackups find() {
        const std::optional<FileStatus> status = fs_.status(path_, Links::follow);
        if (!status) {
            throw Error(R"("{}" is not a data directory: it does not exist)", path_);
        }
        real_ = fs_.real_path(path_);
        if (status->kind == FileKind::regular) {
            // The folder's manifest, WAL and tablespaces belong to it.
            const bool is_base = find_base_tar(fs_.list(parent_path(real_))) == base_name(real_);
            return single_base_backup(is_base ? parent_path(real_) : real_);
        }
        listing_ = fs_.list(path_);
        if (has("global") || has("backup_label") || find_base_tar(listing_)) {
            return single_base_backup(real_);
        }
        refuse_unread_formats();
        if (has("backup.manifest") || has("backup.manifest.copy")) {
            return only(list_pgbackrest_stanza(fs_, own_stanza(parent_path(real_))));
        }
        if (base_name(parent_path(real_)) == "base" && (has("data") || has("backup.info"))) {
            return only(list_barman_server(fs_, own_stanza(parent_path(parent_path(real_)))));
        }
        if (has("backup.info") || has("backup.info.copy")) {
            return several(list_pgbackrest_stanza(fs_, own_stanza(real_)));
        }
        if (has("base") && has("wals")) {
            return several(list_barman_server(fs_, own_stanza(real_)));
        }
        if (const auto stanza = pick_stanza(join_path(real_, "backup"),
                                            {"backup.info", "backup.info.copy"}, "stanza")) {
            return several(list_pgbackrest_stanza(fs_, *stanza));
        }
        if (const auto server = pick_stanza(real_, {"wals"}, "Barman server")) {
            return several(list_barman_server(fs_, *server));
        }
        return folder_of_backups();
    }

private:
    bool has(std::string_view name) const {
        return std::ranges::count(listing_, name, &DirectoryEntry::name) != 0;
    }

    /// The subfolders that hold one of these names. Those that may not be entered do not.
    std::vector<std::string> subfolders_with(const std::string& folder,
                                             std::initializer_list<std::string_view> marks) const {
        std::vector<std::string> names;
        const std::optional<FileStatus> status = fs_.status(folder, Links::follow);
        if (!status || status->kind != FileKind::directory) {
            return names;
        }
        for (const DirectoryEntry& entry : fs_.list(folder)) {
            const auto is_there = [&](std::string_view mark) {
                try {
                    return fs_.exists(join_path(join_path(folder, entry.name), mark));
                } catch (const IoError&) {
                    return false;
                }
            };
            if (entry.kind != FileKind::regular && std::ranges::any_of(marks, is_there)) {
                names.push_back(entry.name);
            }
        }
        return names;
    }

    std::optional<std::string> pick_stanza(const std::string& folder,
                                           std::initializer_list<std::string_view> marks,
                                           std::string_view what) const {
        const std::vector<std::string> names = subfolders_with(folder, marks);
        if (names.empty()) {
            return std::nullopt;
        }
        if (stanza_ ? std::ranges::count(names, *stanza_) != 0 : names.size() == 1) {
            return join_path(folder, stanza_.value_or(names[0]));
        }
        std::string choices;
        for (const std::string& name : names) {
            choices += fmt::format("{}{}", choices.empty() ? "" : ", ", name);
        }
        if (stanza_) {
            throw Error(R"("{}" has no {} "{}"; it has {})", path_, what, *stanza_, choices);
        }
        throw Error(R"("{}" has more than one {}; choose with --stanza: {})", path_, what, choices);
    }

    std::string own_stanza(std::string folder) const {
        if (stanza_ && *stanza_ != base_name(folder)) {
            throw UsageError(R"("{}" belongs to "{}", not to "{}")", path_, base_name(folder),
                             *stanza_);
        }
        return folder;
    }

    void refuse_stanza() const {
        if (stanza_) {
            throw UsageError(
                R"(--stanza needs a pgBackRest repository or Barman's folder, and "{}" )"
                "is neither",
                path_);
        }
    }

    void refuse_unread_formats() const {
        if (has("basebackups_005") || has("tar_partitions") ||
            base_name(real_) == "basebackups_005") {
            throw Error(
                R"("{}" is WAL-G's. walkit reads its WAL, but not its base backups: run "wal-g )"
                R"(backup-fetch DIR LATEST", then give DIR to -D and the repository to -p)",
                path_);
        }
        if (has("backup.control") || has("pg_probackup.conf") ||
            !subfolders_with(join_path(real_, "backups"), {"pg_probackup.conf"}).empty()) {
            throw Error(
                R"("{}" is pg_probackup's. walkit reads its WAL, but not its base backups: run )"
                R"("pg_probackup restore -D DIR", then give DIR to -D and the catalog's wal folder )"
                "to -p",
                path_);
        }
    }

    FoundBackups several(std::vector<BackupInfo> backups) const {
        if (backups.empty()) {
            throw Error("\"{}\" holds no backup", path_);
        }
        return {std::move(backups)};
    }

    FoundBackups only(const std::vector<BackupInfo>& backups) const {
        const auto found = std::ranges::find(backups, base_name(real_), &BackupInfo::name);
        if (found == backups.end()) {
            throw Error("\"{}\" is not among the finished backups of its repository", path_);
        }
        return {{*found}, true};
    }

    FoundBackups single_base_backup(const std::string& path) const {
        refuse_stanza();
        std::vector<BaseBackupLink> links{
            BaseBackupLink::read(fs_, {path}, std::string(base_name(path)))};
        if (links[0].parent_start != Lsn::invalid) {
            std::ranges::move(read_backup_folder(fs_, parent_path(path)),
                              std::back_inserter(links));
        }
        return {{link_base_backups(fs_, links)[0]}, true};
    }

    /// An archive beside the backups counts if it has a usual name.
    std::optional<std::string> wal_beside_backups() const {
        std::vector<std::string> found;
        for (const char* name : {"wal", "wals", "archive", "wal_archive"}) {
            if (has(name) && !fs_.list(join_path(real_, name)).empty()) {
                found.push_back(join_path(real_, name));
            }
        }
        return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
    }

    FoundBackups folder_of_backups() const {
        std::vector<BackupInfo> backups = link_base_backups(fs_, read_backup_folder(fs_, real_));
        if (std::ranges::all_of(backups, [](const BackupInfo& info) { return !info.own_wal; })) {
            throw NoBackupError(
                R"("{}" is not a data directory: it has no global/pg_control, and holds no )"
                "backup that can be read",
                path_);
        }
        refuse_stanza();
        const std::optional<std::string> wal = wal_beside_backups();
        for (BackupInfo& backup : backups) {
            backup.wal = wal;
        }
        return {std::move(backups)};
    }

    FileSystem& fs_;
    std::string path_;
    const std::optional<std::string>& stanza_;
    std::string real_;
    std::vector<DirectoryEntry> listing_;
};

}  // namespace

bool is_plain_data_directory(FileSystem& fs, const std::string& path) {
    if (!fs.exists(join_path(path, "global/pg_control"))) {
        return false;
    }
    const std::optional<ByteVector> label =
        try_read_file(fs, join_path(path, "backup_label"), 16 << 20);
    return !label || as_text(*label).find("\nINCREMENTAL FROM ") == std::string_view::npos;
}

FoundBackups find_backups(FileSystem& fs, const std::string& path,
                          const std::optional<std::string>& stanza) {
    return BackupFinder(fs, path, stanza).find();
}

}  // namespace walkit
