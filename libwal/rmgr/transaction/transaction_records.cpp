#include "libwal/rmgr/transaction/transaction_records.h"

#include "libwal/rmgr/main_data.h"

namespace walkit {
namespace {

namespace end_flag {
constexpr std::uint32_t database = 1U << 0;
constexpr std::uint32_t subtransactions = 1U << 1;
constexpr std::uint32_t relations = 1U << 2;
constexpr std::uint32_t invalidations = 1U << 3;
constexpr std::uint32_t prepared_xid = 1U << 4;
constexpr std::uint32_t origin = 1U << 5;
constexpr std::uint32_t exclusive_locks = 1U << 6;
constexpr std::uint32_t gid = 1U << 7;
constexpr std::uint32_t statistics = 1U << 8;
constexpr std::uint32_t apply_feedback = 1U << 29;
constexpr std::uint32_t init_file = 1U << 30;
constexpr std::uint32_t forced_sync = 1U << 31;
}  // namespace end_flag

void read_optional_parts(TransactionEnd& end, MainData& in, const Record& record) {
    const auto flags = in.read<std::uint32_t>();
    const auto has = [flags](std::uint32_t flag) { return (flags & flag) != 0; };
    if (has(end_flag::database)) {
        end.invalidations.database = in.read<Oid>();
        end.invalidations.tablespace = in.read<Oid>();
    }
    if (has(end_flag::subtransactions)) {
        end.subtransactions = in.read_counted<Xid>();
    }
    if (has(end_flag::relations)) {
        end.dropped_relations = in.read_counted<Locator>();
    }
    if (has(end_flag::statistics) && record.version >= PgVersion::v15) {
        end.dropped_statistics = DroppedStatistics(in, in.read<std::uint32_t>(), record.version);
    }
    if (has(end_flag::invalidations) && end.is_commit) {
        end.invalidations.messages = in.read_counted<Invalidation>();
    }
    if (has(end_flag::prepared_xid) != end.is_prepared) {
        throw DataError("its type and its flags disagree on whether the transaction was prepared");
    }
    if (end.is_prepared) {
        end.xid = in.read<Xid>();
        if (has(end_flag::gid)) {
            end.gid = in.read_c_string();
        }
    }
    if (has(end_flag::origin)) {
        end.origin = TransactionOrigin{record.origin, in.read<Lsn>(), in.read<Timestamp>()};
    }
    end.invalidations.removes_init_file = has(end_flag::init_file);
    end.held_exclusive_locks = has(end_flag::exclusive_locks);
    end.wants_apply_feedback = has(end_flag::apply_feedback);
    end.is_forced_sync = has(end_flag::forced_sync);
}

void describe_relations(std::string_view label, PackedArray<Locator> relations, PgVersion version,
                        TextBuffer& out) {
    if (!relations.empty()) {
        out.put("; ", label, ':');
        for (const Locator locator : relations) {
            out.put(' ', relative_relation_path(version, locator));
        }
    }
}

void describe_xids(std::string_view label, PackedArray<Xid> xids, TextBuffer& out) {
    out.put(label);
    for (const Xid xid : xids) {
        out.put(' ', xid);
    }
}

void describe_subtransactions(PackedArray<Xid> subtransactions, TextBuffer& out) {
    if (!subtransactions.empty()) {
        describe_xids("; subxacts:", subtransactions, out);
    }
}

void describe_statistics(std::string_view prefix, const DroppedStatistics& items, TextBuffer& out) {
    if (!items.empty()) {
        out.put("; ", prefix, "dropped stats:");
    }
    for (std::size_t index = 0; index < items.size(); ++index) {
        const DroppedStatistics::Item item = items[index];
        out.put(' ', item.kind, '/', item.database, '/', item.object);
    }
}

void describe_origin(const std::optional<TransactionOrigin>& origin, TextBuffer& out) {
    if (origin) {
        out.put("; origin: node ", origin->id, ", lsn ", origin->lsn, ", at ", origin->time);
    }
}

void write_statistics(std::string_view name, const DroppedStatistics& items, JsonWriter& json) {
    json.begin_array(name);
    for (std::size_t index = 0; index < items.size(); ++index) {
        const DroppedStatistics::Item item = items[index];
        json.begin_object();
        json.field("kind", item.kind);
        json.field("database", item.database);
        json.field("object", item.object);
        json.end_object();
    }
    json.end_array();
}

void write_origin(const std::optional<TransactionOrigin>& origin, JsonWriter& json) {
    if (!origin) {
        json.field("origin", std::nullopt);
        return;
    }
    json.begin_object("origin");
    json.field("id", origin->id);
    json.field("lsn", origin->lsn);
    json.field("time", origin->time);
    json.end_object();
}

std::optional<Oid> oid_if_valid(Oid oid) {
    return oid == Oid::invalid ? std::nullopt : std::optional(oid);
}

}  // namespace

TransactionEnd TransactionEnd::decode(const Record& record) {
    using namespace transaction_opcode;
    const std::uint8_t opcode = record.info & mask;
    MainData in(record);
    TransactionEnd end{.is_commit = opcode == commit || opcode == commit_prepared,
                       .is_prepared = opcode == commit_prepared || opcode == abort_prepared,
                       .xid = record.xid,
                       .time = in.read<Timestamp>()};
    if ((record.info & has_flags) != 0 || end.is_prepared) {
        read_optional_parts(end, in, record);
    }
    in.expect_end();
    return end;
}

TransactionEnd::Encoded TransactionEnd::encode() const {
    std::uint32_t flags = 0;
    ByteVector parts;
    const auto set_if = [&flags](bool condition, std::uint32_t flag) {
        flags |= condition ? flag : 0;
        return condition;
    };
    const auto append_list = [&](const auto& list, std::uint32_t flag) {
        if (set_if(!list.empty(), flag)) {
            append_value(parts, static_cast<std::uint32_t>(list.size()));
            append(parts, list.bytes());
        }
    };
    if (set_if(invalidations.tablespace != Oid::invalid || invalidations.database != Oid::invalid,
               end_flag::database)) {
        append_value(parts, invalidations.database);
        append_value(parts, invalidations.tablespace);
    }
    append_list(subtransactions, end_flag::subtransactions);
    append_list(dropped_relations, end_flag::relations);
    append_list(dropped_statistics, end_flag::statistics);
    append_list(invalidations.messages, end_flag::invalidations);
    if (set_if(is_prepared, end_flag::prepared_xid)) {
        append_value(parts, xid);
    }
    if (gid) {
        flags |= end_flag::gid;
        append(parts, as_bytes(*gid));
        parts.push_back(0);
    }
    if (origin) {
        flags |= end_flag::origin;
        append_value(parts, origin->lsn);
        append_value(parts, origin->time);
    }
    set_if(invalidations.removes_init_file, end_flag::init_file);
    set_if(held_exclusive_locks, end_flag::exclusive_locks);
    set_if(wants_apply_feedback, end_flag::apply_feedback);
    set_if(is_forced_sync, end_flag::forced_sync);

    using namespace transaction_opcode;
    const std::uint8_t plain = is_commit ? commit : transaction_opcode::abort;
    const std::uint8_t prepared = is_commit ? commit_prepared : abort_prepared;
    Encoded encoded{is_prepared ? prepared : plain, {}};
    append_value(encoded.main_data, time);
    if (flags != 0) {
        encoded.info |= has_flags;
        append_value(encoded.main_data, flags);
        append(encoded.main_data, parts);
    }
    return encoded;
}

void TransactionEnd::describe(const Record& record, TextBuffer& out) const {
    if (is_prepared) {
        out.put(xid, ": ");
    }
    out.put(time);
    describe_relations("rels", dropped_relations, record.version, out);
    describe_subtransactions(subtransactions, out);
    if (!is_commit) {
        if (record.version >= PgVersion::v15) {
            describe_origin(origin, out);
        }
        describe_statistics("", dropped_statistics, out);
        return;
    }
    describe_statistics("", dropped_statistics, out);
    invalidations.describe(record.version, out);
    if (wants_apply_feedback && record.version >= PgVersion::v15) {
        out.put("; apply_feedback");
    }
    if (is_forced_sync) {
        out.put("; sync");
    }
    describe_origin(origin, out);
}

void TransactionEnd::write_fields(JsonWriter& json) const {
    json.field("xid", xid);
    json.field("time", time);
    json.field("gid", gid);
    json.field("database", oid_if_valid(invalidations.database));
    json.field("tablespace", oid_if_valid(invalidations.tablespace));
    json.array("subtransactions", subtransactions);
    json.array("dropped_relations", dropped_relations);
    write_statistics("dropped_statistics", dropped_statistics, json);
    invalidations.write_fields(json);
    write_origin(origin, json);
    json.field("held_exclusive_locks", held_exclusive_locks);
    json.field("apply_feedback", wants_apply_feedback);
    json.field("forced_sync", is_forced_sync);
}

TransactionPrepare TransactionPrepare::decode(const Record& record) {
    TransactionPrepare prepare{PreparedState::decode(record.main_data, record.version)};
    if (record.origin != 0) {
        prepare.origin = {record.origin, prepare.state.origin_lsn, prepare.state.origin_time};
    }
    return prepare;
}

void TransactionPrepare::describe(const Record& record, TextBuffer& out) const {
    out.put("gid ", state.gid, ": ", state.time);
    describe_relations("rels(commit)", state.dropped_on_commit, record.version, out);
    describe_relations("rels(abort)", state.dropped_on_abort, record.version, out);
    describe_statistics("commit ", state.statistics_on_commit, out);
    describe_statistics("abort ", state.statistics_on_abort, out);
    describe_subtransactions(state.subtransactions, out);
    Invalidations{state.invalidations, state.invalidates_init_file, state.database}.describe(
        record.version, out);
    if (record.version >= PgVersion::v15) {
        describe_origin(origin, out);
    }
}

void TransactionPrepare::write_fields(JsonWriter& json) const {
    json.field("xid", state.xid);
    json.field("time", state.time);
    json.field("gid", state.gid);
    json.field("database", state.database);
    json.field("owner", state.owner);
    json.array("subtransactions", state.subtransactions);
    json.array("dropped_relations_on_commit", state.dropped_on_commit);
    json.array("dropped_relations_on_abort", state.dropped_on_abort);
    write_statistics("dropped_statistics_on_commit", state.statistics_on_commit, json);
    write_statistics("dropped_statistics_on_abort", state.statistics_on_abort, json);
    Invalidations{state.invalidations, state.invalidates_init_file}.write_fields(json);
    write_origin(origin, json);
}

TransactionAssignment TransactionAssignment::decode(const Record& record) {
    MainData in(record);
    return in.finish(TransactionAssignment{in.read<Xid>(), in.read_counted<Xid>()});
}

void TransactionAssignment::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("xtop ", top_level_xid);
    describe_xids(": subxacts:", subtransactions, out);
}

void TransactionAssignment::write_fields(JsonWriter& json) const {
    json.field("top_level_xid", top_level_xid);
    json.array("subtransactions", subtransactions);
}

TransactionInvalidation TransactionInvalidation::decode(const Record& record) {
    MainData in(record);
    return in.finish(TransactionInvalidation{{in.read_counted<Invalidation>()}});
}

void TransactionInvalidation::describe(const Record& record, TextBuffer& out) const {
    invalidations.describe(record.version, out);
}

void TransactionInvalidation::write_fields(JsonWriter& json) const {
    invalidations.write_fields(json);
}

}  // namespace walkit
