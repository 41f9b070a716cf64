#include "libwal/redo/page_store.h"

#include <algorithm>

#include "heapfile/base/resource_limits.h"
#include "heapfile/page/checksum.h"

namespace walkit {

/// A fork that has just left the cache, so that its file is the truth.
class PageStore::UncachedFork final : public ForkPages {
public:
    UncachedFork(PageStore& store, const Locator& locator, Fork fork)
        : store_(store), locator_(locator), fork_(fork) {}

    bool exists() override { return file()->exists(); }
    std::uint32_t block_count() override { return file()->block_count(); }
    void write(BlockNumber block, PageView content) override { file()->write(block, content); }

    /// Only the maps are read this way, and their pages may be lost.
    void read(BlockNumber block, Page out) override {
        file()->read(block, out);
        if (find_page_fault(out, block, store_.context_.has_checksums)) {
            out.zero();
        }
    }

    void truncate(std::uint32_t blocks) override {
        file()->truncate(blocks);
        for (Lane& lane : store_.lanes_) {
            lane.forgive_missing(locator_, fork_, BlockNumber{blocks});
        }
    }

private:
    RelationFiles::Lease file() { return store_.files_.inspect(locator_, fork_); }

    PageStore& store_;
    Locator locator_;
    Fork fork_;
};

PageStore::PageStore(const DataDirectory& directory, WorkerPool& pool, PageStoreOptions options)
    : pool_(&pool),
      files_(directory),
      context_{&files_,
               directory.version(),
               directory.control().has_checksums,
               directory.control().hints_logged(),
               std::move(options.check_image),
               std::move(options.warn),
               std::move(options.watch),
               std::move(options.lose_page)} {
    constexpr std::size_t least_pages_per_lane = 32;
    const std::size_t pages =
        std::max(affordable_memory(options.cache_bytes) / page_size, 16 * least_pages_per_lane);
    const std::size_t map_pages = std::max(pages / 64, least_pages_per_lane);
    // Several lanes to a worker even out the load.
    const std::size_t count = std::min(std::bit_ceil(4 * pool.size()),
                                       std::bit_floor((pages - map_pages) / least_pages_per_lane));
    lanes_.reserve(count + 1);
    for (std::size_t index = 0; index < count; ++index) {
        lanes_.emplace_back(context_, index, (pages - map_pages) / count);
    }
    lanes_.emplace_back(context_, count, map_pages);
    collected_.resize(count);
}

void PageStore::set_hints_logged(bool logged) {
    if (logged != context_.hints_logged) {
        catch_up();
        context_.hints_logged = logged;
    }
}

void PageStore::catch_up() {
    if (std::ranges::all_of(lanes_, [](Lane& lane) { return lane.backlog().empty(); })) {
        return;
    }
    pool_->run(lane_count(),
               [&](std::size_t index, std::size_t /*worker*/) { lanes_[index].catch_up(); });
    collect_free_space_changes();
}

/// All lanes at once, because one alone would keep the other workers waiting.
void PageStore::catch_up_if_due() {
    bool is_due = false;
    for (Lane& lane : lanes_) {
        is_due |= lane.backlog().end_window();
    }
    if (is_due) {
        catch_up();
    }
}

void PageStore::catch_up_with(const Locator& locator) {
    if (std::ranges::any_of(lanes_, [&](Lane& lane) { return lane.backlog().holds(locator); })) {
        catch_up();
    }
    apply_free_space_changes();
}

void PageStore::collect_free_space_changes() {
    apply_free_space_changes();
    bool has_effects = false;
    for (std::size_t index = 0; index < lane_count(); ++index) {
        collected_[index].swap(lanes_[index].free_space_changes());
        has_effects |= lanes_[index].take_listed_effects();
    }
    if (!has_effects) {
        return;  // Each slot's changes come from one lane, in order, and slots are independent.
    }
    std::vector<FreeSpaceChange>& all = collected_.front();
    for (std::vector<FreeSpaceChange>& changes : std::span(collected_).subspan(1)) {
        all.insert(all.end(), changes.begin(), changes.end());
        changes.clear();
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& left, const auto& right) { return left.lsn < right.lsn; });
    apply_free_space_changes();
}

void PageStore::apply_free_space_changes() {
    for (std::vector<FreeSpaceChange>& changes : collected_) {
        lanes_.back().apply(changes);
        changes.clear();
    }
}

std::optional<MissingPage> PageStore::first_missing_page() const {
    std::optional<MissingPage> first;
    for (const Lane& lane : lanes_) {
        const std::optional<MissingPage> missing = lane.first_missing_page();
        if (missing && (!first || missing->record < first->record)) {
            first = missing;
        }
    }
    return first;
}

void PageStore::create_fork(const Locator& locator, Fork fork) {
    files_.note(locator, fork);
}

std::unique_ptr<ForkPages> PageStore::fork_pages(const Locator& locator, Fork fork) {
    catch_up_with(locator);
    for (Lane& lane : lanes_) {
        lane.cache().evict_relation(locator);
    }
    return std::make_unique<UncachedFork>(*this, locator, fork);
}

void PageStore::discard_pages(const Locator& locator) {
    catch_up_with(locator);
    for (Lane& lane : lanes_) {
        lane.forget(locator);
    }
}

void PageStore::drop_relation(const Locator& locator) {
    discard_pages(locator);
    files_.drop(locator);
}

void PageStore::forget_database(Oid database, std::optional<Oid> tablespace) {
    catch_up();
    apply_free_space_changes();
    remove_dropped_files();
    for (const Locator& locator : files_.relations_in(database, tablespace)) {
        discard_pages(locator);
        files_.forget(locator);
    }
    files_.forget_directories();
}

void PageStore::flush() {
    catch_up();
    apply_free_space_changes();
    pool_->run(lanes_.size(), [&](std::size_t index, std::size_t /*worker*/) {
        lanes_[index].cache().write_all();
    });
    files_.settle(*pool_);
    files_.close_all();
    files_.forget_directories();
}

void PageStore::sync() {
    flush();
    files_.sync(*pool_);
}

}  // namespace walkit
