#include "heapfile/catalog/sql_names.h"

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"

namespace walkit {

std::vector<std::string_view> split_sql_list(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    bool quoted = false;
    int depth = 0;
    std::size_t start = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"') {
            quoted = !quoted;
        } else if (!quoted && (text[at] == '(' || text[at] == ')')) {
            depth += text[at] == '(' ? 1 : -1;
        } else if (!quoted && depth == 0 && text[at] == separator) {
            parts.push_back(trim(text.substr(start, at - start)));
            start = at + 1;
        }
    }
    parts.push_back(trim(text.substr(start)));
    return parts;
}

std::string take_sql_name(std::string_view& text) {
    std::string name;
    if (!text.starts_with('"')) {
        name = to_lower(text.substr(0, text.find_first_of(" \t\r\n")));
        text.remove_prefix(name.size());
    } else {
        // A doubled quote closes one quoted part and opens the next.
        for (bool first = true; text.starts_with('"'); first = false) {
            const std::size_t close = text.find('"', 1);
            if (close == std::string_view::npos) {
                throw UsageError("the name {} lacks its closing quote", text);
            }
            name += first ? text.substr(1, close - 1) : text.substr(0, close);
            text.remove_prefix(close + 1);
        }
    }
    if (name.empty()) {
        throw UsageError("a name is empty");
    }
    return name;
}

std::string parse_sql_name(std::string_view text) {
    std::string_view rest = text;
    std::string name = take_sql_name(rest);
    if (!rest.empty()) {
        throw UsageError("\"{}\" is not one name; a name with blanks goes in double quotes", text);
    }
    return name;
}

}  // namespace walkit
