#include "heapfile/compare/relation_diff.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "heapfile/base/error.h"
#include "heapfile/check/page_check.h"
#include "heapfile/compare/page_diff.h"
#include "heapfile/compare/row_diff.h"
#include "heapfile/compare/state_diff.h"
#include "heapfile/heap/visibility_map.h"
#include "heapfile/inspect/cluster_position.h"
#include "heapfile/inspect/relation_names.h"
#include "heapfile/inspect/survey.h"

namespace walkit {
namespace {

constexpr std::array<std::string_view, 2> side_labels{"in A, ", "in B, "};

struct RelationPair {
    Locator locator;
    std::array<const StoredRelation*, 2> sides{};  ///< Null where it is missing.

    const StoredRelation& any() const { return sides[0] != nullptr ? *sides[0] : *sides[1]; }
    const StoredFork& fork(std::size_t side, Fork fork) const {
        static const StoredFork none;
        return sides.at(side) != nullptr ? (*sides.at(side))[fork] : none;
    }
    bool is_unlogged() const {
        return fork(0, Fork::init).exists() || fork(1, Fork::init).exists();
    }
};

const DataDirectory* cluster_of(const StoredRelations& stored) {
    return stored.cluster ? &*stored.cluster : nullptr;
}

std::vector<RelationPair> pair_relations(const StoredRelations& a, const StoredRelations& b) {
    if (a.relations.size() == 1 && b.relations.size() == 1 &&
        !(a.is_whole_cluster && b.is_whole_cluster)) {
        const auto& [a_locator, a_relation] = *a.relations.begin();
        const auto& [b_locator, b_relation] = *b.relations.begin();
        return {{a.cluster || !b.cluster ? a_locator : b_locator, {&a_relation, &b_relation}}};
    }
    std::map<Locator, RelationPair> paired;
    for (const auto& [locator, relation] : a.relations) {
        paired[locator] = {locator, {&relation, nullptr}};
    }
    for (const auto& [locator, relation] : b.relations) {
        paired[locator].locator = locator;
        paired[locator].sides[1] = &relation;
    }
    std::vector<RelationPair> pairs;
    for (const auto& [locator, pair] : paired) {
        const bool is_beside_the_point = (pair.sides[0] == nullptr && !a.cluster && b.cluster) ||
                                         (pair.sides[1] == nullptr && !b.cluster && a.cluster);
        if (!is_beside_the_point) {
            pairs.push_back(pair);
        }
    }
    return pairs;
}

/// What the reader must know about two whole clusters before any finding.
std::vector<std::string> describe_clusters(const DataDirectory& a, const DataDirectory& b,
                                           bool are_recovered) {
    if (a.version() != b.version()) {
        throw Error(R"("{}" is of PostgreSQL {}, but "{}" is of {})", a.root(), a.version(),
                    b.root(), b.version());
    }
    std::vector<std::string> notes;
    if (a.control().system_id != b.control().system_id) {
        notes.push_back(
            fmt::format("these are not copies of one cluster: their system "
                        "identifiers are {} / {}",
                        a.control().system_id, b.control().system_id));
    }
    const std::array positions{ClusterPosition::of(a), ClusterPosition::of(b)};
    if (positions[0].lsn != positions[1].lsn) {
        notes.push_back(fmt::format(
            "the clusters are at different LSNs, {} / {}, so whatever happened in between differs",
            positions[0].lsn, positions[1].lsn));
    }
    for (const ClusterPosition& position : positions) {
        if (!are_recovered && !position.is_consistent()) {
            notes.push_back(position.caution());
        }
    }
    for (const Oid tablespace : a.tablespaces()) {
        const std::string place = a.fs().real_path(a.tablespace_path(tablespace));
        if (place == b.fs().real_path(b.tablespace_path(tablespace))) {
            notes.push_back(
                fmt::format(R"(both keep tablespace {} in "{}", so it is compared with itself)",
                            tablespace, place));
        }
    }
    return notes;
}

class RelationComparison {
public:
    RelationComparison(FileSystem& fs, const StoredRelations& a, const StoredRelations& b,
                       MaskProfile profile, PageFilter takes_page)
        : file_systems_{a.cluster ? &a.cluster->fs() : &fs, b.cluster ? &b.cluster->fs() : &fs},
          takes_page_(std::move(takes_page)),
          clusters_{cluster_of(a), cluster_of(b)},
          profile_(profile),
          are_clusters_(a.is_whole_cluster && b.is_whole_cluster),
          names_({clusters_[0], clusters_[1]}),
          pairs_(pair_relations(a, b)) {}

    FindingReport run(const ReportOptions& options, WorkerPool& pool) && {
        if (are_clusters_) {
            report_.notes = describe_clusters(*clusters_[0], *clusters_[1], options.is_recovered);
        }
        row_limit_ = options.row_limit();
        RelationWishes choice(options.relations, names_);
        std::erase_if(pairs_, [&](const RelationPair& pair) {
            return !choice.includes(pair.locator, pair.any().path) ||
                   (options.takes && !options.takes(pair.locator));
        });
        choice.require_all_found();
        for (const RelationPair& pair : pairs_) {
            plan_relation(pair);
        }
        if (are_clusters_ && options.relations.empty()) {
            for (Subject& subject : compare_cluster_state(*clusters_[0], *clusters_[1], names_,
                                                          profile_, options.limit)) {
                report_.subjects.push_back(std::move(subject));
            }
        }
        std::vector<std::array<Side, 2>> workers(pool.size());
        survey_.run(report_, options.limit, pool,
                    [&](const BlockSpan& span, Findings& findings, std::size_t worker) {
                        compare_span(span, workers[worker], findings);
                    });
        for (std::size_t index = 0; options.with_states && index < pairs_.size(); ++index) {
            paint_states(fs_of(pairs_[index].sides[0] != nullptr ? 0 : 1),
                         pairs_[index].any()[Fork::visibility], report_.subjects[index]);
        }
        names_.name_subjects(report_);
        note_what_was_masked();
        return std::move(report_);
    }

private:
    /// What one worker keeps for one side.
    struct Side {
        BlockSpanReader reader;
        std::optional<TupleClaims> claims;
    };

    void note_what_was_masked() {
        report_.masked_map_bits = lost_map_bits_;
        if (lost_map_bits_ != 0) {
            report_.notes.push_back(
                fmt::format("masked: {} in visibility maps, which CREATE DATABASE does not log",
                            counted(lost_map_bits_, "bit")));
        }
        if (unlogged_flags_ != 0) {
            report_.notes.push_back(
                fmt::format("masked: PD_ALL_VISIBLE on {}, which a crash has left on one side",
                            counted(unlogged_flags_, "page")));
        }
        if (!abandoned_.empty()) {
            report_.notes.push_back(fmt::format(
                R"(masked: pages on one side only in {} that nothing uses, such as "{}")",
                counted(abandoned_.size(), "file"), *abandoned_.begin()));
        }
    }

    void plan_relation(const RelationPair& pair) {
        Subject subject{pair.any().path, pair.any().path, pair.locator};
        for (std::size_t index = 0; index < fork_count; ++index) {
            const auto fork = static_cast<Fork>(index);
            if (pair.is_unlogged() && (fork != Fork::init || !compares_init_fork(pair))) {
                continue;
            }
            if (fork == Fork::main) {
                subject.block_count =
                    std::max(pair.fork(0, fork).block_count(), pair.fork(1, fork).block_count());
            }
            if (fork != Fork::free_space || !hides(profile_, Mask::free_space_map)) {
                plan_fork(pair, fork, subject);
            } else if (pair.any().path.empty() && pair.any()[fork].exists()) {
                report_.notes.emplace_back("free space maps are compared only with --exact");
            }
        }
        if (pair.any().path.empty() && subject.block_count == 0) {  // Two maps without their heap.
            subject.block_count = std::max(mapped_blocks(pair, 0), mapped_blocks(pair, 1));
        }
        report_.subjects.push_back(std::move(subject));
    }

    bool compares_init_fork(const RelationPair& pair) {
        const bool are_files = pair.any().path.empty();
        // Recovery empties a relation that has an init fork, and cannot reset one that has lost it.
        const bool is_on_one_side =
            are_clusters_ && pair.fork(0, Fork::init).exists() != pair.fork(1, Fork::init).exists();
        return are_files || !hides(profile_, Mask::unlogged) ||
               (is_on_one_side && names_.name_of(pair.locator));
    }

    /// Up to the last heap block that has a bit set.
    std::uint32_t mapped_blocks(const RelationPair& pair, std::size_t side) const {
        const StoredFork& map = pair.fork(side, Fork::visibility);
        PageBuffer buffer;
        for (std::uint32_t block = std::min(map.block_count(), blocks_per_segment); block-- > 0;) {
            map.read(fs_of(side), BlockNumber{block}, buffer.page());
            for (std::uint32_t slot = heap_blocks_per_visibility_page; slot-- > 0;) {
                if (visibility_bits(buffer.page(), BlockNumber{slot}) != 0) {
                    return block * heap_blocks_per_visibility_page + slot + 1;
                }
            }
        }
        return 0;
    }

    void plan_fork(const RelationPair& pair, Fork fork, Subject& subject) {
        Findings& findings = subject.findings;
        const StoredFork& a = pair.fork(0, fork);
        const StoredFork& b = pair.fork(1, fork);
        const auto size_text = [](const StoredFork& stored) {
            return stored.exists() ? counted(stored.block_count(), "block") : "absent";
        };
        const bool is_missing = a.exists() != b.exists() && must_exist(pair, fork);
        if (is_missing ||
            (!hides(profile_, Mask::unused_page) && a.block_count() != b.block_count())) {
            findings.add({.problem = is_missing ? Problem::missing_file : Problem::differs,
                          .fork = fork,
                          .field = "file",
                          .a = size_text(a),
                          .b = size_text(b)});
        }
        if (is_missing) {
            subject.is_missing = subject.is_missing || fork == Fork::main;
            return;
        }
        std::map<std::uint32_t, std::uint32_t> segment_blocks;
        for (std::size_t side = 0; side < 2; ++side) {
            check_file_sizes(pair.fork(side, fork), fork, are_clusters_, side_labels.at(side),
                             findings);
            for (const auto& [segment, file] : pair.fork(side, fork).segments) {
                segment_blocks[segment] = std::max(segment_blocks[segment], file.block_count());
            }
        }
        for (const auto& [segment, blocks] : segment_blocks) {
            survey_.add_file(report_.subjects.size(), fork, segment, blocks);
        }
    }

    /// A missing map is an empty one. And a primary keeps an empty file for each relation that it
    /// has dropped since its last checkpoint, while redo removes them at once.
    bool must_exist(const RelationPair& pair, Fork fork) {
        if (!hides(profile_, Mask::unused_page) || fork == Fork::init) {
            return true;
        }
        if (fork != Fork::main) {
            return false;
        }
        return pair.fork(0, fork).block_count() + pair.fork(1, fork).block_count() == 0
                   ? names_.name_of(pair.locator).has_value()
                   : !masks_as_abandoned(pair);
    }

    void compare_span(const BlockSpan& span, std::array<Side, 2>& sides, Findings& findings) {
        const RelationPair& pair = pairs_[span.subject];
        for (std::size_t side = 0; side < 2; ++side) {
            sides.at(side).reader.start(fs_of(side), pair.fork(side, span.fork).find(span.segment),
                                        span);
        }
        for (std::uint32_t index = 0; index < span.count; ++index) {
            if (takes_page_ && !takes_page_({pair.locator, span.fork, span.block(index)})) {
                continue;
            }
            const std::array pages{sides[0].reader.page(index), sides[1].reader.page(index)};
            if (std::memcmp(pages[0].data(), pages[1].data(), page_size) == 0 ||
                is_left_by_failed_work(pair, pages)) {
                continue;
            }
            const BlockNumber block = span.block(index);
            note_differences(pair, pages, {span.fork, block}, sides, findings);
            for (std::size_t side = 0; side < 2; ++side) {
                check_masked_fields(pages.at(side), sides, side,
                                    {&findings, span.fork, block, side_labels.at(side)});
            }
        }
    }

    /// Index builds, rewrites and copies of databases write files before their WAL is flushed, or
    /// made at all. One that failed, or that a crash cut off, leaves pages on one side alone.
    bool is_left_by_failed_work(const RelationPair& pair, const std::array<PageView, 2>& pages) {
        return (all_zero(pages[0].bytes()) || all_zero(pages[1].bytes())) &&
               masks_as_abandoned(pair);
    }

    bool masks_as_abandoned(const RelationPair& pair) {
        if (!are_clusters_ || !hides(profile_, Mask::unused_page) ||
            !names_.is_abandoned(pair.locator)) {
            return false;
        }
        const std::scoped_lock lock(abandoned_mutex_);
        abandoned_.insert(pair.any().path);
        return true;
    }

    /// A side without a cluster is judged by the other's.
    TupleClaims& claims_of(std::array<Side, 2>& sides, std::size_t side) const {
        const std::size_t known = clusters_.at(side) != nullptr ? side : 1 - side;
        std::optional<TupleClaims>& claims = sides.at(known).claims;
        if (!claims) {
            claims.emplace(*clusters_.at(known));
        }
        return *claims;
    }

    void note_differences(const RelationPair& pair, const std::array<PageView, 2>& pages,
                          PageContext context, std::array<Side, 2>& sides, Findings& findings) {
        std::vector<PageDifference> differences =
            compare_pages(pages[0], pages[1], profile_, context);
        // Catalogs are read only for pages that have something to say.
        const PageKind kind = page_kind(pages[0]);
        if ((kind == PageKind::sequence || !differences.empty()) && context.fork == Fork::main &&
            names_.complete(pair.locator, context)) {
            differences = compare_pages(pages[0], pages[1], profile_, context);
        }
        OffsetNumber shown_item = 0;
        for (PageDifference& difference : differences) {
            if (difference.heap_block && hides(profile_, Mask::copied_map) &&
                were_lost_in_copy(pair, pages, *difference.heap_block)) {
                lost_map_bits_ += static_cast<std::uint64_t>(std::popcount(difference.map_bits));
                continue;
            }
            if (difference.field == all_visible_field && differences.size() == 1 &&
                was_set_before_crash(pair, pages, context, sides)) {
                ++unlogged_flags_;
                continue;
            }
            const bool is_about_kind = difference.field == page_kind_field;
            const auto value = [&](std::size_t side, std::string& text) {
                return is_about_kind &&
                               raw(context.block) >= pair.fork(side, context.fork).block_count()
                           ? "past the end"
                           : std::move(text);
            };
            Finding finding{.problem = Problem::differs,
                            .fork = context.fork,
                            .block = context.block,
                            .heap_block = difference.heap_block,
                            .item = difference.item,
                            .field = std::move(difference.field),
                            .a = value(0, difference.a),
                            .b = value(1, difference.b),
                            .map_bits = difference.map_bits};
            const bool opens_item = std::exchange(shown_item, finding.item) != finding.item;
            if ((is_about_kind || (opens_item && finding.item != 0)) && findings.room() != 0 &&
                !context.columns.empty()) {
                add_lone_rows(pages, context,
                              {&claims_of(sides, 0).judge(), &claims_of(sides, 1).judge()},
                              row_limit_, finding);
            }
            findings.add(std::move(finding));
        }
    }

    /// Without checksums, VACUUM sets the flag and leaves the page's LSN alone, so the page can
    /// reach the disk ahead of a record that a crash then loses. The map's page cannot.
    bool was_set_before_crash(const RelationPair& pair, const std::array<PageView, 2>& pages,
                              const PageContext& context, std::array<Side, 2>& sides) const {
        const std::size_t holder = pages[0].has(PageFlag::all_visible) ? 0 : 1;
        if (!are_clusters_ || !hides(profile_, Mask::unlogged_flag) || context.fork != Fork::main ||
            clusters_.at(holder)->control().has_checksums ||
            page_kind(pages.at(holder)) != PageKind::heap) {
            return false;
        }
        PageBuffer map;
        for (std::size_t side = 0; side < 2; ++side) {
            pair.fork(side, Fork::visibility)
                .read(fs_of(side), visibility_map_block(context.block), map.page());
            if (visibility_bits(map.page(), context.block) != 0) {
                return false;
            }
        }
        Findings doubts;
        const PageFindings out{&doubts, Fork::main, context.block, ""};
        if (check_page_structure(pages.at(holder), false, out)) {
            check_visibility(pages.at(holder), 0, claims_of(sides, holder), out);
        }
        return doubts.count == 0;
    }

    /// From 15 on, CREATE DATABASE logs the template's maps as if their bits were unused space, so
    /// they reach a standby empty. Only a relation older than its database can be such a copy, and
    /// bits are masked only if the heap page has PD_ALL_VISIBLE.
    bool were_lost_in_copy(const RelationPair& pair, const std::array<PageView, 2>& maps,
                           BlockNumber heap_block) const {
        const DataDirectory* cluster = clusters_[0] != nullptr ? clusters_[0] : clusters_[1];
        if (cluster == nullptr || cluster->version() < PgVersion::v15 ||
            pair.locator.relation > pair.locator.database) {
            return false;
        }
        const std::size_t holder = visibility_bits(maps[0], heap_block) != 0 ? 0 : 1;
        PageBuffer heap_page;
        pair.fork(holder, Fork::main).read(fs_of(holder), heap_block, heap_page.page());
        return visibility_bits(maps.at(1 - holder), heap_block) == 0 &&
               heap_page.page().has(PageFlag::all_visible);
    }

    /// Checksums and hints may differ, but each must be right.
    void check_masked_fields(PageView page, std::array<Side, 2>& sides, std::size_t side,
                             const PageFindings& out) const {
        const DataDirectory* cluster = clusters_.at(side);
        if (cluster != nullptr &&
            check_page_structure(page, cluster->control().has_checksums, out) &&
            out.fork == Fork::main && page_kind(page) == PageKind::heap) {
            check_hints(page, claims_of(sides, side), out);
        }
    }

    FileSystem& fs_of(std::size_t side) const { return *file_systems_.at(side); }

    std::array<FileSystem*, 2> file_systems_;
    PageFilter takes_page_;
    std::array<const DataDirectory*, 2> clusters_;
    MaskProfile profile_;
    bool are_clusters_;
    RelationNames names_;
    std::vector<RelationPair> pairs_;  ///< In step with the report's first subjects.
    BlockSurvey survey_;
    FindingReport report_;
    std::size_t row_limit_ = 0;
    std::atomic<std::uint64_t> lost_map_bits_ = 0;
    std::atomic<std::uint64_t> unlogged_flags_ = 0;
    std::mutex abandoned_mutex_;
    std::set<std::string> abandoned_;
};

}  // namespace

FindingReport compare_relations(FileSystem& fs, const StoredRelations& a, const StoredRelations& b,
                                MaskProfile profile, const ReportOptions& options, WorkerPool& pool,
                                PageFilter takes_page) {
    return RelationComparison(fs, a, b, profile, std::move(takes_page)).run(options, pool);
}

}  // namespace walkit
