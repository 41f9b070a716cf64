// The record that makes a hot standby hold exclusive locks until their transaction ends.
#pragma once

#include "libwal/rmgr/main_data.h"

namespace walkit {

struct StandbyLocks {
    static constexpr std::uint8_t opcode = 0x00;

    struct Lock {
        Xid xid;
        Oid database;
        Oid relation;
    };

    PackedArray<Lock> locks;

    static StandbyLocks decode(const Record& record) {
        MainData in(record);
        return in.finish(StandbyLocks{in.read_counted<Lock>()});
    }

    ByteVector encode() const {
        ByteVector main_data;
        append_value(main_data, static_cast<std::int32_t>(locks.size()));
        append(main_data, locks.bytes());
        return main_data;
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        for (const Lock lock : locks) {
            out.put("xid ", lock.xid, " db ", lock.database, " rel ", lock.relation, ' ');
        }
    }

    void write_fields(JsonWriter& json) const {
        json.begin_array("locks");
        for (const Lock lock : locks) {
            json.begin_object();
            json.field("xid", lock.xid);
            json.field("database", lock.database);
            json.field("relation_oid", lock.relation);
            json.end_object();
        }
        json.end_array();
    }
};

}  // namespace walkit
