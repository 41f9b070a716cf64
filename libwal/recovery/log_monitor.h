// Watches the few records that decide whether replay may go on, and whether the data is consistent.
#pragma once

#include "libwal/recovery/starting_point.h"
#include "libwal/redo/lane.h"

namespace walkit {

class LogMonitor {
public:
    LogMonitor(const StartingPoint& start, const DataDirectory& directory, WarningSink warn);

    const DataDirectory& directory() const { return *directory_; }

    /// Takes the landmarks in order. Throws Error if replay must stop before this one.
    void inspect(const Record& record);

    /// Whether the files hold nothing later than `end`, given the records inspected so far.
    /// Always false while the starting point needs all WAL.
    bool is_consistent_at(Lsn end) const;
    /// Whether `end` is as far as pg_control and the backup ask for. A crashed cluster needs that,
    /// and the end of its WAL too.
    bool meets_known_limits(Lsn end) const;
    /// Why `end` is too early, for a message.
    std::string describe_shortfall(Lsn end) const;

private:
    bool precedes_backup_end(Lsn end) const;
    void inspect_xlog(const Record& record);
    void check_timeline(const Record& record, TimelineId timeline) const;
    void check_wal_level(Lsn lsn, WalLevel level) const;
    void note_full_page_writes(Lsn lsn, bool on);

    const StartingPoint* start_;
    const DataDirectory* directory_;
    WarningSink warn_;
    Lsn backup_end_{};  ///< The end of the awaited BACKUP_END record, once it has been seen.
    bool full_page_writes_ = true;
};

}  // namespace walkit
