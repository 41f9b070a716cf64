// Cuts a table's tuples into their columns, quickly and without trusting them.
#pragma once

#include "heapfile/catalog/core_rows.h"
#include "heapfile/heap/attribute.h"

namespace walkit {

class RowCutter {
public:
    /// `columns` are all the table's, dropped ones too, in order.
    explicit RowCutter(std::span<const ColumnRow> columns);

    std::size_t column_count() const { return columns_.size(); }
    /// Gives the value that tuples from before the column was added have. Otherwise it is null.
    void set_missing_value(std::size_t column, Bytes payload);
    const std::optional<ByteVector>& missing_value(std::size_t column) const {
        return missing_.at(column);
    }

    /// Fills one value for each column. They borrow the tuple and this object. Throws DataError
    /// unless the columns take up exactly the tuple.
    void cut(TupleView tuple, std::span<AttributeValue> values) const;

private:
    struct Column {
        std::int16_t length;
        std::uint8_t alignment;
    };

    std::vector<Column> columns_;
    std::vector<std::optional<ByteVector>> missing_;
};

}  // namespace walkit
