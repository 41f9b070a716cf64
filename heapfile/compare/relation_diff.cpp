#include "heapfile/compare/relation_diff.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/check/page_check.h"
#include "heapfile/compare/page_diff.h"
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
std::vector<std::string> describe_clusters(const DataDirectory& a, const DataDirectory& b) {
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
        if (!position.caution.empty()) {
            notes.push_back(position.caution);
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
                       MaskProfile profile)
        : fs_(&fs),
          clusters_{cluster_of(a), cluster_of(b)},
          profile_(profile),
          are_clusters_(a.is_whole_cluster && b.is_whole_cluster),
          names_({clusters_[0], clusters_[1]}),
          pairs_(pair_relations(a, b)) {}

    FindingReport run(const ReportOptions& options, WorkerPool& pool) && {
        if (are_clusters_) {
            report_.notes = describe_clusters(*clusters_[0], *clusters_[1]);
        }
        RelationChoice choice(options.relations, names_);
        std::erase_if(pairs_, [&](const RelationPair& pair) {
            return !choice.includes(pair.locator, pair.any().path);
        });
        choice.require_all_found();
        for (const RelationPair& pair : pairs_) {
            plan_relation(pair);
        }
        if (are_clusters_ && options.relations.empty()) {
            for (Subject& subject :
                 compare_cluster_state(*clusters_[0], *clusters_[1], profile_, options.limit)) {
                report_.subjects.push_back(std::move(subject));
            }
        }
        std::vector<std::array<Side, 2>> workers(pool.size());
        survey_.run(report_, options.limit, pool,
                    [&](const BlockStretch& stretch, Findings& findings, std::size_t worker) {
                        compare_stretch(stretch, workers[worker], findings);
                    });
        for (std::size_t index = 0; options.with_states && index < pairs_.size(); ++index) {
            paint_states(*fs_, pairs_[index].any()[Fork::visibility], report_.subjects[index]);
        }
        names_.name_subjects(report_);
        return std::move(report_);
    }

private:
    /// What one worker keeps for one side.
    struct Side {
        StretchReader reader;
        std::optional<TupleClaims> verdicts;
    };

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
                plan_fork(pair, fork, subject.findings);
            } else if (pair.any().path.empty() && pair.any()[fork].exists()) {
                report_.notes.emplace_back("free space maps are compared only with --exact");
            }
        }
        if (pair.any().path.empty() && subject.block_count == 0) {  // Two maps without their heap.
            subject.block_count = std::max(mapped_blocks(pair.fork(0, Fork::visibility)),
                                           mapped_blocks(pair.fork(1, Fork::visibility)));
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
    std::uint32_t mapped_blocks(const StoredFork& map) const {
        PageBuffer buffer;
        for (std::uint32_t block = std::min(map.block_count(), blocks_per_segment); block-- > 0;) {
            map.read(*fs_, BlockNumber{block}, buffer.page());
            for (std::uint32_t slot = heap_blocks_per_visibility_page; slot-- > 0;) {
                if (visibility_bits(buffer.page(), BlockNumber{slot}) != 0) {
                    return block * heap_blocks_per_visibility_page + slot + 1;
                }
            }
        }
        return 0;
    }

    void plan_fork(const RelationPair& pair, Fork fork, Findings& findings) {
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
        return fork == Fork::main &&
               (pair.fork(0, fork).block_count() + pair.fork(1, fork).block_count() != 0 ||
                names_.name_of(pair.locator));
    }

    void compare_stretch(const BlockStretch& stretch, std::array<Side, 2>& sides,
                         Findings& findings) {
        const RelationPair& pair = pairs_[stretch.subject];
        for (std::size_t side = 0; side < 2; ++side) {
            sides.at(side).reader.start(*fs_, pair.fork(side, stretch.fork).find(stretch.segment),
                                        stretch);
        }
        for (std::uint32_t index = 0; index < stretch.count; ++index) {
            const std::array pages{sides[0].reader.page(index), sides[1].reader.page(index)};
            if (std::memcmp(pages[0].data(), pages[1].data(), page_size) == 0 ||
                is_left_by_failed_build(pair, pages)) {
                continue;
            }
            const BlockNumber block = stretch.block(index);
            note_differences(pair, pages, {stretch.fork, block}, findings);
            for (std::size_t side = 0; side < 2; ++side) {
                check_masked_fields(pages.at(side), clusters_.at(side), sides.at(side),
                                    {&findings, stretch.fork, block, side_labels.at(side)});
            }
        }
    }

    /// GIN, GiST and SP-GiST log their pages only at the end of a build. One that failed in
    /// CREATE INDEX CONCURRENTLY, or that a crash cut off, leaves them on the primary alone.
    bool is_left_by_failed_build(const RelationPair& pair, const std::array<PageView, 2>& pages) {
        constexpr Lsn gist_build_lsn{1};
        const std::size_t holder = pages[0].is_new() ? 1 : 0;
        const PageKind kind = page_kind(pages.at(holder));
        return are_clusters_ && hides(profile_, Mask::unused_page) &&
               (kind == PageKind::gin || kind == PageKind::gist || kind == PageKind::spgist) &&
               pages.at(holder).lsn() <= gist_build_lsn && all_zero(pages.at(1 - holder).bytes()) &&
               names_.is_abandoned(pair.locator);
    }

    void note_differences(const RelationPair& pair, const std::array<PageView, 2>& pages,
                          PageContext context, Findings& findings) {
        std::vector<PageDifference> differences =
            compare_pages(pages[0], pages[1], profile_, context);
        // Catalogs are read only for pages that have something to say.
        const PageKind kind = page_kind(pages[0]);
        if ((kind == PageKind::sequence || !differences.empty()) && context.fork == Fork::main &&
            names_.complete(pair.locator, context)) {
            differences = compare_pages(pages[0], pages[1], profile_, context);
        }
        for (PageDifference& difference : differences) {
            if (difference.heap_block && hides(profile_, Mask::copied_map) &&
                were_lost_in_copy(pair, pages, *difference.heap_block)) {
                continue;
            }
            const bool is_about_kind = difference.field == page_kind_field;
            const auto value = [&](std::size_t side, std::string& text) {
                return is_about_kind &&
                               raw(context.block) >= pair.fork(side, context.fork).block_count()
                           ? "past the end"
                           : std::move(text);
            };
            findings.add({.problem = Problem::differs,
                          .fork = context.fork,
                          .block = context.block,
                          .heap_block = difference.heap_block,
                          .item = difference.item,
                          .field = std::move(difference.field),
                          .a = value(0, difference.a),
                          .b = value(1, difference.b),
                          .map_bits = difference.map_bits});
        }
    }

    /// From 15 on, CREATE DATABASE logs the template's maps as if their bits were unused space, so
    /// they reach a standby empty. Only a relation older than its database can be such a copy, and
    /// only bits that the page itself bears out are excused.
    bool were_lost_in_copy(const RelationPair& pair, const std::array<PageView, 2>& maps,
                           BlockNumber heap_block) const {
        const DataDirectory* cluster = clusters_[0] != nullptr ? clusters_[0] : clusters_[1];
        if (cluster == nullptr || cluster->version() < PgVersion::v15 ||
            pair.locator.relation > pair.locator.database) {
            return false;
        }
        const std::size_t holder = visibility_bits(maps[0], heap_block) != 0 ? 0 : 1;
        PageBuffer heap_page;
        pair.fork(holder, Fork::main).read(*fs_, heap_block, heap_page.page());
        return visibility_bits(maps.at(1 - holder), heap_block) == 0 &&
               heap_page.page().has(PageFlag::all_visible);
    }

    /// Checksums and hints may differ, but each must be right.
    static void check_masked_fields(PageView page, const DataDirectory* cluster, Side& side,
                                    const PageFindings& out) {
        if (cluster == nullptr ||
            !check_page_structure(page, cluster->control().has_checksums, out) ||
            out.fork != Fork::main || page_kind(page) != PageKind::heap) {
            return;
        }
        if (!side.verdicts) {
            side.verdicts.emplace(*cluster);
        }
        check_hints(page, *side.verdicts, out);
    }

    FileSystem* fs_;
    std::array<const DataDirectory*, 2> clusters_;
    MaskProfile profile_;
    bool are_clusters_;
    RelationNames names_;
    std::vector<RelationPair> pairs_;  ///< In step with the report's first subjects.
    BlockSurvey survey_;
    FindingReport report_;
};

}  // namespace

FindingReport compare_relations(FileSystem& fs, const StoredRelations& a, const StoredRelations& b,
                                MaskProfile profile, const ReportOptions& options,
                                WorkerPool& pool) {
    return RelationComparison(fs, a, b, profile).run(options, pool);
}

}  // namespace walkit
