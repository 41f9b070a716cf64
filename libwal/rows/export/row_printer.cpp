#include "libwal/rows/export/row_printer.h"

#include <algorithm>

namespace walkit {
namespace {

/// A spreadsheet takes these for the numbers that they are, with their signs.
bool is_number_type(const Type& type) {
    constexpr std::array numbers{type_oid::int2,   type_oid::int4,   type_oid::int8,
                                 type_oid::float4, type_oid::float8, type_oid::numeric};
    return std::ranges::count(numbers, type.base().oid) > 0;
}

}  // namespace

RowPrinter::RowPrinter(const ExportTable& table, const ExportRequest& request)
    : table_(&table), request_(&request), utf8_(table.encoding) {
    for (const ExportColumn& column : table.columns) {
        const Type* const type = column.declared.type;
        scratch_.clear();
        if (request.format == RowFormat::json) {
            scratch_.put(columns_.empty() ? "" : ",");
            utf8_.put_json_string(column.name, scratch_);
            scratch_.put(':');
        }
        columns_.push_back({type,
                            type != nullptr && type->output_is_plain &&
                                (!request.for_spreadsheet || is_number_type(*type)),
                            std::string(scratch_.view())});
    }
}

void RowPrinter::put_guarded_cell(std::string_view text, TextBuffer& out) const {
    if (request_->for_spreadsheet && looks_like_formula(text)) [[unlikely]] {
        put_csv_field("'" + std::string(text), false, out);
    } else {
        put_csv_field(text, columns_.size() == 1, out);
    }
}

void RowPrinter::put_header(TextBuffer& out) const {
    const bool is_csv = request_->format == RowFormat::csv;
    for (const ExportColumn& column : table_->columns) {
        out.put(&column == table_->columns.data() ? "" : is_csv ? "," : "\t");
        if (is_csv) {
            put_guarded_cell(column.name, out);
        } else {
            put_copy_text(column.name, out);
        }
    }
    out.put('\n');
}

template <RowFormat format>
void RowPrinter::put_values(const ExportPart& part, ToastSource& toast, TextBuffer& out) {
    constexpr bool is_json = format == RowFormat::json;
    constexpr std::string_view null = is_json ? "null" : format == RowFormat::csv ? "" : "\\N";
    constexpr std::string_view quote = is_json ? "\"" : "";
    std::size_t index = 0;
    try {
        for (; index < columns_.size(); ++index) {
            const Column& column = columns_[index];
            const AttributeValue& value = values_[part.picks[index]];
            if constexpr (is_json) {
                out.put(column.start);
            } else if (index > 0) {
                out.put(format == RowFormat::csv ? ',' : '\t');
            }
            if (value.is_null) {
                out.put(null);
                continue;
            }
            const Bytes payload = toast.payload_of(value);
            if (column.is_plain) {
                if constexpr (is_json) {
                    out.put(quote);
                }
                column.type->output(payload, out);
                if constexpr (is_json) {
                    out.put(quote);
                }
                continue;
            }
            const std::string_view text = value_as_text(column.type, payload, scratch_);
            if (request_->salvage && table_->encoding.width == CharacterWidth::utf8) [[unlikely]] {
                utf8_.convert(text);  // The server would refuse the whole file for one bad byte.
            }
            if constexpr (is_json) {
                utf8_.put_json_string(text, out);
            } else if constexpr (format == RowFormat::csv) {
                put_guarded_cell(text, out);
            } else {
                put_copy_text(text, out);
            }
        }
    } catch (DataError& error) {
        error.add_context("column " + quote_identifier(table_->columns[index].name));
        throw;
    }
}

void RowPrinter::put_row(TupleView tuple, const ExportPart& part, ToastSource& toast,
                         TextBuffer& out) {
    values_.resize(part.cutter.column_count());
    part.cutter.cut(tuple, values_);
    if (request_->format == RowFormat::csv) {
        put_values<RowFormat::csv>(part, toast, out);
    } else if (request_->format == RowFormat::json) {
        out.put('{');
        put_values<RowFormat::json>(part, toast, out);
        out.put('}');
    } else {
        put_values<RowFormat::text>(part, toast, out);
    }
    out.put('\n');
}

}  // namespace walkit
