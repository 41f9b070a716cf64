#include "libwal/rmgr/hash/hash_records.h"

#include "heapfile/index/hash_page.h"

namespace walkit {

HashInitMetaPage HashInitMetaPage::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashInitMetaPage init{in.read<double>(), in.read<Oid>(), in.read<std::uint16_t>()};
    in.expect_end();
    return init;
}

void HashInitMetaPage::describe(const Record& /*record*/, TextBuffer& out) const {
    out.format("num_tuples {:g}, fillfactor {}", tuples, fill_factor);
}

void HashInitMetaPage::write_fields(JsonWriter& json) const {
    json.field("tuples", tuples);
    json.field("hash_function", hash_function);
    json.field("fill_factor", fill_factor);
}

HashInitBitmapPage HashInitBitmapPage::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashInitBitmapPage init{in.read<std::uint16_t>()};
    in.expect_end();
    return init;
}

void HashInitBitmapPage::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("bmsize ", bitmap_size);
}

void HashInitBitmapPage::write_fields(JsonWriter& json) const {
    json.field("bitmap_size", bitmap_size);
}

HashInsert HashInsert::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashInsert insert{in.read<OffsetNumber>()};
    in.expect_end();
    return insert;
}

void HashInsert::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("off ", offset);
}

void HashInsert::write_fields(JsonWriter& json) const {
    json.field("offset", offset);
}

HashAddOverflowPage HashAddOverflowPage::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashAddOverflowPage add{in.read<std::uint16_t>(), in.read_bool()};
    in.expect_end();
    return add;
}

void HashAddOverflowPage::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("bmsize ", bitmap_size, ", bmpage_found ", t_or_f(reuses_free_page));
}

void HashAddOverflowPage::write_fields(JsonWriter& json) const {
    json.field("bitmap_size", bitmap_size);
    json.field("reuses_free_page", reuses_free_page);
}

HashSplitAllocatePage HashSplitAllocatePage::decode(const Record& record) {
    Cursor in(record.main_data);
    HashSplitAllocatePage split{in.read<std::uint32_t>(), in.read<std::uint16_t>(),
                                in.read<std::uint16_t>()};
    const auto flags = in.read<std::uint8_t>();
    split.updates_masks = (flags & 0x01) != 0;
    split.updates_split_point = (flags & 0x02) != 0;
    in.expect_end();
    return split;
}

void HashSplitAllocatePage::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("new_bucket ", new_bucket, ", meta_page_masks_updated ", t_or_f(updates_masks),
            ", issplitpoint_changed ", t_or_f(updates_split_point));
}

void HashSplitAllocatePage::write_fields(JsonWriter& json) const {
    json.field("new_bucket", new_bucket);
    json.flags("old_bucket_flags", old_bucket_flags, hash_flag_names);
    json.flags("new_bucket_flags", new_bucket_flags, hash_flag_names);
    json.field("updates_masks", updates_masks);
    json.field("updates_split_point", updates_split_point);
}

HashSplitComplete HashSplitComplete::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashSplitComplete split{in.read<std::uint16_t>(), in.read<std::uint16_t>()};
    in.expect_end();
    return split;
}

void HashSplitComplete::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("old_bucket_flag ", old_bucket_flags, ", new_bucket_flag ", new_bucket_flags);
}

void HashSplitComplete::write_fields(JsonWriter& json) const {
    json.flags("old_bucket_flags", old_bucket_flags, hash_flag_names);
    json.flags("new_bucket_flags", new_bucket_flags, hash_flag_names);
}

HashMovePageContents HashMovePageContents::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashMovePageContents move{in.read<std::uint16_t>(), in.read_bool()};
    in.expect_end();
    return move;
}

void HashMovePageContents::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("ntups ", tuple_count, ", is_primary ", t_or_f(target_is_primary));
}

void HashMovePageContents::write_fields(JsonWriter& json) const {
    json.field("tuple_count", tuple_count);
    json.field("target_is_primary", target_is_primary);
}

HashSqueezePage HashSqueezePage::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashSqueezePage squeeze{in.read<BlockNumber>(), in.read<BlockNumber>(),
                                  in.read<std::uint16_t>(), in.read_bool(), in.read_bool()};
    in.expect_end();
    return squeeze;
}

void HashSqueezePage::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("prevblkno ", previous, ", nextblkno ", next, ", ntups ", tuple_count, ", is_primary ",
            t_or_f(target_is_primary));
}

void HashSqueezePage::write_fields(JsonWriter& json) const {
    json.field("previous", previous);
    json.field("next", next);
    json.field("tuple_count", tuple_count);
    json.field("target_is_primary", target_is_primary);
    json.field("target_is_previous", target_is_previous);
}

HashDelete HashDelete::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashDelete deletion{in.read_bool(), in.read_bool()};
    in.expect_end();
    return deletion;
}

void HashDelete::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("clear_dead_marking ", t_or_f(clears_dead_mark), ", is_primary ", t_or_f(is_primary));
}

void HashDelete::write_fields(JsonWriter& json) const {
    json.field("clears_dead_mark", clears_dead_mark);
    json.field("is_primary", is_primary);
}

HashUpdateMetaPage HashUpdateMetaPage::decode(const Record& record) {
    Cursor in(record.main_data);
    const HashUpdateMetaPage update{in.read<double>()};
    in.expect_end();
    return update;
}

void HashUpdateMetaPage::describe(const Record& /*record*/, TextBuffer& out) const {
    out.format("ntuples {:g}", tuples);
}

void HashUpdateMetaPage::write_fields(JsonWriter& json) const {
    json.field("tuples", tuples);
}

HashVacuumOnePage HashVacuumOnePage::decode(const Record& record) {
    Cursor in(record.main_data);
    HashVacuumOnePage vacuum{{in.read<Xid>()}};
    const std::uint32_t count =
        record.version >= PgVersion::v16 ? in.read<std::uint16_t>() : in.read<std::uint32_t>();
    vacuum.conflict.read_catalog_flag(in, record.version);
    in.align(2);
    vacuum.deleted = in.read_array<OffsetNumber>(count);
    in.expect_end();
    return vacuum;
}

void HashVacuumOnePage::describe(const Record& record, TextBuffer& out) const {
    const std::string_view label = record.version == PgVersion::v13
                                       ? "latest removed xid"
                                       : IndexConflict::horizon_label(record.version);
    out.put("ntuples ", deleted.size(), ", ", label, ' ', conflict.horizon);
    conflict.describe_catalog_flag(record.version, " ", out);
}

void HashVacuumOnePage::write_fields(JsonWriter& json) const {
    conflict.write_fields(json);
    json.array("deleted", deleted);
}

}  // namespace walkit
