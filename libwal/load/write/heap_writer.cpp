#include "libwal/load/write/heap_writer.h"

#include "heapfile/base/error.h"
#include "heapfile/heap/free_space_map.h"
#include "heapfile/heap/visibility_map.h"

namespace walkit {

Page HeapWriter::HeldMap::page(BlockNumber wanted) {
    if (block != wanted) {
        release();
        buffer = fork.read_old(wanted);
        block = wanted;
    }
    return buffer.page();
}

void HeapWriter::HeldMap::release() {
    if (block) {
        fork.write(*block, buffer.bytes);
    }
    block.reset();
}

HeapWriter::HeapWriter(Staging& staging, const Locator& locator, const WritingRules& rules,
                       std::size_t fillfactor)
    : visibility_map_{.fork = staging.fork(locator, Fork::visibility)},
      free_space_map_{.fork = staging.fork(locator, Fork::free_space)},
      rules_(rules),
      heap_(staging.fork(locator, Fork::main)),
      planner_(start_planner(fillfactor)),
      block_count_(heap_.old_block_count()) {}

PagePlanner HeapWriter::start_planner(std::size_t fillfactor) {
    // Without a log, cutting the new pages off must be enough to undo the load. Frozen chunks
    // would be of no use on a page with older ones.
    const bool continues_last_page = heap_.old_block_count() > 0 && is_logged() && !rules_.is_toast;
    const BlockNumber first{heap_.old_block_count() - (continues_last_page ? 1 : 0)};
    PageBuffer buffer = heap_.read_old(first);
    if (buffer.page().item_count() == 0) {
        buffer.page().init();
    }
    if (!buffer.page().has_sound_bounds() || buffer.page().special() != page_size ||
        buffer.page().upper() % 8 != 0 || buffer.page().lower() % line_pointer_size != 0) {
        throw DataError("{} is not a heap page", PageId{heap_.locator(), Fork::main, first});
    }
    return {first, buffer.page(), fillfactor, rules_.logging == RowLogging::single_row};
}

void HeapWriter::build(PageBatch& run, NewBatch& records) {
    PageBuilder(rules_, heap_, visibility_map_.fork, records).build(run.plan, run.built);
}

void HeapWriter::enter_in_maps(const PageBatch& run, const NewBatch& records) {
    BlockNumber block = run.plan.first_block;
    for (const BuiltPage& built : run.built.pages) {
        if (built.map_bits) {
            const Page map = visibility_map_.page(visibility_map_block(block));
            if (map.is_new() && (built.map_bits != 0 || built.map_record)) {
                map.init();
            }
            if (built.map_bits == 0) {
                added_frozen_pages_ -=
                    clear_visibility_bits(map, block, visibility_bit::both) ? 1 : 0;
            } else {
                ++added_frozen_pages_;
                set_visibility_bits(map, block, *built.map_bits);
            }
            if (built.map_record) {
                map.set_lsn(records.end_lsn(*built.map_record));
            }
            ++map_updates_;
        }
        if (built.first_free_space) {
            // As redo does. The first value matters only in that it may initialise the page.
            const FreeSpaceSlot place = free_space_slot(block);
            const Page map = free_space_map_.page(place.block);
            set_free_space_slot(map, place.slot,
                                map.is_new() ? *built.first_free_space : built.last_free_space);
            set_free_space_slot(map, place.slot, built.last_free_space);
        }
        block = block + 1;
        block_count_ = raw(block);
    }
}

void HeapWriter::write(PageBatch& run, const NewBatch& records) {
    const std::size_t count = run.built.pages.size();
    for (std::size_t index = 0; index < count; ++index) {
        if (const auto record = run.built.pages[index].last_record) {
            run.built.buffers[index].page().set_lsn(records.end_lsn(*record));
        }
    }
    static_assert(sizeof(PageBuffer) == page_size);
    heap_.write(run.plan.first_block,
                {reinterpret_cast<Byte*>(run.built.buffers.data()), count * page_size});
}

void HeapWriter::finish() {
    visibility_map_.release();
    free_space_map_.release();
}

}  // namespace walkit
