#include "libwal/dump/record_audit.h"

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

/// A cluster's own WAL serves its crash recovery at any level.
bool lies_in_pg_wal(const Log& log, Lsn lsn) {
    const auto segment = log.open(log.format().segment_of(lsn)).segment;
    return !segment || base_name(parent_path(segment->path())) == "pg_wal";
}

}  // namespace

void RecordAudit::examine(std::span<const Record> records, const Log& log) {
    flaws_.clear();
    for (const Record& record : records) {
        if (record.rmgr >= RmgrId::first_custom) {
            continue;
        }
        try {
            rehearsal_.rehearse(record);
            if (record.rmgr == RmgrId::xlog) {
                examine_landmark(record, log);
            }
        } catch (const DataError& error) {
            flaws_.push_back({RecordFlaw::Kind::malformed, record.lsn, error.what()});
        }
    }
}

void RecordAudit::examine_landmark(const Record& record, const Log& log) {
    std::optional<TimelineId> timeline;
    if (is_checkpoint(record)) {
        timeline = CheckpointRecord::decode(record).content.timeline;
    } else if (record.opcode() == xlog_opcode::end_of_recovery) {
        timeline = EndOfRecovery::decode(record).timeline;
    } else if (record.opcode() == xlog_opcode::parameter_change &&
               ParameterChange::decode(record).settings.wal_level == WalLevel::minimal &&
               record.version >= PgVersion::v14 && !lies_in_pg_wal(log, record.lsn)) {
        flaws_.push_back({RecordFlaw::Kind::minimal_level, record.lsn,
                          "from here the WAL was written with wal_level=minimal, which leaves out "
                          "data, so no older backup can be brought past it"});
    }
    const TimelineHistory& history = log.history();
    const TimelineId expected = history.timeline_at(record.lsn);
    // Without its history file, a timeline's first segment still begins with its parent's records.
    if (timeline && *timeline != expected &&
        !(history.spans().size() == 1 && *timeline < expected)) {
        flaws_.push_back({RecordFlaw::Kind::wrong_timeline, record.lsn,
                          fmt::format("the record is of timeline {}, but the history has timeline "
                                      "{} there; two servers may have taken the same timeline",
                                      *timeline, expected)});
    }
}

}  // namespace walkit
