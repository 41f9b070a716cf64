// One side of a change: its values, as far as they can be known. For one thread.
#pragma once

#include "libwal/rows/changes/change_reader.h"

namespace walkit {

/// Whatever cannot be known throws DataError, which says why and what would supply it.
class RowImage final : private ToastSource {
public:
    explicit RowImage(ChangeReader& reader) : reader_(&reader) {}

    /// It borrows both until the next call.
    void load(const TableVersion& version, Bytes tuple);
    /// False if the tuple or its table is not known.
    bool is_known() const { return unknown_because_.empty(); }
    const std::string& unknown_because() const { return unknown_because_; }
    const TableVersion& version() const { return *version_; }

    /// As the tuple has it. `column` is a place among the table's columns.
    const AttributeValue& stored(std::size_t column) const;
    /// These two give nothing for a null, and last until the next call of either.
    std::optional<Bytes> payload(std::size_t column);
    /// By the column's own type, unless another is given.
    std::optional<std::string_view> text(std::size_t column, const Type* type = nullptr);

    /// Whether the two have the same value. One that an update left alone is not fetched.
    bool has_same_value(std::size_t column, RowImage& other, std::size_t other_column);

private:
    void collect(const ToastPointer& pointer, ToastAssembly& assembly) override;
    std::string explain_lack() const override { return {}; }

    ChangeReader* reader_;
    const TableVersion* version_ = nullptr;
    std::string unknown_because_;
    std::vector<AttributeValue> values_;
    ByteVector buffer_;
    TextBuffer scratch_;
};

/// Both sides of a change.
struct ChangeImages {
    explicit ChangeImages(ChangeReader& reader) : old_row(reader), new_row(reader) {}

    /// Returns whether the change meets the request's conditions, or may do so for all that is
    /// known.
    bool load(const RowChange& change);
    /// Throws DataError if the change may not be one that was selected.
    void require_no_doubt() const;

    /// After `load`, why a condition could not be tested. Empty if all could.
    std::string doubt;
    RowImage old_row;
    RowImage new_row;
};

}  // namespace walkit
