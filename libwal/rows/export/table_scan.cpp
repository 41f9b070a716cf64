#include "libwal/rows/export/table_scan.h"

#include <algorithm>
#include <deque>

#include "heapfile/base/interrupt.h"
#include "heapfile/base/turns.h"
#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/page/checksum.h"
#include "libwal/rows/export/row_printer.h"

namespace walkit {
namespace {

constexpr std::uint32_t scanned_blocks_per_task = 32;
/// TOAST can make a few pages' rows any size, so a task that has this much waits for its turn.
constexpr std::size_t most_unwritten_bytes = 1 << 20;

enum class ScanStep : std::uint8_t { write };

struct alignas(64) ScanWorker {
    ScanWorker(const ExportTable& table, const ScanSetting& setting)
        : judge(setting.directory), printer(table, setting.request) {}

    RowJudge judge;
    RowPrinter printer;
    ByteVector pages;
    TextBuffer out;
    std::vector<std::uint32_t> blank_blocks;
    std::uint64_t rows = 0;
    std::uint64_t skipped_rows = 0;
    std::uint64_t skipped_pages = 0;
    std::uint64_t undecided_rows = 0;
};

class PartScan {
public:
    PartScan(const ExportTable& table, const ExportPart& part, const ScanSetting& setting,
             std::deque<ScanWorker>& workers, const std::function<void(std::string_view)>& write)
        : table_(table),
          part_(part),
          setting_(setting),
          workers_(workers),
          write_(write),
          has_checksums_(setting.directory.control().has_checksums),
          file_(setting.files, part.path, has_checksums_, Access::read_only) {}

    void run() {
        blocks_ = file_.block_count();
        check_files();
        if (part_.toast_path) {
            toast_.emplace(setting_.files, *part_.toast_path, has_checksums_, setting_.space,
                           setting_.pool);
            if (is_too_new(toast_->newest_lsn())) {
                meet(too_new_error(*part_.toast_path, toast_->newest_lsn()),
                     "its values were taken");
            }
        }
        readers_.assign(workers_.size(), ToastReader(toast_ ? &*toast_ : nullptr));
        setting_.pool.run(
            (std::size_t{blocks_} + scanned_blocks_per_task - 1) / scanned_blocks_per_task,
            [&](std::size_t task, std::size_t worker) {
                try {
                    run_task(task, worker);
                } catch (...) {
                    turns_.fail(task, std::current_exception());
                    throw;
                }
            });
        report_blank_blocks();
    }

private:
    /// The server extends a table by many pages at once, so those at its end are no sign of harm.
    void report_blank_blocks() const {
        std::vector<std::uint32_t> blanks;
        for (ScanWorker& worker : workers_) {
            blanks.insert(blanks.end(), worker.blank_blocks.begin(), worker.blank_blocks.end());
            worker.blank_blocks.clear();
        }
        std::ranges::sort(blanks);
        for (std::size_t first = 0, end = 1; first < blanks.size(); ++end) {
            if (end < blanks.size() && blanks[end] == blanks[end - 1] + 1) {
                continue;
            }
            const std::string zeros =
                fmt::format(R"("{}" has {} of zeros from block {} on)", part_.path,
                            counted(end - first, "page"), blanks[first]);
            if (blanks[end - 1] + 1 == blocks_ && blanks[first] > 0) {
                setting_.request.note(zeros + "; at the end of a table these are usually unused");
            } else {
                setting_.shortfalls.add(zeros + "; any rows that were there are lost");
            }
            first = end;
        }
    }

    /// Salvage goes on, and says what it did about it.
    void meet(const DataError& error, std::string_view action) const {
        if (!setting_.request.salvage) {
            throw DataError("{}; --salvage takes the rows that can be read", error.what());
        }
        setting_.shortfalls.add(fmt::format("{}; {}", error.what(), action));
    }

    bool is_too_new(Lsn lsn) const { return part_.is_logged && lsn > setting_.end; }
    DataError too_new_error(const std::string& place, Lsn lsn) const {
        return DataError(
            R"("{}" was changed at {}, after {}, where the WAL that was read ends: WAL is )"
            "missing, or the file is of a later time than the rest",
            place, lsn, setting_.end);
    }

    void check_files() {
        if (!file_.exists()) {
            meet(DataError(R"("{}" is missing)", part_.path), "its rows are lost");
            return;
        }
        const std::uint32_t last = blocks_ / blocks_per_segment;
        const auto size_of = [&](std::uint32_t segment) {
            const std::optional<FileStatus> status = setting_.files.status(
                segment == 0 ? part_.path : fmt::format("{}.{}", part_.path, segment),
                Links::follow);
            return status ? status->size : 0;
        };
        if (size_of(last) % page_size != 0) {
            meet(DataError(R"("{}" is cut off inside block {})", part_.path, blocks_),
                 "the rest is lost");
        }
        // The server stops at the first short file, as if the others held nothing.
        for (std::uint32_t segment = last + 1; size_of(segment) > 0; ++segment) {
            meet(DataError(R"("{}" lacks blocks from {} on, although "{}.{}" follows)", part_.path,
                           blocks_, part_.path, segment),
                 "the later files were read");
            blocks_ = segment * blocks_per_segment +
                      static_cast<std::uint32_t>(size_of(segment) / page_size);
        }
    }

    void run_task(std::size_t task, std::size_t number) {
        if (interrupted()) {
            throw Error("interrupted");
        }
        ScanWorker& worker = workers_[number];
        const auto first = static_cast<std::uint32_t>(task * scanned_blocks_per_task);
        const std::uint32_t count = std::min(scanned_blocks_per_task, blocks_ - first);
        worker.pages.resize(count * page_size);
        const std::size_t present = file_.read_pages(BlockNumber{first}, worker.pages);
        worker.out.clear();
        for (std::uint32_t index = 0; index < present; ++index) {
            const PageView page(&worker.pages[index * page_size]);
            if (!is_readable(page, BlockNumber{first + index}, worker)) {
                continue;
            }
            for (OffsetNumber offset = 1; offset <= page.item_count(); ++offset) {
                take_item(page, {BlockNumber{first + index}, offset}, worker, readers_[number]);
                if (worker.out.size() > most_unwritten_bytes && !write_in_turn(task, worker))
                    [[unlikely]] {
                    return;
                }
            }
        }
        if (write_in_turn(task, worker)) {
            if (setting_.request.progress) {
                setting_.request.progress(table_.title(), std::uint64_t{first + count} * page_size,
                                          std::uint64_t{blocks_} * page_size);
            }
            turns_.pass(ScanStep::write);
        }
    }

    /// False if an earlier task has failed.
    bool write_in_turn(std::size_t task, ScanWorker& worker) {
        if (!turns_.wait(ScanStep::write, task)) {
            return false;
        }
        write_(worker.out.view());
        worker.out.clear();
        return true;
    }

    std::string why_lost(BlockNumber block) const {
        if (setting_.lost_pages != nullptr && part_.locator) {
            const auto found = setting_.lost_pages->find({*part_.locator, Fork::main, block});
            if (found != setting_.lost_pages->end()) {
                return "redo could not bring it forward: " + found->second;
            }
        }
        return "the page is ruined";
    }

    bool is_readable(PageView page, BlockNumber block, ScanWorker& worker) const {
        std::optional<std::string> fault = find_page_fault(page, block, has_checksums_);
        if (!fault && !page.is_new() && page.special() != page_size) {
            fault = "it is not a page of a table";
        }
        if (fault) [[unlikely]] {
            const bool has_rows = page.has_sound_bounds() && page.special() == page_size;
            worker.skipped_pages += has_rows ? 0 : 1;
            meet(
                DataError(R"("{}", block {}: {})", part_.path, block,
                          is_lost_page(page) ? why_lost(block) : *fault),
                has_rows ? "its rows were taken, but their values may be wrong" : "it was skipped");
            return has_rows;
        }
        if (page.is_new() && setting_.request.salvage) [[unlikely]] {
            worker.blank_blocks.push_back(raw(block));
        }
        if (is_too_new(page.lsn())) [[unlikely]] {
            meet(too_new_error(part_.path, page.lsn()), "its rows were taken");
        }
        return !page.is_new();
    }

    bool is_wanted(TupleView tuple, ScanWorker& worker) const {
        using Step = RowFate::Step;
        const RowFate fate = worker.judge.fate_of(tuple);
        const bool deleted = setting_.request.deleted;
        if (fate.is_unknown()) [[unlikely]] {
            const LostStatus lost = worker.judge.why_unknown(tuple);
            if (!setting_.request.salvage) {
                throw DataError("whether the row counts cannot be told, because {}",
                                to_string(lost));
            }
            setting_.shortfalls.add(
                part_.locator ? assumed_commit(lost)
                              : "assumed that transactions committed, where hint bits do not say");
            return is_live_if_committed(fate) != deleted;
        }
        if (!setting_.knows_outcomes && (fate.inserted == Step::open || fate.removed == Step::open))
            [[unlikely]] {
            ++worker.undecided_rows;
        }
        return deleted ? fate.inserted >= Step::done && fate.removed == Step::done : fate.is_live();
    }

    void take_item(PageView page, ItemPointer place, ScanWorker& worker, ToastReader& toast) const {
        const std::size_t line_start = worker.out.size();
        try {
            const LinePointer pointer = page.line_pointer(place.offset);
            if (pointer.state != ItemState::normal) {
                return;
            }
            if (pointer.offset < page.upper()) [[unlikely]] {
                throw DataError("its tuple lies in the page's free space");
            }
            const TupleView tuple(page.slice(pointer.offset, pointer.length));
            if (is_wanted(tuple, worker)) {
                worker.printer.put_row(tuple, part_, toast, worker.out);
                ++worker.rows;
            }
        } catch (DataError& error) {
            worker.out.truncate(line_start);
            ++worker.skipped_rows;
            error.add_context(
                fmt::format(R"("{}", block {}, item {})", part_.path, place.block, place.offset));
            if (setting_.request
                    .deleted) {  // VACUUM takes a dead row's TOAST values in its own time.
                setting_.shortfalls.add(fmt::format("{}; the row was skipped", error.what()));
            } else {
                meet(error, "the row was skipped");
            }
        }
    }

    const ExportTable& table_;
    const ExportPart& part_;
    const ScanSetting& setting_;
    std::deque<ScanWorker>& workers_;
    const std::function<void(std::string_view)>& write_;
    bool has_checksums_;
    ForkFile file_;
    std::uint32_t blocks_ = 0;
    std::optional<ToastDirectory> toast_;
    std::vector<ToastReader> readers_;
    Turns<ScanStep> turns_;
};

}  // namespace

std::uint64_t scan_table(const ExportTable& table, const ScanSetting& setting,
                         const std::function<void(std::string_view)>& write) {
    std::deque<ScanWorker> workers;
    for (std::size_t index = 0; index < setting.pool.size(); ++index) {
        workers.emplace_back(table, setting);
    }
    if (setting.request.header) {
        workers.front().printer.put_header(workers.front().out);
        write(workers.front().out.view());
    }
    for (const ExportPart& part : table.parts) {
        PartScan(table, part, setting, workers, write).run();
    }
    const auto total = [&](std::uint64_t ScanWorker::*count) {
        std::uint64_t sum = 0;
        for (const ScanWorker& worker : workers) {
            sum += worker.*count;
        }
        return sum;
    };
    if (const std::uint64_t undecided = total(&ScanWorker::undecided_rows); undecided > 0) {
        setting.shortfalls.add_total(
            fmt::format("{}: {} had an insert or delete whose end only the WAL could tell; assumed "
                        "that those did not commit",
                        table.title(), counted(undecided, "row version")));
    }
    if (total(&ScanWorker::skipped_rows) + total(&ScanWorker::skipped_pages) > 0) {
        setting.shortfalls.add_total(
            fmt::format("{}: took {}, and skipped {} and {}", table.title(),
                        counted(total(&ScanWorker::rows), "row"),
                        counted(total(&ScanWorker::skipped_rows), "row"),
                        counted(total(&ScanWorker::skipped_pages), "page")));
    }
    return total(&ScanWorker::rows);
}

}  // namespace walkit
