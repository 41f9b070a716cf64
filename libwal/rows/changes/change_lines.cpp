#include "libwal/rows/changes/change_lines.h"

#include <algorithm>

#include "heapfile/base/timestamp.h"

namespace walkit {
namespace {

constexpr std::string_view unavailable_json = R"({"unavailable":true})";
constexpr std::string_view red = "\x1B[31m";
constexpr std::string_view green = "\x1B[32m";
constexpr std::string_view yellow = "\x1B[33m";
constexpr std::string_view no_colour = "\x1B[m";

void put_coloured(std::string_view text, std::string_view colour, TextBuffer& out) {
    out.put(colour, text, colour.empty() ? "" : no_colour);
}

/// A name that has no sure form in UTF-8 keeps its other bytes as \xNN.
std::string json_name(Utf8Writer& utf8, std::string_view name) {
    TextBuffer text;
    try {
        utf8.put_json_string(name, text);
    } catch (const DataError&) {
        text.clear();
        Utf8Writer(utf8_encoding).put_json_string(valid_utf8(name), text);
    }
    return std::string(text.view());
}

}  // namespace

ChangeLines::JsonParts::JsonParts(const TableVersion& version)
    : utf8(version.encoding), table(json_name(utf8, version.name)) {
    for (const std::size_t column :
         version.table != nullptr ? version.columns : std::vector<std::size_t>()) {
        keys.push_back((keys.empty() ? "" : ",") +
                       json_name(utf8, version.table->columns[column].name) + ':');
    }
}

void ChangeLines::note_unavailable(std::string_view why) {
    if (unavailable_.empty()) {
        unavailable_ = why;
    }
}

void ChangeLines::put_json_row(RowImage& row, JsonParts& parts, TextBuffer& out) {
    const TableVersion& version = row.version();
    if (!row.is_known()) [[unlikely]] {
        note_unavailable(row.unknown_because());
        if (version.table == nullptr) {
            out.put(unavailable_json);
            return;
        }
    }
    out.put('{');
    for (std::size_t index = 0; index < parts.keys.size(); ++index) {
        out.put(parts.keys[index]);
        const std::size_t column = version.columns[index];
        const std::size_t start = out.size();
        if (!row.is_known()) [[unlikely]] {
            out.put(unavailable_json);
            continue;
        }
        try {
            const AttributeValue& value = row.stored(column);
            const Type& type = *version.table->types[column].type;
            if (value.is_null) {
                out.put("null");
            } else if (type.output_is_plain && value.form == VarlenaForm::plain) {
                out.put('"');
                type.output(value.payload, out);
                out.put('"');
            } else {
                parts.utf8.put_json_string(row.text(column).value_or(""), out);
            }
        } catch (const DataError& error) {
            out.truncate(start);
            out.put(unavailable_json);
            note_unavailable(error.what());
        }
    }
    out.put('}');
}

const std::string& ChangeLines::put_json(const RowChange& change, TextBuffer& out) {
    unavailable_.clear();
    if (!images_.load(change)) {
        return unavailable_;
    }
    JsonParts& parts = json_parts_.try_emplace(change.version, *change.version).first->second;
    if (std::exchange(described_commit_, change.commit.lsn) != change.commit.lsn) {
        commit_text_.clear();
        commit_text_.put(R"(","commit_lsn":")", change.commit.lsn, R"(","time":")",
                         to_iso8601(change.commit.time), R"(","old":)");
    }
    out.put(R"({"op":")", change_kind_names[raw(change.head.kind)], R"(","table":)", parts.table,
            R"(,"xid":)", change.commit.xid, R"(,"lsn":")", change.head.lsn, commit_text_.view());
    if (change.has_old()) {
        put_json_row(images_.old_row, parts, out);
    } else {
        out.put("null");
    }
    out.put(R"(,"new":)");
    if (change.has_new()) {
        put_json_row(images_.new_row, parts, out);
    } else {
        out.put("null");
    }
    if (!unavailable_.empty()) {
        out.put(R"(,"unavailable":)", json_name(parts.utf8, unavailable_));
    }
    out.put("}\n");
    return unavailable_;
}

void ChangeLines::put_readable_value(RowImage& row, std::size_t column, std::string_view colour,
                                     TextBuffer& out) {
    try {
        const std::optional<std::string_view> text = row.text(column);
        const bool is_bare = text && row.version().table->types[column].type->output_is_plain &&
                             text->find(' ') == std::string_view::npos;
        put_coloured(!text     ? "NULL"
                     : is_bare ? std::string(*text)
                               : printable(sql_literal(*text)),
                     colour, out);
    } catch (const DataError& error) {
        put_coloured("<unavailable>", colour, out);
        note_unavailable(error.what());
    }
}

/// The key, or all columns if there is none; then the columns that changed.
void ChangeLines::put_readable_columns(const RowChange& change, bool in_colour, TextBuffer& out) {
    const TableVersion& version = *change.version;
    const auto name_of = [&](std::size_t column) {
        return printable(quote_identifier(version.table->columns[column].name));
    };
    const bool is_update = change.head.kind == ChangeKind::update;
    RowImage& old_row = images_.old_row;
    RowImage& new_row = images_.new_row;
    const auto is_same = [&](std::size_t column) {
        try {
            return old_row.has_same_value(column, new_row, column);
        } catch (const DataError&) {
            return false;
        }
    };
    for (const std::size_t column :
         version.key.empty() && is_update ? version.columns : version.key) {
        if (!version.key.empty() || is_same(column)) {
            out.put(' ', name_of(column), '=');
            put_readable_value(
                change.has_old() && (old_row.is_known() || !is_update) ? old_row : new_row, column,
                "", out);
        }
    }
    std::string_view separator = ": ";
    for (const std::size_t column : version.columns) {
        if (is_update ? is_same(column) : std::ranges::count(version.key, column) > 0) {
            continue;
        }
        out.put(std::exchange(separator, ", "), name_of(column), is_update ? ' ' : '=');
        if (change.has_old()) {
            put_readable_value(old_row, column, in_colour ? red : "", out);
        }
        out.put(is_update ? " -> " : "");
        if (change.has_new()) {
            put_readable_value(new_row, column, in_colour ? green : "", out);
        }
    }
}

const std::string& ChangeLines::put_readable(const RowChange& change, bool in_colour,
                                             TextBuffer& out) {
    constexpr std::array<std::string_view, 4> verbs{"INSERT", "UPDATE", "DELETE", "TRUNCATE"};
    constexpr std::array colours{green, yellow, red, red};
    unavailable_.clear();
    if (!images_.load(change)) {
        return unavailable_;
    }
    const std::size_t kind = raw(change.head.kind);
    out.put(change.commit.time, " xid ", change.commit.xid, ' ');
    put_coloured(verbs[kind], in_colour ? colours[kind] : "", out);
    out.put(' ', printable(change.version->name));
    if (change.head.kind != ChangeKind::truncate && change.version->table == nullptr) {
        out.put(": <unavailable>");
        note_unavailable(change.version->unknown_because);
    } else if (change.head.kind != ChangeKind::truncate) {
        put_readable_columns(change, in_colour, out);
    }
    out.put('\n');
    note_unavailable(images_.doubt);
    return unavailable_;
}

}  // namespace walkit
