#include "libwal/load/input/input_layout.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"

namespace walkit {
namespace {

/// "Order ID" and "order_id" are one name.
std::string name_key(std::string_view name) {
    std::string key = to_lower(trim(name));
    std::replace_if(
        key.begin(), key.end(), [](char next) { return next == ' ' || next == '-'; }, '_');
    return key;
}

/// The column that a header's field names. An exact match wins; several loose ones are none.
std::optional<std::size_t> find_named_column(std::string_view name, const TargetTable& table) {
    const std::string key = name_key(name);
    std::vector<std::size_t> similar;
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
        if (table.columns[column].name == name) {
            return column;
        }
        if (name_key(table.columns[column].name) == key) {
            similar.push_back(column);
        }
    }
    return similar.size() == 1 ? std::optional(similar[0]) : std::nullopt;
}

std::vector<std::size_t> find_named_columns(std::span<const Field> fields, const TargetTable& table,
                                            const CopyFormat& format) {
    std::vector<std::size_t> named;
    for (const Field field : fields) {
        named.push_back(
            find_named_column(is_null(field) ? format.null : field, table).value_or(max_columns));
    }
    return named;
}

/// For a header of the wrong length: the first name or column that has no partner, if others have.
std::string name_the_odd_column(std::span<const Field> fields,
                                const std::vector<std::size_t>& named,
                                const std::vector<std::size_t>& expected,
                                const TargetTable& table) {
    if (std::ranges::find_first_of(named, expected) == named.end()) {
        return "";
    }
    for (std::size_t field = 0; field < named.size(); ++field) {
        if (!fields[field].empty() && std::ranges::count(expected, named[field]) == 0) {
            return fmt::format("; {} is not a column to load", quote_value(fields[field]));
        }
    }
    for (const std::size_t column : expected) {
        if (std::ranges::count(named, column) == 0) {
            return fmt::format("; it lacks \"{}\"", table.columns[column].name);
        }
    }
    return "";
}

void apply_header(std::span<const Field> fields, const TargetTable& table, const CopyFormat& format,
                  InputLayout& layout) {
    const std::vector<std::size_t> named = find_named_columns(fields, table, format);
    if (fields.size() != layout.columns.size()) {
        throw DataError("the header has {}{}",
                        explain_field_count(fields, layout.columns.size(), format),
                        name_the_odd_column(fields, named, layout.columns, table));
    }
    if (!table.columns_listed &&
        std::is_permutation(named.begin(), named.end(), layout.columns.begin())) {
        layout.columns = named;
        return;
    }
    for (std::size_t field = 0; field < named.size(); ++field) {
        if (named[field] != max_columns && named[field] != layout.columns[field]) {
            throw DataError(
                "the header calls field {} {}, but it would go to column \"{}\"; list the columns "
                "in the file's order with --columns",
                field + 1, quote_value(fields[field]), table.columns[layout.columns[field]].name);
        }
    }
    layout.header_names_nothing =
        std::count(named.begin(), named.end(), max_columns) == std::ssize(named);
}

bool names_all_columns(std::span<const Field> fields, const TargetTable& table,
                       const CopyFormat& format) {
    return std::ranges::is_permutation(find_named_columns(fields, table, format),
                                       table.input_columns);
}

/// A title is known by the header below it, and by not filling all columns. With one column
/// neither says anything.
bool skip_titles(ChunkReader& reader, const TargetTable& table, const TextEncoding& encoding) {
    using LeadingRow = ChunkReader::LeadingRow;
    const auto splitter = std::make_unique<RowSplitter>();
    const auto judge = [&](std::string row) {
        try {
            splitter->start(row, reader.format(), encoding);
            const std::span<const Field> fields = splitter->next_row();
            if (names_all_columns(fields, table, reader.format())) {
                return LeadingRow::header;
            }
            const auto filled = std::ranges::count_if(fields, std::not_fn(&Field::empty));
            return filled < std::ssize(table.input_columns) ? LeadingRow::title : LeadingRow::data;
        } catch (const DataError&) {
            return LeadingRow::data;  // The load reports it, with its line.
        }
    };
    return table.input_columns.size() > 1 && !reader.first_row().empty() &&
           judge(reader.first_row()) != LeadingRow::header && reader.skip_titles(judge);
}

}  // namespace

InputLayout read_input_layout(ChunkReader& reader, const TargetTable& table,
                              const TextEncoding& encoding) {
    InputLayout layout{table.input_columns};
    layout.has_title = reader.format().header && skip_titles(reader, table, encoding);
    std::string text = reader.first_row();
    const CopyFormat& format = reader.format();
    if (text.empty()) {
        return layout;
    }
    const auto splitter = std::make_unique<RowSplitter>();
    splitter->start(text, format, encoding);
    if (splitter->at_end_marker()) {
        return layout;
    }
    try {
        const std::span<const Field> fields = splitter->next_row();
        layout.quotes_everything = splitter->quoted_fields() == fields.size();
        if (format.header) {
            apply_header(fields, table, format, layout);
        } else {
            layout.starts_with_names = names_all_columns(fields, table, format);
        }
    } catch (DataError& error) {
        error.add_context(
            fmt::format("{}, line {}", reader.name(), reader.lines_before_first_row() + 1));
        throw;
    }
    return layout;
}

std::string explain_field_count(std::span<const Field> fields, std::size_t expected,
                                const CopyFormat& format) {
    const std::string counts = fmt::format("{}, not {}", counted(fields.size(), "field"), expected);
    if (fields.size() > expected) {
        const bool ends_empty = fields.back().empty();
        return counts + (ends_empty   ? "; does the line end with a delimiter?"
                         : format.csv ? "; a value that holds the delimiter must be quoted (see "
                                        "--delimiter, --quote and --escape)"
                                      : "; see --delimiter and --columns");
    }
    if (fields.size() <= 2 && fields[0].starts_with("sep=")) {
        return counts + "; remove this line, and name the separator with --delimiter";
    }
    for (const char other : {',', ';', '\t', '|'}) {
        std::size_t count = 1;
        for (const Field field : fields) {
            count += std::count(field.begin(), field.end(), other);
        }
        if (other != format.delimiter && count >= expected) {
            return fmt::format("{}; they seem to be separated by {}: set {}--delimiter {}", counts,
                               other == '\t' ? "tabs" : fmt::format("\"{}\"", other),
                               format.csv ? "" : "--format csv ",
                               other == '\t' ? "tab" : fmt::format("'{}'", other));
        }
    }
    return counts + (fields.size() == 1
                         ? "; remove the line if it is a title or a comment, or see --delimiter"
                         : "; if the file lacks columns, list those it has with --columns");
}

std::string quote_value(std::string_view value) {
    const std::size_t shown = text_prefix(value.substr(0, 400), 80, CharacterWidth::utf8).bytes;
    return fmt::format("\"{}{}\"", value.substr(0, shown), shown < value.size() ? "..." : "");
}

}  // namespace walkit
