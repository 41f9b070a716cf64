// The -T options: where tablespaces lie on this machine, and which places may be written to.
#pragma once

#include <span>

#include "heapfile/io/file_system.h"

namespace walkit {

class TablespaceMappings {
public:
    TablespaceMappings() = default;
    /// Each option is "OLD=NEW", with "\=" for an equals sign in a path. Throws UsageError.
    static TablespaceMappings parse(FileSystem& fs, std::span<const std::string> options);

    /// NEW, as an absolute path, if `location` is an OLD or already a NEW.
    std::optional<std::string> find(FileSystem& fs, const std::string& location) const;
    /// Every NEW.
    std::vector<std::string> destinations() const;

private:
    struct Mapping {
        std::string from;  ///< Both are real paths.
        std::string to;
    };

    std::vector<Mapping> mappings_;
};

}  // namespace walkit
