// What a Report holds, while it is being put together.
#pragma once

#include <wal/check.h>

#include "heapfile/inspect/report.h"

namespace wal {

inline constexpr std::size_t most_listed_findings = 100'000;

struct FindingContent {
    std::string subject;
    std::string_view problem;
    std::string text;
    std::optional<Relation> relation;
    std::optional<Fork> fork;
    std::optional<std::uint32_t> block;
};

struct ReportContent {
    std::uint64_t finding_count = 0;
    std::vector<FindingContent> findings;
    std::vector<std::string> unchecked;
    std::vector<std::string> notes;
    std::string summary;

    /// Adds what it says, and takes its verdict for the summary.
    void add(const walkit::FindingReport& report);
};

Report published(ReportContent content);
Report published(const walkit::FindingReport& report);

}  // namespace wal
