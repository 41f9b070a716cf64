#include "libwal/load/copy_command.h"

#include <algorithm>
#include <atomic>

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

/// A thread gives its buffers back when those of all its partitions have grown to this many bytes
/// of rows.
constexpr std::size_t most_retained_bytes = 4 << 20;

RowBudget row_budget(const CopyTarget& target) {
    std::size_t fillfactor = 100;
    for (const Destination::Leaf& leaf : target.destination.leaves) {
        fillfactor = std::min(fillfactor, leaf.table->fillfactor);
    }
    const std::size_t spread = (100 + fillfactor - 1) / fillfactor;
    const std::size_t own_record =
        target.transaction.rules_for(false).logging == RowLogging::single_row ? 96 : 0;
    return {thread_buffer_size, 2 + spread, 16 + 24 * spread + own_record};
}

/// So that the rows of a chunk seldom pass the budget, which would hold the other threads up.
std::size_t chunk_size_for(const TargetTable& table, const RowBudget& budget,
                           std::size_t line_size) {
    std::size_t row_size = line_size + RowBlock::row_header_size;
    for (const TargetColumn& column : table.columns) {
        if (const Type* type = column.declared.type) {
            row_size += type->base().oid == type_oid::bpchar
                            ? column.declared.character_limit().value_or(0)
                            : type->layout.width;
        }
    }
    const std::size_t rows = budget.total * 3 / 4 / budget.cost(row_size, 1);
    return std::clamp<std::size_t>(std::max<std::size_t>(rows, 1) * line_size, 256,
                                   largest_chunk_size);
}

class CopyRun {
public:
    CopyRun(CopyCommand command, const CopyTarget& target,
            const std::function<void(const LoadSummary&)>& progress, LoadSummary& summary)
        : reader_(std::move(command.source), std::move(command.format), target.rules.encoding),
          budget_(row_budget(target)),
          layout_(read_input_layout(reader_, target.destination.table, target.rules.encoding)),
          recipe_(target.destination, layout_.columns, target.rules, command.freeze),
          target_(target),
          progress_(progress),
          summary_(summary),
          rejects_(command.rejects),
          input_(target.stores != nullptr ? target.stores->origins.add_input(reader_.name()) : 0),
          lines_before_(reader_.lines_before_chunks()) {
        const TargetTable& table = target.destination.table;
        reader_.set_chunk_size(chunk_size_for(table, budget_, reader_.typical_line_size()));
        for (const Oid sequence : recipe_.sequences) {
            target.sequences->of(sequence);
        }
        recipe_.next_value = [&](Oid sequence) { return target_.sequences->of(sequence).next(); };
        late_counters_.resize(table.columns.size());
        for (const std::size_t column : recipe_.late) {
            late_counters_[column] =
                &target.sequences->of(table.columns[column].computed->sequences.front());
        }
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
    /// One partition's share of a batch.
    struct Share {
        explicit Share(PgVersion version) : buffers(version) {}

        RowBuffers buffers;
        const EncodedRows* rows = nullptr;
        TableLoad* table = nullptr;
        std::size_t most_bytes = 0;
    };

    struct Workspace {
        explicit Workspace(const CopyRun& run)
            : parser(run.recipe_, run.reader_.format()), batch(run.target_.leaves.size()) {
            if (run.rejects_ != nullptr) {
                parser.set_bad_rows_aside();
            }
        }

        ChunkParser parser;
        RowBatch batch;
        std::vector<Share> shares;  ///< One for each part that the batch has ever had.
        std::vector<Share*> busy_shares;
        std::size_t retained_bytes = 0;
        KeyScratch key_scratch;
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
        ChunkParser& parser = workspace.parser;
        look_for_signs_of_format({chunk.text.data(), chunk.text.size()});
        parser.start(chunk.text);
        for (bool done = false; !done;) {
            if (recipe_.needs_order && !turns_.wait(Step::plan, chunk.number)) {
                return false;
            }
            const ParseOutcome outcome = parser.parse(budget_, workspace.batch);
            done = parser.at_end();

            if (!turns_.wait(Step::plan, chunk.number)) {
                return false;
            }
            accept(outcome, chunk);
            const RowOrigin start{input_, line_number(0)};
            plan(workspace, done && chunk.is_last);
            if (done) {
                lines_before_ += parser.lines_passed();
                turns_.pass(Step::plan);
            }
            for (Share* share : workspace.busy_shares) {
                share->table->writer().build(share->buffers);
            }

            if (!turns_.wait(Step::log, chunk.number)) {
                return false;
            }
            for (Share* share : workspace.busy_shares) {
                share->table->writer().log(share->buffers, summary_);
            }
            summary_.input_bytes += done ? chunk.text.size() : 0;
            if (progress_) {
                progress_(summary_);
            }
            if (done) {
                turns_.pass(Step::log);
            }
            write(workspace, start);
        }
        return true;
    }

    void look_for_signs_of_format(std::string_view rows) {
        const CopyFormat& format = reader_.format();
        if (!format.is_guessed_text() || looks_like_text_) {
            return;
        }
        if (rows.find(format.null) != std::string_view::npos) {
            looks_like_text_ = true;
        } else if (!looks_like_csv_ && has_empty_or_quoted_field(rows, format.delimiter)) {
            looks_like_csv_ = true;
        }
    }

    void fill_late_values(const RowBatch& batch) {
        for (const RowBatch::LateValue& late : batch.late_values) {
            const TargetColumn& column = target_.destination.table.columns[late.column];
            const Type& type = *column.computed->type;
            const std::int64_t value = late_counters_[late.column]->next();
            try {
                require_integer_range(value, type);
            } catch (const DataError& error) {
                throw_bad_row(late.line, fmt::format("column \"{}\" cannot be computed: {}",
                                                     column.name, error.what()));
            }
            copy_bytes(late.block->data() + late.offset, bytes_of(value).first(type.layout.width));
        }
    }

    void plan(Workspace& workspace, bool ends_command) {
        RowBatch& batch = workspace.batch;
        fill_late_values(batch);
        while (workspace.shares.size() < batch.part_count()) {
            workspace.shares.emplace_back(target_.rules.version);
        }
        workspace.busy_shares.clear();
        for (std::size_t index = 0; index < batch.part_count(); ++index) {
            auto& [leaf, rows] = batch.part(index);
            const std::size_t bytes = rows.heap.byte_size() + rows.toast.byte_size();
            if (bytes == 0) {
                continue;
            }
            Share& share = *workspace.busy_shares.emplace_back(&workspace.shares[index]);
            workspace.retained_bytes += bytes - std::min(bytes, share.most_bytes);
            share.most_bytes = std::max(share.most_bytes, bytes);
            share.rows = &rows;
            share.table = target_.leaves[leaf];
            share.table->open(target_.transaction, target_.stores);
            share.table->writer().plan(rows, share.buffers);
        }
        for (TableLoad* table : ends_command ? target_.leaves : std::span<TableLoad* const>()) {
            if (table->is_open()) {
                table->writer().end_command();
            }
        }
    }

    void write(Workspace& workspace, RowOrigin start) const {
        for (Share* share : workspace.busy_shares) {
            share->table->writer().write(share->buffers);
            if (TableKeys* keys = share->table->keys()) {
                keys->collect(*share->rows, share->buffers.heap.plan, start, workspace.key_scratch);
            }
        }
        if (workspace.retained_bytes > most_retained_bytes) {
            workspace.batch = RowBatch(target_.leaves.size());
            workspace.shares.clear();
            workspace.retained_bytes = 0;
        }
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

    /// In all these cases but that of a title, the rows are those that COPY would make.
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
        if (looks_like_csv_ && !looks_like_text_) {
            warn(
                "it was read in COPY's text format, so quotes were kept and empty fields are not "
                "NULL; set --format to csv or text");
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
        } else if (looks_like_csv_ && !looks_like_text_) {
            hint = "; if a spreadsheet wrote the file, set --format csv";
        }
        throw DataError("{}, line {}: {}{}", reader_.name(), line, cause, hint);
    }

    ChunkReader reader_;
    RowBudget budget_;
    InputLayout layout_;
    RowRecipe recipe_;
    const CopyTarget& target_;
    const std::function<void(const LoadSummary&)>& progress_;
    LoadSummary& summary_;
    RejectFile* rejects_;
    std::uint64_t input_;
    std::vector<SequenceCounter*> late_counters_;  ///< By column.
    std::size_t long_chunk_size_ = 0;
    Turns<Step> turns_;
    std::atomic<bool> looks_like_text_ = false;
    std::atomic<bool> looks_like_csv_ = false;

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

void run_copy_command(CopyCommand command, const CopyTarget& target, WorkerPool& pool,
                      const std::function<void(const LoadSummary&)>& progress,
                      LoadSummary& summary) {
    CopyRun(std::move(command), target, progress, summary).run(pool);
}

}  // namespace walkit
