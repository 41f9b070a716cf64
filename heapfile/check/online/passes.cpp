#include "heapfile/check/online/passes.h"

#include "heapfile/page/checksum.h"

namespace walkit {

std::vector<BlockNumber> RelationPasses::start_copying() {
    copied_.merge(skipped_);
    skipped_.clear();
    earlier_faults_.merge(new_faults_);
    new_faults_.clear();
    has_copied_maps_ = true;
    has_overflowed_ = false;
    wants_another_pass_ = false;
    return {copied_.begin(), copied_.end()};
}

bool RelationPasses::skip(BlockNumber block, Reason reason) {
    if (is_copied(block)) {
        return false;
    }
    const std::scoped_lock lock(mutex_);
    if (reason == Reason::looks_wrong) {
        ask_for_another_pass();
    }
    if (skipped_.contains(block)) {
        return true;
    }
    if (reason == Reason::later_lsn) {
        ++passes_->changed_pages_;
    } else if (passes_->suspect_pages_++ >= passes_->most_suspect_pages_) {
        has_overflowed_ = true;
        ask_for_another_pass();
        return true;
    }
    skipped_.insert(block);
    return true;
}

bool RelationPasses::skip_if_changed(BlockNumber block, PageView page, bool has_checksums) {
    if (find_page_fault(page, block, has_checksums)) {
        return skip(block, Reason::looks_wrong);
    }
    if (page.is_new()) {
        return skip(block, Reason::zeros);
    }
    return page.lsn() > passes_->end_ && skip(block, Reason::later_lsn);
}

bool RelationPasses::was_skipped(BlockNumber block) const {
    const std::scoped_lock lock(mutex_);
    return skipped_.contains(block) || (has_overflowed_ && !is_copied(block));
}

bool RelationPasses::recurs(std::uint64_t fault) {
    constexpr std::size_t most_new_faults = 1 << 16;
    if (earlier_faults_.contains(fault)) {
        return true;
    }
    const std::scoped_lock lock(mutex_);
    if (new_faults_.size() < most_new_faults) {
        new_faults_.insert(fault);
    }
    ask_for_another_pass();
    return false;
}

void OnlinePasses::start_pass(Lsn end, bool checks_cluster) {
    ++count_;
    end_ = end;
    checks_cluster_ = checks_cluster;
    suspect_pages_ = 0;
}

RelationPasses& OnlinePasses::of(const Locator& locator) {
    const std::scoped_lock lock(mutex_);
    return relations_.try_emplace(locator, *this).first->second;
}

}  // namespace walkit
