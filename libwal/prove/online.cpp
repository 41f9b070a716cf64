#include "libwal/prove/online.h"

#include <array>

#include "heapfile/base/text_buffer.h"
#include "heapfile/check/check.h"
#include "heapfile/compare/relation_diff.h"
#include "heapfile/inspect/relation_names.h"
#include "libwal/prove/live_cluster.h"
#include "libwal/prove/relation_families.h"

namespace walkit {
namespace {

template <class Look>
auto look_before_recycling(Look look) {
    constexpr int most_tries = 3;
    for (int tries = 1;; ++tries) {
        try {
            return look();
        } catch (const RecycledWalError&) {
            if (tries == most_tries) {
                throw;
            }
        }
    }
}

/// A table or an index that is still being made is written ahead of its WAL.
void forget_unfinished_files(FindingReport& report, RelationNames& names) {
    for (Subject& subject : report.subjects) {
        if (subject.locator && subject.findings.count != 0 &&
            names.is_abandoned(*subject.locator)) {
            subject.findings = {};
            subject.states.clear();
            subject.is_missing = false;
        }
    }
}

/// Puts what a later look found in the place of what the first did, for `relations` and for the
/// parts of the cluster. Returns how many of the relations were no longer there.
std::size_t take_later_look(FindingReport& report, FindingReport later,
                            const std::set<Locator>& relations) {
    std::erase_if(report.subjects, [](const Subject& subject) { return !subject.locator; });
    std::map<Locator, Subject> settled;
    for (Subject& subject : later.subjects) {
        if (subject.locator) {
            settled.emplace(*subject.locator, std::move(subject));
        } else {
            report.subjects.push_back(std::move(subject));
        }
    }
    const std::size_t gone = std::erase_if(report.subjects, [&](const Subject& subject) {
        return subject.locator && relations.contains(*subject.locator) &&
               !settled.contains(*subject.locator);
    });
    for (Subject& subject : report.subjects) {
        if (subject.locator && relations.contains(*subject.locator)) {
            subject = std::move(settled.at(*subject.locator));
        }
    }
    for (std::string& reason : later.unchecked) {
        if (std::ranges::count(report.unchecked, reason) == 0) {
            report.unchecked.push_back(std::move(reason));
        }
    }
    return gone;
}

void finish_online_report(FindingReport& report, const ReportOptions& options, Lsn end,
                          std::size_t gone) {
    report.notes.insert(report.notes.begin(), fmt::format("read while running, as of {}", end));
    report.unchecked.emplace_back("unlogged tables, for which there is no WAL");
    if (gone != 0) {
        report.unchecked.push_back(
            fmt::format("{} that got dropped or rewritten meanwhile", counted(gone, "relation")));
    }
    report.share_out(options.limit);
}

class OnlineCheck {
public:
    OnlineCheck(FileSystem& fs, const std::string& root, const WalLocation& archive,
                const ReportOptions& options, WorkerPool& pool)
        : fs_(fs), root_(root), archive_(archive), options_(options), pool_(pool) {}

    FindingReport run() {
        FindingReport report = look_before_recycling([&] { return look(nullptr); });
        std::size_t gone = 0;
        if (report.finding_count() != 0) {
            for (const std::set<Locator>& batch : batch_suspects(report)) {
                gone += take_later_look(report, look_before_recycling([&] { return look(&batch); }),
                                        batch);
            }
        }
        finish_online_report(report, options_, first_end_, gone);
        return report;
    }

private:
    /// At everything, or else at these relations, pinned.
    FindingReport look(const std::set<Locator>* pinned) {
        ReportOptions options = options_;
        options.is_recovered = true;
        options.memory /= 2;
        LiveCluster cluster(fs_, root_, options.memory, pool_);
        if (pinned != nullptr) {
            const std::vector<Locator> list(pinned->begin(), pinned->end());
            pool_.run(list.size(),
                      [&](std::size_t index, std::size_t) { cluster.pin(list[index]); });
            options.relations.clear();
            options.takes = [pinned](const Locator& locator) { return pinned->contains(locator); };
        }
        cluster.finish_pinning();
        cluster.replay(archive_);
        const StoredRelations stored = StoredRelations::in_directory(cluster.fs(), root_);
        FindingReport report = check_cluster(stored, cluster.end(), options, pool_).report;
        RelationNames names({&stored.cluster.value()});
        forget_unfinished_files(report, names);
        if (pinned == nullptr) {
            first_end_ = cluster.end();
            families_.emplace(stored.cluster.value());
        }
        return report;
    }

    /// Whole families, as many at a time as memory holds. There is one batch at least.
    std::vector<std::set<Locator>> batch_suspects(const FindingReport& report) const {
        std::map<Locator, std::uint64_t> sizes;
        for (const Subject& subject : report.subjects) {
            if (subject.locator) {
                sizes[*subject.locator] = std::uint64_t{subject.block_count} * page_size;
            }
        }
        std::vector<std::set<Locator>> batches(1);
        std::set<Locator> placed;
        std::uint64_t batch_size = 0;
        for (const Subject& subject : report.subjects) {
            if (!subject.locator || subject.findings.count == 0 ||
                placed.contains(*subject.locator)) {
                continue;
            }
            const std::vector<Locator> family = families_.value().family_of(*subject.locator);
            std::uint64_t size = 0;
            for (const Locator& member : family) {
                size += sizes[member];
            }
            if (batch_size != 0 && batch_size + size > options_.memory / 4) {
                batches.emplace_back();
                batch_size = 0;
            }
            batch_size += size;
            batches.back().insert(family.begin(), family.end());
            placed.insert(family.begin(), family.end());
        }
        return batches;
    }

    FileSystem& fs_;
    const std::string& root_;
    const WalLocation& archive_;
    const ReportOptions& options_;
    WorkerPool& pool_;
    std::optional<RelationFamilies> families_;
    Lsn first_end_{};
};

class OnlineComparison {
public:
    OnlineComparison(FileSystem& fs, std::array<std::string, 2> roots, const WalLocation& archive,
                     const ReportOptions& options, WorkerPool& pool)
        : fs_(fs), roots_(std::move(roots)), archive_(archive), options_(options), pool_(pool) {}

    FindingReport run() {
        FindingReport report = look_before_recycling([&] { return look(nullptr); });
        std::size_t gone = 0;
        // Twice, because a primary may write a map or a status before the WAL that changed it.
        for (int round = 0; round < 2 && report.finding_count() != 0; ++round) {
            Suspects suspects;
            std::set<Locator> relations;
            for (const Subject& subject : report.subjects) {
                if (subject.locator && subject.findings.count != 0) {
                    relations.insert(*subject.locator);
                    suspects[*subject.locator] = blocks_of(subject.findings);
                }
            }
            gone += take_later_look(report, look_before_recycling([&] { return look(&suspects); }),
                                    relations);
        }
        finish_online_report(report, options_, first_end_, gone);
        return report;
    }

private:
    /// Blocks of the main fork, in order. The other forks are small, and are taken whole.
    using Suspects = std::map<Locator, std::vector<BlockNumber>>;

    static std::vector<BlockNumber> blocks_of(Findings findings) {
        findings.settle_blocks();
        std::vector<BlockNumber> blocks;
        blocks.reserve(findings.blocks.size());
        for (const auto& [block, state] : findings.blocks) {
            blocks.push_back(block);
        }
        return blocks;
    }

    static void pin(LiveCluster& cluster, const Suspects& suspects) {
        for (const auto& [locator, blocks] : suspects) {
            cluster.pin_pages(locator, blocks);
            for (const Fork fork : {Fork::visibility, Fork::free_space, Fork::init}) {
                cluster.pin_fork(locator, fork);
            }
        }
    }

    FindingReport look(const Suspects* suspects) {
        LiveCluster a(fs_, roots_[0], options_.memory / 2, pool_);
        LiveCluster b(fs_, roots_[1], options_.memory / 2, pool_);
        ReportOptions options = options_;
        options.is_recovered = true;
        PageFilter takes_page;
        if (suspects != nullptr) {
            pin(a, *suspects);
            pin(b, *suspects);
            options.relations.clear();
            options.takes = [suspects](const Locator& it) { return suspects->contains(it); };
            takes_page = [suspects](const PageId& page) {
                return page.fork != Fork::main ||
                       std::ranges::binary_search(suspects->at(page.locator), page.block);
            };
        }
        a.finish_pinning();
        b.finish_pinning();
        LiveCluster& leader = a.leads(b) ? a : b;
        leader.replay(archive_);
        (&leader == &a ? b : a).follow(leader, archive_);

        const StoredRelations in_a = StoredRelations::in_directory(a.fs(), roots_[0]);
        const StoredRelations in_b = StoredRelations::in_directory(b.fs(), roots_[1]);
        FindingReport report =
            compare_relations(fs_, in_a, in_b, MaskProfile::standby, options, pool_, takes_page);
        RelationNames names({&in_a.cluster.value(), &in_b.cluster.value()});
        forget_unfinished_files(report, names);
        if (suspects == nullptr) {
            first_end_ = leader.end();
        } else if (!options_.relations.empty()) {
            std::erase_if(report.subjects, [](const Subject& subject) { return !subject.locator; });
        }
        return report;
    }

    FileSystem& fs_;
    std::array<std::string, 2> roots_;
    const WalLocation& archive_;
    const ReportOptions& options_;
    WorkerPool& pool_;
    Lsn first_end_{};
};

}  // namespace

FindingReport check_online(FileSystem& fs, const std::string& root, const WalLocation& archive,
                           const ReportOptions& options, WorkerPool& pool) {
    return OnlineCheck(fs, root, archive, options, pool).run();
}

FindingReport compare_online(FileSystem& fs, const std::string& a, const std::string& b,
                             const WalLocation& archive, const ReportOptions& options,
                             WorkerPool& pool) {
    FindingReport report = OnlineComparison(fs, {a, b}, archive, options, pool).run();
    report.inputs = {a, b};
    return report;
}

}  // namespace walkit
