#include "libwal/load/target/server_settings.h"

#include <algorithm>
#include <map>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/catalog/catalog.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

using SettingValues = std::map<std::string, std::string>;

constexpr std::size_t max_configuration_size = 16 << 20;
constexpr int max_include_depth = 10;

std::string_view take_until(std::string_view& text, std::string_view stops) {
    const std::string_view taken = text.substr(0, text.find_first_of(stops));
    text.remove_prefix(std::min(text.size(), taken.size() + 1));
    return taken;
}

std::string read_text_if_present(FileSystem& fs, const std::string& path) {
    return std::string(
        as_text(try_read_file(fs, path, max_configuration_size).value_or(ByteVector())));
}

void read_configuration(FileSystem& fs, const std::string& path, int depth, SettingValues& values) {
    if (depth > max_include_depth) {
        throw DataError(R"("{}" is included more than {} levels deep)", path, max_include_depth);
    }
    const std::string content = read_text_if_present(fs, path);
    for (std::string_view text = content; !text.empty();) {
        std::string_view line = trim(take_until(text, "\n"));
        const std::string name = to_lower(take_until(line, " \t="));
        if (name.empty() || name.starts_with('#')) {
            continue;
        }
        line.remove_prefix(std::min(line.find_first_not_of(" \t="), line.size()));
        const bool quoted = line.starts_with('\'');
        line.remove_prefix(quoted ? 1 : 0);
        const std::string value(take_until(line, quoted ? "'" : " \t#"));
        const std::string included =
            value.starts_with('/') ? value : join_path(parent_path(path), value);
        if (name == "include" || name == "include_if_exists") {
            read_configuration(fs, included, depth + 1, values);
        } else if (name == "include_dir") {
            for (const DirectoryEntry& entry : fs.list(included)) {
                if (entry.name.ends_with(".conf") && !entry.name.starts_with('.')) {
                    read_configuration(fs, join_path(included, entry.name), depth + 1, values);
                }
            }
        } else {
            values[name] = value;
        }
    }
}

/// postmaster.opts has each argument in double quotes: "-c" "name=value", or "--name=value".
SettingValues read_command_line(const DataDirectory& directory) {
    SettingValues values;
    const std::string content =
        read_text_if_present(directory.fs(), directory.path("postmaster.opts"));
    for (std::string_view text = content; !text.empty();) {
        std::string_view argument = take_until(text, "\"");
        if (argument.find('=') != std::string_view::npos) {
            argument.remove_prefix(argument.starts_with("--") || argument.starts_with("-c") ? 2
                                                                                            : 0);
            std::string name = to_lower(take_until(argument, "="));
            std::replace(name.begin(), name.end(), '-', '_');
            values[name] = argument;
        }
    }
    return values;
}

}  // namespace

ConfiguredSettings read_configured_settings(const DataDirectory& directory) {
    SettingValues values = read_command_line(directory);
    SettingValues from_files;
    const auto elsewhere = values.find("config_file");
    const std::string main_file =
        elsewhere != values.end() ? elsewhere->second : directory.path("postgresql.conf");
    // Without the file, assume archiving: a server that does not archive ignores the marks, but
    // one that does would leave a gap in its archive.
    if (!directory.fs().exists(main_file) && has_catalogs(directory)) {
        from_files["archive_mode"] = "on";
    }
    read_configuration(directory.fs(), main_file, 0, from_files);
    read_configuration(directory.fs(), directory.path("postgresql.auto.conf"), 0, from_files);
    values.merge(from_files);  // The command line wins.

    const std::string archive_mode = to_lower(values["archive_mode"]);
    const auto turns_on = {"on", "always", "true", "yes", "1"};
    return {std::find(turns_on.begin(), turns_on.end(), archive_mode) != turns_on.end(),
            to_lower(values["default_toast_compression"]) == "lz4" ? ToastCompression::lz4
                                                                   : ToastCompression::pglz};
}

}  // namespace walkit
