#include "libwal/load/input/input_layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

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

constexpr std::size_t no_column = max_columns;

/// One row, read as if it were the header.
struct HeaderRow {
    std::vector<std::string> names;  ///< Of the fields that are kept.
    std::vector<std::size_t> named;  ///< For each of those, its column or no_column.
    FieldSelection selection;
    std::string missing_skip;  ///< A field to skip that the row does not have.
    bool quotes_everything = false;

    std::vector<Field> fields() const { return {names.begin(), names.end()}; }
    std::size_t known_names() const { return named.size() - std::ranges::count(named, no_column); }
    bool names_all(const std::vector<std::size_t>& columns) const {
        return std::ranges::all_of(
            columns, [&](std::size_t column) { return std::ranges::count(named, column) != 0; });
    }
};

std::vector<bool> find_skipped_fields(const std::vector<std::string>& names,
                                      const CopyFormat& format, std::string& missing) {
    std::vector<bool> skipped(names.size());
    for (const std::string& wanted : format.given.skipped_fields) {
        bool found = false;
        for (std::size_t field = 0; format.header && field < names.size(); ++field) {
            const bool has_exact = std::ranges::count(names, wanted) != 0;
            if (has_exact ? names[field] == wanted : name_key(names[field]) == name_key(wanted)) {
                skipped[field] = found = true;
            }
        }
        std::size_t number = 0;
        const char* end = wanted.data() + wanted.size();
        if (!found && std::from_chars(wanted.data(), end, number).ptr == end && number >= 1 &&
            number <= names.size()) {
            skipped[number - 1] = found = true;
        }
        if (!found) {
            missing = wanted;
        }
    }
    return skipped;
}

/// Throws DataError if the row cannot be split.
HeaderRow read_header_row(std::string text, const CopyFormat& format, const TargetTable& table,
                          const TextEncoding& encoding) {
    const auto splitter = std::make_unique<RowSplitter>();
    splitter->start(text, format, encoding);
    std::vector<std::string> names;
    for (const Field field : splitter->next_row()) {
        names.emplace_back(is_null(field) ? format.null : field);
    }
    HeaderRow row;
    row.quotes_everything = splitter->quoted_fields() == names.size();
    row.selection.count = names.size();
    const std::vector<bool> skipped = find_skipped_fields(names, format, row.missing_skip);
    const auto left = static_cast<std::size_t>(std::count(skipped.begin(), skipped.end(), false));
    // Spreadsheets add columns without names or values, and some programs end each field.
    const bool drops_unnamed = format.header && left > table.input_columns.size();
    for (std::size_t field = 0; field < names.size(); ++field) {
        if (skipped[field]) {
            continue;
        }
        if (drops_unnamed && trim(names[field]).empty()) {
            row.selection.unnamed.push_back(field);
            continue;
        }
        row.selection.kept.push_back(field);
        row.named.push_back(find_named_column(names[field], table).value_or(no_column));
        row.names.push_back(names[field]);
    }
    return row;
}

/// For a header of the wrong length: the first name or column that has no partner, if others have.
std::string name_the_odd_column(const HeaderRow& header, const std::vector<std::size_t>& expected,
                                const TargetTable& table) {
    if (std::ranges::find_first_of(header.named, expected) == header.named.end()) {
        return "";
    }
    std::vector<std::string> unknown;
    for (std::size_t field = 0; field < header.named.size(); ++field) {
        if (!header.names[field].empty() &&
            std::ranges::count(expected, header.named[field]) == 0) {
            unknown.push_back(quote_value(header.names[field]));
        }
    }
    if (!unknown.empty()) {
        return fmt::format("{} {} to load; --skip-columns drops {}", fmt::join(unknown, ", "),
                           unknown.size() == 1 ? "is not a column" : "are not columns",
                           unknown.size() == 1 ? "it" : "them");
    }
    for (const std::size_t column : expected) {
        if (std::ranges::count(header.named, column) == 0 &&
            (table.columns_listed || !table.columns[column].may_be_left_out())) {
            return fmt::format("it lacks \"{}\"; list the columns that it has with --columns",
                               table.columns[column].name);
        }
    }
    return "";
}

/// Whether these are columns to load, each once, and all the others have defaults.
bool names_all_but_defaults(const std::vector<std::size_t>& named, const TargetTable& table) {
    std::size_t found = 0;
    for (const std::size_t column : table.input_columns) {
        if (std::ranges::count(named, column) == 1) {
            ++found;
        } else if (!table.columns[column].may_be_left_out()) {
            return false;
        }
    }
    return found > 0 && found == named.size();
}

void apply_header(const HeaderRow& header, const TargetTable& table, const CopyFormat& format,
                  InputLayout& layout) {
    const std::vector<std::size_t>& named = header.named;
    if (!table.columns_listed && names_all_but_defaults(named, table)) {
        layout.columns = named;
        return;
    }
    if (named.size() != layout.columns.size()) {
        const std::string odd = name_the_odd_column(header, layout.columns, table);
        if (odd.empty() && !named.empty()) {
            throw DataError("the header has {}",
                            explain_field_count(header.fields(), layout.columns.size(), format));
        }
        throw DataError("the header has {}, not {}{}{}", counted(named.size(), "field"),
                        layout.columns.size(), odd.empty() ? "" : "; ", odd);
    }
    layout.header_names_nothing = header.known_names() == 0;
    for (std::size_t field = 0; field < named.size(); ++field) {
        const std::string& column = table.columns[layout.columns[field]].name;
        if (named[field] != no_column && named[field] != layout.columns[field]) {
            throw DataError(
                "the header calls field {} {}, but it would go to column \"{}\"; list the columns "
                "in the file's order with --columns",
                header.selection.kept[field] + 1, quote_value(header.names[field]), column);
        }
        if (named[field] == no_column && !layout.header_names_nothing && !table.columns_listed) {
            layout.warnings.push_back(
                fmt::format("the header's {} is no column; it was loaded into \"{}\", by position",
                            quote_value(header.names[field]), column));
        }
    }
}

/// Tries the ways to read a file that has a header, and leaves the reader with the best.
class HeaderSearch {
public:
    HeaderSearch(ChunkReader& reader, const TargetTable& table, const TextEncoding& encoding)
        : reader_(reader), table_(table), encoding_(encoding) {}

    /// Returns whether titles were skipped.
    bool run() {
        const std::vector<CopyFormat> formats = possible_formats(reader_.format());
        const CopyFormat* best = &formats.front();
        std::pair<std::size_t, bool> best_fit;
        for (const CopyFormat& format : formats) {
            if (!try_format(format)) {
                continue;
            }
            const std::optional<HeaderRow> first = try_row(reader_.first_row());
            if (first && first->names_all(table_.input_columns)) {
                return false;
            }
            if (skip_titles()) {
                return true;
            }
            const bool fits = first && first->named.size() == table_.input_columns.size();
            if (fits && &format == &formats.front()) {
                break;
            }
            if (const std::pair fit(first ? first->known_names() : 0, fits); fit > best_fit) {
                best_fit = fit;
                best = &format;
            }
        }
        reader_.start_again(*best);
        return false;
    }

private:
    static std::vector<CopyFormat> possible_formats(const CopyFormat& asked) {
        std::vector<CopyFormat> formats{asked};
        if (asked.given.delimiter) {
            return formats;
        }
        for (const char delimiter : {',', ';', '\t', '|'}) {
            CopyOptions options = asked.given;
            options.delimiter = delimiter;
            options.csv = options.csv || options.may_be_csv;
            const bool is_free =
                delimiter != asked.quote && asked.null.find(delimiter) == std::string::npos &&
                (options.csv == asked.csv || asked.null.find('"') == std::string::npos);
            if (is_free && (delimiter != asked.delimiter || options.csv != asked.csv)) {
                formats.emplace_back(options);
            }
        }
        return formats;
    }

    bool try_format(const CopyFormat& format) {
        try {
            reader_.start_again(format);
            return true;
        } catch (const DataError&) {
            return false;
        }
    }

    /// Nothing for a row that cannot be split: the load reports that, with its line.
    std::optional<HeaderRow> try_row(std::string text) const {
        try {
            return read_header_row(std::move(text), reader_.format(), table_, encoding_);
        } catch (const DataError&) {
            return std::nullopt;
        }
    }

    /// A title is known by the header below it, and by not filling all columns. With one column
    /// neither says anything.
    bool skip_titles() {
        using LeadingRow = ChunkReader::LeadingRow;
        return table_.input_columns.size() > 1 && reader_.skip_titles([&](std::string text) {
            const std::optional<HeaderRow> row = try_row(std::move(text));
            if (!row) {
                return LeadingRow::data;
            }
            if (row->names_all(table_.input_columns)) {
                return LeadingRow::header;
            }
            const auto filled = std::ranges::count_if(row->names, [&](const std::string& name) {
                return !name.empty() && name != reader_.format().null;
            });
            return filled < std::ssize(table_.input_columns) ? LeadingRow::title : LeadingRow::data;
        });
    }

    ChunkReader& reader_;
    const TargetTable& table_;
    const TextEncoding& encoding_;
};

struct ColumnNull {
    std::size_t column;
    std::string text;
};

/// Any text may stand for NULL, so one with "=" is a column's only if it starts with its name.
std::vector<ColumnNull> settle_nulls(ChunkReader& reader, const TargetTable& table,
                                     InputLayout& layout) {
    std::vector<ColumnNull> nulls;
    CopyOptions options = reader.format().given;
    for (const std::string& text : options.column_nulls) {
        const std::string name = text.substr(0, text.find('='));
        if (const std::optional<std::size_t> column = find_named_column(name, table)) {
            nulls.push_back({*column, text.substr(name.size() + 1)});
        } else {
            options.null = text;
            layout.warnings.push_back(
                fmt::format("--null: {} is no column, so {} stood for NULL in all columns",
                            quote_value(name), quote_value(text)));
        }
    }
    reader.start_again(CopyFormat(options));
    return nulls;
}

FieldSelection read_first_row(const ChunkReader& reader, const TargetTable& table,
                              const TextEncoding& encoding, InputLayout& layout) {
    const CopyFormat& format = reader.format();
    const HeaderRow row = read_header_row(reader.first_row(), format, table, encoding);
    if (!row.missing_skip.empty()) {
        throw DataError("--skip-columns names {}, but there is no such field",
                        quote_value(row.missing_skip));
    }
    layout.quotes_everything = row.quotes_everything;
    if (format.header) {
        apply_header(row, table, format, layout);
    } else {
        layout.starts_with_names = std::ranges::is_permutation(row.named, table.input_columns);
    }
    return row.selection;
}

/// For lines of which nothing is left out but the fields with these numbers.
FieldSelection select_by_number(std::size_t kept, const CopyFormat& format) {
    FieldSelection selection{.count = kept + format.given.skipped_fields.size()};
    std::string missing;
    const std::vector<bool> skipped =
        find_skipped_fields(std::vector<std::string>(selection.count), format, missing);
    for (std::size_t field = 0; field < selection.count; ++field) {
        if (!skipped[field]) {
            selection.kept.push_back(field);
        }
    }
    if (selection.kept.size() != kept) {
        throw UsageError(
            "without --header, --skip-columns takes the fields' numbers, from 1 to {}, each once",
            selection.count);
    }
    return selection;
}

}  // namespace

InputLayout read_input_layout(ChunkReader& reader, const TargetTable& table,
                              const TextEncoding& encoding) {
    InputLayout layout{table.input_columns};
    if (reader.format().given.is_dump) {
        if (layout.columns.empty()) {
            reader.select_fields({.count = 1, .unnamed = {0}});
        }
        return layout;
    }
    const std::vector<ColumnNull> nulls = settle_nulls(reader, table, layout);
    const CopyFormat& format = reader.format();
    if (format.header && !reader.first_row().empty()) {
        layout.has_title = HeaderSearch(reader, table, encoding).run();
    }
    if (format.header && reader.first_row().empty()) {
        layout.warnings.emplace_back("it is empty, without even a header");
        return layout;
    }
    FieldSelection selection;
    if (!format.header) {
        selection = select_by_number(layout.columns.size(), format);
    }
    const std::string& first = reader.first_row();
    if (!first.empty() && !(first.starts_with("\\.") && first.find_first_of("\r\n") == 2)) {
        try {
            FieldSelection shown = read_first_row(reader, table, encoding, layout);
            if (format.header) {
                selection = std::move(shown);
            }
        } catch (DataError& error) {
            if (format.header) {
                error.add_context(
                    fmt::format("{}, line {}", reader.name(), reader.lines_before_first_row() + 1));
                throw;
            }
            // A row like any other: the load reports it or sets it aside.
        }
    }
    for (const ColumnNull& null : nulls) {
        const auto field = std::ranges::find(layout.columns, null.column);
        if (field == layout.columns.end()) {
            throw UsageError(R"(--null names "{}", which is not among the columns to load)",
                             table.columns[null.column].name);
        }
        selection.nulls.push_back(
            {static_cast<std::size_t>(field - layout.columns.begin()), null.text});
    }
    if (selection.kept.size() != selection.count || !selection.nulls.empty()) {
        reader.select_fields(std::move(selection));
    }
    return layout;
}

}  // namespace walkit
