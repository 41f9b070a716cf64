#include "heapfile/inspect/stored_relations.h"

#include <algorithm>
#include <cerrno>

#include "heapfile/base/error.h"
#include "heapfile/cluster/backup_label.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

/// "pg_tblspc/TABLESPACE/PG_17_202406281/DATABASE" is the deepest place for a relation.
constexpr int deepest_database = 4;

bool is_cluster(FileSystem& fs, const std::string& root) {
    return fs.exists(join_path(root, "global/pg_control"));
}

MeasuredFile measure(FileSystem& fs, const std::string& path) {
    const std::optional<FileStatus> status = fs.status(path, Links::follow);
    if (!status) {
        throw IoError("open", path, ENOENT);
    }
    if (status->kind != FileKind::regular) {
        throw Error(R"("{}" is not a regular file)", path);
    }
    if (status->size / page_size > 64 * blocks_per_segment) {
        throw DataError(R"("{}" is far larger than any file of a relation)", path);
    }
    return {path, status->size};
}

struct FilePlace {
    Locator locator;
    std::string root;
};

/// What the folders above a relation file say of it, if they are laid out as in a cluster.
FilePlace place_of(const std::string& path, Oid relation) {
    const std::string folder = parent_path(path);
    const std::string above = parent_path(folder);
    if (base_name(folder) == "global") {
        return {{global_tablespace, Oid::invalid, relation}, above};
    }
    if (const std::optional<Oid> database = parse_oid_name(base_name(folder))) {
        if (base_name(above) == "base") {
            return {{default_tablespace, *database, relation}, parent_path(above)};
        }
        const std::string link = parent_path(above);
        const std::optional<Oid> tablespace = parse_oid_name(base_name(link));
        if (tablespace && base_name(parent_path(link)) == "pg_tblspc") {
            return {{*tablespace, *database, relation}, parent_path(parent_path(link))};
        }
    }
    return {{Oid::invalid, Oid::invalid, relation}, {}};
}

void collect_folder(FileSystem& fs, const std::string& root, const std::string& below, int depth,
                    StoredRelations& found) {
    const auto relative = [&below](const std::string& name) {
        return below.empty() ? name : join_path(below, name);
    };
    for (const DirectoryEntry& entry : fs.list(below.empty() ? root : join_path(root, below))) {
        const std::string path = join_path(root, relative(entry.name));
        const std::optional<FileStatus> status = fs.status(path, Links::follow);
        const std::optional<RelationFileName> name = parse_relation_file_name(entry.name);
        if (status && status->kind == FileKind::directory) {
            const bool is_in_layout = depth > 0 || entry.name == "base" || entry.name == "global" ||
                                      entry.name == "pg_tblspc";
            if (is_in_layout && depth < deepest_database) {
                collect_folder(fs, root, relative(entry.name), depth + 1, found);
            }
        } else if (name) {
            StoredRelation& relation =
                found.relations[place_of(relative(entry.name), name->relation).locator];
            relation.path = relative(std::to_string(raw(name->relation)));
            relation.forks[raw(name->fork)].segments[name->segment] = measure(fs, path);
        }
    }
}

/// A map's pages have a header that says they are empty, and content all the same.
bool starts_like_a_map(FileSystem& fs, const std::string& path) {
    PageBuffer buffer;
    const Page page = buffer.page();
    fs.open(measure(fs, path).path, OpenMode::read)->read(0, page.bytes());
    return page.flags() == 0 && page.lower() == page_header_size && page.upper() == page_size &&
           !all_zero(page.bytes().subspan(page_header_size));
}

void require_all_files_at_hand(const DataDirectory& cluster) {
    FileSystem& fs = cluster.fs();
    for (const DirectoryEntry& entry : fs.list(cluster.path("global"))) {
        if (entry.name.starts_with("INCREMENTAL.")) {
            throw Error(R"("{}" is an incremental backup; make a full one from it with )"
                        "pg_combinebackup",
                        cluster.root());
        }
    }
    for (const Oid tablespace : cluster.tablespaces()) {
        if (!fs.exists(cluster.tablespace_link(tablespace))) {
            throw Error(R"(the tablespace link "{}" leads nowhere)",
                        cluster.tablespace_link(tablespace));
        }
    }
    // The map's own path is not followed: the server that was backed up may be using it.
    if (fs.exists(cluster.path("backup_label"))) {
        for (const TablespaceLocation& mapped : read_tablespace_map(cluster)) {
            if (!fs.exists(cluster.tablespace_path(mapped.tablespace))) {
                throw Error(
                    R"(tablespace {0}, which was at "{1}", is not in "{2}"; unpack {0}.tar )"
                    R"(and make "{3}" a link to it)",
                    mapped.tablespace, mapped.path, cluster.root(),
                    cluster.tablespace_link(mapped.tablespace));
            }
        }
    }
}

}  // namespace

std::uint32_t StoredFork::block_count() const {
    std::uint64_t end = 0;
    for (const auto& [segment, file] : segments) {
        if (file.size != 0) {
            end = std::uint64_t{segment} * blocks_per_segment + file.block_count();
        }
    }
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(end, UINT32_MAX));
}

const MeasuredFile* StoredFork::find(std::uint32_t segment) const {
    const auto found = segments.find(segment);
    return found == segments.end() ? nullptr : &found->second;
}

void StoredFork::read(FileSystem& fs, BlockNumber block, Page out) const {
    out.zero();
    if (const MeasuredFile* file = find(raw(block) / blocks_per_segment)) {
        fs.open(file->path, OpenMode::read)
            ->read(std::uint64_t{raw(block) % blocks_per_segment} * page_size, out.bytes());
    }
}

StoredRelations StoredRelations::in_directory(FileSystem& fs, const std::string& root) {
    StoredRelations found;
    if (!is_cluster(fs, root)) {
        collect_folder(fs, root, "", 0, found);
        if (found.relations.empty()) {
            throw Error(R"("{}" has neither a global/pg_control nor any relation's files)", root);
        }
        return found;
    }
    found.is_whole_cluster = true;
    const DataDirectory& cluster = found.cluster.emplace(fs, root);
    require_all_files_at_hand(cluster);
    for (const RelationFile& file : cluster.relation_files()) {
        StoredRelation& relation = found.relations[file.locator];
        relation.path = cluster.relative_path(file.locator);
        relation.forks[raw(file.fork)].segments[file.segment] = measure(fs, file.path);
    }
    return found;
}

StoredRelations StoredRelations::of_file(FileSystem& fs, const std::string& path, Fork fork) {
    StoredRelations found;
    const RelationFileName name =
        parse_relation_file_name(base_name(path)).value_or(RelationFileName{});
    // A tablespace's file shows its cluster only in the path as typed, and "./16384" only in full.
    FilePlace place = place_of(path, name.relation);
    if (place.root.empty()) {
        place = place_of(fs.real_path(path), name.relation);
    }
    if (!place.root.empty() && is_cluster(fs, place.root)) {
        try {
            found.cluster.emplace(fs, place.root);
        } catch (const DataError&) {
            // One file can be read without its cluster, and may be all that is left of it.
        }
    }
    found.relations[place.locator].forks[raw(fork)].segments[name.segment] = measure(fs, path);
    return found;
}

std::optional<Fork> guess_fork(FileSystem& fs, const std::string& path) {
    const std::string_view name = base_name(path);
    if (const std::optional<RelationFileName> parsed = parse_relation_file_name(name)) {
        return parsed->fork;
    }
    for (std::string_view rest = name; !rest.empty();) {
        const std::size_t end = std::min(rest.find_first_of("_.-"), rest.size());
        if (const std::optional<Fork> fork = parse_fork(rest.substr(0, end));
            fork == Fork::visibility || fork == Fork::free_space) {
            return fork;
        }
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return starts_like_a_map(fs, path) ? std::optional(Fork::visibility) : std::nullopt;
}

}  // namespace walkit
