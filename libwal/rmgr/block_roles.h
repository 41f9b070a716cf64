// Plans a record from a list that says, for each block id, what redo does with that page. It
// refuses references that are missing, unexpected, or flagged for another use.
#pragma once

#include <initializer_list>

#include "libwal/rmgr/plan.h"

namespace walkit {

struct BlockRole {
    enum class Use : std::uint8_t { none, edit, build, lock, image };

    Use use = Use::none;
    bool is_optional = false;
    PageRedo redo = nullptr;
    Gate gate;

    /// Redo changes the page that is there.
    static constexpr BlockRole edit(PageRedo redo) { return {Use::edit, false, redo, {}}; }
    /// Redo makes the page from nothing.
    static constexpr BlockRole build(PageRedo redo) {
        return {Use::build, false, redo, {.redo_after_image = true}};
    }
    static constexpr BlockRole build_or_edit(bool is_new, PageRedo redo) {
        return is_new ? build(redo) : edit(redo);
    }
    /// The server only takes a lock on the page.
    static constexpr BlockRole lock() { return {Use::lock, false, nullptr, {}}; }
    /// The record always holds the whole page.
    static constexpr BlockRole image() { return {Use::image, false, nullptr, {}}; }

    constexpr BlockRole only_if(bool condition) const { return condition ? *this : BlockRole{}; }
    constexpr BlockRole if_present() const { return {use, true, redo, gate}; }
    /// The image was taken before this change.
    constexpr BlockRole even_after_image() const {
        BlockRole role = *this;
        role.gate.redo_after_image = true;
        return role;
    }
};

void plan_block(const Record& record, const BlockRef& ref, const BlockRole& role, Plan& plan);

/// `roles` is indexed by block id.
void plan_blocks(const Record& record, Plan& plan, std::initializer_list<BlockRole> roles);

}  // namespace walkit
