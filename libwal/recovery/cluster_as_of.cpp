#include "libwal/recovery/cluster_as_of.h"

#include "heapfile/cluster/directory_lock.h"
#include "heapfile/cluster/fork_file.h"

namespace walkit {

void require_readable_while_running(const DataDirectory& cluster) {
    const ControlFile& control = cluster.control();
    if (!control.checkpoint.full_page_writes || control.settings.wal_level == WalLevel::minimal) {
        throw Error(
            R"(the server in "{}" runs with {}, so its files cannot be read while it runs)",
            cluster.root(),
            control.checkpoint.full_page_writes ? "wal_level=minimal" : "full_page_writes=off");
    }
}

ClusterAsOf::ClusterAsOf(FileSystem& fs, RecoveryOptions recovery, const OverlayOptions& options)
    : recovery_(std::move(recovery)),
      options_(options),
      pool_(recovery_.jobs),
      stored_(std::in_place, fs, recovery_.data_directory, recovery_.tablespaces),
      is_running_(describe_directory_user(fs, stored_->root()).has_value()) {
    // A second replay would say everything again.
    recovery_.warn = [this, warn = recovery_.warn](const std::string& text) {
        const std::scoped_lock lock(warnings_mutex_);
        if (warnings_.insert(text).second) {
            warn(text);
        }
    };
    start_overlay({});
    directory_.emplace(*overlay_, stored_->root());
}

ClusterAsOf::~ClusterAsOf() = default;

void ClusterAsOf::open_wal_supply() {
    if (!supply_) {
        supply_.emplace(*stored_, recovery_.wal, recovery_.jobs);
    }
}

const StartingPoint& ClusterAsOf::start() {
    if (!start_) {
        open_wal_supply();
        start_.emplace(find_starting_point(*stored_, *supply_, recovery_.timeline, pool_));
    }
    return *start_;
}

void ClusterAsOf::start_overlay(const ChosenFiles& chosen) {
    directory_.reset();
    overlay_.emplace(*stored_, chosen, options_.links, recovery_.memory / 2);
}

/// A running cluster is a base backup being taken: the WAL from the checkpoint before the copy up
/// to its end after the copy mends every page that was torn or changed meanwhile.
void ClusterAsOf::pin_files(const std::vector<std::string>& paths) {
    require_readable_while_running(*stored_);
    pool_.run(paths.size(),
              [&](std::size_t index, std::size_t /*worker*/) { overlay_->pin(paths[index]); });
    overlay_->pin(stored_->path("pg_xact"));
    overlay_->pin(stored_->path("pg_twophase"));
    // A standby's files may hold changes up to where it says so now.
    const ControlFile later = read_control_file(stored_->fs(), stored_->root());
    stored_->control().min_recovery_point = later.min_recovery_point;
    stored_->control().min_recovery_timeline = later.min_recovery_timeline;
}

void ClusterAsOf::replay_chosen(const ChosenFiles& chosen) {
    if (is_running_) {
        start_.reset();
        supply_.reset();
        stored_->reread_control();
    }
    start_overlay(chosen);
    const std::vector<std::string> files = overlay_->chosen_files(options_.main_forks_only);
    if (is_running_) {
        pin_files(files);
    } else {
        overlay_->will_open(files);
    }
    result_ = replay_on_overlay(*overlay_, *stored_, start(), recovery_, options_, pool_);
    has_replayed_ = true;
    if (!is_running_) {
        overlay_->trust_the_rest();
    }
    directory_.emplace(*overlay_, stored_->root());
}

void ClusterAsOf::replay_all() {
    replay_chosen({.all = true});
}

void ClusterAsOf::replay(std::span<const Locator> relations) {
    const auto name_them = [&] {
        std::vector<std::string> paths;
        paths.reserve(relations.size());
        for (const Locator& locator : relations) {
            paths.push_back(directory_->relation_path(locator));
        }
        overlay_->will_open(paths);
    };
    repeat(name_them, [] {});
}

void ClusterAsOf::repeat(const std::function<void()>& survey,
                         const std::function<void()>& discard) {
    // Each round finds one more level of catalogs, unless DDL goes on in a running cluster.
    constexpr int most_rounds = 16;
    overlay_->set_refuses_misses(false);
    for (int round = 0; round < most_rounds; ++round) {
        std::exception_ptr failure;
        try {
            survey();
        } catch (const Error&) {
            failure = std::current_exception();
        }
        std::set<FileKey> misses = overlay_->take_misses();
        if (misses.empty() && has_replayed()) {
            overlay_->set_refuses_misses(true);
            if (failure) {
                std::rethrow_exception(failure);
            }
            return;
        }
        discard();
        ChosenFiles chosen = overlay_->chosen();
        chosen.keys.merge(misses);
        replay_chosen(chosen);
    }
    throw Error(R"(the tables in "{}" kept getting new files while they were read; try again)",
                stored_->root());
}

RecoverySummary ClusterAsOf::summary() const {
    return {start_->redo(), result_.reach,
            start_->log.history().timeline_at(result_.reach.last_record)};
}

std::uint32_t ClusterAsOf::block_count(const Locator& locator) {
    if (overlay_->was_copied(locator.database)) {
        return ForkFile(*directory_, locator, Fork::main, Access::read_only).block_count();
    }
    std::uint64_t bytes = 0;
    for (std::uint32_t segment = 0;
         const auto file = overlay_->status(directory_->relation_path(locator, Fork::main, segment),
                                            Links::follow);
         ++segment) {
        bytes += file->size;
    }
    const LengthChange change = result_.lengths[locator];
    return std::max(std::min(static_cast<std::uint32_t>(bytes / page_size), change.kept),
                    change.reached);
}

LengthChange ClusterAsOf::length_change(const Locator& locator) const {
    const auto found = result_.lengths.find(locator);
    return found != result_.lengths.end() ? found->second : LengthChange();
}

bool ClusterAsOf::has_origin(const Locator& locator) const {
    return length_change(locator).is_created || overlay_->was_copied(locator.database) ||
           stored_->fs().exists(stored_->relation_path(locator));
}

void ClusterAsOf::require_unchanged() {
    if (is_running_) {
        return;
    }
    const bool wal_has_grown =
        start_->needs_all_wal() && has_record_at(start_->log, result_.reach.end, pool_);
    if (wal_has_grown || read_control_file(stored_->fs(), stored_->root()) != stored_->control()) {
        throw Error(
            R"("{}" changed while it was being read, so the result cannot be trusted. If its )"
            "server runs in a container or on another host, run this command there",
            stored_->root());
    }
}

}  // namespace walkit
