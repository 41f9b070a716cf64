// What comparing and checking share: cutting files into spans, and reading those in parallel.
#pragma once

#include <functional>

#include "heapfile/base/worker_pool.h"
#include "heapfile/inspect/report.h"
#include "heapfile/inspect/stored_relations.h"

namespace walkit {

/// Some blocks of one file of a subject.
struct BlockSpan {
    std::size_t subject;
    Fork fork;
    std::uint32_t segment;
    std::uint32_t first;  ///< Counted from the start of the file.
    std::uint32_t count;

    BlockNumber block(std::uint32_t index) const {
        return BlockNumber{segment * blocks_per_segment + first + index};
    }
};

class BlockSurvey {
public:
    using Visit = std::function<void(const BlockSpan&, Findings&, std::size_t worker)>;

    void add_file(std::size_t subject, Fork fork, std::uint32_t segment, std::uint32_t blocks);

    /// Adds the findings to the report's subjects, in block order whatever the number of workers,
    /// and leaves at most `limit` listed.
    void run(FindingReport& report, std::size_t limit, WorkerPool& pool, const Visit& visit) const;

private:
    std::vector<BlockSpan> spans_;
};

/// Reads spans through a buffer small enough to stay in the processor's cache.
class BlockSpanReader {
public:
    /// A null file, like the end of any, reads as zeros.
    void start(FileSystem& fs, const MeasuredFile* file, const BlockSpan& span);
    /// `index` counts from the start of the span. The view lasts until the next call.
    PageView page(std::uint32_t index);

private:
    static constexpr std::uint32_t buffered_pages = 16;

    std::vector<PageBuffer> buffer_{buffered_pages};
    std::unique_ptr<File> file_;
    BlockSpan blocks_{};
    std::optional<std::uint32_t> buffered_from_;
};

/// Notes files that end within a block and, if the fork should be whole, gaps between its files.
/// `side` opens each message.
void check_file_sizes(const StoredFork& stored, Fork fork, bool is_whole, std::string_view side,
                      Findings& findings);

/// Gives the subject a state for each block, from the visibility map, and then from its findings.
void paint_states(FileSystem& fs, const StoredFork& map, Subject& subject);

}  // namespace walkit
