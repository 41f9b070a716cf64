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
    {"--dbname", "a database"},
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
    {"--restore-command", "restore_command()"},
    {"\"--restore-command\"", "the archive of restore_command()"},
    {"--stanza", "Source::stanza()"},
    {"--start", "a start"},
    {"--table", "a table"},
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

/// Stands for a flag with no setting where its clause cannot be dropped.
constexpr std::string_view foreign_option = "an option that only the tools have";

bool ends_word(std::string_view rest) {
    constexpr std::string_view marks = " ,;:.?)='\n";
    return rest.empty() || marks.find(rest.front()) != std::string_view::npos;
}

/// The flag that `text` starts with; one with no name if there is none.
FlagWording leading_flag(std::string_view text) {
    for (const FlagWording& wording : flag_wordings) {
        if (text.starts_with(wording.flag) && ends_word(text.substr(wording.flag.size()))) {
            return wording;
        }
    }
    const std::string_view word =
        text.substr(0, text.find_first_not_of("-abcdefghijklmnopqrstuvwxyz"));
    const bool is_flag = word.size() > 2 && word.starts_with("--") && word[2] != '-' &&
                         ends_word(text.substr(word.size()));
    return {is_flag ? word : std::string_view()};
}

/// Of the quotation that `text` starts with, or 0. A user's value may hold any number of quotes,
/// so they are not counted: one opens before a word, and closes after one.
std::size_t quotation_length(std::string_view text) {
    if (!text.starts_with('"') || ends_word(text.substr(1))) {
        return 0;
    }
    for (std::size_t at = 1; at < text.size(); ++at) {
        if (text[at] == '"' && ends_word(text.substr(at + 1))) {
            return at + 1;
        }
    }
    return 0;
}

bool starts_clause(std::string_view text) {
    constexpr std::array<std::string_view, 5> joints{"; ", ". ", "? ", ", or ", ", which --"};
    return std::ranges::any_of(joints,
                               [&](std::string_view joint) { return text.starts_with(joint); });
}

}  // namespace

std::string without_flags(std::string_view message) {
    std::string result;
    // In the result. The first clause is the cause, and always stays.
    std::size_t clause_start = 0;
    bool drops_clause = false;
    for (std::size_t at = 0; at <= message.size();) {
        const std::string_view rest = message.substr(at);
        if (rest.empty() || starts_clause(rest)) {
            if (drops_clause && clause_start != 0) {
                result.resize(clause_start);
            }
            // What was left of a dropped clause's alternatives would make no sense.
            drops_clause = drops_clause && clause_start != 0 && rest.starts_with(", or ");
            clause_start = result.size();
        }
        const bool starts_word = at == 0 || message[at - 1] == ' ' || message[at - 1] == '(';
        const FlagWording found = starts_word ? leading_flag(rest) : FlagWording();
        if (found.flag.empty()) {
            const std::size_t kept =
                std::max<std::size_t>(starts_word ? quotation_length(rest) : 0, 1);
            result += rest.substr(0, kept);
            at += kept;
        } else {
            drops_clause = drops_clause || found.setting.empty();
            result += found.setting.empty() ? foreign_option : found.setting;
            at += found.flag.size();
        }
    }
    return result;
}

}  // namespace wal
