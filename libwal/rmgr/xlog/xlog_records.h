// The records of the log itself: checkpoints, timelines, settings, markers and bare page images.
#pragma once

#include "heapfile/cluster/control_file.h"
#include "libwal/rmgr/record_type.h"

namespace walkit {

namespace xlog_opcode {
inline constexpr std::uint8_t checkpoint_shutdown = 0x00;
inline constexpr std::uint8_t checkpoint_online = 0x10;
inline constexpr std::uint8_t noop = 0x20;
inline constexpr std::uint8_t next_oid = 0x30;
inline constexpr std::uint8_t switch_segment = switch_opcode;
inline constexpr std::uint8_t backup_end = 0x50;
inline constexpr std::uint8_t parameter_change = 0x60;
inline constexpr std::uint8_t restore_point = 0x70;
inline constexpr std::uint8_t fpw_change = 0x80;
inline constexpr std::uint8_t end_of_recovery = 0x90;
inline constexpr std::uint8_t fpi_for_hint = 0xA0;
inline constexpr std::uint8_t fpi = 0xB0;
inline constexpr std::uint8_t overwrite_contrecord = 0xD0;
inline constexpr std::uint8_t checkpoint_redo = 0xE0;
}  // namespace xlog_opcode

inline bool is_xlog_record(const Record& record, std::uint8_t opcode) {
    return record.rmgr == RmgrId::xlog && record.opcode() == opcode;
}
inline bool is_checkpoint(const Record& record) {
    return is_xlog_record(record, xlog_opcode::checkpoint_shutdown) ||
           is_xlog_record(record, xlog_opcode::checkpoint_online);
}

/// To write one, use Checkpoint::encode as the main data.
struct CheckpointRecord {
    Checkpoint content;
    bool is_shutdown;

    static CheckpointRecord decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct NextOid {
    Oid next_oid;

    static NextOid decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct BackupEnd {
    Lsn backup_start;

    static BackupEnd decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct ParameterChange {
    ServerSettings settings;

    static ParameterChange decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct RestorePoint {
    Timestamp time;
    std::string_view name;

    static RestorePoint decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct FullPageWritesChange {
    bool full_page_writes;

    static FullPageWritesChange decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct EndOfRecovery {
    Timestamp time;
    TimelineId timeline;
    TimelineId previous_timeline;
    std::optional<WalLevel> wal_level;  ///< From 17 on.

    static EndOfRecovery decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Takes the place of the rest of a record that a crash cut off.
struct OverwriteContrecord {
    Lsn overwritten;
    Timestamp time;

    static OverwriteContrecord decode(const Record& record);
    ByteVector encode() const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// What an online checkpoint's redo pointer names, from 17 on.
struct CheckpointRedo {
    WalLevel wal_level;

    static CheckpointRedo decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
