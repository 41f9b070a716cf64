#include "heapfile/inspect/survey.h"

#include <algorithm>

#include "heapfile/heap/visibility_map.h"
#include "heapfile/io/files.h"

namespace walkit {

void BlockSurvey::add_file(std::size_t subject, Fork fork, std::uint32_t segment,
                           std::uint32_t blocks) {
    constexpr std::uint32_t span_blocks = 1024;
    for (std::uint32_t first = 0; first < blocks; first += span_blocks) {
        spans_.push_back({subject, fork, segment, first, std::min(span_blocks, blocks - first)});
    }
}

void BlockSurvey::run(FindingReport& report, std::size_t limit, WorkerPool& pool,
                      const Visit& visit) const {
    // Trimming between batches keeps memory flat when everything differs.
    const std::size_t batch_size =
        std::clamp<std::size_t>(1'000'000 / limit, 4 * pool.size(), 256 * pool.size());
    report.share_out(limit);
    for (std::span<const BlockSpan> left = spans_; !left.empty();) {
        const auto batch = left.first(std::min(batch_size, left.size()));
        left = left.subspan(batch.size());
        std::vector<Findings> found(batch.size());
        pool.run(batch.size(), [&](std::size_t task, std::size_t worker) {
            found[task].quota = report.subjects[batch[task].subject].findings.room();
            visit(batch[task], found[task], worker);
        });
        bool has_news = false;
        for (std::size_t task = 0; task < batch.size(); ++task) {
            has_news = has_news || !found[task].listed.empty();
            report.subjects[batch[task].subject].findings.absorb(std::move(found[task]));
            report.pages_read += batch[task].count;
        }
        if (has_news) {
            report.share_out(limit);
        }
    }
    for (Subject& subject : report.subjects) {
        subject.findings.settle_blocks();
    }
}

void BlockSpanReader::start(FileSystem& fs, const MeasuredFile* file, const BlockSpan& span) {
    file_ = file != nullptr ? fs.open(file->path, OpenMode::read) : nullptr;
    blocks_ = span;
    buffered_from_.reset();
}

PageView BlockSpanReader::page(std::uint32_t index) {
    const std::uint32_t from = index - index % buffered_pages;
    if (buffered_from_ != from) {
        const MutableBytes bytes(reinterpret_cast<Byte*>(buffer_.data()),
                                 std::min(buffered_pages, blocks_.count - from) * page_size);
        const std::size_t size =
            file_ ? file_->read(std::uint64_t{blocks_.first + from} * page_size, bytes) : 0;
        std::fill(bytes.begin() + static_cast<std::ptrdiff_t>(size), bytes.end(), Byte{0});
        buffered_from_ = from;
    }
    return buffer_[index - from].page();
}

void check_file_sizes(const StoredFork& stored, Fork fork, bool is_whole, std::string_view side,
                      Findings& findings) {
    constexpr std::uint64_t full_size = std::uint64_t{blocks_per_segment} * page_size;
    for (const auto& [segment, file] : stored.segments) {
        const auto note = [&, &name = file.path](const std::string& fault) {
            findings.add({.problem = Problem::damaged_file,
                          .fork = fork,
                          .detail = fmt::format(R"({}"{}" {})", side, base_name(name), fault)});
        };
        if (file.size % page_size != 0) {
            note(fmt::format("has {} bytes, which is not a whole number of pages", file.size));
        }
        if (is_whole && file.size > full_size) {
            note(fmt::format("has {} bytes, and the server refuses a file of more than 1 GB",
                             file.size));
        }
        if (is_whole && segment != 0 && file.size != 0) {
            const MeasuredFile* before = stored.find(segment - 1);
            if (before == nullptr || before->size != full_size) {
                note("does not follow a file of 1 GB, so the server cannot reach its blocks");
            }
        }
    }
}

void paint_states(FileSystem& fs, const StoredFork& map, Subject& subject) {
    if (subject.is_missing) {
        subject.states.assign(subject.block_count, BlockState::missing);
        return;
    }
    subject.states.assign(subject.block_count, BlockState::plain);
    PageBuffer buffer;
    for (std::uint32_t block = 0; map.exists() && block < subject.block_count; ++block) {
        if (block % heap_blocks_per_visibility_page == 0) {
            map.read(fs, visibility_map_block(BlockNumber{block}), buffer.page());
        }
        const std::uint8_t bits = visibility_bits(buffer.page(), BlockNumber{block});
        if (bits != 0) {
            subject.states[block] =
                bits == visibility_bit::all_visible ? BlockState::visible : BlockState::frozen;
        }
    }
    for (const auto& [block, state] : subject.findings.blocks) {
        if (raw(block) < subject.block_count) {
            subject.states[raw(block)] = state;
        }
    }
}

}  // namespace walkit
