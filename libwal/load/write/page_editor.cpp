#include "libwal/load/write/page_editor.h"

#include <algorithm>
#include <utility>

#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {

Page PageEditor::page(const PageId& id) {
    auto found = pages_.find(id);
    if (found == pages_.end()) {
        found = pages_.emplace(id, HeldPage{staging_.fork(id.locator, id.fork).read_old(id.block)})
                    .first;
    }
    return found->second.buffer.page();
}

std::uint32_t PageEditor::block_count(const Locator& locator) {
    return staging_.fork(locator, Fork::main).old_block_count() + added_blocks_[locator];
}

PageId PageEditor::extend(const Locator& locator) {
    const PageId added{locator, Fork::main, BlockNumber{block_count(locator)}};
    ++added_blocks_[locator];
    return added;
}

void PageEditor::log(NewRecord record, std::span<const Change> changes) {
    std::vector<NewBlock> blocks;
    blocks.reserve(changes.size());
    for (const Change& change : changes) {
        HeldPage& held = pages_.at(change.page);
        NewBlock& block =
            blocks.emplace_back(NewBlock{.id = static_cast<Byte>(blocks.size()),
                                         .page = change.page,
                                         .will_init = change.is_initialised,
                                         .omit_hole = change.page.fork == Fork::main});
        if ((std::exchange(held.has_changed, true) && !change.wants_image) ||
            change.is_initialised) {
            block.data = change.data;
            continue;
        }
        const Page image = held.buffer.page();
        if (block.omit_hole) {
            std::ranges::fill(image.slice(image.lower(), image.hole_size()), Byte{0});
        }
        block.image = image;
    }
    if (log_ == nullptr) {
        return;
    }
    record.blocks = blocks;
    log_->append(record);
    for (const Change& change : changes) {
        page(change.page).set_lsn(log_->end());
    }
}

void PageEditor::log_images(Xid xid, std::span<const PageId> pages) {
    std::vector<Change> changes;
    changes.reserve(pages.size());
    for (const PageId& id : pages) {
        changes.push_back({.page = id, .wants_image = true});
    }
    log({.rmgr = RmgrId::xlog, .info = xlog_opcode::fpi, .xid = xid}, changes);
}

std::set<StagedFork*> PageEditor::flush() {
    std::set<StagedFork*> main_forks;
    for (auto& [id, held] : pages_) {
        if (held.has_changed) {
            StagedFork& fork = staging_.fork(id.locator, id.fork);
            fork.write(id.block, held.buffer.bytes);
            if (id.fork == Fork::main) {
                main_forks.insert(&fork);
            }
        }
    }
    return main_forks;
}

}  // namespace walkit
