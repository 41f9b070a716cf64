// The growth and truncation of pg_xact. Its statuses come from commit and abort records.
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/zero_page.h"

namespace walkit {
namespace {

struct ClogTruncate {
    SlruPage page;
    Xid oldest_xid;
    Oid oldest_xid_database;

    static ClogTruncate decode(const Record& record) {
        MainData in(record);
        return in.finish(ClogTruncate{in.read_slru_page(), in.read<Xid>(), in.read<Oid>()});
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        out.put("page ", page, "; oldestXact ", oldest_xid);
    }

    void write_fields(JsonWriter& json) const {
        json.field("page", page);
        json.field("oldest_xid", oldest_xid);
        json.field("oldest_xid_database", oldest_xid_database);
    }
};

void redo_clog_zero(const ZeroPage& zero, const Record& /*record*/, ClusterState& state) {
    state.transactions().pages().zero(zero.page);
}

void redo_clog_truncate(const ClogTruncate& cut, const Record& /*record*/, ClusterState& state) {
    state.transactions().pages().remove_before(cut.page, TransactionLog::xids_per_page);
}

}  // namespace

RecordTypes clog_record_types() {
    static constexpr std::array types{
        cluster_record_type<ZeroPage, redo_clog_zero>(zero_page_opcode, "ZEROPAGE"),
        cluster_record_type<ClogTruncate, redo_clog_truncate>(0x10, "TRUNCATE"),
    };
    return types;
}

}  // namespace walkit
