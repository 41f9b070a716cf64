// The records that set and forget a replication origin's progress.
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

struct OriginSet {
    Lsn remote;
    std::uint16_t origin;
    bool is_forced;

    static OriginSet decode(const Record& record) {
        MainData in(record);
        const OriginSet set{in.read<Lsn>(), in.read<std::uint16_t>(), in.read_bool()};
        in.align(8);
        return in.finish(set);
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        out.put("set ", origin, "; lsn ", remote, "; force: ", is_forced ? '1' : '0');
    }

    void write_fields(JsonWriter& json) const {
        json.field("origin_id", origin);
        json.field("remote_lsn", remote);
        json.field("force", is_forced);
    }
};

struct OriginDrop {
    std::uint16_t origin;

    static OriginDrop decode(const Record& record) {
        MainData in(record);
        return in.finish(OriginDrop{in.read<std::uint16_t>()});
    }

    void describe(const Record& /*record*/, TextBuffer& out) const { out.put("drop ", origin); }
    void write_fields(JsonWriter& json) const { json.field("origin_id", origin); }
};

void redo_origin_set(const OriginSet& set, const Record& /*record*/, ClusterState& state) {
    state.origins().advance(set.origin, set.remote, set.is_forced);
}

void redo_origin_drop(const OriginDrop& drop, const Record& /*record*/, ClusterState& state) {
    state.origins().drop(drop.origin);
}

}  // namespace

RecordTypes replication_origin_record_types() {
    static constexpr std::array types{
        cluster_record_type<OriginSet, redo_origin_set>(0x00, "SET"),
        cluster_record_type<OriginDrop, redo_origin_drop>(0x10, "DROP"),
    };
    return types;
}

}  // namespace walkit
