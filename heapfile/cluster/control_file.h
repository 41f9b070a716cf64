// global/pg_control: what state a cluster is in, and where its recovery starts.
#pragma once

#include <array>

#include "heapfile/base/cursor.h"
#include "heapfile/base/types.h"
#include "heapfile/base/version.h"
#include "heapfile/io/file_system.h"

namespace walkit {

enum class WalLevel : std::int32_t { minimal, replica, logical };

enum class ClusterStatus : std::int32_t {
    starting_up,
    shut_down,
    shut_down_in_recovery,
    shutting_down,
    in_crash_recovery,
    in_archive_recovery,
    in_production,
};

/// As in postgresql.conf.
std::string_view wal_level_name(WalLevel level);
/// As pg_controldata prints it.
std::string_view status_name(ClusterStatus status);

/// The body of a checkpoint record, of which pg_control holds a copy.
struct Checkpoint {
    static constexpr std::size_t stored_size = 88;

    Lsn redo{};
    TimelineId timeline = TimelineId::first;
    TimelineId previous_timeline = TimelineId::first;
    bool full_page_writes = true;
    std::optional<WalLevel> wal_level;  ///< Stored from 17 on.
    FullXid next_xid{};
    Oid next_oid{};
    MultiXactId next_multi{};
    std::uint32_t next_multi_offset = 0;
    Xid oldest_xid{};
    Oid oldest_xid_database{};
    MultiXactId oldest_multi{};
    Oid oldest_multi_database{};
    std::int64_t unix_time = 0;
    Xid oldest_commit_ts_xid{};
    Xid newest_commit_ts_xid{};
    Xid oldest_active_xid{};

    static Checkpoint decode(Cursor& in, PgVersion version);
    ByteVector encode(PgVersion version) const;

    friend bool operator==(const Checkpoint&, const Checkpoint&) = default;
};

/// The settings that a standby must know. PARAMETER_CHANGE records carry them too.
struct ServerSettings {
    WalLevel wal_level = WalLevel::replica;
    bool wal_log_hints = false;
    std::int32_t max_connections = 100;
    std::int32_t max_worker_processes = 8;
    std::int32_t max_wal_senders = 10;
    std::int32_t max_prepared_transactions = 0;
    std::int32_t max_locks_per_transaction = 64;
    bool track_commit_timestamp = false;

    friend bool operator==(const ServerSettings&, const ServerSettings&) = default;
};

struct ControlFile {
    PgVersion version{};
    std::uint64_t system_id = 0;
    ClusterStatus status{};
    std::int64_t unix_time = 0;
    Lsn checkpoint_lsn{};
    Checkpoint checkpoint;
    Lsn unlogged_lsn{};
    Lsn min_recovery_point{};
    TimelineId min_recovery_timeline{};
    Lsn backup_start{};
    Lsn backup_end{};
    bool backup_end_required = false;
    ServerSettings settings;
    std::uint32_t segment_size = 0;
    bool has_checksums = false;
    /// The bytes as read. Encoding starts from them, so that all other fields are kept.
    std::array<Byte, 296> stored{};

    /// For a new, cleanly stopped cluster with initdb's first counters and no checksums. The
    /// caller sets checkpoint_lsn and checkpoint.redo.
    static ControlFile fresh(PgVersion version, std::uint64_t system_id,
                             std::uint32_t segment_size);
    /// Throws DataError if it is damaged, or of a release or build that walkit cannot read.
    static ControlFile decode(Bytes bytes);
    /// The whole 8 kB file.
    ByteVector encode() const;

    /// Whether setting a hint bit or a visibility map bit is logged.
    bool hints_logged() const { return has_checksums || settings.wal_log_hints; }

    friend bool operator==(const ControlFile&, const ControlFile&) = default;
};

ControlFile read_control_file(FileSystem& fs, const std::string& data_directory);
/// Overwrites it in place and syncs it, or makes it durably. All that changes lies in one disk
/// sector, so a crash leaves the old content or the new.
void write_control_file(FileSystem& fs, const std::string& data_directory,
                        const ControlFile& control);

}  // namespace walkit
