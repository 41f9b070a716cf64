// Replays the records of one relation onto a copy of its files, and passes over all others.
#pragma once

#include "libwal/redo/page_store.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

class RelationReplay {
public:
    /// The files are in `scratch`, whose control file says whether hints are logged, and is kept
    /// up to date in memory. With `only_block`, nothing but that block of the main fork changes.
    RelationReplay(DataDirectory& scratch, const Locator& locator,
                   std::optional<BlockNumber> only_block, PageStoreOptions options);

    void apply(std::span<const Record> records);
    /// Writes everything, durably. Returns a page that a record needed and did not find.
    std::optional<MissingPage> finish();

private:
    bool concerns_relation(const Record& record) const;
    void apply_planned();
    /// For a record without blocks.
    void change_files(const Record& record);
    void change_storage(const Record& record);
    bool loses_files(const Record& record) const;

    DataDirectory* scratch_;
    Locator locator_;
    std::optional<BlockNumber> only_block_;
    /// The store's own: the caller's pool is busy reading the log while `apply` runs.
    WorkerPool pool_{1};
    PageStore store_;
    Plan plan_;
    /// For each lane. The store may point into these until its free space changes are collected.
    std::vector<std::vector<PageEffect>> chosen_;
};

}  // namespace walkit
