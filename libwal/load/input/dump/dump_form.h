// Knows what pg_dump wrote by its first bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace walkit {

enum class DumpForm : std::uint8_t { archive, script, cluster_script, tar };

inline std::optional<DumpForm> find_dump_form(std::string_view start) {
    using namespace std::string_view_literals;
    if (start.starts_with("PGDMP\x01")) {
        return DumpForm::archive;
    }
    if (start.starts_with("toc.dat\0"sv)) {
        return DumpForm::tar;
    }
    const std::string_view opening = start.substr(0, 64);
    if (!opening.starts_with("--") && !opening.starts_with("\xEF\xBB\xBF--")) {
        return std::nullopt;
    }
    if (opening.find("\n-- PostgreSQL database cluster dump") != std::string_view::npos) {
        return DumpForm::cluster_script;
    }
    if (opening.find("\n-- PostgreSQL database dump") != std::string_view::npos) {
        return DumpForm::script;
    }
    return std::nullopt;
}

}  // namespace walkit
