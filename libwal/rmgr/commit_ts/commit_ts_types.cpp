// The growth and truncation of pg_commit_ts. Its times come from commit records.
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/zero_page.h"

namespace walkit {
namespace {

struct CommitTsTruncate {
    SlruPage page;
    Xid oldest_xid;

    static CommitTsTruncate decode(const Record& record) {
        MainData in(record);
        return in.finish(CommitTsTruncate{in.read_slru_page(), in.read<Xid>()});
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        out.put("pageno ", page, ", oldestXid ", oldest_xid);
    }

    void write_fields(JsonWriter& json) const {
        json.field("page", page);
        json.field("oldest_xid", oldest_xid);
    }
};

/// Only extensions of release 13 write it.
struct CommitTsSet {
    Timestamp time;
    std::uint16_t origin;
    Xid xid;
    PackedArray<Xid> subtransactions;

    static CommitTsSet decode(const Record& record) {
        MainData in(record);
        CommitTsSet set{in.read<Timestamp>(), in.read<std::uint16_t>()};
        in.align(4);
        set.xid = in.read<Xid>();
        set.subtransactions =
            in.read_array<Xid>(static_cast<std::uint32_t>(in.remaining() / sizeof(Xid)));
        return in.finish(set);
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        out.put("set ", time, '/', origin, " for: ", xid);
        for (const Xid subtransaction : subtransactions) {
            out.put(", ", subtransaction);
        }
    }

    void write_fields(JsonWriter& json) const {
        json.field("xid", xid);
        json.field("time", time);
        json.field("origin_id", origin);
        json.array("subtransactions", subtransactions);
    }
};

void redo_commit_ts_zero(const ZeroPage& zero, const Record& /*record*/, ClusterState& state) {
    state.commit_timestamps().pages().zero(zero.page);
}

void redo_commit_ts_truncate(const CommitTsTruncate& cut, const Record& /*record*/,
                             ClusterState& state) {
    Xid& oldest = state.counters().oldest_commit_ts_xid;
    if (oldest != Xid::invalid && precedes(oldest, cut.oldest_xid)) {
        oldest = cut.oldest_xid;
    }
    state.commit_timestamps().pages().remove_before(cut.page, CommitTimestamps::xids_per_page);
}

void redo_commit_ts_set(const CommitTsSet& set, const Record& /*record*/, ClusterState& state) {
    state.record_commit_time(set.xid, set.subtransactions, set.time, set.origin);
}

}  // namespace

RecordTypes commit_ts_record_types() {
    static constexpr std::array types{
        cluster_record_type<ZeroPage, redo_commit_ts_zero>(zero_page_opcode, "ZEROPAGE"),
        cluster_record_type<CommitTsTruncate, redo_commit_ts_truncate>(0x10, "TRUNCATE"),
        cluster_record_type<CommitTsSet, redo_commit_ts_set>(0x20, "SETTS", PgVersion::v13,
                                                             PgVersion::v13),
    };
    return types;
}

}  // namespace walkit
