#include "heapfile/check/relation_scan.h"

#include <algorithm>
#include <mutex>

#include "heapfile/heap/visibility_map.h"
#include "heapfile/index/page_kind.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

class ForkScan {
public:
    ForkScan(const CheckSetting& setting, CheckedRelation& checked, const HeapPageVisitor& visit)
        : setting_(&setting),
          checked_(&checked),
          visit_(&visit),
          has_checksums_(setting.cluster->control().has_checksums) {}

    void check_span(const BlockSpan& span, CheckWorker& worker, std::size_t worker_number,
                    Findings& findings) {
        worker.reader.start(setting_->cluster->fs(), checked_->fork(span.fork).find(span.segment),
                            span);
        worker.map_block.reset();
        for (std::uint32_t index = 0; index < span.count; ++index) {
            const PageView page = worker.reader.page(index);
            const PageFindings out{&findings, span.fork, span.block(index), ""};
            if (checked_->passes != nullptr && !checked_->is_abandoned && out.fork == Fork::main &&
                !checked_->passes->is_copied(out.block)) {
                check_uncopied_page(page, out.block, worker, worker_number);
            } else {
                check_page(page, out, worker, worker_number);
            }
        }
    }

private:
    bool is_of_heap(PageView page) const {
        return *visit_ || (checked_->relation == nullptr && page_kind(page) <= PageKind::heap);
    }

    void check_page(PageView page, const PageFindings& out, CheckWorker& worker,
                    std::size_t worker_number) {
        if (!is_sound(page, out) || checked_->is_abandoned) {
            return;
        }
        const bool is_late = check_lsn(page, out);
        if (out.fork == Fork::visibility && !setting_->redo) {
            check_map_page(page, out);
        } else if (out.fork == Fork::main && is_of_heap(page)) {
            if (!*visit_ || (*visit_)(page, out, is_late, worker_number)) {
                check_heap_page(page, worker, out);
            }
            pool_doubts(worker.claims, out.block);
        }
    }

    /// The same for a page that a running server may have written since the LSN of this pass. Hint
    /// bits need not move the page's LSN, so they are checked before the visitor relies on them.
    void check_uncopied_page(PageView page, BlockNumber block, CheckWorker& worker,
                             std::size_t worker_number) {
        using Reason = RelationPasses::Reason;
        RelationPasses& passes = *checked_->passes;
        Findings faults{.quota = 0};
        const PageFindings out{&faults, Fork::main, block, ""};
        const auto looks_right = [&] {
            return faults.count == 0 && worker.claims.doubts().empty();
        };
        if (check_page_structure(page, has_checksums_, out)) {
            if (page.lsn() > setting_->wal_end.value()) {
                passes.skip(block, Reason::later_lsn);
            } else if (page.is_new() && *visit_) {
                passes.skip(block, Reason::zeros);
            } else if (is_of_heap(page)) {
                if (page_kind(page) <= PageKind::heap) {
                    check_hints(page, worker.claims, out);
                    check_visibility(page, map_bits_of(block, worker), worker.claims, out);
                }
                if (*visit_ && looks_right()) {
                    (*visit_)(page, out, false, worker_number);
                }
            }
        }
        if (!looks_right()) {
            passes.skip(block, Reason::looks_wrong);
            worker.claims.forget_doubts();
        }
    }

    bool is_sound(PageView page, const PageFindings& out) {
        if (setting_->redo && page.lsn() >= *setting_->redo) {
            Findings torn;
            if (check_page_structure(page, has_checksums_, {&torn, out.fork, out.block, ""})) {
                return true;
            }
            const std::scoped_lock lock(mutex_);
            ++checked_->torn_pages;
            return false;
        }
        if (check_page_structure(page, has_checksums_, out)) {
            return true;
        }
        if (out.fork != Fork::main) {
            const std::scoped_lock lock(mutex_);
            checked_->harm.whole_forks.at(raw(out.fork)) = true;
        }
        return false;
    }

    bool check_lsn(PageView page, const PageFindings& out) {
        // An unlogged GiST index numbers its pages from a counter of its own.
        if (!setting_->wal_end || page.lsn() <= *setting_->wal_end ||
            checked_->stored->is_unlogged()) {
            return false;
        }
        if (checked_->passes != nullptr && !checked_->passes->has_copied_maps()) {
            checked_->passes->ask_for_another_pass();
            return true;
        }
        const LatePage late{out.fork, out.block, page.lsn()};
        if (setting_->is_complete) {
            const std::scoped_lock lock(mutex_);
            checked_->late_pages.push_back(late);
        } else {
            out.findings->add(late.finding(*setting_->wal_end));
        }
        return true;
    }

    void check_heap_page(PageView page, CheckWorker& worker, const PageFindings& out) {
        const std::uint8_t bits = map_bits_of(out.block, worker);
        if (*visit_ && page.is_new()) {
            const std::scoped_lock lock(mutex_);
            checked_->zero_pages[out.block] = bits;
            return;
        }
        check_hints(page, worker.claims, out);
        note_wrong_bits(out.block, check_visibility(page, bits, worker.claims, out));
    }

    void pool_doubts(TupleClaims& claims, BlockNumber block) {
        if (claims.doubts().empty()) {
            return;
        }
        const std::scoped_lock lock(mutex_);
        std::set<std::pair<StatusDoubt::Kind, std::uint32_t>> seen;
        for (const StatusDoubt& doubt : claims.doubts()) {
            if (const std::pair key(doubt.kind, doubt.group()); seen.insert(key).second) {
                DoubtingPages& pages = checked_->doubts[key];
                ++pages.count;
                if (block < pages.first) {
                    pages.first = block;
                    pages.doubt = doubt;
                }
            }
        }
        claims.forget_doubts();
    }

    /// The server takes a map page that it cannot read for an empty one. Before recovery, the map
    /// may be ahead of the heap or behind it.
    std::uint8_t map_bits_of(BlockNumber heap_block, CheckWorker& worker) const {
        const BlockNumber block = visibility_map_block(heap_block);
        const Page map = worker.map.page();
        if (worker.map_block != block) {
            worker.map_block = block;
            checked_->fork(Fork::visibility).read(setting_->cluster->fs(), block, map);
            if (setting_->redo || find_page_fault(map, block, has_checksums_)) {
                map.zero();
            }
        }
        return visibility_bits(map, heap_block);
    }

    void check_map_page(PageView page, const PageFindings& out) {
        const std::uint32_t heap_blocks = checked_->fork(Fork::main).block_count();
        std::size_t used = page_size;
        while (used > page_header_size && page.get<std::uint64_t>(used - 8) == 0) {
            used -= 8;
        }
        const std::uint64_t first = std::uint64_t{raw(out.block)} * heap_blocks_per_visibility_page;
        const std::uint64_t end =
            std::min<std::uint64_t>(first + (used - page_header_size) * 4, UINT32_MAX);
        for (std::uint64_t number = first; number < end; ++number) {
            const BlockNumber heap_block{static_cast<std::uint32_t>(number)};
            const std::uint8_t bits = visibility_bits(page, heap_block);
            const bool is_beyond = number >= heap_blocks;
            if (bits == 0 ||
                (is_beyond ? checked_->is_cut_off : bits != visibility_bit::all_frozen)) {
                continue;
            }
            out.findings->add(
                {.problem = is_beyond ? Problem::bits_beyond_heap : Problem::frozen_without_visible,
                 .fork = Fork::visibility,
                 .block = out.block,
                 .heap_block = heap_block,
                 .detail = is_beyond ? fmt::format("has bits in the map, but the heap ends before "
                                                   "block {}",
                                                   heap_blocks)
                                     : "all-frozen without all-visible",
                 .map_bits = bits});
            note_wrong_bits(heap_block, {bits, false, 1});
        }
    }

    void note_wrong_bits(BlockNumber block, WrongBits wrong) {
        if (wrong.finding_count != 0) {
            const std::scoped_lock lock(mutex_);
            WrongBits& all = checked_->wrong_bits[block];
            all.map_bits |= wrong.map_bits;
            all.page_flag = all.page_flag || wrong.page_flag;
            all.finding_count += wrong.finding_count;
        }
    }

    const CheckSetting* setting_;
    CheckedRelation* checked_;
    const HeapPageVisitor* visit_;
    bool has_checksums_;
    std::mutex mutex_;
};

}  // namespace

Finding LatePage::finding(Lsn wal_end) const {
    return {
        .problem = Problem::lsn_beyond_wal,
        .fork = fork,
        .block = block,
        .detail = fmt::format("the page's LSN, {}, is beyond the end of WAL at {}", lsn, wal_end)};
}

CheckedRelation::CheckedRelation(const Locator& where, const StoredRelation& files,
                                 const Relation* described)
    : stored(&files),
      relation(described),
      subject{files.path, files.path, where, files[Fork::main].block_count()} {}

void CheckedRelation::add_fork_finding(Finding finding) {
    harm.whole_forks.at(raw(finding.fork)) = true;
    subject.findings.add(std::move(finding));
}

void CheckedRelation::settle() {
    std::ranges::stable_sort(subject.findings.listed, {}, [](const Finding& finding) {
        return std::pair(finding.fork, finding.block);
    });
    subject.findings.settle_blocks();
    for (const auto& [block, state] : subject.findings.blocks) {
        if (state == BlockState::damaged) {
            harm.main_blocks.insert(harm.main_blocks.end(), block);
        }
    }
}

void scan_fork(const CheckSetting& setting, const CheckCrew& crew, CheckedRelation& checked,
               Fork fork, const HeapPageVisitor& visit) {
    const StoredFork& files = checked.fork(fork);
    if (!files.exists()) {
        return;
    }
    // A backup may have caught a file while it grew.
    if (!setting.redo) {
        const std::uint64_t known = checked.subject.findings.count;
        check_file_sizes(files, fork, true, "", checked.subject.findings);
        if (checked.subject.findings.count != known) {
            checked.harm.whole_forks.at(raw(fork)) = true;
            checked.is_cut_off = checked.is_cut_off || (setting.is_complete && fork == Fork::main);
        }
    }
    BlockSurvey survey;
    for (const auto& [segment, file] : files.segments) {
        const bool reads_torn_end = !setting.is_complete && !setting.redo;
        survey.add_file(0, fork, segment,
                        reads_torn_end ? file.block_count()
                                       : static_cast<std::uint32_t>(file.size / page_size));
    }
    ForkScan scan(setting, checked, visit);
    FindingReport part;
    part.subjects.resize(1);
    std::swap(part.subjects.front().findings, checked.subject.findings);
    survey.run(part, setting.options->limit, *crew.pool,
               [&](const BlockSpan& span, Findings& findings, std::size_t worker) {
                   scan.check_span(span, *crew.workers[worker], worker, findings);
               });
    std::swap(part.subjects.front().findings, checked.subject.findings);
    checked.pages_read += part.pages_read;
}

void scan_all_forks(const CheckSetting& setting, const CheckCrew& crew, CheckedRelation& checked) {
    for (const Fork fork : {Fork::main, Fork::free_space, Fork::visibility, Fork::init}) {
        if (fork == Fork::init || !checked.stored->is_unlogged() || setting.keeps_unlogged()) {
            scan_fork(setting, crew, checked, fork);
        }
    }
}

std::uint32_t reachable_blocks(const StoredFork& fork) {
    std::uint64_t blocks = 0;
    for (std::uint32_t segment = 0; const MeasuredFile* file = fork.find(segment); ++segment) {
        blocks += std::min<std::uint64_t>(file->size / page_size, blocks_per_segment);
        if (file->size / page_size < blocks_per_segment) {
            break;
        }
    }
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(blocks, UINT32_MAX));
}

}  // namespace walkit
