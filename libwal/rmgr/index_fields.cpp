#include "libwal/rmgr/index_fields.h"

namespace walkit {

IndexOffsets read_index_offsets(Bytes bytes) {
    Cursor in(bytes);
    const auto count = static_cast<std::uint32_t>(bytes.size() / sizeof(OffsetNumber));
    const IndexOffsets offsets = in.read_array<OffsetNumber>(count);
    in.expect_end();
    return offsets;
}

void IndexConflict::read_catalog_flag(Cursor& in, PgVersion version) {
    if (version >= PgVersion::v16) {
        is_catalog = in.read_bool();
    }
}

std::string_view IndexConflict::horizon_label(PgVersion version) {
    return version >= PgVersion::v16 ? "snapshotConflictHorizon" : "latestRemovedXid";
}

void IndexConflict::describe_catalog_flag(PgVersion version, std::string_view separator,
                                          TextBuffer& out) const {
    if (version >= PgVersion::v17) {
        out.put(", isCatalogRel", separator, t_or_f(is_catalog.value_or(false)));
    }
}

void IndexConflict::write_fields(JsonWriter& json) const {
    json.field("conflict_horizon", horizon);
    json.field("is_catalog", is_catalog);
}

IndexPageReuse IndexPageReuse::decode(const Record& record, bool has_epoch) {
    Cursor in(record.main_data);
    IndexPageReuse reuse{in.read<Locator>(), in.read<BlockNumber>(), {in.read<Xid>()}};
    if (has_epoch) {
        reuse.horizon_epoch = in.read<std::uint32_t>();
    }
    reuse.conflict.read_catalog_flag(in, record.version);
    in.expect_end();
    return reuse;
}

void IndexPageReuse::describe_horizon(TextBuffer& out) const {
    if (horizon_epoch) {
        out.put(*horizon_epoch, ':');
    }
    out.put(conflict.horizon);
}

void IndexPageReuse::write_fields(JsonWriter& json) const {
    json.field("relation", locator);
    json.field("block", block);
    conflict.write_fields(json);
    json.field("conflict_horizon_epoch", horizon_epoch);
}

}  // namespace walkit
