#include "libwal/prove/rebuilt_cluster.h"

#include "libwal/log/scan.h"
#include "libwal/prove/recovered_check.h"
#include "libwal/prove/relation_families.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

RecoveryOptions recovery_to_checkpoint(const DataDirectory& cluster, const MendOptions& options,
                                       std::size_t jobs) {
    const ControlFile& control = cluster.control();
    return {.data_directory = options.backup,
            .wal = options.wal,
            .target = {.kind = RecoveryTarget::Kind::lsn, .lsn = control.checkpoint_lsn},
            .timeline = {TimelineChoice::Kind::numbered,
                         std::max(control.checkpoint.timeline, control.min_recovery_timeline)},
            .jobs = jobs,
            .memory = options.check.memory / 2,
            .warn = [](const std::string& text) {
                // Where a server of 13 would go on.
                if (text.find("wal_level=minimal") != std::string::npos) {
                    throw Error("{}", text);
                }
            }};
}

}  // namespace

OwnHistory::OwnHistory(const DataDirectory& cluster, const WalLocation& wal, WorkerPool& pool)
    : supply(cluster, wal, pool.size()),
      log(find_starting_point(cluster, supply, {TimelineChoice::Kind::current}, pool).log) {
    const ControlFile& control = cluster.control();
    const LogEnd end =
        for_each_record(log, {control.checkpoint_lsn, Lsn::max, true}, pool, [&](const Record& it) {
            reach = {it.lsn, it.end_lsn};
            return reach.end < control.min_recovery_point;
        });
    if (reach.end < control.min_recovery_point) {
        throw Error(
            R"(nothing was mended: "{}" was recovered up to {}, but the WAL ends before: {})",
            cluster.root(), control.min_recovery_point, end.describe());
    }
}

RebuiltCluster::RebuiltCluster(const DataDirectory& cluster, const MendOptions& options,
                               WorkerPool& pool)
    : cluster_(cluster),
      backup_(options.backup),
      recovery_(recovery_to_checkpoint(cluster, options, pool.size())),
      source_(open_source(cluster.fs(), options.backup_choice, recovery_)) {
    const DataDirectory backup(source_.fs(), recovery_.data_directory);
    if (backup.control().system_id != cluster.control().system_id) {
        throw Error(R"("{}" is a backup of another cluster than "{}")", backup_, cluster.root());
    }
    std::vector<Oid> tablespaces = cluster.tablespaces();
    tablespaces.push_back(default_tablespace);
    for (const Oid tablespace : tablespaces) {
        const std::string place = cluster.fs().real_path(cluster.tablespace_path(tablespace));
        if (place == source_.fs().real_path(backup.tablespace_path(tablespace))) {
            throw Error(R"("{}" is no backup of "{}": it is the very same folder)", backup_, place);
        }
    }
    recovery_.end_is_chosen = recovery_.timeline_is_chosen = true;
    const Reach reach = OwnHistory(cluster, recovery_.wal, pool).reach;
    recovery_.target.lsn = reach.last_record;
    end_ = reach.end;
    recovery_.wal.paths.push_back(cluster.path("pg_wal"));
    as_of_.emplace(source_.fs(), recovery_,
                   OverlayOptions{.gives_up_pages = true, .tracks_lengths = true});
    if (as_of().is_running()) {
        throw Error(R"(a server is running in "{}"; take a base backup of it)", backup_);
    }
}

void RebuiltCluster::replay(std::span<const Locator> relations) {
    try {
        as_of().replay(relations);
        require_own_checkpoint();
    } catch (const Error& error) {
        refuse(error);
    }
}

std::vector<Locator> RebuiltCluster::find_catalogs() {
    try {
        return as_of().settle(
            [](const DataDirectory& directory) { return RelationFamilies(directory).catalogs(); });
    } catch (const Error& error) {
        refuse(error);
    }
}

void RebuiltCluster::require_own_checkpoint() {
    const ControlFile& control = cluster_.control();
    std::optional<Checkpoint> logged;
    for_each_record(as_of().start().log, {control.checkpoint_lsn, control.checkpoint_lsn + 1, true},
                    as_of().pool(), [&](const Record& record) {
                        if (is_checkpoint(record)) {
                            logged = CheckpointRecord::decode(record).content;
                            // A server in recovery moves this field on by itself.
                            logged->next_xid = control.checkpoint.next_xid;
                        }
                        return false;
                    });
    if (as_of().summary().reach.end != end_ || logged != control.checkpoint) {
        throw Error("it was written by another copy of the cluster");
    }
}

void RebuiltCluster::refuse(const Error& cause) const {
    if (is_trouble(cause)) {
        throw Error("nothing was mended: {}", cause.what());
    }
    throw Error(
        R"(nothing was mended, because the WAL must lead unbroken from "{}" to the cluster's own )"
        "checkpoint at {}: {}",
        backup_, cluster_.control().checkpoint_lsn, cause.what());
}

}  // namespace walkit
