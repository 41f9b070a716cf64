#include "libwal/load/encode/chunk_parser.h"

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"

namespace walkit {
namespace {

/// Of each chunk. A habit of the program that wrote the file shows within these.
constexpr std::uint64_t lines_checked_for_padding = 50;
constexpr std::size_t max_rejects_at_once = 1024;
constexpr std::string_view no_break_space = "\xC2\xA0";

}  // namespace

ChunkParser::ChunkParser(const RowRecipe& recipe, const CopyFormat& format)
    : recipe_(recipe),
      format_(format),
      rules_(recipe.rules),
      field_count_(recipe.field_columns.size()),
      fields_in_line_(format.selection ? format.selection->count : field_count_),
      maker_(recipe) {}

ParseOutcome ChunkParser::parse(RowBudget budget, RowBatch& out) {
    out.clear();
    ParseOutcome outcome;
    const std::uint64_t earlier_quoted_empty = splitter_.quoted_empty_fields();
    while (!at_end() && !outcome.bad_row && outcome.rejects.size() < max_rejects_at_once &&
           budget.cost(out.byte_size, out.row_count) < budget.total) {
        if (maker_.has_toast_rows()) [[unlikely]] {
            maker_.take_toast_row(out);
            continue;
        }
        if (skip_line_without_row(outcome)) [[unlikely]] {
            continue;
        }
        const std::uint64_t line = splitter_.lines_passed();
        if (outcome.met_end_marker) [[unlikely]] {
            outcome.bad_row = {line, std::string(row_after_end_marker)};
            break;
        }
        if (!outcome.first_row_line) {
            outcome.first_row_line = line;
        }
        try {
            parse_row(line, outcome, out);
        } catch (const DataError& error) {
            refuse_row(line, error.what(), outcome);
        }
    }
    outcome.quoted_empty_fields = splitter_.quoted_empty_fields() - earlier_quoted_empty;
    outcome.swallowing_quote_line = splitter_.swallowing_quote_line();
    return outcome;
}

inline bool ChunkParser::skip_line_without_row(ParseOutcome& outcome) {
    // With one field, a blank line is a row. With more, it can be nothing but blank.
    if (splitter_.at_line_of_blanks() && (fields_in_line_ > 1 || outcome.met_end_marker))
        [[unlikely]] {
        splitter_.skip_line();
        return true;
    }
    if (splitter_.at_end_marker() && (!format_.csv || rules_.version < PgVersion::v18))
        [[unlikely]] {
        outcome.met_end_marker = true;
        splitter_.skip_line();
        return true;
    }
    return false;
}

inline void ChunkParser::parse_row(std::uint64_t line, ParseOutcome& outcome, RowBatch& out) {
    const std::span<const Field> fields = splitter_.next_row();
    if (fields.size() != field_count_) [[unlikely]] {
        throw DataError("{}", explain_field_count(fields, field_count_, format_));
    }
    maker_.add(fields, splitter_.row_size(), line, out);
    outcome.empty_rows += splitter_.row_size() < fields_in_line_ ? 1 : 0;
    if (line < lines_checked_for_padding && format_.csv && !outcome.padded_value) [[unlikely]] {
        look_for_padding(fields, line, outcome);
    }
}

void ChunkParser::refuse_row(std::uint64_t line, std::string cause, ParseOutcome& outcome) {
    if (format_.csv && splitter_.skip_row_of_separators()) {
        ++outcome.skipped_empty_rows;
        return;
    }
    if (splitter_.swallowing_quote_line() == line &&
        cause.find("--quote ''") == std::string::npos) {
        cause +=
            "; a quote in mid-field took in line ends: set --quote '' if the file never quotes";
    }
    if (const std::string_view row = splitter_.set_row_aside(); !row.empty()) {
        outcome.rejects.push_back({{line, std::move(cause)}, row});
    } else {
        outcome.bad_row = {line, std::move(cause)};
    }
}

void ChunkParser::look_for_padding(std::span<const Field> fields, std::uint64_t line,
                                   ParseOutcome& outcome) const {
    for (std::size_t index = 0; index < fields.size(); ++index) {
        const TargetColumn& column =
            recipe_.destination.table.columns[recipe_.field_columns[index]];
        const Oid type = column.declared.type->base().oid;
        const bool is_text = type == type_oid::text || type == type_oid::varchar;
        const auto is_padding = [&](std::string_view blank) {
            return (fields[index].starts_with(blank) && (is_text || type == type_oid::bpchar) &&
                    !trim(fields[index]).empty()) ||
                   (fields[index].ends_with(blank) && is_text);
        };
        if (is_padding(" ") || is_padding(no_break_space)) {
            outcome.padded_value = {line, fmt::format("column \"{}\", value {}", column.name,
                                                      quote_value(fields[index]))};
            return;
        }
    }
}

}  // namespace walkit
