#include "libwal/archive/file_name.h"

#include <algorithm>

#include "heapfile/io/decompress.h"

namespace walkit {
namespace {

bool is_upper_hex(std::string_view text) {
    return text.find_first_not_of("0123456789ABCDEF") == std::string_view::npos;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::find(words.begin(), words.end(), word) != words.end();
}

/// pgBackRest adds the SHA-1 of the content.
bool is_content_hash(std::string_view word) {
    return word.size() == 40 &&
           word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::optional<WalFileName> parse_wal_file_name(std::string_view name) {
    constexpr std::size_t timeline_length = 8;
    constexpr std::string_view history_suffix = ".history";

    WalFileName parsed;
    if (name.size() < timeline_length || !is_upper_hex(name.substr(0, timeline_length))) {
        return std::nullopt;
    }
    parsed.is_history = name.substr(timeline_length).starts_with(history_suffix);
    if (parsed.is_history) {
        parsed.plain = name.substr(0, timeline_length + history_suffix.size());
    } else {
        parsed.plain = name.substr(0, segment_name_length);
        if (parsed.plain.size() < segment_name_length || !is_upper_hex(parsed.plain)) {
            return std::nullopt;
        }
    }

    for (std::string_view rest = name.substr(parsed.plain.size()); !rest.empty();) {
        if (rest.front() != '.' && rest.front() != '-') {
            return std::nullopt;
        }
        const std::string_view word = rest.substr(1, rest.find_first_of(".-", 1) - 1);
        rest.remove_prefix(1 + word.size());
        if (is_among(word, {"backup", "ready", "done", "tmp", "part", "uncompressed", "json", "md5",
                            "sha1", "sha256", "ok", "error"})) {
            return std::nullopt;
        }
        if (word == "partial") {
            parsed.is_partial = true;
        } else if (is_compression_suffix(word)) {
            parsed.says_compressed = true;
        } else if (is_among(word, {"aes", "gpg", "pgp", "asc", "age", "enc"})) {
            parsed.says_encrypted = true;
        } else if (is_content_hash(word)) {
            parsed.sha1 = word;
        } else {
            parsed.is_unusual = true;
        }
    }
    return parsed;
}

bool is_segment_group_name(std::string_view name) {
    return name.size() == 16 && is_upper_hex(name);
}

}  // namespace walkit
