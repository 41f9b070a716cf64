// A Barman server's folder. Each backup is base/ID/data, in one of pg_basebackup's formats, with
// its tablespaces in base/ID/N and its facts in a file of lines KEY=VALUE.
#include <algorithm>
#include <charconv>

#include "heapfile/base/ascii.h"
#include "heapfile/io/files.h"
#include "heapfile/source/backup_lists.h"
#include "heapfile/types/time/typed_time.h"

namespace walkit {
namespace {

constexpr std::size_t max_barman_info_size = 16 << 20;

std::string_view barman_value(std::string_view text, std::string_view key) {
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        if (line.starts_with(key) && line.substr(key.size()).starts_with('=')) {
            const std::string_view value = trim(line.substr(key.size() + 1));
            return value == "None" ? "" : value;
        }
        text.remove_prefix(std::min(text.size(), line.size() + 1));
    }
    return "";
}

/// Takes a quoted string off the front. Escapes other than of a quote or a backslash stand for
/// characters that cannot be printed; they are kept as they are spelt.
std::string take_python_string(std::string_view& text) {
    std::string value;
    for (std::size_t at = 1; at < text.size(); ++at) {
        if (text[at] == text[0]) {
            text.remove_prefix(at + 1);
            return value;
        }
        if (text[at] == '\\' && at + 1 < text.size() &&
            (text[at + 1] == '\\' || text[at + 1] == text[0])) {
            ++at;
        }
        value += text[at];
    }
    throw DataError("a string in the list of tablespaces has no end");
}

std::optional<Timestamp> barman_time(std::string_view text) {
    try {
        return text.empty() ? std::nullopt : std::optional(parse_time(text));
    } catch (const UsageError&) {
        return std::nullopt;
    }
}

/// Why Barman's own tools must unpack it first, if they must.
std::string barman_obstacle(FileSystem& fs, const std::string& folder, std::string_view facts) {
    const std::vector<DirectoryEntry> stored = fs.list(folder);
    const auto is_cloud = [](const DirectoryEntry& entry) {
        return entry.name.starts_with("data.tar");
    };
    if (std::ranges::any_of(stored, is_cloud)) {
        return "walkit does not read the backups of barman-cloud-backup; restore it with "
               "barman-cloud-restore, and give that directory to -D";
    }
    if (!barman_value(facts, "encryption").empty() ||
        !barman_value(facts, "snapshots_info").empty()) {
        return "walkit does not read Barman's encrypted and snapshot backups; restore it with "
               "barman, and give that directory to -D";
    }
    return "";
}

BaseBackupLink read_barman_backup(FileSystem& fs, const std::string& server,
                                  const std::string& id) {
    const std::string folder = fmt::format("{}/base/{}", server, id);
    // Since 3.13 the facts are kept apart from the data.
    std::string path = fmt::format("{}/meta/{}-backup.info", server, id);
    if (!fs.exists(path)) {
        path = join_path(folder, "backup.info");
    }
    BaseBackupLink link{{.name = id, .path = folder}};
    const std::optional<ByteVector> content = try_read_file(fs, path, max_barman_info_size);
    const std::string_view facts = content ? as_text(*content) : "";
    const std::string_view status = barman_value(facts, "status");
    if (status.empty()) {
        link.info.problem = fmt::format("\"{}\" is missing or damaged", path);
        return link;
    }
    if (status != "DONE" && status != "WAITING_FOR_WALS") {
        link.info.problem = fmt::format("Barman has not finished it: its status is {}", status);
        link.info.is_unfinished = true;
        return link;
    }
    link.info.problem = barman_obstacle(fs, folder, facts);
    link.info.is_damaged = false;
    if (link.info.problem.empty()) {
        BaseBackupPlace place{join_path(folder, "data")};
        try {
            for (const TablespaceLocation& space :
                 parse_barman_tablespaces(barman_value(facts, "tablespaces"))) {
                place.tablespaces[space.tablespace] = {
                    space.path, fmt::format("{}/{}", folder, space.tablespace)};
            }
        } catch (DataError& error) {
            error.add_context(fmt::format("\"{}\"", path));
            throw;
        }
        link = BaseBackupLink::read(fs, std::move(place), id);
        // Barman says that it was finished, so whatever it lacks has been lost.
        link.info.is_unfinished = false;
        if (link.info.problem.empty() && link.info.start == Lsn::invalid) {
            link.info.problem = fmt::format("\"{}\" has no backup_label", link.place.path);
        }
    }
    BackupInfo& info = link.info;
    if (info.end == Lsn::invalid) {
        info.end = parse_lsn(barman_value(facts, "end_xlog")).value_or(Lsn::invalid);
    }
    const std::string_view digits = barman_value(facts, "systemid");
    if (std::uint64_t system_id = 0;
        std::from_chars(digits.data(), digits.data() + digits.size(), system_id).ec ==
        std::errc{}) {
        info.system_id = system_id;
    }
    info.start_time = barman_time(barman_value(facts, "begin_time"));
    info.end_time = barman_time(barman_value(facts, "end_time"));
    return link;
}

}  // namespace

std::vector<TablespaceLocation> parse_barman_tablespaces(std::string_view text) {
    std::vector<std::string> words;
    while (!text.empty()) {
        if (text[0] == '\'' || text[0] == '"') {
            words.push_back(take_python_string(text));
        } else if (is_digit(text[0])) {
            words.emplace_back(text.substr(0, text.find_first_not_of("0123456789")));
            text.remove_prefix(words.back().size());
        } else {
            text.remove_prefix(1);
        }
    }
    std::vector<TablespaceLocation> locations;
    for (std::size_t at = 0; at < words.size(); at += 3) {
        const std::optional<Oid> tablespace =
            at + 2 < words.size() ? parse_oid_name(words[at + 1]) : std::nullopt;
        if (!tablespace) {
            throw DataError("entry {} of the list of tablespaces is damaged", at / 3 + 1);
        }
        if (!words[at + 2].empty()) {
            locations.push_back({*tablespace, words[at + 2]});
        }
    }
    return locations;
}

std::vector<BackupInfo> list_barman_server(FileSystem& fs, const std::string& server) {
    std::vector<BaseBackupLink> links;
    // Their names are the times at which they began.
    for (const DirectoryEntry& entry : fs.list(join_path(server, "base"))) {
        if (entry.kind != FileKind::regular && is_digit(entry.name[0])) {
            links.push_back(read_barman_backup(fs, server, entry.name));
            links.back().info.format = "barman";
            links.back().info.wal = server;
        }
    }
    return link_base_backups(fs, links);
}

}  // namespace walkit
