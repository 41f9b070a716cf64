#include "heapfile/inspect/report.h"

#include <algorithm>
#include <array>
#include <utility>

#include "heapfile/base/text_buffer.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/catalog/qualified_name.h"

namespace walkit {

std::string_view problem_name(Problem problem) {
    static constexpr std::array<std::string_view, 20> names{"differs",
                                                            "missing_file",
                                                            "damaged_file",
                                                            "damaged_page",
                                                            "wrong_hint",
                                                            "lsn_beyond_wal",
                                                            "lost_page",
                                                            "damaged_row",
                                                            "broken_chain",
                                                            "xid_out_of_range",
                                                            "broken_toast",
                                                            "damaged_index",
                                                            "index_mismatch",
                                                            "duplicate_key",
                                                            "damaged_catalog",
                                                            "visible_without_flag",
                                                            "frozen_without_visible",
                                                            "tuple_not_visible",
                                                            "tuple_not_frozen",
                                                            "bits_beyond_heap"};
    return names.at(raw(problem));
}

std::string place_of(const Finding& finding) {
    std::string text;
    const auto add = [&text](std::string_view separator, std::string_view part) {
        text.append(text.empty() ? "" : separator).append(part);
    };
    if (finding.heap_block) {
        text = fmt::format("heap block {}", *finding.heap_block);
    } else {
        if (finding.fork != Fork::main) {
            text = fork_name(finding.fork);
        }
        if (finding.block && finding.last_block > finding.block) {
            add(" ", fmt::format("blocks {} to {}", *finding.block, *finding.last_block));
        } else if (finding.block) {
            add(" ", fmt::format("block {}", *finding.block));
        }
    }
    if (finding.item != 0) {
        add(", ", fmt::format("item {}", finding.item));
    }
    if (!finding.field.empty() && !finding.heap_block) {
        add(", ", finding.field);
    }
    return text;
}

std::string to_string(const Finding& finding) {
    std::string text = place_of(finding);
    text += text.empty() ? "" : ": ";
    text += finding.field.empty() ? finding.detail : fmt::format("{} / {}", finding.a, finding.b);
    return finding.repaired ? text + " (repaired)" : text;
}

std::string to_string(const Blame& blame) {
    std::string text =
        fmt::format("{} by {} at {}",
                    blame.role == Blame::Role::should_have_cleared ? "should have been cleared"
                                                                   : "last changed",
                    blame.type, blame.lsn);
    if (blame.xid != Xid::invalid) {
        text += fmt::format(", xid {}", blame.xid);
    }
    if (blame.outcome != Blame::Outcome::unknown) {
        text += fmt::format(", {} {}",
                            blame.outcome == Blame::Outcome::committed ? "committed" : "aborted",
                            blame.end_time);
    }
    return text;
}

std::string to_string(const ShownRow& row) {
    TextBuffer text;
    std::string_view separator = ": ";
    text.put(row.label);
    for (const auto& [column, value] : row.values) {
        text.put(std::exchange(separator, ", "), quote_identifier(column), '=');
        if (!value) {
            text.put("NULL");
        } else if (!value->empty() &&
                   value->find_first_not_of("-.0123456789") == std::string::npos) {
            text.put(*value);
        } else {
            text.put('\'');
            for (const char character : *value) {
                text.put(std::string(character == '\'' ? 2 : 1, character));
            }
            text.put('\'');
        }
    }
    return std::string(text.view());
}

void Findings::add(Finding finding) {
    ++count;
    if (const std::optional<BlockNumber> first = finding.main_block()) {
        const BlockState state = finding.problem == Problem::differs ? BlockState::differing
                                 : is_repairable(finding.problem)    ? BlockState::wrong_bits
                                                                     : BlockState::damaged;
        for (std::uint64_t block = raw(*first); block <= raw(finding.last_block.value_or(*first));
             ++block) {
            const std::pair entry(static_cast<BlockNumber>(block), state);
            if (blocks.empty() || blocks.back() != entry) {
                blocks.push_back(entry);
            }
        }
    }
    if (listed.size() < quota) {
        listed.push_back(std::move(finding));
    }
}

void Findings::absorb(Findings&& later) {
    count += later.count;
    blocks.insert(blocks.end(), later.blocks.begin(), later.blocks.end());
    for (Finding& finding : later.listed) {
        if (listed.size() < quota) {
            listed.push_back(std::move(finding));
        }
    }
}

void Findings::settle_blocks() {
    std::sort(blocks.begin(), blocks.end(), [](const auto& left, const auto& right) {
        return std::pair(left.first, right.second) < std::pair(right.first, left.second);
    });
    const auto same_block = [](const auto& left, const auto& right) {
        return left.first == right.first;
    };
    blocks.erase(std::unique(blocks.begin(), blocks.end(), same_block), blocks.end());
}

std::uint64_t FindingReport::finding_count() const {
    std::uint64_t total = 0;
    for (const Subject& subject : subjects) {
        total += subject.findings.count;
    }
    return total;
}

void FindingReport::share_out(std::size_t limit) {
    std::vector<std::size_t> lengths;
    for (const Subject& subject : subjects) {
        lengths.push_back(subject.findings.listed.size());
    }
    std::sort(lengths.begin(), lengths.end());
    std::size_t quota = limit;
    std::size_t left = limit;
    for (std::size_t index = 0; index < lengths.size(); ++index) {
        const std::size_t share = left / (lengths.size() - index);
        if (lengths[index] > share) {
            quota = std::max<std::size_t>(share, 1);
            break;
        }
        left -= lengths[index];
    }
    left = limit;
    for (Subject& subject : subjects) {
        std::vector<Finding>& listed = subject.findings.listed;
        subject.findings.quota = std::min(quota, left);
        if (subject.findings.quota < listed.size()) {
            listed.resize(subject.findings.quota);
            listed.shrink_to_fit();
        }
        left -= listed.size();
    }
}

std::string FindingReport::verdict() const {
    const std::string_view noun = mode == Mode::compare ? "difference" : "finding";
    const std::uint64_t total = finding_count();
    std::string text = total == 0 ? fmt::format("no {}s", noun) : counted(total, noun);
    if (total != 0 && subjects.size() > 1) {
        const auto affected =
            std::count_if(subjects.begin(), subjects.end(),
                          [](const Subject& subject) { return subject.findings.count != 0; });
        text += " in " + counted(affected, "relation");
    }
    if (total != 0 && mode == Mode::repair) {
        text += fmt::format(", {} repaired", repaired);
    }
    text += "; " + counted(pages_read, "page");
    if (is_complete) {
        text += " and " + counted(rows_read, "row");
    }
    text += mode == Mode::compare ? " compared" : " checked";
    return unchecked.empty() ? text : text + ", but not everything";
}

}  // namespace walkit
