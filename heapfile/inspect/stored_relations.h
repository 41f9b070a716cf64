// The relation files behind a path: a cluster, a folder of rebuilt relations, or a single file.
#pragma once

#include <array>
#include <map>

#include "heapfile/cluster/data_directory.h"
#include "heapfile/page/page.h"

namespace walkit {

struct MeasuredFile {
    std::string path;
    std::uint64_t size = 0;

    /// A torn last block counts.
    std::uint32_t block_count() const {
        return static_cast<std::uint32_t>(align_up(size, page_size) / page_size);
    }
};

struct StoredFork {
    std::map<std::uint32_t, MeasuredFile> segments;

    bool exists() const { return !segments.empty(); }
    /// Up to the end of the last file that is not empty.
    std::uint32_t block_count() const;
    const MeasuredFile* find(std::uint32_t segment) const;
    /// Zeros past the end.
    void read(FileSystem& fs, BlockNumber block, Page out) const;
};

struct StoredRelation {
    std::string path;  ///< Of its main fork, relative to the root; empty for a single file.
    std::array<StoredFork, fork_count> forks;

    const StoredFork& operator[](Fork fork) const { return forks[raw(fork)]; }
    bool is_unlogged() const { return (*this)[Fork::init].exists(); }
};

struct StoredRelations {
    /// The cluster that the files belong to, if there is one.
    std::optional<DataDirectory> cluster;
    /// The parts of a locator that a path does not give are invalid.
    std::map<Locator, StoredRelation> relations;
    /// False for a single file, even one of a cluster, and for a folder.
    bool is_whole_cluster = false;

    /// Throws Error if the directory holds no relation.
    static StoredRelations in_directory(FileSystem& fs, const std::string& root);
    static StoredRelations of_file(FileSystem& fs, const std::string& path, Fork fork);
};

/// The fork that a file holds, by its name ("16384_vm", "old_vm.bak") or else by its first page.
/// Nothing if neither tells.
std::optional<Fork> guess_fork(FileSystem& fs, const std::string& path);

}  // namespace walkit
