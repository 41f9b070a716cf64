#include "libwal/load/input/dump/dump_statements.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/catalog/qualified_name.h"
#include "heapfile/catalog/sql_names.h"
#include "heapfile/io/streams.h"
#include "libwal/load/input/row_splitter.h"

namespace walkit {
namespace {

bool take_words(std::string_view& text, std::string_view words) {
    const bool found = text.starts_with(words);
    text.remove_prefix(found ? words.size() : 0);
    return found;
}

std::optional<std::string> take_string_literal(std::string_view& text) {
    std::optional<std::string> value;
    // A doubled quote closes one quoted part and opens the next.
    while (text.starts_with('\'')) {
        const std::size_t close = text.find('\'', 1);
        if (close == std::string_view::npos) {
            return std::nullopt;
        }
        value = (value ? *value + '\'' : "") + std::string(text.substr(1, close - 1));
        text.remove_prefix(close + 1);
    }
    return value;
}

}  // namespace

void DumpStatements::note(std::string_view statement) {
    statement = trim(statement);
    if (take_words(statement, "SET client_encoding = ")) {
        note_encoding(statement);
    } else if (take_words(statement, "SELECT pg_catalog.setval(")) {
        note_sequence(recoded_text(statement));
    } else if (take_words(statement, "REFRESH MATERIALIZED VIEW ")) {
        extras_.materialized_views.push_back(
            parse_name(recoded_text(statement.substr(0, statement.rfind(';')))));
    } else if (statement.starts_with("SELECT pg_catalog.lo_")) {
        note_large_objects();
    }
}

void DumpStatements::note_encoding(std::string_view rest) {
    const std::string name = take_string_literal(rest).value_or("");
    const std::optional<TextEncoding> encoding = find_encoding(name);
    if (!encoding) {
        throw DataError(R"(the dump "{}" has the unknown encoding {})", path_, quote_value(name));
    }
    dumped_ = *encoding;
}

void DumpStatements::note_sequence(std::string_view rest) {
    const std::string_view whole = rest;
    const std::optional<std::string> name = take_string_literal(rest);
    if (!name || !take_words(rest, ", ")) {
        refuse(whole);
    }
    DumpedSequence sequence{parse_name(*name)};
    const auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), sequence.last_value);
    rest.remove_prefix(end - rest.data());
    sequence.is_called = rest == ", true);";
    if (error != std::errc() || (!sequence.is_called && rest != ", false);")) {
        refuse(whole);
    }
    extras_.sequences.push_back(std::move(sequence));
}

DumpedTable DumpStatements::parse_copy(std::string_view statement) const {
    const std::string text = recoded_text(trim(statement));
    std::vector<std::string_view> words = split_sql_list(text, ' ');
    std::erase(words, "");
    const bool has_list = words.size() == 5 && words[2].starts_with('(') && words[2].ends_with(')');
    if (words.size() != (has_list ? 5 : 4) || words[0] != "COPY" ||
        words[words.size() - 2] != "FROM" || words.back() != "stdin;") {
        refuse(text);
    }
    DumpedTable table{parse_name(words[1])};
    if (!has_list) {
        return table;
    }
    try {
        for (const std::string_view name :
             split_sql_list(words[2].substr(1, words[2].size() - 2), ',')) {
            table.columns.push_back(parse_sql_name(name));
        }
    } catch (const UsageError&) {
        refuse(text);
    }
    return table;
}

DumpedName DumpStatements::parse_name(std::string_view text) const {
    const std::vector<std::string_view> parts = split_sql_list(text, '.');
    if (parts.size() != 2) {
        refuse(text);
    }
    try {
        return {parse_sql_name(parts[0]), parse_sql_name(parts[1])};
    } catch (const UsageError&) {
        refuse(text);
    }
}

std::string DumpStatements::recoded_text(std::string_view text) const {
    if (std::ranges::none_of(text, [](char character) { return (character & 0x80) != 0; })) {
        return std::string(text);
    }
    ByteVector converted(4 * text.size());
    converted.resize(recoded(stream_of_bytes(as_bytes(text), path_)).stream->fill(converted));
    return std::string(as_text(converted));
}

InputSource DumpStatements::recoded(std::unique_ptr<InputStream> rows) const {
    return {.stream = recode(std::move(rows), dumped_, wanted_)};
}

std::string DumpStatements::describe(const DumpedTable& table) const {
    return fmt::format("{}, rows of {}", path_,
                       to_string(QualifiedName{"", table.name.schema, table.name.name}));
}

void DumpStatements::refuse(std::string_view text) const {
    throw DataError(R"("{}" has {}, which is not as pg_dump writes it)", path_, quote_value(text));
}

void DumpStatements::refuse_inserts() const {
    throw DataError(
        R"("{}" holds its rows as INSERT commands; make the dump without --inserts and the like)",
        path_);
}

}  // namespace walkit
