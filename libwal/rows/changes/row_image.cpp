#include "libwal/rows/changes/row_image.h"

#include <algorithm>

#include "libwal/rows/row_text.h"

namespace walkit {

void RowImage::load(const TableVersion& version, Bytes tuple) {
    version_ = &version;
    unknown_because_.clear();
    if (version.table == nullptr) {
        unknown_because_ = version.unknown_because;
    } else if (tuple.empty()) {
        unknown_because_ = reader_->why_no_tuple();
    } else {
        try {
            values_.resize(version.table->columns.size());
            version.table->cutter.cut(TupleView(tuple), values_);
        } catch (const DataError& error) {
            unknown_because_ = error.what();
        }
    }
}

const AttributeValue& RowImage::stored(std::size_t column) const {
    if (!is_known()) [[unlikely]] {
        throw DataError("{}", unknown_because_);
    }
    return values_[column];
}

void RowImage::collect(const ToastPointer& pointer, ToastAssembly& assembly) {
    reader_->toast().collect(*version_->table, pointer, assembly, buffer_);
    if (!assembly.is_whole()) {
        throw DataError(
            "its TOAST value is neither in the WAL from {} on nor in the data directory; a backup "
            "from before the change, as -D, would supply it",
            reader_->start().checkpoint.redo);
    }
}

std::optional<Bytes> RowImage::payload(std::size_t column) {
    const AttributeValue& value = stored(column);
    try {
        return value.is_null ? std::nullopt : std::optional(payload_of(value));
    } catch (DataError& error) {
        error.add_context("column " + quote_identifier(version_->table->columns[column].name));
        throw;
    }
}

std::optional<std::string_view> RowImage::text(std::size_t column, const Type* type) {
    const std::optional<Bytes> value = payload(column);
    if (!value) {
        return std::nullopt;
    }
    type = type != nullptr ? type : version_->table->types[column].type;
    try {
        return value_as_text(
            reader_->request().raw && !type->can(TypeOperation::output) ? nullptr : type, *value,
            scratch_);
    } catch (DataError& error) {
        error.add_context("column " + quote_identifier(version_->table->columns[column].name));
        throw;
    }
}

bool RowImage::has_same_value(std::size_t column, RowImage& other, std::size_t other_column) {
    const AttributeValue& mine = stored(column);
    const AttributeValue& theirs = other.stored(other_column);
    if (mine.is_null || theirs.is_null) {
        return mine.is_null == theirs.is_null;
    }
    if (mine.form == theirs.form && std::ranges::equal(mine.payload, theirs.payload)) {
        return true;
    }
    return (mine.form != VarlenaForm::plain || theirs.form != VarlenaForm::plain) &&
           std::ranges::equal(payload(column).value_or(Bytes()),
                              other.payload(other_column).value_or(Bytes()));
}

void ChangeImages::require_no_doubt() const {
    if (!doubt.empty()) {
        throw DataError("{}", doubt);
    }
}

bool ChangeImages::load(const RowChange& change) {
    doubt.clear();
    if (change.has_old()) {
        old_row.load(*change.version, change.old_tuple);
    }
    if (change.has_new()) {
        new_row.load(*change.version, change.new_tuple);
    }
    if (change.head.kind == ChangeKind::truncate) {
        return true;  // It ends the history of every row.
    }
    return std::ranges::all_of(change.version->conditions, [&](const auto& condition) {
        try {
            return (change.has_new() && new_row.text(condition.first) == condition.second) ||
                   (change.has_old() && old_row.text(condition.first) == condition.second);
        } catch (const DataError& error) {
            doubt = fmt::format("the condition cannot be tested: {}", error.what());
            return true;
        }
    });
}

}  // namespace walkit
