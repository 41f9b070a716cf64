// A server's settings, as its configuration files give them.
#pragma once

#include <map>

#include "heapfile/cluster/data_directory.h"

namespace walkit {

class Configuration {
public:
    struct Setting {
        std::string value;
        std::string file;  ///< Where it was set last.
    };

    /// What the next start will see: postgresql.conf with its includes, then postgresql.auto.conf.
    static Configuration of_files(const DataDirectory& directory);
    /// The same, overridden by the command line that the server last ran with.
    static Configuration of_last_start(const DataDirectory& directory);

    /// Some packagers keep postgresql.conf outside the data directory, so a copy may lack it.
    bool has_main_file() const { return has_main_file_; }
    /// A file that is included, other than by include_if_exists, and is not there.
    const std::optional<std::string>& missing_include() const { return missing_include_; }
    /// `name` is in lower case. Null if nothing sets it.
    const Setting* find(std::string_view name) const;
    /// Empty if nothing sets it.
    std::string value(std::string_view name) const;

private:
    using Settings = std::map<std::string, Setting, std::less<>>;

    static Settings read_command_line(const DataDirectory& directory);
    void read_file(FileSystem& fs, const std::string& path, int depth);

    Settings settings_;
    bool has_main_file_ = false;
    std::optional<std::string> missing_include_;
};

/// Reads on, off, true, false, yes, no, 1, 0 or a prefix that only one of them has, in any case.
std::optional<bool> parse_boolean_setting(std::string_view text);

}  // namespace walkit
