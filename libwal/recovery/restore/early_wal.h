// Reads the first part of the WAL while a backup is being unpacked, and keeps it for the replay.
#pragma once

#include <atomic>
#include <thread>

#include "libwal/recovery/restore/backup_logs.h"

namespace walkit {

class EarlyWal {
public:
    /// Runs on the reading thread if the archive ends, or is damaged, short of what is needed.
    using Doubt = std::function<void()>;

    EarlyWal(FileSystem& fs, BackupInfo backup, const RecoveryOptions& options, Doubt doubt);
    EarlyWal(const EarlyWal&) = delete;
    EarlyWal& operator=(const EarlyWal&) = delete;
    ~EarlyWal();

    /// Whether `doubt` has thrown, so that the restore is hopeless. `check` throws it again.
    bool has_failed() const { return has_failed_; }
    void check() const;
    /// Stops reading. Replay with these options then begins with what has been read, which is
    /// counted against their memory.
    void hand_over(RecoveryOptions& replay);

private:
    class Keeper;

    void read();
    bool falls_short();

    BackupInfo backup_;
    const RecoveryOptions& options_;
    BackupLogs logs_;
    Doubt doubt_;
    std::shared_ptr<Keeper> keeper_;
    std::exception_ptr failure_;
    std::atomic<bool> has_failed_ = false;
    std::atomic<bool> must_stop_ = false;
    std::jthread thread_;  // Last, so that it starts last and stops first.
};

}  // namespace walkit
