// The records that fill and truncate pg_multixact.
#include <algorithm>

#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/zero_page.h"

namespace walkit {
namespace {

struct MemberLockName {
    std::string_view abbreviation;
    std::string_view name;
};

MemberLockName name_of(MemberLock lock) {
    constexpr std::array<MemberLockName, 7> names{{{"keysh", "for_key_share"},
                                                   {"sh", "for_share"},
                                                   {"fornokeyupd", "for_no_key_update"},
                                                   {"forupd", "for_update"},
                                                   {"nokeyupd", "no_key_update"},
                                                   {"upd", "update"},
                                                   {"unk", "unknown"}}};
    return names[std::min<std::size_t>(raw(lock), names.size() - 1)];
}

struct MultiXactCreate {
    MultiXactId multi;
    std::uint32_t offset;
    PackedArray<MultiXactMember> members;

    static MultiXactCreate decode(const Record& record) {
        MainData in(record);
        return in.finish(MultiXactCreate{in.read<MultiXactId>(), in.read<std::uint32_t>(),
                                         in.read_counted<MultiXactMember>()});
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        out.put(multi, " offset ", offset, " nmembers ", members.size(), ": ");
        for (const MultiXactMember member : members) {
            out.put(member.xid, " (", name_of(member.lock).abbreviation, ") ");
        }
    }

    void write_fields(JsonWriter& json) const {
        json.field("multixact", multi);
        json.field("offset", offset);
        json.begin_array("members");
        for (const MultiXactMember member : members) {
            json.begin_object();
            json.field("xid", member.xid);
            json.field("lock", name_of(member.lock).name);
            json.end_object();
        }
        json.end_array();
    }
};

struct MultiXactTruncate {
    Oid oldest_database;
    MultiXactId first_removed;
    MultiXactId oldest;
    std::uint32_t first_removed_offset;
    std::uint32_t oldest_offset;

    static MultiXactTruncate decode(const Record& record) {
        MainData in(record);
        return in.finish(MultiXactTruncate{in.read<Oid>(), in.read<MultiXactId>(),
                                           in.read<MultiXactId>(), in.read<std::uint32_t>(),
                                           in.read<std::uint32_t>()});
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        out.put("offsets [", first_removed, ", ", oldest, "), members [", first_removed_offset,
                ", ", oldest_offset, ')');
    }

    void write_fields(JsonWriter& json) const {
        json.field("first_removed_multixact", first_removed);
        json.field("first_removed_offset", first_removed_offset);
        json.field("oldest_multixact", oldest);
        json.field("oldest_offset", oldest_offset);
        json.field("oldest_multixact_database", oldest_database);
    }
};

void redo_zero_offsets(const ZeroPage& zero, const Record& /*record*/, ClusterState& state) {
    if (state.offset_pages.zeroed_early != zero.page) {
        state.multixacts().offset_pages().zero(zero.page);
        state.offset_pages.last_zeroed = zero.page;
    }
    state.offset_pages.zeroed_early.reset();
}

void redo_zero_members(const ZeroPage& zero, const Record& /*record*/, ClusterState& state) {
    state.multixacts().member_pages().zero(zero.page);
}

/// Stores where the multixact after `multi` will start, which may be on a page that is yet to be.
void store_end_offset(MultiXactId multi, std::uint32_t end, ClusterState& state) {
    MultiXactLog& log = state.multixacts();
    ClusterState::OffsetPages& pages = state.offset_pages;
    const SlruPage own_page = MultiXactLog::page_of(multi);
    const SlruPage end_page = MultiXactLog::page_of(successor(multi));
    pages.zeroed_early.reset();
    if (end_page != own_page && (pages.last_zeroed ? *pages.last_zeroed == own_page
                                                   : !log.offset_pages().exists(end_page))) {
        log.offset_pages().zero(end_page);
        pages = {end_page, end_page};
    }
    // Offset 0 would read as "not stored", so no multixact starts there.
    log.set_offset(successor(multi), std::max(end, 1U));
}

void redo_multixact_create(const MultiXactCreate& create, const Record& /*record*/,
                           ClusterState& state) {
    MultiXactLog& log = state.multixacts();
    const std::uint32_t end = create.offset + static_cast<std::uint32_t>(create.members.size());
    log.set_offset(create.multi, create.offset);
    if (log.stores_next_offset()) {
        store_end_offset(create.multi, end, state);
    }
    log.set_members(create.offset, create.members);
    raise_next_multixact(state.counters(), MultiXactId{raw(create.multi) + 1}, end);
    for (const MultiXactMember member : create.members) {
        state.note_xid(member.xid);
    }
}

void redo_multixact_truncate(const MultiXactTruncate& cut, const Record& /*record*/,
                             ClusterState& state) {
    state.counters().oldest_multi = cut.oldest;
    state.counters().oldest_multi_database = cut.oldest_database;
    state.multixacts().truncate(cut.oldest, cut.first_removed_offset, cut.oldest_offset);
}

}  // namespace

RecordTypes multixact_record_types() {
    static constexpr std::array types{
        cluster_record_type<ZeroPage, redo_zero_offsets>(zero_page_opcode, "ZERO_OFF_PAGE"),
        cluster_record_type<ZeroPage, redo_zero_members>(0x10, "ZERO_MEM_PAGE"),
        cluster_record_type<MultiXactCreate, redo_multixact_create>(0x20, "CREATE_ID"),
        cluster_record_type<MultiXactTruncate, redo_multixact_truncate>(0x30, "TRUNCATE_ID"),
    };
    return types;
}

}  // namespace walkit
