#include "libwal/rows/export/row_source.h"

#include "heapfile/cluster/fork_file.h"
#include "heapfile/cluster/status/outcomes.h"
#include "libwal/history/name_search.h"
#include "libwal/history/read_names.h"
#include "libwal/rows/export/salvage.h"

namespace walkit {

RowSource::RowSource(FileSystem& fs, const RecoveryOptions& options, const ExportRequest& request,
                     bool tracks_lengths, Shortfalls& shortfalls)
    : request_(&request),
      has_target_(options.target.kind != RecoveryTarget::Kind::end_of_wal),
      shortfalls_(&shortfalls) {
    OverlayOptions overlay{
        .main_forks_only = true, .gives_up_pages = true, .tracks_lengths = tracks_lengths};
    if (request.salvage) {
        constexpr std::uint64_t patch_memory = 4 << 20;
        patch_for_salvage(patched_.emplace(fs, options.data_directory, patch_memory), options,
                          shortfalls);
        if (!has_target_) {
            overlay.accept_shortfall = [&](const std::string& text) { shortfalls.add(text); };
        }
        cluster_.emplace(*patched_, options, overlay);
        return;
    }
    cluster_.emplace(fs, options, overlay);
    // A backup's pg_control is later than its status files, and its WAL makes up for that.
    if (!read_backup_label(cluster_->stored()) && !cluster_->is_running()) {
        for (const LostStatus& lost : find_lost_status_files(cluster_->stored())) {
            throw DataError(
                "{}, so it is not known which rows count; --salvage reads them on assumptions",
                to_string(lost));
        }
    }
}

bool RowSource::gives_up_wal(const Error& error) {
    if (!request_->salvage || has_target_ || cluster_->has_replayed()) {
        return false;
    }
    shortfalls_->add(
        fmt::format("{}; the files were read without replaying the WAL", error.what()));
    has_wal_ = false;
    return true;
}

std::optional<Reach> RowSource::reach() const {
    return has_wal_ ? std::optional(cluster_->summary().reach) : std::nullopt;
}

std::uint32_t RowSource::block_count(const Locator& locator) {
    return has_wal_ ? cluster_->block_count(locator)
                    : ForkFile(directory(), locator, Fork::main, Access::read_only).block_count();
}

Error RowSource::explained(const NoSuchRelation& error) {
    const StartingPoint& start = cluster_->start();
    const Lsn end = cluster_->summary().reach.end;
    const NameHistory names =
        read_names(cluster_->stored(), start.log, start.redo(), Lsn::max, cluster_->pool());
    std::vector<std::string> database;
    if (request_->database) {
        database.push_back(*request_->database);
    }
    const RelationSearch search(error.typed, Sought::with_rows, choose_databases(database, names));
    try {
        return Error("{}: at {} that table is named {}", error.what(), end,
                     find_relation_at(names, search, end).text);
    } catch (const DroppedRelation& dropped) {
        return Error("{}, with a backup from before then as -D", dropped.what());
    } catch (const NoSuchRelation&) {
        return Error("{}; --list shows the tables of that moment", error.what());
    }
}

}  // namespace walkit
