#include "heapfile/check/index_findings.h"

#include <algorithm>

namespace walkit {
namespace {

/// An index whose own pages and structure are sound.
struct SoundIndex {
    CheckedRelation* checked;
    bool has_every_row;
    std::vector<const IndexFault*> mismatches;
    const IndexFault* past_heap = nullptr;
    const IndexFault* duplicates = nullptr;
};

class VerdictReport {
public:
    VerdictReport(const CheckedTable& part, const std::function<HitRows()>& hit_rows)
        : part_(&part), table_(part.table), hit_rows_(&hit_rows) {}

    void take(const IndexVerdict& verdict, std::span<const IndexDefinition> definitions) {
        const auto found =
            std::ranges::find(part_->indexes, verdict.index, &CheckedRelation::relation);
        if (found == part_->indexes.end() || (*found)->is_abandoned) {
            return;
        }
        CheckedRelation& index = **found;
        if (report_damage(index, verdict)) {
            return;
        }
        index.unchecked.insert(index.unchecked.end(), verdict.unchecked.begin(),
                               verdict.unchecked.end());
        const IndexDefinition& definition =
            *std::ranges::find(definitions, verdict.index, &IndexDefinition::relation);
        SoundIndex sound{&index, definition.method() == access_method::btree &&
                                     definition.is_valid && !definition.is_partial()};
        for (const IndexFault& fault : verdict.faults) {
            if (fault.kind == IndexFault::Kind::entries_past_heap) {
                sound.past_heap = &fault;
            } else if (fault.kind == IndexFault::Kind::duplicate_rows) {
                sound.duplicates = &fault;
            } else if (fault.kind != IndexFault::Kind::entries_to_nothing ||
                       !points_at_zeros(fault)) {
                sound.mismatches.push_back(&fault);
            }
        }
        evidence_.is_complete = evidence_.is_complete || sound.has_every_row;
        sound_.push_back(std::move(sound));
    }

    IndexEvidence finish(bool was_table_longer) && {
        const bool all_reach_further = std::ranges::all_of(sound_, [](const SoundIndex& index) {
            return index.mismatches.empty() && (index.past_heap != nullptr || !index.has_every_row);
        });
        for (SoundIndex& index : sound_) {
            if (index.past_heap == nullptr) {
                continue;
            }
            if (table_->is_cut_off || was_table_longer || all_reach_further) {
                evidence_.has_entries_past_end = true;
            } else {
                index.mismatches.push_back(index.past_heap);
            }
        }
        report_mismatches();
        return std::move(evidence_);
    }

private:
    void add_rows(Finding& finding, const IndexFault& fault) const {
        if (!fault.rows.empty()) {
            (*hit_rows_)().add(finding, fault.rows, fault.count);
        }
    }

    /// A damaged index is not used to judge its table.
    bool report_damage(CheckedRelation& index, const IndexVerdict& verdict) const {
        Findings& findings = index.subject.findings;
        const bool is_known =
            index.harm.whole_forks.at(raw(Fork::main)) || !findings.blocks.empty();
        bool is_damaged = is_known;
        for (const IndexFault& fault : verdict.faults) {
            if (fault.kind != IndexFault::Kind::structure &&
                fault.kind != IndexFault::Kind::unreadable_page) {
                continue;
            }
            if (!is_damaged) {
                Finding finding{.problem = Problem::damaged_index,
                                .block = fault.block,
                                .item = fault.item,
                                .detail = fault.detail};
                add_rows(finding, fault);
                index.add_fork_finding(std::move(finding));
            } else if (!findings.listed.empty()) {
                add_rows(findings.listed.front(), fault);
            }
            is_damaged = true;
        }
        return is_damaged;
    }

    /// Whether pages of zeros explain all of the fault.
    bool points_at_zeros(const IndexFault& fault) {
        std::size_t zeros = 0;
        for (const BlockNumber block : fault.heap_blocks) {
            if (table_->zero_pages.contains(block)) {
                evidence_.entered_blocks.insert(block);
                ++zeros;
            }
        }
        return zeros != 0 && zeros == fault.heap_blocks.size();
    }

    Finding mismatch_of(const SoundIndex& index) const {
        Finding finding{.problem = Problem::index_mismatch};
        for (const IndexFault* fault : index.mismatches) {
            finding.detail += (finding.detail.empty() ? "" : "; ") + fault->detail;
            add_rows(finding, *fault);
        }
        return finding;
    }

    void report_mismatches() const {
        const auto disagrees = [](const SoundIndex& index) { return !index.mismatches.empty(); };
        const auto disagreeing = static_cast<std::size_t>(std::ranges::count_if(sound_, disagrees));
        const bool table_has_support = std::ranges::any_of(sound_, [&](const SoundIndex& index) {
            return index.has_every_row && !disagrees(index);
        });
        if (disagreeing > 1 && !table_has_support) {
            const SoundIndex& first = *std::ranges::find_if(sound_, disagrees);
            Finding finding = mismatch_of(first);
            const IndexFault& fault = *first.mismatches.front();
            if (!fault.heap_blocks.empty() || !fault.rows.empty()) {
                finding.block =
                    fault.rows.empty() ? fault.heap_blocks.front() : fault.rows.front().block;
            }
            finding.detail = fmt::format(
                "the table disagrees with {} of its indexes; in {}: {}", disagreeing,
                quote_identifier(first.checked->relation->name.relation), finding.detail);
            table_->add_fork_finding(std::move(finding));
            return;
        }
        bool& is_table_suspect = table_->harm.whole_forks.at(raw(Fork::main));
        for (const SoundIndex& index : sound_) {
            if (disagrees(index)) {
                index.checked->add_fork_finding(mismatch_of(index));
                is_table_suspect = is_table_suspect || !table_has_support;
            }
            if (index.duplicates != nullptr) {
                Finding finding{.problem = Problem::duplicate_key,
                                .detail = index.duplicates->detail};
                add_rows(finding, *index.duplicates);
                index.checked->add_fork_finding(std::move(finding));
                is_table_suspect = true;
            }
        }
    }

    const CheckedTable* part_;
    CheckedRelation* table_;
    const std::function<HitRows()>* hit_rows_;
    std::vector<SoundIndex> sound_;
    IndexEvidence evidence_;
};

}  // namespace

IndexEvidence report_index_verdicts(std::span<const IndexVerdict> verdicts,
                                    const CheckedTable& part,
                                    std::span<const IndexDefinition> definitions,
                                    bool was_table_longer,
                                    const std::function<HitRows()>& hit_rows) {
    VerdictReport report(part, hit_rows);
    for (const IndexVerdict& verdict : verdicts) {
        report.take(verdict, definitions);
    }
    return std::move(report).finish(was_table_longer);
}

}  // namespace walkit
