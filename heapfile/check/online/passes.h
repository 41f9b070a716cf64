// What one pass of a check over a running cluster leaves for the next.
//
// A pass reads the cluster as of one LSN. The pages that the WAL has changed up to there, and those
// that were copied before the WAL was read, are exact. Any other page comes straight from its file,
// where the server may have written a later version or be writing one now. Such a page causes no
// finding: if it is later than the LSN or looks wrong, it is skipped, and all later passes copy it.
// So a page is skipped in one pass at most, and any two pages are seen together in three.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <unordered_set>

#include "heapfile/base/error.h"
#include "heapfile/check/online/entry_progress.h"

namespace walkit {

/// Ends the work on an index page that this pass skips.
class SkippedPage : public DataError {
public:
    SkippedPage() : DataError("the server has changed the page") {}
};

class OnlinePasses;

/// During a pass, any thread may use it. Blocks are those of the main fork.
class RelationPasses {
public:
    explicit RelationPasses(OnlinePasses& passes) : passes_(&passes) {}

    /// Starts a pass after the first. The caller copies these blocks, and the other forks.
    std::vector<BlockNumber> start_copying();
    bool is_copied(BlockNumber block) const { return copied_.contains(block); }
    bool has_copied_maps() const { return has_copied_maps_; }

    enum class Reason : std::uint8_t {
        later_lsn,
        zeros,  ///< As after a truncation or a drop.
        looks_wrong,
    };
    /// Returns false, and does nothing, for a page that was copied.
    bool skip(BlockNumber block, Reason reason);
    /// Skips a page that has a later LSN, is all zeros, or has a wrong header or checksum.
    bool skip_if_changed(BlockNumber block, PageView page, bool has_checksums);
    /// May also be true of other pages, once too many have looked wrong.
    bool was_skipped(BlockNumber block) const;

    /// For a fault that no page's LSN can rule out. Returns whether an earlier pass met the same
    /// one; if not, it asks for another pass.
    bool recurs(std::uint64_t fault);
    void ask_for_another_pass() { wants_another_pass_ = true; }
    bool wants_another_pass() const { return wants_another_pass_; }
    /// Whether this pass has seen all of the relation as of its LSN.
    bool is_exact() const { return skipped_.empty() && !has_overflowed_ && !wants_another_pass_; }

    /// For an index: whether a skipped page kept the walk from reaching others.
    void note_walk(bool is_partial) { (is_partial ? had_partial_walk_ : had_whole_walk_) = true; }
    bool had_partial_walk() const { return had_partial_walk_; }
    bool had_only_partial_walks() const { return had_partial_walk_ && !had_whole_walk_; }

    /// For a B-tree, and for one thread.
    EntryProgress entries;

private:
    OnlinePasses* passes_;
    std::set<BlockNumber> copied_;
    bool has_copied_maps_ = false;
    bool had_partial_walk_ = false;
    bool had_whole_walk_ = false;
    std::unordered_set<std::uint64_t> earlier_faults_;

    mutable std::mutex mutex_;
    std::set<BlockNumber> skipped_;
    bool has_overflowed_ = false;
    std::unordered_set<std::uint64_t> new_faults_;
    std::atomic<bool> wants_another_pass_ = false;
};

class OnlinePasses {
public:
    /// After each pass, up to `most_suspect_pages` are copied for other reasons than a later LSN.
    explicit OnlinePasses(std::uint64_t most_suspect_pages)
        : most_suspect_pages_(most_suspect_pages) {}

    /// Without `checks_cluster`, the pass leaves out what concerns no single relation.
    void start_pass(Lsn end, bool checks_cluster);
    bool is_first() const { return count_ == 1; }
    std::size_t count() const { return count_; }
    bool checks_cluster() const { return checks_cluster_; }
    /// How many pages were skipped for their later LSNs, in all passes.
    std::uint64_t changed_pages() const { return changed_pages_; }

    /// Any thread may call it.
    RelationPasses& of(const Locator& locator);

private:
    friend class RelationPasses;

    std::uint64_t most_suspect_pages_;
    std::size_t count_ = 0;
    Lsn end_{};
    bool checks_cluster_ = true;
    std::atomic<std::uint64_t> suspect_pages_ = 0;
    std::atomic<std::uint64_t> changed_pages_ = 0;
    std::mutex mutex_;
    std::map<Locator, RelationPasses> relations_;
};

}  // namespace walkit
