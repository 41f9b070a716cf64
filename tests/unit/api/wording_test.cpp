#include "libwal/api/wording.h"

#include <fmt/format.h>

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/io/files.h"
#include "tests/unit/catch.h"

namespace wal {
namespace {

/// The string literals of a C++ file, with neighbours joined and escapes taken literally.
std::vector<std::string> literals_in(std::string_view code) {
    std::vector<std::string> literals;
    const auto take_until = [&](std::string_view end, bool has_escapes) {
        std::string text;
        for (; !code.empty() && !code.starts_with(end); code.remove_prefix(1)) {
            code.remove_prefix(has_escapes && code.front() == '\\' ? 1 : 0);
            text += code.front();
        }
        code.remove_prefix(std::min(end.size(), code.size()));
        return text;
    };
    for (char last = 0; !code.empty();) {
        const char next = code.front();
        const bool is_raw = code.starts_with("R\"(");
        code.remove_prefix(is_raw ? 3 : 1);
        if (is_raw || next == '"') {
            (last == '"' ? literals.back() : literals.emplace_back()) +=
                take_until(is_raw ? ")\"" : "\"", !is_raw);
        } else if (next == '/' && code.starts_with('/')) {
            take_until("\n", false);
        } else if (next == '\'' && !walkit::is_digit(last)) {
            take_until("'", true);
        }
        last = is_raw ? '"' : walkit::is_space(next) ? last : next;
    }
    return literals;
}

void collect_literals(walkit::FileSystem& fs, const std::string& folder,
                      std::vector<std::string>& found) {
    for (const walkit::DirectoryEntry& entry : fs.list(folder)) {
        const std::string path = walkit::join_path(folder, entry.name);
        if (entry.kind == walkit::FileKind::directory && path != "libwal/api") {
            collect_literals(fs, path, found);
        } else if (path.ends_with(".cpp") || path.ends_with(".h")) {
            std::ranges::move(literals_in(walkit::as_text(read_file(fs, path, 1 << 20))),
                              std::back_inserter(found));
        }
    }
}

/// Two hyphens before a word, or one before a single letter.
bool names_flag(std::string_view message) {
    const std::string text = " " + std::string(message) + "   ";
    for (std::size_t at = text.find('-'); at != std::string::npos; at = text.find('-', at + 1)) {
        const bool is_long = text[at + 1] == '-' && walkit::is_letter(text[at + 2]);
        const bool is_short = walkit::is_letter(text[at + 1]) && !walkit::is_letter(text[at + 2]);
        if ((is_long || is_short) && std::string_view(" (\"'").find(text[at - 1]) != text.npos) {
            return true;
        }
    }
    return false;
}

bool is_for_another_program(std::string_view text) {
    const auto commands = {"cp -a", "pg_ctl ", "pg_probackup ", "pg_restore -", "psql -"};
    return text == "-c" || std::ranges::any_of(commands, [&](std::string_view command) {
               return text.find(command) != std::string_view::npos;
           });
}

}  // namespace

TEST_CASE("Advice that needs a flag is reworded or dropped, and users' text stays") {
    CHECK(without_flags("block 3 is bad; --salvage takes the rows") == "block 3 is bad");
    CHECK(without_flags("t is cut; see --datestyle; line 4") == "t is cut; line 4");
    CHECK(without_flags("t is unclear; name the schema, or the database with -d") ==
          "t is unclear; name the schema");
    CHECK(without_flags("t is incremental; use walreplay -o DIR, or another tool") ==
          "t is incremental");
    CHECK(without_flags("no WAL. Name it with -p") == "no WAL. Name it with an Archive");
    CHECK(without_flags("--quote and --escape need --format csv") ==
          "quote() and escape() need csv()");
    CHECK(without_flags("--raw is odd") == "an option that only the tools have is odd");
    CHECK(without_flags(R"(no WAL in "--restore-command")") ==
          "no WAL in the archive of restore_command()");
    for (const std::string kept :
         {R"("a; --raw -p b" is missing)", "copy it with cp -a", "x--raw; -5 -- 3", ""}) {
        CHECK(without_flags(kept) == kept);
    }
}

TEST_CASE("No quotes in a user's value hide the advice after it") {
    for (const std::string value : {R"(5")", R"("a)", R"(a" ")", R"(a" )", R"(a "b)", " a", ""}) {
        CHECK(without_flags(fmt::format(R"(value "{}": bad; set --null for "c")", value)) ==
              fmt::format(R"(value "{}": bad; set null() for "c")", value));
    }
}

TEST_CASE("No message in the library's source keeps a flag") {
    std::vector<std::string> literals;
    for (const char* folder : {"heapfile", "libwal"}) {
        collect_literals(*walkit::local_file_system(), folder, literals);
    }
    std::erase_if(literals, [](const std::string& text) { return !names_flag(text); });
    CHECK(literals.size() > 100);
    for (const std::string& text : literals) {
        const std::string reworded = without_flags(text);
        INFO("add its flag to flag_wordings in libwal/api/wording.cpp: " << reworded);
        CHECK((!names_flag(reworded) || is_for_another_program(reworded)));
    }
}

}  // namespace wal
