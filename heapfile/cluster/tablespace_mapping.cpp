#include "heapfile/cluster/tablespace_mapping.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

std::vector<std::string> split_at_equals_signs(std::string_view option) {
    std::vector<std::string> parts(1);
    for (std::size_t at = 0; at < option.size(); ++at) {
        if (option.substr(at).starts_with("\\=")) {
            parts.back() += option[++at];
        } else if (option[at] == '=') {
            parts.emplace_back();
        } else {
            parts.back() += option[at];
        }
    }
    return parts;
}

}  // namespace

TablespaceMappings TablespaceMappings::parse(FileSystem& fs, std::span<const std::string> options) {
    TablespaceMappings parsed;
    for (const std::string& option : options) {
        const std::vector<std::string> parts = split_at_equals_signs(option);
        if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
            throw UsageError(R"(-T "{}" is not OLD=NEW; write \= for an equals sign in a path)",
                             option);
        }
        const Mapping added{fs.real_path(parts[0]), fs.real_path(parts[1])};
        for (const Mapping& earlier : parsed.mappings_) {
            // A second run finds the links pointing at NEW, and must not move them again.
            const bool is_repeat = earlier.from == added.from && earlier.to == added.to;
            if (!is_repeat && (earlier.from == added.from || earlier.to == added.to ||
                               earlier.from == added.to || earlier.to == added.from)) {
                throw UsageError(R"(-T "{}" and -T "{}={}" name the same directory)", option,
                                 earlier.from, earlier.to);
            }
        }
        parsed.mappings_.push_back(added);
    }
    return parsed;
}

std::optional<std::string> TablespaceMappings::find(FileSystem& fs,
                                                    const std::string& location) const {
    if (mappings_.empty()) {
        return std::nullopt;
    }
    const std::string real = fs.real_path(location);
    for (const Mapping& mapping : mappings_) {
        if (mapping.from == real || mapping.to == real) {
            return mapping.to;
        }
    }
    return std::nullopt;
}

std::vector<std::string> TablespaceMappings::destinations() const {
    std::vector<std::string> places;
    places.reserve(mappings_.size());
    for (const Mapping& mapping : mappings_) {
        places.push_back(mapping.to);
    }
    return places;
}

}  // namespace walkit
