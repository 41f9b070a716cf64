#include "heapfile/cluster/backup_label.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::string_view label_file = "backup_label";
constexpr std::string_view map_file = "tablespace_map";
constexpr std::size_t max_backup_file_size = 16 << 20;

/// The text after "KEY: " on the first line that starts so.
std::optional<std::string_view> label_value(std::string_view text, std::string_view key) {
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        if (line.starts_with(key) && line.substr(key.size()).starts_with(": ")) {
            return line.substr(key.size() + 2);
        }
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return std::nullopt;
}

Lsn label_lsn(std::string_view text, std::string_view key) {
    const std::string_view value = label_value(text, key).value_or("");
    const std::optional<Lsn> lsn = parse_lsn(value.substr(0, value.find(' ')));
    if (!lsn) {
        throw DataError("no line \"{}: \" with an LSN", key);
    }
    return *lsn;
}

/// The timeline is the first 8 digits of the file named beside the start.
TimelineId label_timeline(std::string_view start_line) {
    constexpr std::string_view lead_in = "(file ";
    const std::size_t at = start_line.find(lead_in);
    const std::string_view digits =
        at == std::string_view::npos ? "" : start_line.substr(at + lead_in.size(), 8);
    std::uint32_t timeline = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), timeline, 16);
    if (timeline == 0) {
        throw DataError("the line \"START WAL LOCATION\" names no WAL file");
    }
    return TimelineId{timeline};
}

template <class Parse>
auto parse_backup_file(const DataDirectory& directory, std::string_view name, Parse parse)
    -> std::optional<decltype(parse(name))> {
    const std::string path = directory.path(name);
    const std::optional<ByteVector> content =
        try_read_file(directory.fs(), path, max_backup_file_size);
    try {
        return content ? std::optional(parse(as_text(*content))) : std::nullopt;
    } catch (Error& error) {
        error.add_context(fmt::format("\"{}\"", path));
        throw;
    }
}

}  // namespace

BackupLabel BackupLabel::parse(std::string_view text) {
    if (label_value(text, "INCREMENTAL FROM LSN")) {
        throw Error(
            "this is an incremental backup; make a full one from it with walreplay -o DIR or "
            "pg_combinebackup");
    }
    constexpr std::string_view start_key = "START WAL LOCATION";
    const BackupLabel label{label_lsn(text, start_key), label_lsn(text, "CHECKPOINT LOCATION"),
                            label_timeline(label_value(text, start_key).value_or("")),
                            label_value(text, "BACKUP METHOD") == "streamed",
                            label_value(text, "BACKUP FROM") == "standby"};
    if (label.checkpoint < label.start) {
        throw DataError("its checkpoint, {}, lies before its start, {}", label.checkpoint,
                        label.start);
    }
    return label;
}

std::vector<TablespaceLocation> parse_tablespace_map(std::string_view text, PgVersion version) {
    std::vector<TablespaceLocation> locations;
    const auto ends_line = [](char character) { return character == '\n' || character == '\r'; };
    std::string line;
    for (std::size_t at = 0; at < text.size(); ++at) {
        // Release 13 escapes only line ends; later ones escape the backslash too.
        if (text[at] == '\\' && at + 1 < text.size() &&
            (version >= PgVersion::v14 || ends_line(text[at + 1]))) {
            line += text[++at];
        } else if (!ends_line(text[at])) {
            line += text[at];
        } else if (!line.empty()) {
            const std::size_t space = line.find(' ');
            const std::optional<Oid> oid = parse_oid_name(std::string_view(line).substr(0, space));
            if (!oid || space == std::string::npos || space + 1 == line.size() ||
                line.find('\0') != std::string::npos) {
                throw DataError("entry {} is not a tablespace's number and a path",
                                locations.size() + 1);
            }
            locations.push_back({*oid, line.substr(space + 1)});
            line.clear();
        }
    }
    if (!line.empty()) {
        throw DataError("entry {} is cut short", locations.size() + 1);
    }
    return locations;
}

std::optional<BackupLabel> read_backup_label(const DataDirectory& directory) {
    return parse_backup_file(directory, label_file, BackupLabel::parse);
}

std::vector<TablespaceLocation> read_tablespace_map(const DataDirectory& directory) {
    const auto parse = [&](std::string_view text) {
        return parse_tablespace_map(text, directory.version());
    };
    return parse_backup_file(directory, map_file, parse)
        .value_or(std::vector<TablespaceLocation>{});
}

void retire_backup_files(const DataDirectory& directory) {
    FileSystem& fs = directory.fs();
    for (const std::string_view name : {label_file, map_file}) {
        const std::string path = directory.path(name);
        if (fs.exists(path)) {
            fs.rename(path, path + ".old");
            fs.sync_directory(directory.root());
        }
    }
}

}  // namespace walkit
