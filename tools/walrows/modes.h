// The things that walrows does. Each gets the options that all of them share.
#pragma once

#include "libwal/rows/shortfalls.h"
#include "tools/walrows/screen.h"

namespace walkit {

struct RowsRun {
    const CommandLine& line;
    FileSystem& fs;
    RecoveryOptions options;
    Screen& screen;
    Shortfalls& shortfalls;
};

/// Also --list.
ExitStatus run_export(const RowsRun& run);
/// The rows of a file with no cluster around it.
ExitStatus run_bare_export(const RowsRun& run, const std::string& path);
/// --changes and --undo.
ExitStatus run_changes(const RowsRun& run);

/// The place of an option's value among those that it takes, in any letter case. Throws UsageError.
std::size_t read_choice(std::string_view option, std::string_view typed,
                        std::span<const std::string_view> choices);
/// An option's values, each of which may be a list with commas. Throws UsageError for an empty
/// item.
std::vector<std::string> listed_values(const CommandLine& line, std::string_view option);
/// Throws UsageError if any of the options is given. `why` follows its name in the message.
void refuse_options(const CommandLine& line, std::initializer_list<std::string_view> options,
                    std::string_view why);

}  // namespace walkit
