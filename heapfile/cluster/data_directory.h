// A cluster's directory: its control file, and where its relations and tablespaces lie.
#pragma once

#include "heapfile/cluster/control_file.h"
#include "heapfile/cluster/tablespace_mapping.h"

namespace walkit {

/// A fork is cut into files of this many blocks.
inline constexpr std::uint32_t blocks_per_segment = 131072;

/// Where recovery keeps relations and transaction state, tablespaces aside.
inline constexpr std::array<std::string_view, 7> recovered_folders{
    "global", "base", "pg_xact", "pg_multixact", "pg_commit_ts", "pg_twophase", "pg_logical"};

struct RelationFileName {
    Oid relation{};
    Fork fork{};
    std::uint32_t segment = 0;

    friend bool operator==(RelationFileName, RelationFileName) = default;
};

/// Reads "16384", "16384_vm" or "16384.2". Nothing for other files, temporary relations included.
std::optional<RelationFileName> parse_relation_file_name(std::string_view name);
std::string to_string(RelationFileName name);
/// Reads a number as the server spells it in file names.
std::optional<Oid> parse_oid_name(std::string_view name);

/// "PG_17_202406281": the directory that a release keeps inside a tablespace.
std::string tablespace_version_name(PgVersion version);
/// "base/5/16384_vm", as pg_relation_filepath gives it.
std::string relative_relation_path(PgVersion version, const Locator& locator,
                                   Fork fork = Fork::main, std::uint32_t segment = 0);

struct RelationFile {
    Locator locator;
    Fork fork{};
    std::uint32_t segment = 0;
    std::string path;
};

struct DatabaseDirectory {
    Oid tablespace{};
    Oid database{};  ///< Invalid for global.
    std::string path;
};

/// Const methods may be called from several threads.
class DataDirectory {
public:
    /// Reads pg_control and writes nothing. Relation paths follow the mappings from the start.
    DataDirectory(FileSystem& fs, std::string root, TablespaceMappings mappings = {});

    FileSystem& fs() const { return *fs_; }
    const std::string& root() const { return root_; }
    PgVersion version() const { return control_.version; }

    /// The copy in memory: changes reach the disk with write_control.
    ControlFile& control() { return control_; }
    const ControlFile& control() const { return control_; }
    void write_control() const;
    /// For use once the lock is held: the cluster may have changed since the first read.
    void reread_control();

    std::string path(std::string_view relative) const;
    /// The directory that holds a tablespace's databases: "base" or "pg_tblspc/N/PG_...".
    std::string tablespace_path(Oid tablespace) const;
    std::string database_path(Oid tablespace, Oid database) const;
    std::string relation_path(const Locator& locator, Fork fork = Fork::main,
                              std::uint32_t segment = 0) const;
    /// "pg_tblspc/N": a link, or the directory of an in-place tablespace.
    std::string tablespace_link(Oid tablespace) const;
    /// The same as relation_path but relative and unmapped, as pg_relation_filepath gives it.
    std::string relative_path(const Locator& locator, Fork fork = Fork::main,
                              std::uint32_t segment = 0) const {
        return relative_relation_path(version(), locator, fork, segment);
    }

    /// Those in pg_tblspc.
    std::vector<Oid> tablespaces() const;
    /// Global first, then every database of every tablespace.
    std::vector<DatabaseDirectory> database_directories() const;
    /// Sorted by locator, fork and segment.
    std::vector<RelationFile> relation_files() const;

    /// The real path that `link` leads to; nothing if it is not a link.
    std::optional<std::string> link_target(const std::string& link) const;
    /// Whether a real path lies inside this directory, or is the NEW of a -T.
    bool may_write_at(const std::string& place) const;
    /// Where a writer may keep what the cluster places at `location`: where -T says, or there if
    /// that is inside this directory. Otherwise throws an Error that names `what` and -T.
    std::string writable_location(const std::string& location, std::string_view what) const;
    /// The same for the target of a link in this directory; nothing if `link` is not a link.
    std::optional<std::string> writable_link_target(const std::string& link) const;
    /// Throws unless `location` holds a tablespace of this release.
    void require_tablespace_files(Oid tablespace, const std::string& location) const;
    /// Throws unless a writer may use every tablespace. Writes nothing.
    void check_tablespaces() const;
    /// A writer calls this, under the lock, before anything else: it checks as above, then points
    /// the links that -T maps at their new places.
    void claim_tablespaces();
    /// Durably points pg_tblspc/N at `location`, which came from writable_location.
    void link_tablespace(Oid tablespace, const std::string& location);
    /// Durably points a link in this directory at `location`.
    void replace_link(const std::string& link, const std::string& location) const;

private:
    struct MovedTablespace {
        Oid tablespace;
        std::string location;
    };

    FileSystem* fs_;
    std::string root_;
    TablespaceMappings mappings_;
    ControlFile control_;
    /// Mapped, but their links still point at the old place.
    std::vector<MovedTablespace> moved_;
};

}  // namespace walkit
