#include "libwal/prove/online.h"

#include <algorithm>
#include <array>
#include <utility>

#include "heapfile/base/text_buffer.h"
#include "heapfile/check/check.h"
#include "heapfile/compare/relation_diff.h"
#include "heapfile/index/btree_page.h"
#include "heapfile/index/page_kind.h"
#include "heapfile/inspect/relation_names.h"
#include "libwal/prove/live_cluster.h"
#include "libwal/prove/recovered_check.h"
#include "libwal/prove/relation_families.h"

namespace walkit {
namespace {

template <class Pass>
auto retry_after_recycling(Pass pass) {
    constexpr int most_tries = 3;
    for (int tries = 1;; ++tries) {
        try {
            return pass();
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

bool is_inner_btree_page(PageView page) {
    return page_kind(page) == PageKind::btree &&
           (special_area<BtreeSpecial>(page).flags & btree_flag::leaf) == 0;
}

/// What the passes so far have found.
class OnlineReport {
public:
    explicit OnlineReport(FindingReport pass) : rest_(std::move(pass)) {
        for (Subject& subject : std::exchange(rest_.subjects, {})) {
            if (const std::optional<Locator> locator = subject.locator) {
                relations_.emplace(*locator, std::move(subject));
            } else {
                parts_.push_back(std::move(subject));
            }
        }
    }

    /// Null if the first pass did not read it, or a later one found it gone.
    const Subject* find(const Locator& locator) const {
        const auto found = relations_.find(locator);
        return found != relations_.end() ? &found->second : nullptr;
    }
    const std::map<Locator, Subject>& relations() const { return relations_; }
    bool has_findings() const {
        return !parts_.empty() || std::ranges::any_of(relations_, [](const auto& entry) {
            return entry.second.findings.count != 0;
        });
    }

    /// Takes what a later pass says of one relation.
    void replace(const Locator& locator, OnlineReport& later) {
        if (find(locator) == nullptr) {
            return;
        }
        if (later.find(locator) != nullptr) {
            relations_.at(locator) = std::move(later.relations_.at(locator));
        } else {
            relations_.erase(locator);
            ++gone_;
        }
    }

    /// These two concern the subjects that are no relations, and what was not checked.
    void forget_parts() { parts_.clear(); }
    void add_parts_of(OnlineReport& later) {
        for (Subject& part : later.parts_) {
            if (std::ranges::count(parts_, part.path, &Subject::path) == 0) {
                parts_.push_back(std::move(part));
            }
        }
        for (std::string& reason : later.rest_.unchecked) {
            if (std::ranges::count(rest_.unchecked, reason) == 0) {
                rest_.unchecked.push_back(std::move(reason));
            }
        }
    }

    FindingReport finish(Lsn end, std::size_t limit) && {
        rest_.subjects = std::move(parts_);
        for (auto& [locator, subject] : relations_) {
            rest_.subjects.push_back(std::move(subject));
        }
        rest_.notes.insert(rest_.notes.begin(), fmt::format("read while running, as of {}", end));
        if (gone_ != 0) {
            rest_.unchecked.push_back(fmt::format("{} that the server dropped or rewrote meanwhile",
                                                  counted(gone_, "relation")));
        }
        rest_.share_out(limit);
        return std::move(rest_);
    }

private:
    std::map<Locator, Subject> relations_;
    std::vector<Subject> parts_;
    FindingReport rest_;
    std::size_t gone_ = 0;
};

class OnlineCheck {
public:
    OnlineCheck(FileSystem& fs, const std::string& root, const WalLocation& archive,
                const ReportOptions& options, WorkerPool& pool)
        : fs_(fs),
          root_(root),
          archive_(archive),
          options_(options),
          pool_(pool),
          passes_(options.memory / 8 / page_size) {}

    FindingReport run() {
        OnlineReport report(retry_after_recycling([&] { return run_pass({}, true); }));
        std::vector<Family> open = families_in_doubt(report);
        bool checks_cluster = report.has_findings();
        report.forget_parts();
        while (!open.empty() || checks_cluster) {
            OnlineReport later(
                retry_after_recycling([&] { return run_pass(open, checks_cluster); }));
            checks_cluster = false;
            report.add_parts_of(later);
            std::erase_if(open, [&](const Family& family) { return take(family, later, report); });
        }
        FindingReport result = std::move(report).finish(first_end_, options_.limit);
        add_notes(result);
        return result;
    }

private:
    using Family = std::vector<Locator>;

    /// Any two pages are seen together in this many passes.
    static constexpr std::size_t usual_passes = 3;
    static constexpr std::size_t most_passes_with_findings = 4;
    static constexpr std::size_t most_passes = 8;

    /// The first pass reads every relation, and a later one these families.
    FindingReport run_pass(std::span<const Family> families, bool checks_cluster) {
        const bool is_first = passes_.count() == 0;
        std::set<Locator> relations;
        for (const Family& family : families) {
            relations.insert(family.begin(), family.end());
        }
        ReportOptions options = options_;
        options.is_recovered = true;
        options.memory /= 2;
        if (!is_first) {
            options.takes = [&](const Locator& locator) { return relations.contains(locator); };
        }
        LiveCluster cluster(fs_, root_, relations, options.memory, pool_);
        const std::vector<Locator> list(relations.begin(), relations.end());
        pool_.run(list.size(), [&](std::size_t index, std::size_t /*worker*/) {
            RelationPasses& relation = passes_.of(list[index]);
            cluster.pin_pages(list[index], relation.start_copying());
            // The changed pages hold any entry that has moved. An inner page that is skipped hides
            // all below it, so where that has happened, none is left to chance.
            if (relation.entries.has_suspects() || relation.had_partial_walk()) {
                cluster.pin_pages_if(list[index], [&](PageView page) {
                    return page.lsn() > first_end_ ||
                           (relation.had_partial_walk() && is_inner_btree_page(page));
                });
            }
        });
        cluster.finish_pinning();
        cluster.replay(archive_);
        passes_.start_pass(cluster.end(), checks_cluster);
        const StoredRelations stored = StoredRelations::in_directory(cluster.fs(), root_);
        FindingReport report =
            check_cluster(stored, cluster.end(), options, pool_, &passes_).report;
        report_remade_files(report, stored,
                            [&](const Locator& locator) { return cluster.has_origin(locator); });
        RelationNames names({&stored.cluster.value()});
        forget_unfinished_files(report, names);
        if (is_first) {
            first_end_ = cluster.end();
            families_.emplace(stored.cluster.value());
        }
        for (const Subject& subject : report.subjects) {
            if (subject.locator && !passes_.of(*subject.locator).is_exact()) {
                names_[*subject.locator] = names.name_of(*subject.locator).value_or(subject.path);
            }
        }
        return report;
    }

    std::vector<Family> families_in_doubt(const OnlineReport& report) {
        std::set<Family> families;
        for (const auto& [locator, subject] : report.relations()) {
            if (subject.findings.count != 0 || !passes_.of(locator).is_exact()) {
                families.insert(families_.value().family_of(locator));
            }
        }
        return {families.begin(), families.end()};
    }

    static bool has_findings(const Family& family, const OnlineReport& report) {
        return std::ranges::any_of(family, [&](const Locator& locator) {
            const Subject* subject = report.find(locator);
            return subject != nullptr && subject->findings.count != 0;
        });
    }

    /// Takes a later pass's result for a family, and returns whether it needs no more passes.
    bool take(const Family& family, OnlineReport& later, OnlineReport& report) {
        // From the second pass on every finding is true, even if a later pass skips its page.
        const bool keeps_earlier =
            passes_.count() > 2 && has_findings(family, report) && !has_findings(family, later);
        bool is_exact = true;
        std::vector<Locator> unfinished;
        for (const Locator& locator : family) {
            is_exact = is_exact && passes_.of(locator).is_exact();
            if (passes_.of(locator).wants_another_pass()) {
                unfinished.push_back(locator);
            }
            if (!keeps_earlier) {
                report.replace(locator, later);
            }
        }
        const std::size_t most =
            has_findings(family, report) ? most_passes_with_findings : most_passes;
        if (!is_exact && passes_.count() < (unfinished.empty() ? usual_passes : most)) {
            return false;
        }
        unfinished_.insert(unfinished.begin(), unfinished.end());
        for (const Locator& locator : family) {
            if (passes_.of(locator).had_only_partial_walks()) {
                unfinished_.insert(locator);
            }
        }
        return true;
    }

    void add_notes(FindingReport& report) const {
        if (passes_.changed_pages() != 0) {
            report.notes.push_back(
                fmt::format("it took {} passes, because the server changed {} meanwhile",
                            passes_.count(), counted(passes_.changed_pages(), "page")));
        }
        for (const Locator& locator : unfinished_) {
            report.unchecked.push_back(
                fmt::format("{}: some of its pages, because too many kept changing or looked wrong",
                            names_.at(locator)));
        }
    }

    FileSystem& fs_;
    const std::string& root_;
    const WalLocation& archive_;
    const ReportOptions& options_;
    WorkerPool& pool_;
    OnlinePasses passes_;
    std::optional<RelationFamilies> families_;
    Lsn first_end_{};
    std::map<Locator, std::string> names_;  ///< Of the relations that a pass did not see whole.
    std::set<Locator> unfinished_;
};

class OnlineComparison {
public:
    OnlineComparison(FileSystem& fs, std::array<std::string, 2> roots, const WalLocation& archive,
                     const ReportOptions& options, WorkerPool& pool)
        : fs_(fs), roots_(std::move(roots)), archive_(archive), options_(options), pool_(pool) {}

    FindingReport run() {
        OnlineReport report(retry_after_recycling([&] { return run_pass(nullptr); }));
        // Twice, because a primary may write a map or a status before the WAL that changed it.
        for (int round = 0; round < 2 && report.has_findings(); ++round) {
            Suspects suspects;
            for (const auto& [locator, subject] : report.relations()) {
                if (subject.findings.count != 0) {
                    suspects[locator] = blocks_of(subject.findings);
                }
            }
            OnlineReport later(retry_after_recycling([&] { return run_pass(&suspects); }));
            report.forget_parts();
            report.add_parts_of(later);
            for (const auto& [locator, blocks] : suspects) {
                report.replace(locator, later);
            }
        }
        return std::move(report).finish(first_end_, options_.limit);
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

    FindingReport run_pass(const Suspects* suspects) {
        std::set<Locator> relations;
        if (suspects != nullptr) {
            for (const auto& [locator, blocks] : *suspects) {
                relations.insert(locator);
            }
        }
        LiveCluster a(fs_, roots_[0], relations, options_.memory / 2, pool_);
        LiveCluster b(fs_, roots_[1], relations, options_.memory / 2, pool_);
        ReportOptions options = options_;
        options.is_recovered = true;
        PageFilter takes_page;
        if (suspects != nullptr) {
            for (const auto& [locator, blocks] : *suspects) {
                a.pin_pages(locator, blocks);
                b.pin_pages(locator, blocks);
            }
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
            if (std::ranges::any_of(in_a.relations,
                                    [](const auto& entry) { return entry.second.is_unlogged(); })) {
                report.unchecked.emplace_back("unlogged tables, for which there is no WAL");
            }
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
