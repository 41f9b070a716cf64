#include "libwal/load/write/catalog_editor.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/catalog/catalog_file.h"
#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/heap/visibility_map.h"
#include "libwal/load/write/catalog_index.h"
#include "libwal/rmgr/heap/heap_records.h"

namespace walkit {
namespace {

constexpr Oid class_by_oid_index{2662};
constexpr Oid class_by_name_index{2663};
constexpr Oid class_by_file_index{3455};
constexpr Oid index_by_table_index{2678};
constexpr Oid index_by_oid_index{2679};

MutableBytes editable_columns(Tuple tuple) {
    return {tuple.data() + tuple.header_length(), tuple.column_data().size()};
}

bool has_room_for(PageView page, std::size_t size) {
    return page.has_sound_bounds() && page.item_count() < max_heap_tuples &&
           page.free_space() >= max_align(size);
}

/// These two leave the headers as redo would.
void start_version(Tuple tuple, ItemPointer place, Xid xid) {
    constexpr unsigned content_bits =
        infomask::has_nulls | infomask::has_variable_width | infomask::has_external;
    tuple.set_xmin(xid);
    tuple.set_xmax(Xid::invalid);
    tuple.set_command_id(0);
    tuple.set_ctid(place);
    tuple.set_infomask2(tuple.infomask2() & infomask2::column_count_mask);
    tuple.set_infomask((tuple.infomask() & content_bits) | infomask::xmax_invalid |
                       infomask::updated);
}

void end_version(Tuple tuple, ItemPointer successor, Xid xid) {
    tuple.set_xmax(xid);
    tuple.set_command_id(0);
    tuple.set_ctid(successor);
    tuple.set_infomask2(tuple.infomask2() & ~(infomask2::keys_updated | infomask2::hot_updated));
    tuple.set_infomask(tuple.infomask() &
                       ~(infomask::xmax_bits | infomask::moved | infomask::combo_command_id));
}

}  // namespace

bool CatalogRowFields::has(std::string_view column) const {
    return std::ranges::find(columns_, column, &ColumnRow::name) != columns_.end();
}

MutableBytes CatalogRowFields::field(std::string_view column, std::size_t size) const {
    std::size_t at = 0;
    for (const ColumnRow& next : columns_) {
        at = align_up(at, next.alignment);
        const auto width = static_cast<std::size_t>(next.length);
        if (next.length < 0 || at + width > data_.size()) {
            break;
        }
        if (next.name == column && width == size) {
            return data_.subspan(at, size);
        }
        at += width;
    }
    throw DataError("a catalog row has no column {} of {} bytes", column, size);
}

std::string CatalogRowFields::name(std::string_view column) const {
    constexpr std::size_t size = 64;
    return std::string(Cursor(field(column, size)).read_padded_string(size));
}

const Relation& CatalogEditor::system_relation(Oid oid) const {
    const Relation* relation = catalog_.find(database_, oid);
    if (relation == nullptr || !relation->locator) {
        throw DataError("pg_class lacks the system relation {}", oid);
    }
    return *relation;
}

ItemPointer& CatalogEditor::place_of(Table table, Oid relation) {
    const Relation& rows = system_relation(Oid{raw(table)});
    auto& places = places_[table];
    if (places.empty()) {
        RowJudge judge(directory_);
        visit_tuples(
            directory_, *rows.locator,
            [&](TupleView tuple, ItemPointer place) {
                if (judge.fate_of(tuple).is_live()) {
                    places[Cursor(tuple.column_data()).read<Oid>()] = place;
                }
            },
            [](BlockNumber /*block*/, const DataError& error) { throw DataError(error); });
    }
    const auto found = places.find(relation);
    if (found == places.end()) {
        throw DataError("{} has no row for relation {}", rows.row.name, relation);
    }
    return found->second;
}

PageId CatalogEditor::page_with_room(const PageId& preferred, std::size_t size) {
    const PageId last{preferred.locator, Fork::main,
                      BlockNumber{pages_.block_count(preferred.locator) - 1}};
    for (const PageId& id : {preferred, last}) {
        if (has_room_for(pages_.page(id), size)) {
            return id;
        }
    }
    const PageId added = pages_.extend(preferred.locator);
    pages_.page(added).init();
    return added;
}

// An image of the map page suits every release, and lets incremental backups see the change.
bool CatalogEditor::clear_all_visible(const PageId& id, Xid xid) {
    const PageId map{id.locator, Fork::visibility, visibility_map_block(id.block)};
    if (clear_visibility_bits(pages_.page(map), id.block, visibility_bit::both)) {
        pages_.log_images(xid, {&map, 1});
    }
    const Page page = pages_.page(id);
    const bool was_all_visible = page.has(PageFlag::all_visible);
    page.set_flag(PageFlag::all_visible, false);
    return was_all_visible;
}

void CatalogEditor::update(Table table, Oid relation, Xid xid, const Edit& edit) {
    const Relation& rows = system_relation(Oid{raw(table)});
    ItemPointer& place = place_of(table, relation);
    const PageId old_id{*rows.locator, Fork::main, place.block};
    const Tuple old_version = tuple_at(pages_.page(old_id), place.offset);
    ByteVector bytes(old_version.bytes().begin(), old_version.bytes().end());
    const Tuple new_version(bytes);
    const CatalogRowFields fields(editable_columns(new_version), catalog_.columns(rows));
    edit(fields);

    const PageId new_id = page_with_room(old_id, bytes.size());
    const Page new_page = pages_.page(new_id);
    const ItemPointer new_place{new_id.block, static_cast<OffsetNumber>(new_page.item_count() + 1)};
    HeapUpdate record{.old_xmax = xid, .old_offset = place.offset, .new_offset = new_place.offset};
    if (clear_all_visible(old_id, xid)) {
        record.flags |= update_flag::old_all_visible_cleared;
    }
    if (clear_all_visible(new_id, xid)) {
        record.flags |= update_flag::new_all_visible_cleared;
    }
    start_version(new_version, new_place, xid);
    append_item(new_page, bytes);
    end_version(old_version, new_place, xid);
    mark_prunable(pages_.page(old_id), xid);

    ByteVector main_data;
    ByteVector block_data;
    record.encode(main_data);
    LoggedTuple::of(new_version).encode(block_data);
    // With an image, redo leaves the free space map alone however full the page is.
    const std::array<PageEditor::Change, 2> changes{
        {{new_id, block_data, heap_free_space(new_page) < page_size / 5}, {old_id}}};
    pages_.log(
        {.rmgr = RmgrId::heap, .info = heap_opcode::update, .xid = xid, .main_data = main_data},
        std::span(changes).first(new_id == old_id ? 1 : 2));
    place = new_place;
    index_row(table, fields, place, xid);
}

void CatalogEditor::index_row(Table table, const CatalogRowFields& fields, ItemPointer place,
                              Xid xid) {
    const auto insert = [&](Oid index, const CatalogKey& key) {
        insert_into_catalog_index(pages_, *system_relation(index).locator, key, place, xid);
    };
    const auto oid = [&](std::string_view column) { return fields.get<Oid>(column); };
    if (table == Table::pg_class) {
        insert(class_by_oid_index, {oid("oid")});
        insert(class_by_name_index, {fields.name("relname"), oid("relnamespace")});
        insert(class_by_file_index, {oid("reltablespace"), oid("relfilenode")});
    } else {
        insert(index_by_table_index, {oid("indrelid")});
        insert(index_by_oid_index, {oid("indexrelid")});
    }
}

void CatalogEditor::overwrite(Table table, Oid relation, Xid xid, const Edit& edit) {
    const Relation& rows = system_relation(Oid{raw(table)});
    const ItemPointer place = place_of(table, relation);
    const PageId id{*rows.locator, Fork::main, place.block};
    const MutableBytes columns = editable_columns(tuple_at(pages_.page(id), place.offset));
    edit({columns, catalog_.columns(rows)});

    ByteVector main_data;
    HeapInplace{place.offset}.encode(main_data, directory_.version());
    const PageEditor::Change change{id, columns};
    pages_.log(
        {.rmgr = RmgrId::heap, .info = heap_opcode::inplace, .xid = xid, .main_data = main_data},
        {&change, 1});
}

}  // namespace walkit
