// Does to the fields of a row what the server's COPY does: reads them, adds defaults, finds the
// partition, computes generated columns, checks the constraints, and forms the tuple.
#pragma once

#include "libwal/load/encode/narrow_row_encoder.h"
#include "libwal/load/encode/row_encoder.h"
#include "libwal/load/target/destination.h"

namespace walkit {

/// How the rows of one input are made. It borrows its arguments.
struct RowRecipe {
    /// Throws Error if a column that the fields lack cannot be filled.
    RowRecipe(const Destination& target, std::span<const std::size_t> fields,
              const InputRules& input_rules, bool freeze);

    const Destination& destination;
    std::span<const std::size_t> field_columns;
    const InputRules& rules;
    bool frozen;

    /// The columns that the fields lack: with a default, a serial one that comes late, or none.
    std::vector<std::size_t> defaulted;
    std::vector<std::size_t> late;
    std::vector<std::size_t> guarded;
    std::vector<Oid> sequences;
    /// Sequences give their values in the order of the input. If something depends on those, rows
    /// must be made in that order too, and ask here.
    bool needs_order = false;
    std::function<std::int64_t(Oid sequence)> next_value;
};

/// For one thread.
class RowMaker {
public:
    explicit RowMaker(const RowRecipe& recipe);

    /// There is a field for each of the recipe's. Throws DataError, and then has added nothing.
    void add(std::span<const Field> fields, std::size_t input_size, std::uint64_t line,
             RowBatch& out) {
        EncodedRows* const only = narrow_encoder_ ? &out.rows_of(0) : nullptr;
        if (only != nullptr && narrow_encoder_->try_encode(fields, input_size, only->heap)) {
            out.byte_size = only->heap.byte_size() + only->toast.byte_size();
            if (notes_lines_) {
                only->lines.push_back(static_cast<std::uint32_t>(line));
            }
        } else {
            add_any(fields, input_size, static_cast<std::uint32_t>(line), out);
        }
        ++out.row_count;
    }

    /// As RowEncoder's.
    bool has_toast_rows() const { return encoder_.has_toast_rows(); }
    void take_toast_row(RowBatch& out);

private:
    void add_any(std::span<const Field> fields, std::size_t input_size, std::uint32_t line,
                 RowBatch& out);
    void read_fields(std::span<const Field> fields);
    void compute(const TargetColumn& column, AttributeValue& value);
    void guard(const TargetColumn& column, const AttributeValue& value);
    void complete_in_leaf(const TargetTable& leaf, std::span<AttributeValue> values);

    const RowRecipe& recipe_;
    const TargetTable& table_;
    /// Only where a row is nothing but its fields.
    std::optional<NarrowRowEncoder> narrow_encoder_;
    bool notes_lines_ = false;
    RowEncoder encoder_;
    Evaluation evaluation_;
    std::vector<ByteVector> buffers_;  ///< One for each field.
    std::vector<AttributeValue> values_;
    std::vector<AttributeValue> rearranged_;
    std::size_t last_leaf_ = 0;
};

}  // namespace walkit
