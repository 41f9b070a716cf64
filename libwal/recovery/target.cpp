#include "libwal/recovery/target.h"

#include "heapfile/base/timestamp.h"
#include "libwal/rmgr/transaction/transaction_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {

RecoveryTarget::Verdict RecoveryTarget::judge(const Record& record) const {
    const Verdict on_match = inclusive ? Verdict::stop_after : Verdict::stop_before;
    if (kind == Kind::lsn && record.lsn >= lsn) {
        return on_match;
    }
    if (kind == Kind::xid && ends_transaction(record) &&
        TransactionEnd::decode(record).xid == xid) {
        return on_match;
    }
    if (kind == Kind::time && ends_transaction(record)) {
        // Many transactions can end at one time, so only a later one shows that all have.
        const Timestamp ended = TransactionEnd::decode(record).time;
        return (inclusive ? ended > time : ended >= time) ? Verdict::stop_before : Verdict::go_on;
    }
    if (kind == Kind::name && is_xlog_record(record, xlog_opcode::restore_point) &&
        RestorePoint::decode(record).name == name) {
        return Verdict::stop_after;
    }
    return Verdict::go_on;
}

std::string RecoveryTarget::describe() const {
    const std::string_view side = inclusive ? "after" : "before";
    switch (kind) {
        case Kind::lsn:
            return fmt::format("{} LSN {}", side, lsn);
        case Kind::time:
            return fmt::format("{} {}", side, to_iso8601(time));
        case Kind::xid:
            return fmt::format("{} transaction {}", side, xid);
        case Kind::name:
            return fmt::format("at restore point \"{}\"", printable(name));
        case Kind::consistency:
            return "reached consistency";
        case Kind::end_of_wal:
            break;
    }
    return "no recovery target specified";
}

}  // namespace walkit
