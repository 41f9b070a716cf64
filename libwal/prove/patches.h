// New content for blocks of a stopped cluster's files: first in an overlay, where it can be
// checked, and then in the files.
#pragma once

#include <map>

#include "heapfile/io/overlay.h"

namespace walkit {

class Patches {
public:
    /// Blocks that follow each other in one file, and were mended for one reason.
    struct Run {
        std::string path;  ///< Relative to the data directory.
        std::string name;
        std::uint32_t first = 0;  ///< In a relation's file, counted from the start of the fork.
        std::uint32_t count = 0;  ///< None for a lost file that was empty.
        std::string_view cause;
    };

    Patches(FileSystem& fs, std::string root, std::uint64_t memory);

    /// The cluster as it would be.
    FileSystem& fs() { return overlay_; }
    bool empty() const { return files_.empty(); }
    std::vector<Run> runs() const;

    struct Target {
        std::string path;
        std::string name;
        /// The number that the file's first block has in its fork.
        std::uint32_t first_block = 0;
    };
    /// `block` counts from the start of the file. `cause` must outlive this.
    void put(const Target& target, std::uint32_t block, Bytes content, std::string_view cause);
    void create(const Target& target);

    /// Durably copies the bytes that will be replaced into a new folder of the data directory, and
    /// returns its path. Nothing if all patches only add to their files.
    std::optional<std::string> save_old_bytes() const;
    /// Replaces each file whole: no WAL stands behind this change to mend a torn page, and a lost
    /// file that is half written would pass for a short one. After a crash each file is as it was
    /// or as it should be.
    void write();

private:
    struct PatchedFile {
        Target target;
        std::map<std::uint32_t, std::string_view> causes;  ///< By block.
    };

    std::unique_ptr<File> open_patched(const Target& target);

    FileSystem& fs_;
    std::string root_;
    Overlay overlay_;
    std::map<std::string, PatchedFile> files_;
};

}  // namespace walkit
