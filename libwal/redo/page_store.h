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
    void set_hints_logged(bool logged);

    /// Applies the effects that the lanes have put off.
    void catch_up();
    void catch_up_if_due();

    /// Takes over the free space changes that the lanes have listed. Those that need the plan to
    /// be alive are applied at once.
    void collect_free_space_changes();
    /// May run while the lanes are at work.
    void apply_free_space_changes();
    void remove_dropped_files() { files_.remove_dropped(*pool_); }

    /// Among the effects that have been applied.
    std::optional<MissingPage> first_missing_page() const;
    /// No later drop or truncation is to explain a page that a record up to this one lacks.
    void make_missing_final(Lsn last_record) { context_.missing_is_final_up_to = last_record; }
    /// Flushes, and makes all of it durable.
    void sync();

    void create_fork(const Locator& locator, Fork fork) override;
    std::unique_ptr<ForkPages> fork_pages(const Locator& locator, Fork fork) override;
    void drop_relation(const Locator& locator) override;
    void flush() override;
    void forget_database(Oid database, std::optional<Oid> tablespace) override;

private:
    class UncachedFork;

    void catch_up_with(const Locator& locator);
    void discard_pages(const Locator& locator);

    WorkerPool* pool_;
    RelationFiles files_;
    LaneContext context_;
    std::vector<Lane> lanes_;  ///< The last is the one for free space maps.
    std::vector<std::vector<FreeSpaceChange>> collected_;
};

}  // namespace walkit
