// Brings a data directory forward through its WAL, as walreplay does.
#pragma once

#include <wal/source.h>
#include <wal/types.h>

#include <chrono>
#include <functional>
#include <memory>

namespace wal {

/// Set what differs from the defaults, call run, then read the results:
///     wal::Replay replay("backup");
///     replay.wal_path("archive").target_lsn(lsn).run();
class WAL_API Replay {
public:
    explicit Replay(const std::string& data_directory);
    Replay(Replay&& other) noexcept;
    Replay& operator=(Replay&& other) noexcept;
    ~Replay();

    /// A folder, archive or tar file. By default only the directory's own pg_wal is read.
    Replay& wal_path(const std::string& path);
    /// In place of wal_path: several paths, or a restore command.
    Replay& archive(const Archive& wal);
    /// Writes the tablespace that the WAL or a link places at `from` at `to`. May be repeated.
    Replay& map_tablespace(const std::string& from, const std::string& to);

    /// The targets mean what the server's do. The last one set counts; the default is the end.
    Replay& target_lsn(Lsn lsn);
    Replay& target_xid(Xid xid);
    Replay& target_time(std::chrono::system_clock::time_point time);
    Replay& target_name(const std::string& restore_point);
    /// Stops just before the target.
    Replay& exclusive(bool on = true);
    /// 0, the default, means the latest.
    Replay& target_timeline(std::uint32_t timeline);
    /// Ends recovery on a new timeline. Otherwise the directory is left as a stopped standby's.
    Replay& promote(bool on = true);

    /// 0, the default, means one thread for each core.
    Replay& jobs(std::size_t count);
    /// Bounds the page cache; 16 MB at least.
    Replay& memory(std::uint64_t bytes);
    /// On by default. Off, a power cut may leave the directory unusable.
    Replay& sync(bool on);
    /// Warnings are otherwise dropped. The handler may be called from another thread.
    Replay& on_warning(std::function<void(std::string_view)> handler);
    /// A replay that is cancelled goes on when it is run again.
    Replay& on_progress(ProgressHandler handler);

    /// Throws Error. Nothing is lost then: once the cause is mended, the same call goes on.
    void run();

    /// Of the last run: how many records it replayed, and where the last of them starts.
    std::uint64_t records() const noexcept;
    Lsn last_record() const noexcept;

private:
    struct Body;
    std::unique_ptr<Body> body_;
};

}  // namespace wal
