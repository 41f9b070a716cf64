// Turns a table's tuples into lines. For one thread.
#pragma once

#include "heapfile/catalog/toast_reader.h"
#include "libwal/rows/export/export_plan.h"
#include "libwal/rows/row_text.h"

namespace walkit {

class RowPrinter {
public:
    RowPrinter(const ExportTable& table, const ExportRequest& request);

    void put_header(TextBuffer& out) const;
    /// If it throws DataError, part of the line may be left in `out`.
    void put_row(TupleView tuple, const ExportPart& part, ToastSource& toast, TextBuffer& out);

private:
    struct Column {
        const Type* type;
        bool is_plain;      ///< Its text needs no escaping and no check.
        std::string start;  ///< In JSON, all that comes before its value.
    };

    template <RowFormat format>
    void put_values(const ExportPart& part, ToastSource& toast, TextBuffer& out);
    void put_guarded_cell(std::string_view text, TextBuffer& out) const;

    const ExportTable* table_;
    const ExportRequest* request_;
    std::vector<Column> columns_;
    std::vector<AttributeValue> values_;
    TextBuffer scratch_;
    Utf8Writer utf8_;
};

}  // namespace walkit
