#include "heapfile/inspect/page_fields.h"

#include "heapfile/catalog/type_catalog.h"
#include "heapfile/heap/visibility_map.h"
#include "heapfile/inspect/heap_fields.h"
#include "heapfile/inspect/index_fields.h"
#include "heapfile/types/builtin_types.h"

namespace walkit {
namespace {

constexpr std::array<FlagName, 2> page_hint_names{{
    {raw(PageFlag::has_free_lines), "PD_HAS_FREE_LINES"},
    {raw(PageFlag::full), "PD_PAGE_FULL"},
}};

// The parts of a line pointer.
constexpr std::uint32_t item_offset_bits = LinePointer{0x7FFF, ItemState::unused, 0}.pack();
constexpr std::uint32_t item_length_bits = LinePointer{0, ItemState::unused, 0x7FFF}.pack();
/// What tells dead from normal, and redirect from unused.
constexpr std::uint32_t item_killed_bit = LinePointer{0, ItemState::redirect, 0}.pack();

void describe_unknown_page(PageView page, FieldList& list) {
    if (!page.has_sound_bounds()) {
        list.add_rest("content");
        return;
    }
    list.start(page_header_size, page.lower());
    list.add_rest("lower content");
    list.start(page.upper(), page.special());
    list.add_rest("upper content");
    list.start(page.special(), page_size);
    list.add_rest("special area");
}

}  // namespace

PageFields::PageFields(PageView page, const PageContext& context)
    : page_(page), context_(&context), kind_(page_kind(page)) {
    if (!is_map() && has_line_pointers(page, kind_) && !is_freed_index_page(page, kind_)) {
        item_count_ = page.item_count();
    }
}

bool PageFields::is_map() const {
    return context_->fork == Fork::visibility || context_->fork == Fork::free_space;
}

std::string_view PageFields::kind_name() const {
    if (is_map()) {
        return context_->fork == Fork::visibility ? "visibility map" : "free space map";
    }
    return page_kind_name(kind_);
}

Bytes PageFields::storage(OffsetNumber item) const {
    const LinePointer pointer = page_.line_pointer(item);
    if (std::size_t{pointer.offset} + pointer.length > page_size) {
        return {};
    }
    return page_.slice(pointer.offset, pointer.length);
}

std::string PageFields::text(const PageField& field) const {
    if (field.format != Format::column || field.column_type == Oid::invalid) {
        return field.text(page_);
    }
    return field.text(page_, context_->types != nullptr
                                 ? &context_->types->find(field.column_type)
                                 : find_builtin_type(field.column_type, PgVersion::newest));
}

void PageFields::describe(OffsetNumber item, std::vector<PageField>& fields) const {
    FieldList list(fields);
    if (item != 0) {
        fields.clear();
        describe_item(item, list);
        return;
    }
    describe_header(fields);
    list.start(page_header_size, page_size);
    describe_body(list);
    if (context_->fork == Fork::free_space) {
        for (PageField& field : fields) {
            field.mask = Mask::free_space_map;
        }
    }
}

void PageFields::describe_header(std::vector<PageField>& fields) const {
    const Mask prune_hints = kind_ == PageKind::heap && !is_map() ? Mask::prune_hints : Mask::none;
    const Mask bounds =
        !is_map() && is_freed_index_page(page_, kind_) ? Mask::freed_page : Mask::none;
    constexpr std::uint16_t hints = raw(PageFlag::has_free_lines) | raw(PageFlag::full);
    constexpr std::uint16_t all_visible = raw(PageFlag::all_visible);

    fields.clear();
    FieldList list(fields);
    list.start(0, page_header_size);
    list.add("pd_lsn", 8, Format::lsn, Mask::page_lsn);
    list.add("pd_checksum", 2, Format::hexadecimal, Mask::checksum);
    list.add_bits(all_visible_field, 2, all_visible, Format::is_set);
    list.add_bits("pd_flags hints", 2, hints, Format::flags, prune_hints).flag_names =
        page_hint_names;
    list.add_bits("pd_flags undefined", 2, 0xFFFFU & ~(hints | all_visible), Format::flags);
    list.skip(2);
    list.add("pd_lower", 2, Format::number,
             !is_map() && has_metapage_length_of_some_release(page_, kind_) ? Mask::old_metapage
                                                                            : bounds);
    list.add("pd_upper", 2, Format::number, bounds);
    list.add("pd_special", 2);
    list.add("pd_pagesize_version", 2, Format::hexadecimal);
    list.add("pd_prune_xid", 4, Format::number, prune_hints);
}

void PageFields::describe_body(FieldList& list) const {
    if (context_->fork == Fork::visibility) {
        describe_visibility_map(context_->block, 0, heap_blocks_per_visibility_page, list);
    } else if (context_->fork == Fork::free_space) {
        describe_free_space_map(list);
    } else if (kind_ == PageKind::uninitialised) {
        list.add_rest("content");
    } else if (kind_ == PageKind::unknown) {
        describe_unknown_page(page_, list);
    } else if (kind_ == PageKind::sequence) {
        list.start(page_.special(), page_size);
        list.add("magic", 8, Format::hexadecimal);
    } else if (kind_ != PageKind::heap) {
        describe_index_page(page_, kind_, list);
    }
}

void PageFields::describe_item(OffsetNumber item, FieldList& list) const {
    const LinePointer pointer = page_.line_pointer(item);
    const std::size_t position = PageView::line_pointer_position(item);
    list.start(position, position + line_pointer_size);
    if ((pointer.state == ItemState::normal || pointer.state == ItemState::dead) &&
        scans_kill_items(page_, kind_)) {
        list.add_bits("lp_flags", 4, LinePointer::state_bits & ~item_killed_bit,
                      Format::item_state);
        list.add_bits("LP_DEAD", 4, item_killed_bit, Format::is_set, Mask::killed_items);
    } else {
        list.add_bits("lp_flags", 4, LinePointer::state_bits, Format::item_state);
    }
    list.add_bits("lp_off", 4, item_offset_bits);
    list.add_bits("lp_len", 4, item_length_bits);

    const Bytes bytes = storage(item);
    if (bytes.empty()) {
        return;
    }
    list.start(pointer.offset, pointer.offset + bytes.size());
    if (kind_ == PageKind::heap) {
        describe_row(bytes, context_->columns, list);
    } else if (kind_ == PageKind::sequence) {
        describe_sequence_row(bytes, list);
    } else {
        describe_index_item(page_, kind_, bytes, context_->columns, list);
    }
    list.add_rest("data");
}

}  // namespace walkit
