// A small file system in memory, so that parsers of whole files can be fuzzed quickly and safely.
#pragma once

#include <map>

#include "heapfile/io/file_system.h"

namespace walkit {

/// For one writer at a time. It has no links, and a file that would pass 16 MB fills the disk.
class MemoryFileSystem final : public FileSystem {
public:
    /// Makes the file, and the directories above it.
    void put(const std::string& path, Bytes content);

    std::unique_ptr<File> try_open(const std::string& path, OpenMode mode) override;
    std::optional<FileStatus> status(const std::string& path, Links links) override;
    std::vector<DirectoryEntry> list(const std::string& directory) override;
    std::string read_link(const std::string& path) override;
    std::string real_path(const std::string& path) override { return path; }
    bool make_directory(const std::string& path) override;
    void make_link(const std::string& target, const std::string& path) override;
    void copy_ownership(const std::string& /*model*/, const std::string& /*path*/) override {}
    bool remove(const std::string& path) override { return entries_.erase(path) != 0; }
    void rename(const std::string& from, const std::string& to) override;
    void sync_directory(const std::string& /*path*/) override {}
    void disable_sync() override {}
    bool syncs() const override { return false; }

private:
    /// Null for a directory.
    std::map<std::string, std::shared_ptr<ByteVector>> entries_;
};

}  // namespace walkit
