// Turns argv into a CommandLine, and a tool's outcome into a message and an exit status.
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

#include <algorithm>
#include <csignal>
#include <map>

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/io/bucket/bucket_file_system.h"
#include "heapfile/io/console.h"
#include "heapfile/io/files.h"
#include "tools/common/command_line.h"

namespace walkit {
namespace {

namespace po = boost::program_options;

bool value_is_optional(const Option& option) {
    return option.value_name.starts_with('[');
}

std::vector<Option> all_options(const Tool& tool) {
    std::vector<Option> options(tool.options.begin(), tool.options.end());
    options.push_back({"version", 'V', "", "print the version and exit"});
    options.push_back({"help", '?', "", "print this help and exit"});
    return options;
}

/// An optional value must be attached, as in --stats=record: left to itself, Boost would take a
/// following operand for it. It would also refuse --null= for having nothing after the sign.
std::vector<po::option> parse_empty_value(std::span<const Option> options,
                                          std::vector<std::string>& words) {
    const std::string word = words.front();
    for (const Option& option : options) {
        const std::string name(option.name);
        if ((value_is_optional(option) && word == "--" + name) ||
            (option.may_be_empty && word == "--" + name + "=")) {
            words.erase(words.begin());
            return {po::option(name, {""})};
        }
    }
    return {};
}

std::vector<CommandLine::Argument> parse_arguments(std::span<const Option> options, int argc,
                                                   const char* const* argv) {
    po::options_description description;
    std::map<std::string, std::string> names_of_letters;
    for (const Option& option : options) {
        std::string names(option.name);
        if (option.letter != 0 && value_is_optional(option)) {
            // The letter takes no value, so that others can stand with it, as in -wz.
            const std::string letter{',', option.letter};
            description.add_options()(letter.c_str(), new po::untyped_value(true));
            names_of_letters[{'-', option.letter}] = option.name;
        } else if (option.letter != 0) {
            names += {',', option.letter};
        }
        description.add_options()(names.c_str(), new po::untyped_value(option.value_name.empty()));
    }
    // Abbreviations are not guessed: a new option would change what they mean.
    const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    std::vector<CommandLine::Argument> arguments;
    try {
        const po::parsed_options parsed =
            po::command_line_parser(argc, argv)
                .options(description)
                .style(style)
                .extra_style_parser([&](auto& words) { return parse_empty_value(options, words); })
                .run();
        for (const po::option& item : parsed.options) {
            const auto named = names_of_letters.find(item.string_key);
            arguments.push_back({named != names_of_letters.end() ? named->second : item.string_key,
                                 item.value.empty() ? "" : item.value.front()});
        }
    } catch (const po::error& error) {
        throw UsageError("{}", error.what());
    }
    return arguments;
}

void refuse_empty_values(std::span<const Option> options, const CommandLine& line) {
    for (const Option& option : options) {
        if (!option.value_name.empty() && !value_is_optional(option) && !option.may_be_empty &&
            std::ranges::count(line.values(option.name), "") != 0) {
            throw UsageError("the value of --{} is empty", option.name);
        }
    }
}

std::string option_synopsis(const Option& option) {
    std::string text = option.letter != 0 ? std::string{'-', option.letter, ',', ' '} : "    ";
    text += fmt::format("--{}", option.name);
    if (value_is_optional(option)) {
        text += fmt::format("[={}", option.value_name.substr(1));
    } else if (!option.value_name.empty()) {
        text += fmt::format("={}", option.value_name);
    }
    return text;
}

std::string help_text(const Tool& tool, std::span<const Option> options) {
    std::string text = fmt::format("{}: {}\n\nUsage:\n  ", tool.name, tool.summary);
    for (const char character : tool.usage) {
        text += character == '\n' ? std::string("\n  ") : std::string{character};
    }
    text += "\n\nOptions:\n";
    std::size_t width = 0;
    for (const Option& option : options) {
        width = std::max(width, option_synopsis(option).size());
    }
    for (const Option& option : options) {
        text += fmt::format("  {:{}}  {}\n", option_synopsis(option), width, option.help);
    }
    return text + fmt::format("\nExit status: 0 fine, 1 a finding, 2 trouble. See also: man {}\n",
                              tool.name);
}

}  // namespace

int run_tool(const Tool& tool, int argc, const char* const* argv, FileSystem& fs) {
    std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then reported like a full disk.
    const auto complain = [&](std::string_view message) {
        write_stderr(fmt::format("{}: error: {}\n", tool.name, printable(message)));
    };
    try {
        const std::vector<Option> options = all_options(tool);
        const CommandLine line(std::string(argc > 0 ? base_name(argv[0]) : tool.name),
                               parse_arguments(options, argc, argv));
        if (line.has("help")) {
            write_stdout(help_text(tool, options));
            return 0;
        }
        if (line.has("version")) {
            write_stdout(fmt::format("{} (walkit) {}\n", tool.name, WALKIT_VERSION));
            return 0;
        }
        refuse_empty_values(options, line);
        if (line.has(no_sync_option.name)) {
            fs.disable_sync();
        }
        return static_cast<int>(tool.run(line, *with_buckets(fs)));
    } catch (const UsageError& error) {
        complain(error.what());
        write_stderr(fmt::format("Try \"{} --help\".\n", tool.name));
    } catch (const std::bad_alloc&) {
        complain("out of memory");
    } catch (const std::exception& error) {
        complain(error.what());
    }
    return static_cast<int>(ExitStatus::trouble);
}

}  // namespace walkit
