// Locks, snapshots and invalidations for the queries of a hot standby. They change no file.
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/standby/invalidations.h"
#include "libwal/rmgr/standby/running_xids.h"
#include "libwal/rmgr/standby/standby_locks.h"

namespace walkit {
namespace {

constexpr std::uint8_t running_transactions_opcode = 0x10;

struct RunningTransactions {
    bool subtransactions_overflowed;
    Xid next_xid;
    Xid oldest_running;
    Xid latest_completed;
    PackedArray<Xid> xids;
    PackedArray<Xid> subtransactions;

    static RunningTransactions decode(const Record& record) {
        MainData in(record);
        const auto count = in.read<std::uint32_t>();
        const auto subtransaction_count = in.read<std::uint32_t>();
        const bool overflowed = in.read_bool();
        in.align(4);
        return in.finish(RunningTransactions{overflowed, in.read<Xid>(), in.read<Xid>(),
                                             in.read<Xid>(), in.read_array<Xid>(count),
                                             in.read_array<Xid>(subtransaction_count)});
    }

    void describe(const Record& record, TextBuffer& out) const {
        const auto put_list = [&out](std::string_view label, PackedArray<Xid> list) {
            if (!list.empty()) {
                out.put("; ", list.size(), label);
                for (const Xid xid : list) {
                    out.put(' ', xid);
                }
            }
        };
        const bool is_detailed = record.version >= PgVersion::v16;
        out.put("nextXid ", next_xid, " latestCompletedXid ", latest_completed,
                " oldestRunningXid ", oldest_running);
        put_list(" xacts:", xids);
        if (subtransactions_overflowed) {
            out.put(is_detailed ? "; subxid overflowed" : "; subxid ovf");
        }
        if (is_detailed) {
            put_list(" subxacts:", subtransactions);
        }
    }

    void write_fields(JsonWriter& json) const {
        json.field("next_xid", next_xid);
        json.field("latest_completed_xid", latest_completed);
        json.field("oldest_running_xid", oldest_running);
        json.array("xids", xids);
        json.array("subtransactions", subtransactions);
        json.field("subtransactions_overflowed", subtransactions_overflowed);
    }
};

/// From a transaction that has no xid, and so no commit record.
struct StandbyInvalidations {
    Invalidations invalidations;

    static StandbyInvalidations decode(const Record& record) {
        MainData in(record);
        Invalidations invalidations;
        invalidations.database = in.read<Oid>();
        invalidations.tablespace = in.read<Oid>();
        invalidations.removes_init_file = in.read_bool();
        in.align(4);
        invalidations.messages = in.read_counted<Invalidation>();
        return in.finish(StandbyInvalidations{invalidations});
    }

    void describe(const Record& record, TextBuffer& out) const {
        invalidations.describe(record.version, out);
    }

    void write_fields(JsonWriter& json) const {
        json.field("database", invalidations.database);
        json.field("tablespace", invalidations.tablespace);
        invalidations.write_fields(json);
    }
};

}  // namespace

std::optional<RunningXids> running_xids(const Record& record) {
    if (record.rmgr != RmgrId::standby || record.opcode() != running_transactions_opcode) {
        return std::nullopt;
    }
    const RunningTransactions running = RunningTransactions::decode(record);
    return RunningXids{running.oldest_running, running.next_xid};
}

RecordTypes standby_record_types() {
    static constexpr std::array types{
        record_type<StandbyLocks>(StandbyLocks::opcode, "LOCK", plan_nothing),
        record_type<RunningTransactions>(running_transactions_opcode, "RUNNING_XACTS",
                                         plan_nothing),
        record_type<StandbyInvalidations>(0x20, "INVALIDATIONS", plan_nothing),
    };
    return types;
}

}  // namespace walkit
