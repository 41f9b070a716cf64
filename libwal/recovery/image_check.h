// Compares the pages that redo builds with the images that wal_consistency_checking logged.
#pragma once

#include <atomic>
#include <mutex>

#include "heapfile/compare/page_diff.h"
#include "libwal/log/record.h"

namespace walkit {

struct ImageFinding {
    Lsn lsn{};
    std::string record_type;  ///< "Btree/SPLIT_L".
    PageId page;
    std::vector<PageDifference> differences;  ///< `a` is what redo built and `b` what was logged.
};

class ImageChecker {
public:
    static constexpr std::size_t max_findings = 20;
    static constexpr std::size_t max_differences = 10;

    /// Any threads may call this at once.
    void check(const Record& record, const BlockRef& ref, PageView built, PageView logged);

    std::uint64_t checked() const { return checked_; }
    std::uint64_t differing() const { return differing_; }
    /// The earliest, in log order, and only the first for each page: a page that has gone wrong
    /// stays wrong in the images after it.
    const std::vector<ImageFinding>& findings() const { return findings_; }

    void describe(TextBuffer& out) const;
    /// The fields of an open object.
    void write_fields(JsonWriter& json) const;

private:
    void keep(ImageFinding finding);

    std::atomic<std::uint64_t> checked_ = 0;
    std::mutex mutex_;
    std::uint64_t differing_ = 0;
    std::vector<ImageFinding> findings_;
};

}  // namespace walkit
