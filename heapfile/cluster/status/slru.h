// A numbered row of 8 kB pages kept 32 to a file, behind a small cache: the form of pg_xact,
// pg_multixact and pg_commit_ts. For one thread at a time.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "heapfile/io/file_system.h"
#include "heapfile/page/page.h"

namespace walkit {

using SlruPage = std::int64_t;

class Slru {
public:
    static constexpr SlruPage pages_per_file = 32;
    static constexpr std::size_t cached_pages = 64;

    Slru(FileSystem& fs, std::string directory);

    /// Called before each change to a file.
    void before_writing(std::function<void()> hook) { before_writing_ = std::move(hook); }

    /// Zeros if the page does not exist. Like modify's, the view lasts until the next call.
    Bytes read(SlruPage page) { return find(page).bytes; }
    /// A missing file counts as zeros, for later WAL may have removed it. A short one is an error.
    MutableBytes modify(SlruPage page) {
        CachedPage& cached = find(page);
        if (!cached.is_dirty) [[unlikely]] {
            begin_change(page, cached);
        }
        return cached.bytes;
    }
    /// Creates the page, or wipes it.
    void zero(SlruPage page);
    bool exists(SlruPage page);

    /// Removes the files that lie wholly before `cutoff`, on a circle of 2^32 entries.
    void remove_before(SlruPage cutoff, std::uint32_t entries_per_page);
    void remove_file(std::int64_t number);
    void remove_all();

    /// Makes all changes durable. Those not flushed are lost when this object ends.
    void flush();

private:
    enum class Origin : std::uint8_t { present, no_file, short_file };

    struct CachedPage {
        std::array<Byte, page_size> bytes{};
        std::uint64_t last_use = 0;
        Origin origin = Origin::present;
        bool is_dirty = false;
    };

    CachedPage& find(SlruPage page) { return page == recent_page_ ? *recent_ : fetch(page); }
    CachedPage& fetch(SlruPage page);
    void begin_change(SlruPage page, CachedPage& cached);
    void write_out(SlruPage page, CachedPage& cached);
    std::string file_path(std::int64_t number) const;
    std::set<std::int64_t> file_numbers() const;

    FileSystem* fs_;
    std::string directory_;
    std::function<void()> before_writing_;
    std::map<SlruPage, std::unique_ptr<CachedPage>> cache_;
    SlruPage recent_page_ = -1;
    CachedPage* recent_ = nullptr;
    std::uint64_t clock_ = 0;
    std::set<std::int64_t> unsynced_files_;
    /// Files that were missing when a page of them was changed: these may be short.
    std::set<std::int64_t> revived_files_;
    bool directory_needs_sync_ = false;
};

}  // namespace walkit
