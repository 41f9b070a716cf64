// One fork of a relation, read and written straight in its 1 GB files.
#pragma once

#include <mutex>

#include "heapfile/cluster/data_directory.h"
#include "heapfile/page/fork_pages.h"

namespace walkit {

enum class Access {
    read_only,
    read_write,
    /// For one thread. A file is changed in a copy, its draft, until `publish`, so that no crash
    /// can tear its pages.
    through_drafts,
};

/// Removes the drafts that a crash left in a cluster.
void remove_fork_drafts(const DataDirectory& directory);

/// Several threads may read and write different blocks at once. Reads do not verify checksums.
class ForkFile final : public ForkPages {
public:
    /// `path` is that of the first file, which need not exist yet.
    ForkFile(FileSystem& fs, std::string path, bool has_checksums, Access access);
    ForkFile(const DataDirectory& directory, const Locator& locator, Fork fork, Access access);
    /// Drafts that were not published are removed.
    ~ForkFile() override;

    const std::string& path() const { return path_; }

    bool exists() override;
    /// A torn last block does not count.
    std::uint32_t block_count() override;
    void read(BlockNumber block, Page out) override;
    void write(BlockNumber block, PageView content) override;
    /// Files past the new end stay, empty, as the server leaves them.
    void truncate(std::uint32_t blocks) override;

    /// Makes the first file if there is none.
    void create();
    /// Removes all its files.
    void remove();
    /// Fills `out`, a whole number of pages, with zeros past the end of the fork. Returns how many
    /// of the pages were there.
    std::size_t read_pages(BlockNumber first, MutableBytes out);
    /// Reads consecutive blocks of one file to pages that lie apart. Returns how many were there.
    std::size_t read_scattered(BlockNumber first, std::span<const MutableBytes> pages);
    /// Writes a whole number of pages, first setting their checksums in place.
    void write_pages(BlockNumber first, MutableBytes pages);
    /// The same for consecutive blocks that lie apart in memory.
    void write_scattered(BlockNumber first, std::span<const Page> pages);
    /// A hint that the block will be read soon.
    void will_read(BlockNumber block);
    /// Closes its files, and puts each draft in the place of its file, whole or not at all. The
    /// caller syncs the directory.
    void publish();
    /// Makes the changes so far durable, new and removed files included.
    void sync();
    /// The same, but the caller syncs the directory.
    void sync_contents();
    /// Closes its files until they are next needed. A later sync still covers them.
    void close();

    /// However long the fork, it keeps no more files open than this.
    static constexpr std::size_t max_open_parts = 4;

private:
    struct Part {
        std::shared_ptr<File> file;
        bool needs_sync = false;
        bool has_draft = false;
    };

    std::string part_path(std::uint32_t segment) const;
    std::string draft_path(std::uint32_t segment) const;
    void start_draft(std::uint32_t segment);
    std::shared_ptr<File> open_part_to_change(std::uint32_t segment);
    std::shared_ptr<File> open_part(std::uint32_t segment, OpenMode mode);
    std::shared_ptr<File> find_part(std::uint32_t segment);
    std::shared_ptr<File> part_to_write(std::uint32_t segment);
    void write_in_part(std::uint32_t segment, std::uint64_t offset, std::span<const Bytes> pieces);

    FileSystem* fs_;
    std::string path_;
    bool has_checksums_;
    Access access_;
    std::mutex mutex_;
    std::vector<Part> parts_;
    std::vector<std::uint32_t> open_parts_;  ///< Oldest first.
    /// The files before this one are known to be full.
    std::uint32_t full_parts_ = 0;
    bool directory_needs_sync_ = false;
};

}  // namespace walkit
