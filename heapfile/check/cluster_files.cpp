#include "heapfile/check/cluster_files.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/cluster/status/two_phase.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

void check_version_file(const DataDirectory& cluster, const std::string& path,
                        std::vector<Subject>& found) {
    const std::string release = fmt::format("{}", cluster.version());
    const std::unique_ptr<File> file = cluster.fs().try_open(cluster.path(path), OpenMode::read);
    if (!file) {
        found.push_back(damaged_part(path, Problem::missing_file, "the file is missing"));
        return;
    }
    std::array<Byte, 8> bytes{};
    const std::string_view text = as_text(Bytes(bytes).first(file->read(0, bytes)));
    if (text.substr(0, text.find_first_of(" \r\n")) != release) {
        found.push_back(damaged_part(path, Problem::damaged_file,
                                     fmt::format("the file does not name release {}", release)));
    }
}

struct DoubtedFile {
    std::string cause;  ///< Empty if the file is whole.
    std::uint64_t pages = 0;
    CheckedRelation* first_relation = nullptr;
    DoubtingPages first;
};

}  // namespace

Subject damaged_part(const std::string& path, Problem problem, std::string detail) {
    Subject subject{path, path};
    subject.findings.add({.problem = problem, .detail = std::move(detail)});
    return subject;
}

std::vector<Subject> find_empty_tablespaces(const DataDirectory& cluster) {
    std::vector<Subject> found;
    for (const Oid tablespace : cluster.tablespaces()) {
        if (!cluster.fs().exists(cluster.tablespace_path(tablespace))) {
            found.push_back(damaged_part(fmt::format("pg_tblspc/{}", tablespace),
                                         Problem::missing_file,
                                         fmt::format("the tablespace lacks its folder {}",
                                                     tablespace_version_name(cluster.version()))));
        }
    }
    return found;
}

std::vector<Subject> check_small_files(const CheckSetting& setting,
                                       std::span<const DatabaseRow* const> databases) {
    const DataDirectory& cluster = *setting.cluster;
    std::vector<Subject> found;
    check_version_file(cluster, "PG_VERSION", found);
    for (const DatabaseRow* database : databases) {
        const std::string folder =
            parent_path(cluster.relative_path({database->tablespace, database->oid, {}}));
        check_version_file(cluster, join_path(folder, "PG_VERSION"), found);
    }
    // A backup tool may keep empty folders in its own way, and make them at a restore.
    for (const char* folder : {"pg_logical/mappings", "pg_logical/snapshots", "pg_notify",
                               "pg_replslot", "pg_tblspc", "pg_twophase"}) {
        if (!setting.options->is_recovered && !cluster.fs().exists(cluster.path(folder))) {
            found.push_back(damaged_part(folder, Problem::missing_file,
                                         "the folder is missing, and a server needs it"));
        }
    }
    try {
        TransactionLog statuses(cluster);
        const PreparedTransactions prepared(cluster, statuses,
                                            cluster.control().checkpoint.next_xid);
    } catch (const DataError& error) {
        found.push_back(damaged_part("pg_twophase", Problem::damaged_file, error.what()));
    }
    return found;
}

std::vector<Subject> judge_status_files(
    const CheckSetting& setting, std::span<CheckedRelation> relations,
    std::span<const LostStatus> remade,
    const std::function<std::string(const CheckedRelation&)>& name_of) {
    const DataDirectory& cluster = *setting.cluster;
    std::map<std::string, DoubtedFile> files;
    // A backup's pg_control is copied last, and may be ahead of its status files.
    if (!cluster.fs().exists(cluster.path("backup_label"))) {
        for (const LostStatus& lost : find_lost_status_files(cluster)) {
            files[lost.file].cause = lost.cause;
        }
    }
    for (const LostStatus& lost : remade) {
        files[lost.file].cause = lost.cause;
    }
    RowJudge judge(cluster);
    for (CheckedRelation& checked : relations) {
        for (const auto& [key, pages] : checked.doubts) {
            const LostStatus lost = pages.doubt.kind == StatusDoubt::Kind::lost_multixact
                                        ? judge.why_unknown(MultiXactId{pages.doubt.id})
                                        : judge.why_unknown(Xid{pages.doubt.id});
            DoubtedFile& file = files[lost.file];
            if (pages.doubt.kind != StatusDoubt::Kind::forgotten_commit && file.cause.empty()) {
                file.cause = lost.cause;
            }
            if (file.pages == 0) {
                file.first_relation = &checked;
                file.first = pages;
            }
            file.pages += pages.count;
        }
    }
    std::vector<Subject> found;
    for (const auto& [path, file] : files) {
        if (file.cause.empty() && file.pages == 1) {
            file.first_relation->subject.findings.add(
                {.problem = Problem::wrong_hint,
                 .block = file.first.first,
                 .detail = fmt::format(R"(the page says that transaction {} committed, but "{}" )"
                                       "that it never ended",
                                       file.first.doubt.id, path)});
            continue;
        }
        std::string detail =
            file.cause.empty()
                ? fmt::format("the file has lost commits, such as that of transaction {}",
                              file.first.doubt.id)
                : "the file " + file.cause;
        if (file.pages != 0) {
            detail += fmt::format("; this concerns {}, the first being block {} of {}",
                                  counted(file.pages, "page"), file.first.first,
                                  name_of(*file.first_relation));
        }
        const bool exists = cluster.fs().exists(cluster.path(path)) &&
                            std::ranges::count(remade, path, &LostStatus::file) == 0;
        found.push_back(damaged_part(path, exists ? Problem::damaged_file : Problem::missing_file,
                                     std::move(detail)));
    }
    return found;
}

}  // namespace walkit
