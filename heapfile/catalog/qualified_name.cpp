#include "heapfile/catalog/qualified_name.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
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

char fold_case(char character) {
    return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a')
                                                : character;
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

NamePattern::NamePattern(std::string_view text) : text_(text), parts_(1) {
    bool in_quotes = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (in_quotes && text.substr(at).starts_with("\"\"")) {
            parts_.back() += text[++at];
        } else if (text[at] == '"') {
            in_quotes = !in_quotes;
        } else if (in_quotes) {
            parts_.back() += text[at];
        } else if (text[at] == '.') {
            parts_.emplace_back();
        } else {
            parts_.back() += fold_case(text[at]);
        }
    }
    if (in_quotes) {
        throw UsageError("the name {} lacks a closing quote", printable(text));
    }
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

void NamePattern::require_one_match(const std::vector<QualifiedName>& matches,
                                    std::string_view where) const {
    if (matches.empty()) {
        const bool was_folded =
            text_.find('"') == std::string::npos &&
            std::any_of(text_.begin(), text_.end(), [](char c) { return fold_case(c) != c; });
        throw Error("no relation is named {} {}{}", printable(text_), where,
                    was_folded ? "; as in SQL, capitals count only inside double quotes" : "");
    }
    if (matches.size() > 1) {
        constexpr std::size_t most_listed = 5;
        std::string list;
        for (std::size_t index = 0; index < std::min(matches.size(), most_listed); ++index) {
            list += (index == 0 ? "" : ", ") + to_string(matches[index]);
        }
        throw Error("{} relations are named {} {}: {}{}", matches.size(), printable(text_), where,
                    printable(list), matches.size() > most_listed ? ", ..." : "");
    }
}

}  // namespace walkit
