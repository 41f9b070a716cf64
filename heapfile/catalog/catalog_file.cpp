#include "heapfile/catalog/catalog_file.h"

#include "heapfile/cluster/fork_file.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/page/checksum.h"

namespace walkit {

void visit_tuples(PageView page, BlockNumber block, const TupleVisitor& visit) {
    if (page.is_new()) {
        return;
    }
    page.require_sound_bounds();
    for (OffsetNumber offset = 1; offset <= page.item_count(); ++offset) {
        try {
            if (page.line_pointer(offset).state == ItemState::normal) {
                visit(tuple_at(page, offset), {block, offset});
            }
        } catch (DataError& error) {
            error.add_context(fmt::format("item {}", offset));
            throw;
        }
    }
}

void visit_tuples(const DataDirectory& directory, const Locator& locator, const TupleVisitor& visit,
                  const std::function<void(BlockNumber, const DataError&)>& on_damage) {
    ForkFile file(directory, locator, Fork::main, Access::read_only);
    if (!file.exists()) {
        on_damage(BlockNumber::invalid, DataError("catalog file \"{}\" is missing", file.path()));
        return;
    }
    PageBuffer buffer;
    const std::uint32_t block_count = file.block_count();
    for (BlockNumber block{0}; raw(block) < block_count; block = block + 1) {
        file.read(block, buffer.page());
        try {
            if (const std::optional<std::string> fault =
                    find_page_fault(buffer.page(), block, directory.control().has_checksums)) {
                throw DataError("{}", *fault);
            }
            visit_tuples(buffer.page(), block, visit);
        } catch (DataError& error) {
            error.add_context(fmt::format("catalog file \"{}\", block {}", file.path(), block));
            on_damage(block, error);
        }
    }
}

}  // namespace walkit
