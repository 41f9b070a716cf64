#include "heapfile/cluster/data_directory.h"

#include <algorithm>
#include <charconv>
#include <tuple>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {

std::optional<Oid> parse_oid_name(std::string_view name) {
    std::uint32_t number = 0;
    const char* end = name.data() + name.size();
    const auto [stop, failure] = std::from_chars(name.data(), end, number);
    if (failure != std::errc{} || stop != end || name.front() == '0') {
        return std::nullopt;
    }
    return Oid{number};
}

std::optional<RelationFileName> parse_relation_file_name(std::string_view name) {
    RelationFileName parsed;
    if (const std::size_t dot = name.find('.'); dot != std::string_view::npos) {
        const std::optional<Oid> segment = parse_oid_name(name.substr(dot + 1));
        if (!segment || raw(*segment) > UINT32_MAX / blocks_per_segment) {
            return std::nullopt;
        }
        parsed.segment = raw(*segment);
        name = name.substr(0, dot);
    }
    if (const std::size_t bar = name.find('_'); bar != std::string_view::npos) {
        const std::string_view suffix = name.substr(bar + 1);
        const std::optional<Fork> fork = parse_fork(suffix);
        if (!fork || *fork == Fork::main || fork_name(*fork) != suffix) {
            return std::nullopt;
        }
        parsed.fork = *fork;
        name = name.substr(0, bar);
    }
    const std::optional<Oid> relation = parse_oid_name(name);
    if (!relation) {
        return std::nullopt;
    }
    parsed.relation = *relation;
    return parsed;
}

std::string to_string(RelationFileName name) {
    std::string text = std::to_string(raw(name.relation));
    if (name.fork != Fork::main) {
        text.append("_").append(fork_name(name.fork));
    }
    if (name.segment != 0) {
        text.append(".").append(std::to_string(name.segment));
    }
    return text;
}

std::string tablespace_version_name(PgVersion version) {
    return fmt::format("PG_{}_{}", version, release_of(version).catalog_version);
}

std::string relative_relation_path(PgVersion version, const Locator& locator, Fork fork,
                                   std::uint32_t segment) {
    const std::string name = to_string(RelationFileName{locator.relation, fork, segment});
    if (locator.tablespace == global_tablespace) {
        return "global/" + name;
    }
    if (locator.tablespace == default_tablespace) {
        return fmt::format("base/{}/{}", locator.database, name);
    }
    return fmt::format("pg_tblspc/{}/{}/{}/{}", locator.tablespace,
                       tablespace_version_name(version), locator.database, name);
}

DataDirectory::DataDirectory(FileSystem& fs, std::string root, TablespaceMappings mappings)
    : fs_(&fs),
      root_(std::move(root)),
      mappings_(std::move(mappings)),
      control_(read_control_file(fs, root_)) {
    for (const Oid tablespace : tablespaces()) {
        const std::optional<std::string> target = link_target(tablespace_link(tablespace));
        const auto mapped = target ? mappings_.find(fs, *target) : std::nullopt;
        if (mapped && mapped != target) {
            moved_.push_back({tablespace, *mapped});
        }
    }
}

void DataDirectory::write_control() const {
    write_control_file(*fs_, root_, control_);
}

void DataDirectory::reread_control() {
    control_ = read_control_file(*fs_, root_);
}

std::string DataDirectory::path(std::string_view relative) const {
    return join_path(root_, relative);
}

std::string DataDirectory::tablespace_link(Oid tablespace) const {
    return path(fmt::format("pg_tblspc/{}", tablespace));
}

std::string DataDirectory::tablespace_path(Oid tablespace) const {
    if (tablespace == default_tablespace) {
        return path("base");
    }
    if (tablespace == global_tablespace) {
        return path("global");
    }
    const auto moved = std::ranges::find(moved_, tablespace, &MovedTablespace::tablespace);
    return join_path(moved == moved_.end() ? tablespace_link(tablespace) : moved->location,
                     tablespace_version_name(version()));
}

std::string DataDirectory::database_path(Oid tablespace, Oid database) const {
    const std::string parent = tablespace_path(tablespace);
    return tablespace == global_tablespace ? parent
                                           : join_path(parent, std::to_string(raw(database)));
}

std::string DataDirectory::relation_path(const Locator& locator, Fork fork,
                                         std::uint32_t segment) const {
    return join_path(database_path(locator.tablespace, locator.database),
                     to_string(RelationFileName{locator.relation, fork, segment}));
}

std::vector<Oid> DataDirectory::tablespaces() const {
    std::vector<Oid> found;
    for (const DirectoryEntry& entry : fs_->list(path("pg_tblspc"))) {
        const std::optional<Oid> tablespace = parse_oid_name(entry.name);
        if (tablespace && entry.kind != FileKind::regular) {
            found.push_back(*tablespace);
        }
    }
    return found;
}

std::vector<DatabaseDirectory> DataDirectory::database_directories() const {
    std::vector<DatabaseDirectory> found{{global_tablespace, Oid::invalid, path("global")}};
    std::vector<Oid> all = tablespaces();
    all.insert(all.begin(), default_tablespace);
    for (const Oid tablespace : all) {
        const std::string parent = tablespace_path(tablespace);
        for (const DirectoryEntry& entry : fs_->list(parent)) {
            const std::optional<Oid> database = parse_oid_name(entry.name);
            if (database && entry.kind != FileKind::regular) {
                found.push_back({tablespace, *database, join_path(parent, entry.name)});
            }
        }
    }
    return found;
}

std::vector<RelationFile> DataDirectory::relation_files() const {
    std::vector<RelationFile> files;
    for (const DatabaseDirectory& directory : database_directories()) {
        for (const DirectoryEntry& entry : fs_->list(directory.path)) {
            if (const auto name = parse_relation_file_name(entry.name)) {
                files.push_back({{directory.tablespace, directory.database, name->relation},
                                 name->fork,
                                 name->segment,
                                 join_path(directory.path, entry.name)});
            }
        }
    }
    std::ranges::sort(files, {}, [](const RelationFile& file) {
        return std::tuple(file.locator, file.fork, file.segment);
    });
    return files;
}

std::optional<std::string> DataDirectory::link_target(const std::string& link) const {
    const std::optional<FileStatus> status = fs_->status(link, Links::keep);
    if (!status || status->kind != FileKind::link) {
        return std::nullopt;
    }
    const std::string target = fs_->read_link(link);
    return fs_->real_path(target.starts_with('/') ? target : join_path(parent_path(link), target));
}

bool DataDirectory::may_write_at(const std::string& place) const {
    return is_within(place, fs_->real_path(root_)) || mappings_.find(*fs_, place) == place;
}

std::string DataDirectory::writable_location(const std::string& location,
                                             std::string_view what) const {
    if (std::optional<std::string> mapped = mappings_.find(*fs_, location)) {
        return std::move(*mapped);
    }
    std::string real = fs_->real_path(location);
    if (!may_write_at(real)) {
        throw Error(R"({0} is at "{1}", outside the data directory, where another cluster may be )"
                    R"(using it; add -T "{1}=NEW" to use the directory NEW instead, or )"
                    R"(-T "{1}={1}" to write there)",
                    what, location);
    }
    return real;
}

std::optional<std::string> DataDirectory::writable_link_target(const std::string& link) const {
    const std::optional<std::string> target = link_target(link);
    if (!target) {
        return std::nullopt;
    }
    return writable_location(*target, fmt::format(R"(the target of "{}")", link));
}

void DataDirectory::require_tablespace_files(Oid tablespace, const std::string& location) const {
    const std::string name = tablespace_version_name(version());
    if (!fs_->exists(join_path(location, name))) {
        throw Error(R"(tablespace {} is to be at "{}", which has no {}: copy the tablespace's )"
                    "files there first",
                    tablespace, location, name);
    }
}

void DataDirectory::check_tablespaces() const {
    for (const Oid tablespace : tablespaces()) {
        writable_link_target(tablespace_link(tablespace));
    }
    for (const MovedTablespace& moved : moved_) {
        require_tablespace_files(moved.tablespace, moved.location);
    }
}

void DataDirectory::claim_tablespaces() {
    check_tablespaces();
    while (!moved_.empty()) {
        const MovedTablespace moved = moved_.back();
        link_tablespace(moved.tablespace, moved.location);
    }
}

void DataDirectory::link_tablespace(Oid tablespace, const std::string& location) {
    replace_link(tablespace_link(tablespace), location);
    std::erase_if(moved_,
                  [&](const MovedTablespace& moved) { return moved.tablespace == tablespace; });
}

void DataDirectory::replace_link(const std::string& link, const std::string& location) const {
    const std::optional<FileStatus> status = fs_->status(link, Links::keep);
    if (status && status->kind == FileKind::directory) {
        fs_->remove(link);  // Fails unless it is empty.
    }
    // By way of a rename, so that no crash leaves the cluster without the link.
    const std::string staged = path("pgsql_tmp.link");
    fs_->remove(staged);
    fs_->make_link(location, staged);
    fs_->rename(staged, link);
    fs_->sync_directory(parent_path(link));
    fs_->sync_directory(root_);
}

}  // namespace walkit
