// Parses a chunk of input into rows, as many at a time as a buffer should hold.
#pragma once

#include "libwal/load/encode/row_maker.h"
#include "libwal/load/input/input_layout.h"

namespace walkit {

/// What one call of parse met. Lines count from 0 at the start of the chunk.
struct ParseOutcome {
    struct Remark {
        std::uint64_t line;
        std::string cause;
    };

    struct Reject {
        Remark remark;
        std::string_view row;  ///< Valid until the next chunk starts.
    };

    std::optional<Remark> bad_row;
    std::vector<Reject> rejects;
    std::optional<std::uint64_t> swallowing_quote_line;
    /// The first text value in CSV with a blank at either end, among the first rows.
    std::optional<Remark> padded_value;
    std::optional<std::uint64_t> first_row_line;
    bool met_end_marker = false;
    /// Rows without any value, which spreadsheets write for empty lines.
    std::uint64_t empty_rows = 0;
    /// Such lines that cannot be rows of this table.
    std::uint64_t skipped_empty_rows = 0;
    /// Fields that are a pair of quotes: empty strings, where NULL may have been meant.
    std::uint64_t quoted_empty_fields = 0;
};

/// How much memory rows may take, counting what will be made of them.
struct RowBudget {
    std::size_t total;
    std::size_t per_byte;
    std::size_t per_row;

    std::size_t cost(std::size_t bytes, std::size_t rows) const {
        return bytes * per_byte + rows * per_row;
    }
};

/// For one thread and one input. It borrows its arguments.
class ChunkParser {
public:
    ChunkParser(const RowRecipe& recipe, const CopyFormat& format);

    /// From the next chunk on, a bad row whose end is known does not stop the parsing.
    void set_bad_rows_aside() { splitter_.keep_original(); }

    void start(std::span<char> text) { splitter_.start(text, format_, rules_.encoding); }
    /// Replaces `out` with the next rows, until the budget is used up. Stops at a bad row.
    ParseOutcome parse(RowBudget budget, RowBatch& out);

    bool at_end() const { return splitter_.at_end() && !maker_.has_toast_rows(); }
    std::uint64_t lines_passed() const { return splitter_.lines_passed(); }

private:
    bool skip_line_without_row(ParseOutcome& outcome);
    void parse_row(std::uint64_t line, ParseOutcome& outcome, RowBatch& out);
    void refuse_row(std::uint64_t line, std::string cause, ParseOutcome& outcome);
    void look_for_padding(std::span<const Field> fields, std::uint64_t line,
                          ParseOutcome& outcome) const;

    const RowRecipe& recipe_;
    const CopyFormat& format_;
    const InputRules& rules_;
    std::size_t field_count_;
    std::size_t fields_in_line_;
    RowSplitter splitter_;
    RowMaker maker_;
};

/// The cause to give for a row after "\.".
inline constexpr std::string_view row_after_end_marker =
    R"(a line "\." before this one ends the data, so COPY would drop the rest; remove that line)";

}  // namespace walkit
