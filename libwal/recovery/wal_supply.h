// The WAL that recovery reads: what the user named, and behind it the directory's own pg_wal.
#pragma once

#include <map>
#include <mutex>

#include "heapfile/cluster/data_directory.h"
#include "libwal/archive/wal_location.h"

namespace walkit {

LogFormat log_format_of(const ControlFile& control);

/// As in the server, a segment that the archive lacks is taken from pg_wal, where a base backup
/// keeps its own WAL and a crashed cluster what it had yet to archive. So is one that the archive
/// has only the beginning of.
class WalSupply final : public SegmentSource {
public:
    /// Throws Error if there is no WAL, or if it is another cluster's.
    WalSupply(const DataDirectory& directory, const WalLocation& location, std::size_t jobs);

    /// Whether all WAL comes from the directory's own pg_wal.
    bool is_local() const { return archive_ == nullptr; }
    /// Null if pg_wal holds no WAL.
    SegmentSource* local() const { return local_.get(); }

    /// The paths that the user named, but for the directory's own.
    std::span<const std::string> archive_paths() const { return archive_paths_; }

    const std::string& name() const override { return first().name(); }
    const LogFormat& format() const override { return format_; }
    std::shared_ptr<const Segment> open(SegmentId id) override;
    void expect(std::span<const SegmentId> upcoming) override { first().expect(upcoming); }
    std::optional<std::vector<SegmentId>> list() override;
    std::optional<std::string> history(TimelineId timeline) override;

private:
    SegmentSource& first() const { return archive_ ? *archive_ : *local_; }
    std::shared_ptr<const Segment> open_if_begun(SegmentId id) const;
    void require_same_cluster(const SegmentSource& source, const DataDirectory& directory) const;

    LogFormat format_;
    std::vector<std::string> archive_paths_;
    std::shared_ptr<SegmentSource> archive_;
    std::unique_ptr<SegmentSource> local_;
    std::mutex mutex_;
    /// For each segment that is partial in the archive and also in pg_wal.
    std::map<SegmentId, bool> own_goes_further_;
};

}  // namespace walkit
