// The backups that a stanza's backup.info lists. It lists only those that were finished.
#include <algorithm>
#include <charconv>

#include "heapfile/base/timestamp.h"
#include "heapfile/io/files.h"
#include "heapfile/source/backup_lists.h"
#include "heapfile/source/pgbackrest/pgbackrest_backup.h"

namespace walkit {
namespace {

Timestamp stanza_time(const rapidjson::Value& facts, const char* name) {
    constexpr std::uint64_t far_future = std::uint64_t{1} << 36;
    return from_unix_seconds(
        static_cast<std::int64_t>(std::min(number_field(facts, name), far_future)));
}

BackupInfo describe_backup_set(std::string_view label, const rapidjson::Value& facts) {
    const auto lsn = [&](const char* name) {
        return parse_lsn(optional_text_field(facts, name).value_or("")).value_or(Lsn::invalid);
    };
    BackupInfo info{.name = pgbackrest_folder_name(label), .format = "pgbackrest"};
    const std::string_view type = text_field(facts, "backup-type");
    if (type != "full") {
        info.kind = type == "diff" ? "differential" : "incremental";
    }
    if (const auto prior = optional_text_field(facts, "backup-prior")) {
        info.parent = *prior;
    }
    const std::string_view digits =
        optional_text_field(facts, "backup-archive-start").value_or("").substr(0, 8);
    std::uint32_t timeline = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), timeline, 16);
    info.timeline = TimelineId{timeline};
    info.start = lsn("backup-lsn-start");
    info.end = lsn("backup-lsn-stop");
    info.start_time = stanza_time(facts, "backup-timestamp-start");
    // It is recorded without its fraction of a second.
    info.end_time = Timestamp{raw(stanza_time(facts, "backup-timestamp-stop")) + 1'000'000};
    return info;
}

}  // namespace

std::vector<BackupInfo> list_pgbackrest_stanza(FileSystem& fs, const std::string& stanza) {
    struct Cluster {
        std::string archive;
        std::uint64_t system_id;
    };
    const std::string archives =
        fmt::format("{}/archive/{}", parent_path(parent_path(stanza)), base_name(stanza));
    const PgBackRestInfo file = PgBackRestInfo::read(fs, join_path(stanza, "backup.info"));
    std::vector<BackupInfo> backups;
    std::vector<std::string> cluster_ids;
    std::map<std::string, Cluster, std::less<>> clusters;  // An upgrade adds one.
    file.for_each_value(
        [&](std::string_view section, std::string_view key, const rapidjson::Value& facts) {
            if (section == "backup:current") {
                backups.push_back(describe_backup_set(key, facts));
                cluster_ids.push_back(std::to_string(number_field(facts, "db-id")));
            } else if (section == "db:history") {
                const std::string name = fmt::format("{}-{}", text_field(facts, "db-version"), key);
                clusters[std::string(key)] = {join_path(archives, pgbackrest_folder_name(name)),
                                              number_field(facts, "db-system-id")};
            }
        });
    for (std::size_t index = 0; index < backups.size(); ++index) {
        BackupInfo& backup = backups[index];
        backup.path = join_path(stanza, backup.name);
        if (const auto cluster = clusters.find(cluster_ids[index]); cluster != clusters.end()) {
            backup.system_id = cluster->second.system_id;
            if (fs.exists(cluster->second.archive)) {
                backup.wal = cluster->second.archive;
            }
        }
        backup.open = [&fs, stanza, label = backup.name, passphrase = file.inner_passphrase()] {
            const std::string manifest = fmt::format("{}/{}/backup.manifest", stanza, label);
            return open_pgbackrest_backup(fs, stanza, label,
                                          PgBackRestInfo::read(fs, manifest, passphrase));
        };
    }
    const std::vector<DirectoryEntry> present = fs.list(stanza);
    for (BackupInfo& backup : backups) {
        const auto parent = std::ranges::find(backups, backup.parent, &BackupInfo::name);
        if (std::ranges::count(present, backup.name, &DirectoryEntry::name) == 0) {
            backup.problem = fmt::format("the folder \"{}\" is missing", backup.path);
        } else if (parent != backups.end() && !parent->problem.empty()) {
            backup.problem = fmt::format("it builds on {}, and {}", parent->name, parent->problem);
        }
    }
    return backups;
}

}  // namespace walkit
