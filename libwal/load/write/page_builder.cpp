#include "libwal/load/write/page_builder.h"

#include <algorithm>

#include "heapfile/heap/free_space_map.h"
#include "heapfile/heap/visibility_map.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

/// Redo of an insertion notes a page's free space only below this.
constexpr std::size_t low_free_space = page_size / 5;

}  // namespace

void PageBuilder::build(const PagePlan& plan, BuiltPages& out) {
    out.buffers.resize(std::max(out.buffers.size(), plan.pages.size()));
    out.pages.clear();
    for (std::uint32_t index = 0; index < plan.pages.size(); ++index) {
        planned_ = &plan.pages[index];
        block_ = plan.first_block + index;
        page_ = out.buffers[index].page();
        begin_page();
        if (rules_.logging == RowLogging::single_row) {
            fill_row_by_row();
        } else {
            fill_in_batches();
        }
        out.pages.push_back(built_);
    }
}

void PageBuilder::begin_page() {
    built_ = {};
    needs_image_ = false;
    if (raw(block_) >= heap_.old_block_count()) {
        page_.init();
        return;
    }
    const PageBuffer old = heap_.read_old(block_);
    if (old.page().item_count() == 0) {
        page_.init();
        page_.set_flag(PageFlag::all_visible, old.page().has(PageFlag::all_visible));
        return;
    }
    // The first change since the checkpoint logs an image, which is restored without its hole.
    needs_image_ = true;
    page_.copy_from(old.page());
    std::ranges::fill(page_.slice(page_.lower(), page_.hole_size()), Byte{0});
}

void PageBuilder::fill_in_batches() {
    for (Rows rest = planned_->rows; !rest.empty();) {
        std::size_t count = 1;
        while (count < rest.size() && !rest[count - 1].ends_batch) {
            ++count;
        }
        const bool born_frozen = page_.item_count() == 0 && rest.front().frozen && sets_map();
        insert(rest.first(count), (rest[count - 1].ends_batch ? insert_flag::last_in_multi : 0) |
                                      (born_frozen ? insert_flag::all_frozen_set : 0));
        if (born_frozen) {
            set_all_frozen();
        }
        rest = rest.subspan(count);
    }
}

void PageBuilder::fill_row_by_row() {
    bool all_frozen = page_.item_count() == 0 && sets_map();
    const std::uint8_t flags =
        rules_.is_toast && rules_.version >= PgVersion::v14 ? insert_flag::on_toast_relation : 0;
    for (const RowBlock::Row& row : planned_->rows) {
        insert({&row, 1}, flags);
        all_frozen = all_frozen && row.frozen;
    }
    if (all_frozen) {
        set_all_frozen();
    }
}

void PageBuilder::insert(Rows rows, std::uint8_t flags) {
    const bool was_empty = page_.item_count() == 0;
    place_tuples(rows);
    if (page_.has(PageFlag::all_visible) && !rows.front().frozen) {
        page_.set_flag(PageFlag::all_visible, false);
        flags |= insert_flag::all_visible_cleared;
    }
    if (rules_.logging != RowLogging::none) {
        log_insertion(rows,
                      flags | (rules_.for_logical_decoding ? insert_flag::contains_new_tuple : 0),
                      was_empty);
    }
    if ((flags & insert_flag::all_visible_cleared) != 0) {
        built_.map_bits = 0;
    }
    if (const std::size_t free = heap_free_space(page_); free < low_free_space && !needs_image_) {
        note_free_space(free);
    }
    needs_image_ = false;
}

// The planner has made sure that the rows fit.
void PageBuilder::place_tuples(Rows rows) {
    Byte* const page = page_.data();
    const RowBlock& source = *planned_->block;
    const Xid xid = rules_.xid;
    std::size_t upper = page_.upper();
    ItemPointer self{block_, page_.item_count()};
    for (const RowBlock::Row& row : rows) {
        upper -= max_align(row.tuple_size);
        ++self.offset;
        const LinePointer pointer{static_cast<std::uint16_t>(upper), ItemState::normal,
                                  row.tuple_size};
        store(page + PageView::line_pointer_position(self.offset), pointer.pack());
        // The page is zeroed, which is right for xmax and the command id.
        store(page + upper + tuple_field::xmin, xid);
        self.store_to(page + upper + tuple_field::ctid);
        copy_bytes(page + upper + tuple_field::infomask2, source.logged_tuple(row));
    }
    page_.set_lower(PageView::line_pointer_position(self.offset) + line_pointer_size);
    page_.set_upper(upper);
}

void PageBuilder::log_insertion(Rows rows, std::uint8_t flags, bool was_empty) {
    const bool single = rules_.logging == RowLogging::single_row;
    std::array<NewBlock, 2> blocks{
        {{.page = {heap_.locator(), Fork::main, block_}, .will_init = was_empty}}};
    if (needs_image_) {
        blocks[0].image = page_;
    }
    if (!needs_image_ || rules_.for_logical_decoding) {
        blocks[0].data =
            single ? planned_->block->logged_tuple(rows[0]) : planned_->block->logged_tuples(rows);
    }

    main_data_.clear();
    if (single) {
        HeapInsert{page_.item_count(), flags}.encode(main_data_);
    } else {
        offsets_.clear();
        for (std::size_t later = was_empty ? 0 : rows.size(); later > 0; --later) {
            offsets_.push_back(static_cast<OffsetNumber>(page_.item_count() + 1 - later));
        }
        const Bytes offsets(reinterpret_cast<const Byte*>(offsets_.data()),
                            offsets_.size() * sizeof(OffsetNumber));
        HeapMultiInsert{flags, static_cast<std::uint16_t>(rows.size()),
                        PackedArray<OffsetNumber>(offsets)}
            .encode(main_data_);
    }

    // An incremental backup takes only the map pages that records name. The newest minors of 18
    // name the one whose bits they clear, and older ones ignore that. On 17, whose own records do
    // not, the page goes in a record before.
    std::unique_ptr<PageBuffer> map;
    bool names_map =
        (flags & insert_flag::all_visible_cleared) != 0 && rules_.version >= PgVersion::v17;
    if (names_map) {
        blocks[1] = map_reference(1);
        if (!built_.map_bits) {  // The bits are older than the load, and so is the page.
            map = std::make_unique<PageBuffer>(
                visibility_map_.read_old(visibility_map_block(block_)));
            names_map = clear_visibility_bits(map->page(), block_, visibility_bit::both);
            blocks[1].image = map->page();
        }
    }
    if (rules_.version == PgVersion::v17 && std::exchange(names_map, false) && map) {
        blocks[1].id = 0;
        built_.map_record =
            records_.add({RmgrId::xlog, xlog_opcode::fpi, rules_.xid, {&blocks[1], 1}});
    }
    const auto info =
        static_cast<std::uint8_t>((single ? heap_opcode::insert : heap2_opcode::multi_insert) |
                                  (was_empty ? heap_opcode::init_page : 0));
    built_.last_record = records_.add({single ? RmgrId::heap : RmgrId::heap2, info, rules_.xid,
                                       std::span(blocks).first(names_map ? 2 : 1), main_data_});
    if (names_map) {
        built_.map_record = built_.last_record;
    }
}

NewBlock PageBuilder::map_reference(std::uint8_t id) const {
    return {.id = id,
            .page = {heap_.locator(), Fork::visibility, visibility_map_block(block_)},
            .omit_hole = false};
}

void PageBuilder::set_all_frozen() {
    page_.set_flag(PageFlag::all_visible, true);
    built_.map_bits = visibility_bit::both;
    note_free_space(page_.free_space());
    if (rules_.logging == RowLogging::none) {
        return;
    }
    std::array<NewBlock, 2> blocks{map_reference(0),
                                   {.id = 1, .page = {heap_.locator(), Fork::main, block_}}};
    std::unique_ptr<PageBuffer> map;
    if (planned_->opens_map_page) {
        map = std::make_unique<PageBuffer>(visibility_map_.read_old(visibility_map_block(block_)));
        if (map->page().is_new()) {
            map->page().init();
        }
        set_visibility_bits(map->page(), block_, visibility_bit::both);
        blocks[0].image = map->page();
    }
    main_data_.clear();
    HeapVisible{Xid::invalid, visibility_bit::both}.encode(main_data_);
    built_.map_record =
        records_.add({RmgrId::heap2, heap2_opcode::visible, rules_.xid, blocks, main_data_});
    if (rules_.hints_logged) {
        built_.last_record = built_.map_record;
    }
}

void PageBuilder::note_free_space(std::size_t bytes) {
    built_.last_free_space = free_space_category(bytes);
    built_.first_free_space = built_.first_free_space.value_or(built_.last_free_space);
}

}  // namespace walkit
