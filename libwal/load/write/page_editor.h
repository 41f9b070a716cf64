// Changes single pages of catalogs and sequences in memory, and logs each change.
#pragma once

#include "libwal/load/write/staged_fork.h"
#include "libwal/log/log_writer.h"

namespace walkit {

/// For one thread at a time.
class PageEditor {
public:
    /// `log` is null if the changes are not logged.
    PageEditor(Staging& staging, LogWriter* log) : staging_(staging), log_(log) {}

    /// With the changes so far. It stays valid.
    Page page(const PageId& id);
    std::uint32_t block_count(const Locator& locator);
    /// Adds a page of zeros to the main fork.
    PageId extend(const Locator& locator);

    struct Change {
        PageId page;
        Bytes data;  ///< What redo needs if the record has no image of the page.
        bool wants_image = false;
        bool is_initialised = false;  ///< Redo makes the whole page, and needs no image.
    };
    /// Logs a change that has been made, with images of the pages that change for the first time.
    /// The blocks get the ids from 0.
    void log(NewRecord record, std::span<const Change> changes);
    /// Redo restores these pages in their order, and no recovery stops between them.
    void log_images(Xid xid, std::span<const PageId> pages);

    /// Hands the changed pages to their forks, and returns the main forks among those.
    std::set<StagedFork*> flush();

private:
    struct HeldPage {
        PageBuffer buffer;
        bool has_changed = false;
    };

    Staging& staging_;
    LogWriter* log_;
    std::map<PageId, HeldPage> pages_;
    std::map<Locator, std::uint32_t> added_blocks_;
};

}  // namespace walkit
