#include "libwal/api/wording.h"

#include <algorithm>
#include <array>

namespace wal {
namespace {

struct FlagWording {
    std::string_view flag;
    std::string_view setting;  ///< Empty if the library has none.
};

/// The first that fits counts. Any other long flag has no setting, and any other letter is taken
/// for another program's, as in "cp -a".
constexpr auto flag_wordings = std::to_array<FlagWording>({
    {"--backup NAME", "Source::backup()"},
    {"--backup", "Source::backup()"},
    {"--columns", "columns()"},
    {"--delimiter", "delimiter()"},
    {"--encoding", "encoding()"},
    {"--escape", "escape()"},
    {"--exact", "exact()"},
    {"--exclusive", "with exclusive()"},
    {"--format csv", "csv()"},
    {"--format to csv or text", "csv() on or off"},
    {"--freeze", "freeze()"},
    {"--header", "header()"},
    {"--max-age", "max_age()"},
    {"--memory", "memory()"},
    {"--null", "null()"},
    {"--online", "online()"},
    {"--promote", "promote()"},
    {"--quote ''", ""},
    {"--quote", "quote()"},
    {"--stanza", "Source::stanza()"},
    {"--start", "a start"},
    {"--target-lsn", "the target"},
    {"--target-timeline current", "target_timeline() with the current one"},
    {"--target-timeline", "target_timeline()"},
    {"--timezone", "time_zone()"},
    {"-D", "the Source"},
    {"-R", "relation()"},
    {"-T", "map_tablespace()"},
    {"-d", ""},
    {"-o", ""},
    {"-p", "an Archive"},
    {"-t", ""},
});

bool ends_flag(std::string_view rest) {
    return rest.empty() || std::string_view(" ,;:.)").find(rest.front()) != std::string_view::npos;
}

/// The flag that `text` starts with; one with no name if there is none.
FlagWording leading_flag(std::string_view text) {
    for (const FlagWording& wording : flag_wordings) {
        if (text.starts_with(wording.flag) && ends_flag(text.substr(wording.flag.size()))) {
            return wording;
        }
    }
    const std::string_view word =
        text.substr(0, text.find_first_not_of("-abcdefghijklmnopqrstuvwxyz"));
    const bool is_flag = word.size() > 2 && word.starts_with("--") && word[2] != '-' &&
                         ends_flag(text.substr(word.size()));
    return {is_flag ? word : std::string_view()};
}

bool starts_clause(std::string_view text) {
    constexpr std::array<std::string_view, 5> joints{"; ", ". ", "? ", ", or ", ", which --"};
    return std::ranges::any_of(joints,
                               [&](std::string_view joint) { return text.starts_with(joint); });
}

}  // namespace

std::string without_flags(std::string_view message) {
    std::string result;
    std::size_t clause_start =
        0;  // In the result. The first clause is the cause, and always stays.
    bool drops_clause = false;
    bool in_quotes = false;
    for (std::size_t at = 0; at <= message.size();) {
        const std::string_view rest = message.substr(at);
        if (rest.empty() || (!in_quotes && starts_clause(rest))) {
            if (drops_clause && clause_start != 0) {
                result.resize(clause_start);
            }
            // What was left of a dropped clause's alternatives would make no sense.
            drops_clause = drops_clause && clause_start != 0 && rest.starts_with(", or ");
            clause_start = result.size();
        }
        const bool starts_word = at == 0 || message[at - 1] == ' ' || message[at - 1] == '(';
        const FlagWording found =
            !in_quotes && starts_word && rest.starts_with('-') ? leading_flag(rest) : FlagWording();
        if (found.flag.empty()) {
            in_quotes ^= rest.starts_with('"');
            result += rest.substr(0, 1);
            ++at;
        } else {
            drops_clause = drops_clause || found.setting.empty();
            result += found.setting.empty() ? found.flag : found.setting;
            at += found.flag.size();
        }
    }
    return result;
}

}  // namespace wal
