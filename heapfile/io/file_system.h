// The only door to the file system. Tests put faults and crashes behind it.
// Everything here throws IoError and may be called from several threads at once.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "heapfile/base/bytes.h"

namespace walkit {

class File {
public:
    File() = default;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    virtual ~File() = default;

    virtual const std::string& path() const = 0;
    virtual std::uint64_t size() const = 0;

    /// Fills the pieces one after another. Returns fewer bytes only at the end of the file.
    virtual std::size_t read_pieces(std::uint64_t offset,
                                    std::span<const MutableBytes> pieces) const = 0;
    /// Goes on from the last such read, so it works on pipes. Returns 0 at the end.
    virtual std::size_t read_next(MutableBytes out) = 0;
    virtual void write_pieces(std::uint64_t offset, std::span<const Bytes> pieces) = 0;
    virtual void resize(std::uint64_t size) = 0;
    virtual void sync() = 0;

    /// Hints, which cannot fail: these bytes will be read soon; these will be synced soon.
    virtual void will_read(std::uint64_t offset, std::uint64_t length) const = 0;
    virtual void will_sync(std::uint64_t offset, std::uint64_t length) = 0;

    std::size_t read(std::uint64_t offset, MutableBytes out) const {
        return read_pieces(offset, {&out, 1});
    }
    void write(std::uint64_t offset, Bytes bytes) { write_pieces(offset, {&bytes, 1}); }
};

enum class OpenMode {
    read,
    update,      ///< Read and write a file that exists.
    create,      ///< The same, but make it if it does not.
    overwrite,   ///< The same, and empty it.
    create_new,  ///< Fail if it exists.
};

enum class FileKind { regular, directory, link, other };

struct FileStatus {
    FileKind kind;
    std::uint64_t size;
    std::uint32_t mode;
    std::uint64_t hard_links = 1;
};

struct DirectoryEntry {
    std::string name;
    FileKind kind;  ///< Links are not followed.
};

enum class Links { follow, keep };

/// New files and directories take their owner (when run as root) and their permissions from the
/// directory that they are made in, so that whatever is made in a cluster belongs to it.
class FileSystem {
public:
    FileSystem() = default;
    FileSystem(const FileSystem&) = delete;
    FileSystem& operator=(const FileSystem&) = delete;
    virtual ~FileSystem() = default;

    /// Null if the file, or for the creating modes its directory, does not exist.
    virtual std::unique_ptr<File> try_open(const std::string& path, OpenMode mode) = 0;
    virtual std::optional<FileStatus> status(const std::string& path, Links links) = 0;
    /// Sorted by name; empty if the directory does not exist.
    virtual std::vector<DirectoryEntry> list(const std::string& directory) = 0;
    virtual std::string read_link(const std::string& path) = 0;
    /// Absolute, with links resolved as far as the path exists.
    virtual std::string real_path(const std::string& path) = 0;
    /// A hint that these files will be read, for file systems that fetch many more cheaply than
    /// each alone. The first file of a fork stands for all its segments.
    virtual void will_open(std::span<const std::string> /*paths*/) {}

    /// False if it was there already.
    virtual bool make_directory(const std::string& path) = 0;
    virtual void make_link(const std::string& target, const std::string& path) = 0;
    /// Gives `path` the owner (when run as root) and the permissions of `model`.
    virtual void copy_ownership(const std::string& model, const std::string& path) = 0;
    /// Removes a file, link or empty directory. False if there was none.
    virtual bool remove(const std::string& path) = 0;
    virtual void rename(const std::string& from, const std::string& to) = 0;
    virtual void sync_directory(const std::string& path) = 0;
    /// Turns every sync, of files opened from now on and of directories, into nothing.
    virtual void disable_sync() = 0;
    virtual bool syncs() const = 0;

    std::unique_ptr<File> open(const std::string& path, OpenMode mode);
    bool exists(const std::string& path) { return status(path, Links::follow).has_value(); }
};

std::unique_ptr<FileSystem> local_file_system();

/// Standard input, for read_next.
std::unique_ptr<File> standard_input();

}  // namespace walkit
