#include "libwal/rmgr/xlog/xlog_records.h"

#include "heapfile/base/timestamp.h"
#include "libwal/rmgr/main_data.h"

namespace walkit {
namespace {

void write_wal_level(JsonWriter& json, std::optional<WalLevel> level) {
    json.field("wal_level", level ? std::optional(wal_level_name(*level)) : std::nullopt);
}

}  // namespace

CheckpointRecord CheckpointRecord::decode(const Record& record) {
    MainData in(record);
    return in.finish(CheckpointRecord{Checkpoint::decode(in, record.version),
                                      record.opcode() == xlog_opcode::checkpoint_shutdown});
}

void CheckpointRecord::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("redo ", content.redo, "; tli ", content.timeline, "; prev tli ",
            content.previous_timeline, "; fpw ", content.full_page_writes ? "true" : "false");
    if (content.wal_level) {
        out.put("; wal_level ", wal_level_name(*content.wal_level));
    }
    out.put("; xid ", epoch_of(content.next_xid), ':', xid_of(content.next_xid), "; oid ",
            content.next_oid, "; multi ", content.next_multi, "; offset ",
            content.next_multi_offset);
    out.put("; oldest xid ", content.oldest_xid, " in DB ", content.oldest_xid_database,
            "; oldest multi ", content.oldest_multi, " in DB ", content.oldest_multi_database);
    out.put("; oldest/newest commit timestamp xid: ", content.oldest_commit_ts_xid, '/',
            content.newest_commit_ts_xid, "; oldest running xid ", content.oldest_active_xid,
            is_shutdown ? "; shutdown" : "; online");
}

void CheckpointRecord::write_fields(JsonWriter& json) const {
    // Keeps a damaged time from overflowing.
    constexpr std::int64_t farthest_second = std::int64_t{1} << 42;
    json.field("redo", content.redo);
    json.field("timeline", content.timeline);
    json.field("previous_timeline", content.previous_timeline);
    json.field("full_page_writes", content.full_page_writes);
    write_wal_level(json, content.wal_level);
    json.field("next_xid_epoch", epoch_of(content.next_xid));
    json.field("next_xid", xid_of(content.next_xid));
    json.field("next_oid", content.next_oid);
    json.field("next_multixact", content.next_multi);
    json.field("next_multixact_offset", content.next_multi_offset);
    json.field("oldest_xid", content.oldest_xid);
    json.field("oldest_xid_database", content.oldest_xid_database);
    json.field("oldest_multixact", content.oldest_multi);
    json.field("oldest_multixact_database", content.oldest_multi_database);
    json.field("time", content.unix_time > -farthest_second && content.unix_time < farthest_second
                           ? std::optional(from_unix_seconds(content.unix_time))
                           : std::nullopt);
    json.field("oldest_commit_ts_xid", content.oldest_commit_ts_xid);
    json.field("newest_commit_ts_xid", content.newest_commit_ts_xid);
    json.field("oldest_running_xid", content.oldest_active_xid);
}

NextOid NextOid::decode(const Record& record) {
    MainData in(record);
    return in.finish(NextOid{in.read<Oid>()});
}

void NextOid::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put(next_oid);
}

void NextOid::write_fields(JsonWriter& json) const {
    json.field("next_oid", next_oid);
}

BackupEnd BackupEnd::decode(const Record& record) {
    MainData in(record);
    return in.finish(BackupEnd{in.read<Lsn>()});
}

void BackupEnd::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put(backup_start);
}

void BackupEnd::write_fields(JsonWriter& json) const {
    json.field("backup_start", backup_start);
}

ParameterChange ParameterChange::decode(const Record& record) {
    MainData in(record);
    ServerSettings settings;
    settings.max_connections = in.read<std::int32_t>();
    settings.max_worker_processes = in.read<std::int32_t>();
    settings.max_wal_senders = in.read<std::int32_t>();
    settings.max_prepared_transactions = in.read<std::int32_t>();
    settings.max_locks_per_transaction = in.read<std::int32_t>();
    settings.wal_level = in.read<WalLevel>();
    settings.wal_log_hints = in.read_bool();
    settings.track_commit_timestamp = in.read_bool();
    in.align(4);
    return in.finish(ParameterChange{settings});
}

void ParameterChange::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("max_connections=", settings.max_connections,
            " max_worker_processes=", settings.max_worker_processes,
            " max_wal_senders=", settings.max_wal_senders,
            " max_prepared_xacts=", settings.max_prepared_transactions,
            " max_locks_per_xact=", settings.max_locks_per_transaction,
            " wal_level=", wal_level_name(settings.wal_level),
            " wal_log_hints=", settings.wal_log_hints ? "on" : "off",
            " track_commit_timestamp=", settings.track_commit_timestamp ? "on" : "off");
}

void ParameterChange::write_fields(JsonWriter& json) const {
    json.field("max_connections", settings.max_connections);
    json.field("max_worker_processes", settings.max_worker_processes);
    json.field("max_wal_senders", settings.max_wal_senders);
    json.field("max_prepared_transactions", settings.max_prepared_transactions);
    json.field("max_locks_per_transaction", settings.max_locks_per_transaction);
    write_wal_level(json, settings.wal_level);
    json.field("wal_log_hints", settings.wal_log_hints);
    json.field("track_commit_timestamp", settings.track_commit_timestamp);
}

RestorePoint RestorePoint::decode(const Record& record) {
    MainData in(record);
    return in.finish(RestorePoint{in.read<Timestamp>(), in.read_padded_string(64)});
}

void RestorePoint::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put(name);
}

void RestorePoint::write_fields(JsonWriter& json) const {
    json.field("time", time);
    json.field("name", name);
}

FullPageWritesChange FullPageWritesChange::decode(const Record& record) {
    MainData in(record);
    return in.finish(FullPageWritesChange{in.read_bool()});
}

void FullPageWritesChange::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put(full_page_writes ? "true" : "false");
}

void FullPageWritesChange::write_fields(JsonWriter& json) const {
    json.field("full_page_writes", full_page_writes);
}

EndOfRecovery EndOfRecovery::decode(const Record& record) {
    MainData in(record);
    EndOfRecovery end{in.read<Timestamp>(), in.read<TimelineId>(), in.read<TimelineId>()};
    if (record.version >= PgVersion::v17) {
        end.wal_level = in.read<WalLevel>();
        in.align(8);
    }
    return in.finish(end);
}

void EndOfRecovery::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("tli ", timeline, "; prev tli ", previous_timeline, "; time ", time);
    if (wal_level) {
        out.put("; wal_level ", wal_level_name(*wal_level));
    }
}

void EndOfRecovery::write_fields(JsonWriter& json) const {
    json.field("time", time);
    json.field("timeline", timeline);
    json.field("previous_timeline", previous_timeline);
    write_wal_level(json, wal_level);
}

OverwriteContrecord OverwriteContrecord::decode(const Record& record) {
    MainData in(record);
    return in.finish(OverwriteContrecord{in.read<Lsn>(), in.read<Timestamp>()});
}

ByteVector OverwriteContrecord::encode() const {
    ByteVector data;
    append_value(data, overwritten);
    append_value(data, time);
    return data;
}

void OverwriteContrecord::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("lsn ", overwritten, "; time ", time);
}

void OverwriteContrecord::write_fields(JsonWriter& json) const {
    json.field("overwritten_lsn", overwritten);
    json.field("time", time);
}

CheckpointRedo CheckpointRedo::decode(const Record& record) {
    MainData in(record);
    return in.finish(CheckpointRedo{in.read<WalLevel>()});
}

void CheckpointRedo::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("wal_level ", wal_level_name(wal_level));
}

void CheckpointRedo::write_fields(JsonWriter& json) const {
    write_wal_level(json, wal_level);
}

}  // namespace walkit
