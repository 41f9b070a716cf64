#include "libwal/load/copy_command.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/base/turns.h"
#include "libwal/load/encode/chunk_parser.h"
#include "libwal/load/interruption.h"

namespace walkit {
namespace {

enum class Step : std::uint8_t { cut, plan, log };

/// A thread takes rows until they, their pages and their records fill about this much memory.
/// That keeps them in the processor's cache.
constexpr std::size_t thread_buffer_size = 2 << 20;
constexpr std::size_t largest_chunk_size = 256 << 10;

RowBudget row_budget(const TableWriter& writer) {
    const std::size_t spread = (100 + writer.table().fillfactor - 1) / writer.table().fillfactor;
    const std::size_t own_record = writer.logs_row_by_row() ? 96 : 0;
    return {thread_buffer_size, 2 + spread, 16 + 24 * spread + own_record};
}

/// So that the rows of a chunk seldom pass the budget, which would hold the other threads up.
std::size_t chunk_size_for(const TargetTable& table, const RowBudget& budget,
                           std::size_t line_size) {
    std::size_t row_size = line_size + RowBlock::row_header_size;
    for (const TargetColumn& column : table.columns) {
        row_size += column.type.kind == TypeKind::character
                        ? column.type.character_limit().value_or(0)
                        : column.attribute.layout.width;
    }
    const std::size_t rows = budget.total * 3 / 4 / budget.cost(row_size, 1);
    return std::clamp<std::size_t>(std::max<std::size_t>(rows, 1) * line_size, 256,
                                   largest_chunk_size);
}

class CopyRun {
public:
    CopyRun(CopyCommand command, const InputRules& rules, TableWriter& writer,
            const std::function<void(const LoadSummary&)>& progress, LoadSummary& summary)
        : reader_(std::move(command.source), std::move(command.format), rules.encoding),
          budget_(row_budget(writer)),
          layout_(read_input_layout(reader_, writer.table(), rules.encoding)),
          rules_(rules),
          writer_(writer),
          progress_(progress),
          summary_(summary),
          freeze_(command.freeze),
          rejects_(command.rejects),
          lines_before_(reader_.lines_before_chunks()) {
        reader_.set_chunk_size(
            chunk_size_for(writer.table(), budget_, reader_.typical_line_size()));
    }

    void run(WorkerPool& pool) {
        // Each thread's share of the memory that is set aside for long rows.
        long_chunk_size_ = (4 << 20) / pool.size();
        pool.run(pool.size(), [this](std::size_t, std::size_t) { work(); });
        turns_.rethrow_failure();
        if (!reader_.format().given.is_dump) {
            warn_of_likely_mistakes();
        }
    }

private:
    struct Workspace {
        explicit Workspace(const CopyRun& run)
            : parser(run.writer_.table(), run.layout_, run.reader_.format(), run.rules_,
                     run.freeze_),
              buffers(run.rules_.version) {
            if (run.rejects_ != nullptr) {
                parser.set_bad_rows_aside();
            }
        }

        ChunkParser parser;
        RowBuffers buffers;
    };

    void work() {
        Chunk chunk;
        std::unique_ptr<Workspace> workspace;
        try {
            while (reader_.read(chunk) && turns_.wait(Step::cut, chunk.number)) {
                stop_if_interrupted();
                reader_.cut(chunk);
                // Memory is bounded if only one thread at a time holds a very long row.
                const bool is_long = chunk.long_rows.size() > long_chunk_size_;
                if (!is_long) {
                    turns_.pass(Step::cut);
                }
                if (!workspace) {
                    workspace = std::make_unique<Workspace>(*this);
                }
                if (!load_chunk(chunk, *workspace)) {
                    return;
                }
                if (is_long) {
                    workspace.reset();
                    turns_.pass(Step::cut);
                }
            }
        } catch (...) {
            turns_.fail(chunk.number, std::current_exception());
        }
    }

    /// False if an earlier chunk has failed.
    bool load_chunk(const Chunk& chunk, Workspace& workspace) {
        auto& [parser, buffers] = workspace;
        parser.start(chunk.text);
        for (bool done = false; !done;) {
            const ParseOutcome outcome = parser.parse(budget_, buffers.rows);
            done = parser.at_end();

            if (!turns_.wait(Step::plan, chunk.number)) {
                return false;
            }
            accept(outcome, chunk);
            writer_.plan(buffers, done && chunk.is_last);
            if (done) {
                lines_before_ += parser.lines_passed();
                turns_.pass(Step::plan);
            }
            writer_.build(buffers);

            if (!turns_.wait(Step::log, chunk.number)) {
                return false;
            }
            writer_.log(buffers, summary_);
            summary_.input_bytes += done ? chunk.text.size() : 0;
            if (progress_) {
                progress_(summary_);
            }
            if (done) {
                turns_.pass(Step::log);
            }
            writer_.write(buffers);
        }
        return true;
    }

    /// Only now, in the order of chunks, are line numbers known.
    void accept(const ParseOutcome& outcome, const Chunk& chunk) {
        if (chunk.row_too_long) {
            throw_bad_row(0, "the row is longer than 1 GB; is a quote left open?");
        }
        if (met_end_marker_ && outcome.first_row_line) {
            throw_bad_row(*outcome.first_row_line, row_after_end_marker);
        }
        if (outcome.bad_row) {
            throw_bad_row(outcome.bad_row->line, outcome.bad_row->cause);
        }
        for (const auto& [remark, row] : outcome.rejects) {
            rejects_->add(reader_, line_number(remark.line), remark.cause, row);
        }
        if (outcome.swallowing_quote_line && !swallowing_quote_line_) {
            swallowing_quote_line_ = line_number(*outcome.swallowing_quote_line);
        }
        met_end_marker_ = met_end_marker_ || outcome.met_end_marker;
        empty_rows_ += outcome.empty_rows;
        skipped_empty_rows_ += outcome.skipped_empty_rows;
        quoted_empty_fields_ += outcome.quoted_empty_fields;
        if (outcome.padded_value && !padded_value_) {
            padded_value_ = {line_number(outcome.padded_value->line), outcome.padded_value->cause};
        }
    }

    std::uint64_t line_number(std::uint64_t line_in_chunk) const {
        return lines_before_ + line_in_chunk + 1;
    }

    /// A title aside, the rows are in all these cases those that COPY would make.
    void warn_of_likely_mistakes() {
        const auto warn = [&](std::string_view text) {
            summary_.warnings.push_back(fmt::format("{}: {}", reader_.name(), text));
        };
        std::ranges::for_each(layout_.warnings, warn);
        if (swallowing_quote_line_) {
            warn(fmt::format(
                "a quote in mid-field took in line ends, as in line {}, so that several lines "
                "became one row; set --quote '' if the file never quotes",
                *swallowing_quote_line_));
        }
        if (layout_.has_title) {
            warn(fmt::format("the header is in line {}; what stands above it was skipped",
                             reader_.lines_before_first_row() + 1));
        }
        if (layout_.starts_with_names) {
            warn("line 1 spells the column names and was loaded as a row; --header skips it");
        }
        if (layout_.header_names_nothing) {
            warn("the header names no column and was skipped; fields were loaded by position");
        }
        if (empty_rows_ > 0) {
            warn(fmt::format("lines without any value were loaded as rows: {}", empty_rows_));
        }
        if (skipped_empty_rows_ > 0) {
            warn(fmt::format("lines of nothing but separators were skipped: {}",
                             skipped_empty_rows_));
        }
        if (layout_.quotes_everything && quoted_empty_fields_ > 0) {
            warn(fmt::format("quoted empty fields were loaded as empty text, not as NULL: {}",
                             quoted_empty_fields_));
        }
        if (padded_value_) {
            warn(fmt::format("blanks around text were kept, as in line {}, {}", padded_value_->line,
                             padded_value_->cause));
        }
    }

    [[noreturn]] void throw_bad_row(std::uint64_t line_in_chunk, std::string_view cause) const {
        const std::uint64_t line = line_number(line_in_chunk);
        std::string_view hint;
        if (line == 1 && layout_.starts_with_names) {
            hint = "; this line names the columns, so add --header";
        } else if (line < 10 && layout_.header_names_nothing) {
            hint = "; the header names no column: if it is a title, remove it";
        }
        throw DataError("{}, line {}: {}{}", reader_.name(), line, cause, hint);
    }

    ChunkReader reader_;
    RowBudget budget_;
    InputLayout layout_;
    const InputRules& rules_;
    TableWriter& writer_;
    const std::function<void(const LoadSummary&)>& progress_;
    LoadSummary& summary_;
    bool freeze_;
    RejectFile* rejects_;
    std::size_t long_chunk_size_ = 0;
    Turns<Step> turns_;

    // These belong to the thread whose turn it is to plan.
    std::uint64_t lines_before_;
    std::uint64_t empty_rows_ = 0;
    std::uint64_t skipped_empty_rows_ = 0;
    std::uint64_t quoted_empty_fields_ = 0;
    std::optional<ParseOutcome::Remark> padded_value_;
    std::optional<std::uint64_t> swallowing_quote_line_;
    bool met_end_marker_ = false;
};

}  // namespace

void run_copy_command(CopyCommand command, const InputRules& rules, TableWriter& writer,
                      WorkerPool& pool, const std::function<void(const LoadSummary&)>& progress,
                      LoadSummary& summary) {
    CopyRun(std::move(command), rules, writer, progress, summary).run(pool);
}

}  // namespace walkit
