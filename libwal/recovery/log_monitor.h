// Watches the few records that decide whether replay may go on, and whether the data is consistent.
#pragma once

#include "libwal/recovery/starting_point.h"
#include "libwal/redo/lane.h"

namespace walkit {

class LogMonitor {
public:
    /// WAL at wal_level=minimal is whole only for the cluster that wrote it: `is_own_wal`.
    LogMonitor(const StartingPoint& start, const DataDirectory& directory, bool is_own_wal,
               WarningSink warn);

    /// Takes the landmarks in order. Throws Error if replay must stop before this one.
    void inspect(const Record& record);

    /// Whether the files hold nothing later than `end`, given the records inspected so far.
    /// Always false while the starting point needs all WAL.
    bool is_consistent_at(Lsn end) const;
    /// The end of the awaited BACKUP_END record, once it has been seen.
    Lsn backup_end() const { return backup_end_; }
    /// Why `end` is too early, for a message.
    std::string describe_shortfall() const;

private:
    void inspect_xlog(const Record& record);
    void check_timeline(const Record& record, TimelineId timeline) const;
    void check_wal_level(Lsn lsn, WalLevel level) const;
    void note_full_page_writes(Lsn lsn, bool on);

    const StartingPoint* start_;
    const DataDirectory* directory_;
    bool is_own_wal_;
    WarningSink warn_;
    Lsn backup_end_{};
    bool full_page_writes_ = true;
};

}  // namespace walkit
