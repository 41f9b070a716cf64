#include "heapfile/cluster/configuration.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::size_t max_configuration_size = 16 << 20;
constexpr int max_include_depth = 10;

std::string_view take_until(std::string_view& text, std::string_view stops) {
    const std::string_view taken = text.substr(0, text.find_first_of(stops));
    text.remove_prefix(std::min(text.size(), taken.size() + 1));
    return taken;
}

std::optional<std::string> read_text_if_present(FileSystem& fs, const std::string& path) {
    const std::optional<ByteVector> content = try_read_file(fs, path, max_configuration_size);
    return content ? std::optional(std::string(as_text(*content))) : std::nullopt;
}

/// `text` follows a backslash, and is not empty.
char take_setting_escape(std::string_view& text) {
    unsigned code = 0;
    std::size_t digits = 0;
    for (; digits < std::min<std::size_t>(text.size(), 3) && digit_value(text[digits]) < 8;
         ++digits) {
        code = code * 8 + digit_value(text[digits]);
    }
    const char first = text.front();
    text.remove_prefix(std::max<std::size_t>(digits, 1));
    if (digits > 0) {
        return static_cast<char>(code);
    }
    const std::size_t named = std::string_view("bfnrt").find(first);
    return named == std::string_view::npos ? first : std::string_view("\b\f\n\r\t")[named];
}

std::string read_setting_value(std::string_view text) {
    if (!text.starts_with('\'')) {
        return std::string(take_until(text, " \t#"));
    }
    std::string value;
    for (text.remove_prefix(1); !text.empty();) {
        const char character = text.front();
        text.remove_prefix(1);
        if (character == '\'' && !text.starts_with('\'')) {
            break;
        }
        const bool escapes = (character == '\'' || character == '\\') && !text.empty();
        value += escapes ? take_setting_escape(text) : character;
    }
    return value;
}

}  // namespace

void Configuration::read_file(FileSystem& fs, const std::string& path, int depth) {
    if (depth > max_include_depth) {
        throw Error(R"("{}" is included more than {} levels deep)", path, max_include_depth);
    }
    const std::string content = read_text_if_present(fs, path).value_or("");
    for (std::string_view text = content; !text.empty();) {
        std::string_view line = trim(take_until(text, "\n"));
        const std::string name = to_lower(take_until(line, " \t="));
        if (name.empty() || name.starts_with('#')) {
            continue;
        }
        line.remove_prefix(std::min(line.find_first_not_of(" \t="), line.size()));
        const std::string value = read_setting_value(line);
        const std::string included =
            value.starts_with('/') ? value : join_path(parent_path(path), value);
        if (name == "include" || name == "include_if_exists") {
            if (name == "include" && !fs.exists(included)) {
                missing_include_ = included;
            }
            read_file(fs, included, depth + 1);
        } else if (name == "include_dir") {
            for (const DirectoryEntry& entry : fs.list(included)) {
                if (entry.name.ends_with(".conf") && !entry.name.starts_with('.') &&
                    entry.kind != FileKind::directory) {
                    read_file(fs, join_path(included, entry.name), depth + 1);
                }
            }
        } else {
            settings_[name] = {value, path};
        }
    }
}

/// postmaster.opts has each argument in double quotes: "-c" "name=value", or "--name=value".
Configuration::Settings Configuration::read_command_line(const DataDirectory& directory) {
    Settings settings;
    const std::string path = directory.path("postmaster.opts");
    const std::string content = read_text_if_present(directory.fs(), path).value_or("");
    for (std::string_view text = content; !text.empty();) {
        std::string_view argument = take_until(text, "\"");
        if (argument.find('=') != std::string_view::npos) {
            argument.remove_prefix(argument.starts_with("--") || argument.starts_with("-c") ? 2
                                                                                            : 0);
            std::string name = to_lower(take_until(argument, "="));
            std::replace(name.begin(), name.end(), '-', '_');
            settings[name] = {std::string(argument), path};
        }
    }
    return settings;
}

Configuration Configuration::of_files(const DataDirectory& directory) {
    const Settings command_line = read_command_line(directory);
    const auto elsewhere = command_line.find("config_file");
    const std::string main_file = elsewhere != command_line.end()
                                      ? elsewhere->second.value
                                      : directory.path("postgresql.conf");
    Configuration configuration;
    configuration.has_main_file_ = directory.fs().exists(main_file);
    configuration.read_file(directory.fs(), main_file, 0);
    configuration.read_file(directory.fs(), directory.path("postgresql.auto.conf"), 0);
    return configuration;
}

Configuration Configuration::of_last_start(const DataDirectory& directory) {
    Configuration configuration = of_files(directory);
    for (const auto& [name, setting] : read_command_line(directory)) {
        configuration.settings_[name] = setting;
    }
    return configuration;
}

const Configuration::Setting* Configuration::find(std::string_view name) const {
    const auto found = settings_.find(name);
    return found == settings_.end() ? nullptr : &found->second;
}

std::string Configuration::value(std::string_view name) const {
    const Setting* const setting = find(name);
    return setting != nullptr ? setting->value : std::string();
}

std::optional<bool> parse_boolean_setting(std::string_view text) {
    const std::string typed = to_lower(text);
    const auto begins = [&](std::string_view word) { return word.starts_with(typed); };
    const bool on = begins("on") || begins("true") || begins("yes") || begins("1");
    const bool off = begins("off") || begins("false") || begins("no") || begins("0");
    return on == off ? std::nullopt : std::optional(on);
}

}  // namespace walkit
