// The JSON fields of Heap and Heap2 records.
#include "libwal/rmgr/heap/flag_names.h"
#include "libwal/rmgr/heap/heap_prune.h"
#include "libwal/rmgr/heap/heap_records.h"

namespace walkit {
namespace {

template <class Decoded>
void write_new_xmax(JsonWriter& json, const Decoded& change, std::span<const FlagName> flag_names) {
    json.field("offset", change.offset);
    json.field("xmax", change.xmax);
    json.flags("infobits", change.infobits, xmax_infobit_names);
    json.flags("flags", change.flags, flag_names);
}

void write_prune_lists(JsonWriter& json, HeapPrune prune) {
    json.begin_array("redirected");
    for (const Redirect redirect : prune.redirected) {
        json.begin_object();
        json.field("from", redirect.from);
        json.field("to", redirect.to);
        json.end_object();
    }
    json.end_array();
    json.array("dead", prune.dead);
    json.array("unused", prune.unused);
    json.begin_array("frozen");
    while (const std::optional<FreezePlan> plan = prune.frozen.next()) {
        json.begin_object();
        json.field("xmax", plan->xmax);
        json.flags("infomask", plan->infomask, infomask_names);
        json.flags("infomask2", plan->infomask2, infomask2_names);
        json.array("offsets", plan->offsets);
        json.end_object();
    }
    json.end_array();
}

}  // namespace

void HeapInsert::write_fields(JsonWriter& json) const {
    json.field("offset", offset);
    json.flags("flags", flags, insert_flag_names);
}

void HeapMultiInsert::write_fields(JsonWriter& json) const {
    json.field("tuples", tuple_count);
    json.begin_array("offsets");
    for (std::size_t index = 0; index < tuple_count; ++index) {
        json.value(offset_of(index));
    }
    json.end_array();
    json.flags("flags", flags, insert_flag_names);
}

void HeapVisible::write_fields(JsonWriter& json) const {
    json.field("conflict_horizon", conflict_horizon);
    json.flags("flags", flags, visible_flag_names);
}

void HeapDelete::write_fields(JsonWriter& json) const {
    write_new_xmax(json, *this, delete_flag_names);
}

void HeapUpdate::write_fields(JsonWriter& json) const {
    json.field("old_offset", old_offset);
    json.field("old_xmax", old_xmax);
    json.flags("old_infobits", old_infobits, xmax_infobit_names);
    json.field("new_offset", new_offset);
    json.field("new_xmax", new_xmax);
    json.flags("flags", flags, update_flag_names);
}

void HeapLock::write_fields(JsonWriter& json) const {
    write_new_xmax(json, *this, lock_flag_names);
}

void HeapConfirm::write_fields(JsonWriter& json) const {
    json.field("offset", offset);
}

void HeapInplace::write_fields(JsonWriter& json) const {
    json.field("offset", offset);
    invalidations.write_fields(json);
}

void HeapTruncate::write_fields(JsonWriter& json) const {
    json.field("database", database);
    json.array("relation_oids", relations);
    json.flags("flags", flags, truncate_flag_names);
}

void HeapNewCommandId::write_fields(JsonWriter& json) const {
    json.field("top_level_xid", top_level_xid);
    json.field("relation", locator);
    json.field("block", tuple.block);
    json.field("offset", tuple.offset);
    json.field("cmin", cmin);
    json.field("cmax", cmax);
    json.field("combo", combo);
}

void HeapRewriteMapping::write_fields(JsonWriter& json) const {
    json.field("mapped_xid", mapped_xid);
    json.field("database", database);
    json.field("relation_oid", relation);
    json.field("start_lsn", start_lsn);
    json.field("file_offset", file_offset);
    json.field("mappings", mappings.size() / mapping_size);
}

void HeapCleanupInfo::write_fields(JsonWriter& json) const {
    json.field("relation", locator);
    json.field("conflict_horizon", conflict_horizon);
}

void HeapPrune::write_fields(JsonWriter& json) const {
    std::optional<Xid> horizon = conflict_xid;
    if (horizon && layout == Layout::freeze && !is_catalog.has_value()) {  // A cutoff, before 16.
        horizon = Xid{horizon == Xid::first_normal ? UINT32_MAX : raw(*horizon) - 1};
    }
    json.field("conflict_horizon", horizon);
    json.field("is_catalog", is_catalog);
    if (has_lists) {
        write_prune_lists(json, *this);
        return;
    }
    for (const std::string_view name : {"redirected", "dead", "unused", "frozen"}) {
        json.field(name, std::nullopt);
    }
}

}  // namespace walkit
