// A tool's options, declared once: parsing, --help and --version all come from the declaration.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "heapfile/base/types.h"
#include "heapfile/io/file_system.h"

namespace walkit {

enum class ExitStatus { fine = 0, finding = 1, trouble = 2 };

struct Option {
    std::string_view name;        ///< Without the dashes.
    char letter;                  ///< 0 if there is no short form.
    std::string_view value_name;  ///< Empty for a switch; in brackets if it may be left out.
    std::string_view help;
    /// Otherwise an empty value is refused: it usually comes from a shell variable that is not set.
    bool may_be_empty = false;
};

/// Any option may be repeated; where one value is asked for, the last counts.
/// The typed getters throw UsageError.
class CommandLine {
public:
    struct Argument {
        std::string option;  ///< Empty for an operand.
        std::string value;
    };

    CommandLine(std::string program, std::vector<Argument> arguments)
        : program_(std::move(program)), arguments_(std::move(arguments)) {}

    /// The name that the tool was run under, without its directory.
    const std::string& program() const { return program_; }
    /// In the order typed.
    std::span<const Argument> arguments() const { return arguments_; }
    std::vector<std::string> operands() const { return values(""); }

    bool has(std::string_view option) const { return value(option).has_value(); }
    std::optional<std::string> value(std::string_view option) const;
    std::vector<std::string> values(std::string_view option) const;
    std::string required(std::string_view option) const;

    std::optional<std::uint64_t> number(std::string_view option, std::uint64_t least,
                                        std::uint64_t most) const;
    std::vector<std::uint64_t> numbers(std::string_view option, std::uint64_t least,
                                       std::uint64_t most) const;
    /// Bytes, from "512MB", "2 gb" or "64k".
    std::optional<std::uint64_t> size(std::string_view option) const;
    std::optional<Lsn> lsn(std::string_view option) const;
    std::optional<Timestamp> time(std::string_view option) const;
    /// The value of --jobs, or the number of cores.
    std::size_t jobs() const;

    /// Refuses a command line that has more than one of these.
    void require_at_most_one(std::initializer_list<std::string_view> options) const;

private:
    std::string program_;
    std::vector<Argument> arguments_;
};

struct Tool {
    std::string_view name;
    std::string_view summary;
    std::string_view usage;  ///< One form a line, each starting with the tool's name.
    std::span<const Option> options;
    ExitStatus (*run)(const CommandLine&, FileSystem&);
};

inline constexpr Option jobs_option{"jobs", 'j', "N", "use N threads (default: all cores)"};
/// run_tool acts on this one itself.
inline constexpr Option no_sync_option{"no-sync", 'N', "",
                                       "do not wait for writes to reach the disk"};

/// Parses the arguments and runs the tool. An exception becomes a message and status 2.
int run_tool(const Tool& tool, int argc, const char* const* argv, FileSystem& fs);

}  // namespace walkit
