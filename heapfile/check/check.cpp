#include "heapfile/check/check.h"

#include <mutex>

#include "heapfile/heap/visibility_map.h"
#include "heapfile/index/page_kind.h"
#include "heapfile/inspect/cluster_position.h"
#include "heapfile/inspect/relation_names.h"
#include "heapfile/inspect/survey.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

class ClusterCheck {
public:
    ClusterCheck(const StoredRelations& stored, const DataDirectory& cluster,
                 std::optional<Lsn> wal_end)
        : stored_(&stored), cluster_(&cluster), wal_end_(wal_end), names_({&cluster}) {}

    CheckResult run(const ReportOptions& options, WorkerPool& pool) && {
        FindingReport& report = result_.report;
        report.mode = FindingReport::Mode::check;
        report.inputs = {cluster_->root()};
        const ClusterPosition position = ClusterPosition::of(*cluster_);
        if (!position.caution.empty()) {
            report.notes.push_back(position.caution);
        }
        if (position.state != ClusterPosition::State::needs_recovery) {
            wal_end_ = position.lsn;
        } else if (!wal_end_) {
            report.notes.emplace_back(
                "page LSNs are not checked: without -p, the end of WAL is unknown");
        }
        const BlockSurvey survey = plan(options);
        std::vector<std::unique_ptr<Worker>> workers(pool.size());
        survey.run(report, options.limit, pool,
                   [&](const BlockStretch& stretch, Findings& findings, std::size_t worker) {
                       if (!workers[worker]) {
                           workers[worker] = std::make_unique<Worker>(*cluster_);
                       }
                       check_stretch(stretch, *workers[worker], findings);
                   });
        for (std::size_t index = 0; options.with_states && index < relations_.size(); ++index) {
            paint_states(cluster_->fs(), (*relations_[index].second)[Fork::visibility],
                         report.subjects[index]);
        }
        names_.name_subjects(report);
        return std::move(result_);
    }

private:
    struct Worker {
        explicit Worker(const DataDirectory& cluster) : verdicts(cluster) {}

        TupleClaims verdicts;
        StretchReader reader;
        PageBuffer map;
    };

    BlockSurvey plan(const ReportOptions& options) {
        BlockSurvey survey;
        RelationChoice choice(options.relations, names_);
        // After anything but a primary's clean stop, the server throws their pages away.
        const bool with_unlogged = cluster_->control().status == ClusterStatus::shut_down;
        for (const auto& [locator, relation] : stored_->relations) {
            if (!choice.includes(locator, relation.path)) {
                continue;
            }
            Subject subject{relation.path, relation.path, locator};
            for (std::size_t index = 0; index < fork_count; ++index) {
                const auto fork = static_cast<Fork>(index);
                if (relation.is_unlogged() && fork != Fork::init && !with_unlogged) {
                    continue;
                }
                check_file_sizes(relation[fork], fork, true, "", subject.findings);
                for (const auto& [segment, file] : relation[fork].segments) {
                    survey.add_file(relations_.size(), fork, segment, file.block_count());
                }
            }
            subject.block_count = relation[Fork::main].block_count();
            result_.report.subjects.push_back(std::move(subject));
            relations_.emplace_back(locator, &relation);
        }
        choice.require_all_found();
        return survey;
    }

    void check_stretch(const BlockStretch& stretch, Worker& worker, Findings& findings) {
        const auto& [locator, relation] = relations_[stretch.subject];
        const bool has_checksums = cluster_->control().has_checksums;
        worker.reader.start(cluster_->fs(), (*relation)[stretch.fork].find(stretch.segment),
                            stretch);
        std::optional<BlockNumber> map_block;
        for (std::uint32_t index = 0; index < stretch.count; ++index) {
            const PageView page = worker.reader.page(index);
            const PageFindings out{&findings, stretch.fork, stretch.block(index), ""};
            if (!check_page_structure(page, has_checksums, out)) {
                continue;
            }
            // An unlogged GiST index numbers its pages from a counter of its own.
            if (wal_end_ && page.lsn() > *wal_end_ && !relation->is_unlogged()) {
                out.add(Problem::lsn_beyond_wal, 0,
                        fmt::format("the page's LSN, {}, is beyond the end of WAL at {}",
                                    page.lsn(), *wal_end_));
            }
            if (stretch.fork == Fork::visibility) {
                check_map_page(page, locator, (*relation)[Fork::main].block_count(), out);
            } else if (stretch.fork == Fork::main && page_kind(page) <= PageKind::heap) {
                if (map_block != visibility_map_block(out.block)) {
                    map_block = visibility_map_block(out.block);
                    read_map_page((*relation)[Fork::visibility], *map_block, worker.map.page());
                }
                check_hints(page, worker.verdicts, out);
                note_wrong_bits(
                    locator, out.block,
                    check_visibility(page, visibility_bits(worker.map.page(), out.block),
                                     worker.verdicts, out));
            }
        }
    }

    /// The server takes a map page that it cannot read for an empty one.
    void read_map_page(const StoredFork& map, BlockNumber block, Page out) const {
        map.read(cluster_->fs(), block, out);
        if (find_page_fault(out, block, cluster_->control().has_checksums)) {
            out.zero();
        }
    }

    void check_map_page(PageView page, const Locator& locator, std::uint32_t heap_blocks,
                        const PageFindings& out) {
        const std::uint64_t first = std::uint64_t{raw(out.block)} * heap_blocks_per_visibility_page;
        const std::uint64_t end =
            std::min<std::uint64_t>(first + heap_blocks_per_visibility_page, UINT32_MAX);
        for (std::uint64_t number = first; number < end; ++number) {
            const BlockNumber heap_block{static_cast<std::uint32_t>(number)};
            const std::uint8_t bits = visibility_bits(page, heap_block);
            const bool is_beyond = number >= heap_blocks;
            if (bits == 0 || (!is_beyond && bits != visibility_bit::all_frozen)) {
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
            note_wrong_bits(locator, heap_block, {bits, false, 1});
        }
    }

    void note_wrong_bits(const Locator& locator, BlockNumber block, WrongBits wrong) {
        if (wrong.finding_count != 0) {
            const std::lock_guard lock(mutex_);
            WrongBits& all = result_.wrong_bits[locator][block];
            all.map_bits |= wrong.map_bits;
            all.page_flag = all.page_flag || wrong.page_flag;
            all.finding_count += wrong.finding_count;
        }
    }

    const StoredRelations* stored_;
    const DataDirectory* cluster_;
    std::optional<Lsn> wal_end_;
    RelationNames names_;
    /// In step with the report's subjects.
    std::vector<std::pair<Locator, const StoredRelation*>> relations_;
    std::mutex mutex_;
    CheckResult result_;
};

}  // namespace

CheckResult check_cluster(const StoredRelations& stored, std::optional<Lsn> wal_end,
                          const ReportOptions& options, WorkerPool& pool) {
    return ClusterCheck(stored, stored.cluster.value(), wal_end).run(options, pool);
}

}  // namespace walkit
