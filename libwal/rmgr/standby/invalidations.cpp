#include "libwal/rmgr/standby/invalidations.h"

namespace walkit {
namespace {

std::string_view invalidation_name(std::int8_t kind) {
    constexpr std::array<std::string_view, 6> names{"catalog", "relcache", "smgr",
                                                    "relmap",  "snapshot", "relsync"};
    if (kind >= 0) {
        return "catcache";
    }
    return kind >= raw(InvalidationKind::relsync) ? names[-kind - 1] : "unknown";
}

void describe_invalidation(const Invalidation& message, PgVersion version, TextBuffer& out) {
    const InvalidationKind kind{message.kind};
    const InvalidationKind last =
        version >= PgVersion::v18 ? InvalidationKind::relsync : InvalidationKind::snapshot;
    if (kind < last) {
        out.put(" unrecognized id ", int{message.kind});
        return;
    }
    out.put(' ', invalidation_name(message.kind));
    if (message.kind >= 0) {
        out.put(' ', int{message.kind});
    } else if (kind == InvalidationKind::relmap) {
        out.put(" db ", message.database);
    } else if (kind != InvalidationKind::smgr) {
        out.put(' ', message.object);
    }
}

}  // namespace

void Invalidations::describe(PgVersion version, TextBuffer& out) const {
    if (messages.empty()) {
        return;
    }
    if (removes_init_file) {
        out.put("; relcache init file inval dbid ", database, " tsid ", tablespace);
    }
    out.put("; inval msgs:");
    for (const Invalidation message : messages) {
        describe_invalidation(message, version, out);
    }
}

void Invalidations::write_fields(JsonWriter& json) const {
    json.begin_array("invalidations");
    for (const Invalidation message : messages) {
        const InvalidationKind kind{message.kind};
        json.begin_object();
        json.field("kind", invalidation_name(message.kind));
        if (kind != InvalidationKind::smgr && kind >= InvalidationKind::relsync) {
            json.field("database", message.database);
            if (message.kind >= 0) {
                json.field("cache", int{message.kind});
            } else if (kind != InvalidationKind::relmap) {
                json.field("relation_oid", message.object);
            }
        }
        json.end_object();
    }
    json.end_array();
    json.field("invalidates_init_file", removes_init_file);
}

}  // namespace walkit
