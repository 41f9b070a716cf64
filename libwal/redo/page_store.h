// All lanes and files together: what replay has made of the relations so far.
#pragma once

#include "libwal/redo/lane.h"
#include "libwal/rmgr/relation_storage.h"

namespace walkit {

struct PageStoreOptions {
    std::uint64_t cache_bytes = 0;
    ImageCheck check_image;  ///< Optional.
    WarningSink warn;
    PageWatch watch;  ///< Optional.
    /// If set, a page that is damaged or missing is given up, and replay goes on.
    LostPageSink lose_page;
};

class PageStore final : public RelationStorage {
public:
    PageStore(const DataDirectory& directory, WorkerPool& pool, PageStoreOptions options);

    std::size_t lane_count() const { return lanes_.size() - 1; }
    Lane& lane(std::size_t index) { return lanes_[index]; }
    void set_hints_logged(bool logged) { context_.hints_logged = logged; }

    /// Takes over the free space changes that the lanes have listed. Those that need the plan to
    /// be alive are applied at once.
    void collect_free_space_changes();
    /// May run while the lanes are at work.
    void apply_free_space_changes();
    void remove_dropped_files() { files_.remove_dropped(*pool_); }

    std::optional<MissingPage> first_missing_page() const;
    /// Flushes, and makes all of it durable.
    void sync();

    void create_fork(const Locator& locator, Fork fork) override;
    std::unique_ptr<ForkPages> fork_pages(const Locator& locator, Fork fork) override;
    void drop_relation(const Locator& locator) override;
    void flush() override;
    void forget_database(Oid database, std::optional<Oid> tablespace) override;

private:
    class UncachedFork;

    void discard_pages(const Locator& locator);

    WorkerPool* pool_;
    RelationFiles files_;
    LaneContext context_;
    std::vector<Lane> lanes_;  ///< The last is the one for free space maps.
    std::vector<std::vector<FreeSpaceChange>> collected_;
};

}  // namespace walkit
