#include "heapfile/catalog/qualified_name.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/catalog/sql_names.h"
#include "heapfile/cluster/data_directory.h"

namespace walkit {
namespace {

bool is_plain_letter(char character) {
    return (character >= 'a' && character <= 'z') || character == '_' ||
           static_cast<unsigned char>(character) >= 0x80;
}

bool is_plain_character(char character) {
    return is_plain_letter(character) || (character >= '0' && character <= '9');
}

/// Outside double quotes, a part may have blanks too.
std::string read_name_part(std::string_view text) {
    std::string part;
    while (!text.empty()) {
        const std::size_t bare = std::min(text.find('"'), text.size());
        part += bare == 0 ? take_sql_name(text) : to_lower(text.substr(0, bare));
        text.remove_prefix(bare);
    }
    return part;
}

}  // namespace

std::string quote_identifier(std::string_view name) {
    if (!name.empty() && is_plain_letter(name.front()) &&
        std::all_of(name.begin(), name.end(), is_plain_character)) {
        return std::string(name);
    }
    std::string quoted = "\"";
    for (const char character : name) {
        quoted.append(character == '"' ? 2 : 1, character);
    }
    return quoted + '"';
}

std::string to_string(const QualifiedName& name) {
    std::string text;
    for (const std::string* part : {&name.database, &name.schema, &name.relation}) {
        if (!part->empty()) {
            text.append(text.empty() ? "" : ".").append(quote_identifier(*part));
        }
    }
    return text;
}

std::optional<Locator> parse_locator(std::string_view text) {
    std::vector<std::string_view> parts;
    for (std::size_t at = text.starts_with("./") ? 2 : 0; at <= text.size();) {
        parts.push_back(text.substr(at, text.find('/', at) - at));
        at += parts.back().size() + 1;
    }
    const auto number = [](std::string_view digits) {
        while (digits.size() > 1 && digits.front() == '0') {
            digits.remove_prefix(1);
        }
        return digits == "0" ? std::optional(Oid{}) : parse_oid_name(digits);
    };
    std::optional<Oid> tablespace;
    std::optional<Oid> database;
    if (parts.size() == 2 && parts[0] == "global") {
        tablespace = global_tablespace;
        database = Oid{};
    } else if (parts.size() == 3) {
        tablespace = parts[0] == "base" ? default_tablespace : number(parts[0]);
        database = number(parts[1]);
    } else if (parts.size() == 5 && parts[0] == "pg_tblspc" && parts[2].starts_with("PG_")) {
        tablespace = number(parts[1]);
        database = number(parts[3]);
    }
    const std::optional<RelationFileName> file = parse_relation_file_name(parts.back());
    const Oid relation = file ? file->relation : number(parts.back()).value_or(Oid{});
    if (!tablespace || !database || *tablespace == Oid{} || relation == Oid{}) {
        return std::nullopt;
    }
    return Locator{*tablespace, *database, relation};
}

NamePattern::NamePattern(std::string_view text) {
    std::ranges::transform(split_sql_list(text, '.'), std::back_inserter(parts_), read_name_part);
    if (parts_.size() > 3 || std::find(parts_.begin(), parts_.end(), "") != parts_.end()) {
        throw UsageError("\"{}\" is not of the form table, schema.table or database.schema.table",
                         printable(text));
    }
}

bool NamePattern::matches(const QualifiedName& name) const {
    return parts_.back() == name.relation &&
           (parts_.size() < 2 || parts_[parts_.size() - 2] == name.schema) &&
           (name.database.empty() || allows_database(name.database));
}

bool NamePattern::allows_database(std::string_view database) const {
    return parts_.size() < 3 || parts_.front() == database;
}

}  // namespace walkit
