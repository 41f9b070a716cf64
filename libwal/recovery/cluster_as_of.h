// A cluster as it was at a recovery target, shown as a data directory. The source may be a stopped,
// crashed or running cluster, or a backup. It is only read: redo works on an overlay.
#pragma once

#include "libwal/recovery/overlay_run.h"

namespace walkit {

/// Throws unless the WAL will mend the pages that are torn by reading them.
void require_readable_while_running(const DataDirectory& cluster);

class ClusterAsOf {
public:
    /// Reads pg_control. `recovery.memory` bounds the pages that it keeps in memory.
    ClusterAsOf(FileSystem& fs, RecoveryOptions recovery, const OverlayOptions& options = {});
    ClusterAsOf(const ClusterAsOf&) = delete;
    ClusterAsOf& operator=(const ClusterAsOf&) = delete;
    ~ClusterAsOf();

    /// Brings every relation to the target. These three throw as `recover` does.
    void replay_all();
    /// Brings these relations to the target.
    void replay(std::span<const Locator> relations);

    /// Brings those to the target that `survey(directory)` opens or names with will_open, and
    /// returns what it returns. Catalogs say where other files are, so it is called until it has
    /// met no file that was out of date; what it threw or returned before that is dropped.
    template <class Survey>
    auto settle(Survey survey) {
        std::optional<decltype(survey(directory()))> result;
        repeat([&] { result.emplace(survey(directory())); }, [&] { result.reset(); });
        return std::move(*result);
    }

    /// It lasts until the next replay. Opening a relation that is out of date throws.
    const DataDirectory& directory() const { return *directory_; }
    /// The source itself.
    const DataDirectory& stored() const { return *stored_; }
    /// A running cluster's files are copied first and its WAL is read afterwards, so each replay
    /// ends later than the one before.
    bool is_running() const { return is_running_; }
    WorkerPool& pool() { return pool_; }

    /// Opens the archive and pg_wal, unless they are open.
    void open_wal_supply();
    /// Opens the WAL at the first call. It lasts until the next replay.
    const StartingPoint& start();

    // These are for use after a replay; a survey can ask has_replayed.
    bool has_replayed() const { return has_replayed_; }
    RecoverySummary summary() const;
    const std::map<PageId, std::string>& lost_pages() const { return result_.lost_pages; }
    const std::optional<std::string>& obstacle() const { return result_.obstacle; }

    /// The length of a main fork. It needs tracks_lengths, and no replay of the relation.
    std::uint32_t block_count(const Locator& locator);
    /// These two need tracks_lengths as well.
    LengthChange length_change(const Locator& locator) const;
    /// Whether the source has the relation's main fork, or the WAL makes it. Otherwise all that
    /// there is of it are the pages that the WAL happens to hold.
    bool has_origin(const Locator& locator) const;
    /// Throws if a server has worked on a directory that seemed to have none.
    void require_unchanged();

private:
    void repeat(const std::function<void()>& survey, const std::function<void()>& discard);
    void start_overlay(const ChosenFiles& chosen);
    void replay_chosen(const ChosenFiles& chosen);
    void pin_files(const std::vector<std::string>& paths);

    RecoveryOptions recovery_;
    OverlayOptions options_;
    WorkerPool pool_;
    std::mutex warnings_mutex_;
    std::set<std::string> warnings_;
    std::optional<DataDirectory> stored_;
    bool is_running_;
    bool has_replayed_ = false;
    std::optional<WalSupply> supply_;
    std::optional<StartingPoint> start_;
    std::optional<ClusterOverlay> overlay_;
    std::optional<DataDirectory> directory_;
    OverlayResult result_;
};

}  // namespace walkit
