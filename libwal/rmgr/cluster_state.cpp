#include "libwal/rmgr/cluster_state.h"

#include "heapfile/cluster/replication_slots.h"
#include "heapfile/io/files.h"

namespace walkit {

void raise_next_multixact(Checkpoint& counters, MultiXactId multi, std::uint32_t offset) {
    if (precedes(counters.next_multi, multi)) {
        counters.next_multi = multi;
    }
    if (static_cast<std::int32_t>(counters.next_multi_offset - offset) < 0) {
        counters.next_multi_offset = offset;
    }
}

ClusterState::ClusterState(DataDirectory& directory, RelationStorage& storage,
                           const Checkpoint& start)
    : directory_(&directory),
      storage_(&storage),
      counters_(start),
      transactions_(directory),
      multixacts_(directory),
      commit_timestamps_(directory),
      prepared_(directory, transactions_, start.next_xid),
      origins_(directory) {
    for (Slru* slru : slrus()) {
        slru->before_writing([this] { hooks.before_write(); });
    }
    if (directory.control().settings.track_commit_timestamp) {
        start_commit_timestamps();
    }
}

std::array<Slru*, 4> ClusterState::slrus() {
    return {&transactions_.pages(), &multixacts_.offset_pages(), &multixacts_.member_pages(),
            &commit_timestamps_.pages()};
}

void ClusterState::warn_of_lost_databases() {
    for (const Oid database : doubtful_databases) {
        std::optional<std::string> place;
        bool is_whole = false;
        for (const DatabaseDirectory& found : directory_->database_directories()) {
            if (found.database == database) {
                place = found.path;
                is_whole = is_whole || directory_->fs().exists(join_path(found.path, "PG_VERSION"));
            }
        }
        if (place && !is_whole) {
            hooks.warn(fmt::format(
                R"(database {} is lost: the WAL copies it to "{}" from files that were gone )"
                "before this backup had them; use an older or a newer backup",
                database, *place));
        }
    }
}

void ClusterState::start_commit_timestamps() {
    const Xid next = xid_of(counters_.next_xid);
    if (counters_.oldest_commit_ts_xid == Xid::invalid) {
        counters_.oldest_commit_ts_xid = counters_.newest_commit_ts_xid = next;
    }
    // No record creates the page that tracking starts on.
    Slru& pages = commit_timestamps_.pages();
    if (!pages.exists(CommitTimestamps::page_of(next))) {
        pages.zero(CommitTimestamps::page_of(next));
    }
}

void ClusterState::change_settings(const ServerSettings& settings) {
    ServerSettings& current = directory_->control().settings;
    if (settings.track_commit_timestamp && !current.track_commit_timestamp) {
        start_commit_timestamps();
    } else if (!settings.track_commit_timestamp && current.track_commit_timestamp) {
        counters_.oldest_commit_ts_xid = counters_.newest_commit_ts_xid = Xid::invalid;
        // Durably, before pg_control can say that there is nothing to remove.
        commit_timestamps_.pages().remove_all();
        commit_timestamps_.pages().flush();
    }
    current = settings;
}

void ClusterState::record_commit_time(Xid xid, PackedArray<Xid> subtransactions, Timestamp time,
                                      std::uint16_t origin) {
    if (!directory_->control().settings.track_commit_timestamp) {
        return;
    }
    Xid newest = xid;
    commit_timestamps_.set(xid, time, origin);
    for (const Xid subtransaction : subtransactions) {
        commit_timestamps_.set(subtransaction, time, origin);
        newest = subtransaction;
    }
    if (precedes(counters_.newest_commit_ts_xid, newest)) {
        counters_.newest_commit_ts_xid = newest;
    }
}

void ClusterState::flush(Lsn redo) {
    for (Slru* slru : slrus()) {
        slru->flush();
    }
    if (origins_.needs_flush()) {
        hooks.before_write();
        origins_.flush();
    }

    FileSystem& fs = directory_->fs();
    std::set<std::string> directories;
    for (const std::string& path : unsynced_) {
        const std::optional<FileStatus> status = fs.status(path, Links::follow);
        if (status && status->kind == FileKind::directory) {
            directories.insert(path);
        } else if (status) {
            fs.open(path, OpenMode::update)->sync();
        }
        directories.insert(parent_path(path));
    }
    for (const std::string& path : directories) {
        if (fs.exists(path)) {
            fs.sync_directory(path);
        }
    }
    unsynced_.clear();

    std::erase_if(restartpoint_requests_, [&](Lsn lsn) { return lsn <= redo; });
    if (checkpoint_ && redo >= checkpoint_->content.redo) {
        remove_unneeded_decoding_files(*directory_, checkpoint_->content.redo);
    }
    // Last, just before pg_control moves: from 17 on, a server that starts from the older
    // checkpoint mishandles the file of a transaction that began after it.
    if (prepared_.needs_flush(redo)) {
        hooks.before_write();
        prepared_.flush(redo);
    }
}

}  // namespace walkit
