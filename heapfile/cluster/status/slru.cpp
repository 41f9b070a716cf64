#include "heapfile/cluster/status/slru.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

std::uint64_t position_in_file(SlruPage page) {
    return static_cast<std::uint64_t>(page % Slru::pages_per_file) * page_size;
}

}  // namespace

Slru::Slru(FileSystem& fs, std::string directory)
    : fs_(&fs), directory_(std::move(directory)), before_writing_([] {}) {}

std::string Slru::file_path(std::int64_t number) const {
    return join_path(directory_, fmt::format("{:04X}", number));
}

std::set<std::int64_t> Slru::file_numbers() const {
    std::set<std::int64_t> numbers;
    for (const DirectoryEntry& entry : fs_->list(directory_)) {
        const std::string& name = entry.name;
        std::uint32_t number = 0;
        std::from_chars(name.data(), name.data() + name.size(), number, 16);
        if (name == fmt::format("{:04X}", number)) {
            numbers.insert(number);
        }
    }
    for (const auto& [page, cached] : cache_) {
        numbers.insert(page / pages_per_file);
    }
    return numbers;
}

Slru::CachedPage& Slru::fetch(SlruPage page) {
    auto found = cache_.find(page);
    if (found == cache_.end()) {
        recent_page_ = -1;
        if (cache_.size() >= cached_pages) {
            const auto oldest = std::ranges::min_element(
                cache_, {}, [](const auto& entry) { return entry.second->last_use; });
            write_out(oldest->first, *oldest->second);
            cache_.erase(oldest);
        }
        auto cached = std::make_unique<CachedPage>();
        const auto file = fs_->try_open(file_path(page / pages_per_file), OpenMode::read);
        if (!file) {
            cached->origin = Origin::no_file;
        } else if (file->read(position_in_file(page), cached->bytes) < page_size) {
            cached->origin = Origin::short_file;
        }
        found = cache_.emplace(page, std::move(cached)).first;
    }
    recent_page_ = page;
    recent_ = found->second.get();
    recent_->last_use = ++clock_;
    return *recent_;
}

void Slru::begin_change(SlruPage page, CachedPage& cached) {
    const std::int64_t number = page / pages_per_file;
    if (cached.origin == Origin::no_file) {
        revived_files_.insert(number);
    } else if (cached.origin == Origin::short_file && !revived_files_.contains(number)) {
        throw DataError(R"("{}" is cut short: it lacks the page at offset {})", file_path(number),
                        position_in_file(page));
    }
    cached.origin = Origin::present;
    cached.is_dirty = true;
}

void Slru::zero(SlruPage page) {
    CachedPage& cached = find(page);
    cached.bytes.fill(0);
    cached.origin = Origin::present;
    cached.is_dirty = true;
}

bool Slru::exists(SlruPage page) {
    return find(page).origin == Origin::present;
}

void Slru::write_out(SlruPage page, CachedPage& cached) {
    if (!cached.is_dirty) {
        return;
    }
    before_writing_();
    const std::int64_t number = page / pages_per_file;
    fs_->open(file_path(number), OpenMode::create)->write(position_in_file(page), cached.bytes);
    unsynced_files_.insert(number);
    directory_needs_sync_ = true;
    cached.is_dirty = false;
}

void Slru::remove_before(SlruPage cutoff, std::uint32_t entries_per_page) {
    // A page is old only if it precedes both ends of the cutoff page, which settles the page that
    // lies half a circle away. The margin skips the special xids at the start of page 0.
    const auto is_old = [&](SlruPage page) {
        constexpr std::uint32_t margin = 4;
        const auto entry = static_cast<std::uint32_t>(page * entries_per_page) + margin;
        const auto limit = static_cast<std::uint32_t>(cutoff * entries_per_page) + margin;
        return static_cast<std::int32_t>(entry - limit) < 0 &&
               static_cast<std::int32_t>(entry - (limit + entries_per_page - 1)) < 0;
    };
    for (const std::int64_t number : file_numbers()) {
        const SlruPage first = number * pages_per_file;
        if (is_old(first) && is_old(first + pages_per_file - 1)) {
            remove_file(number);
        }
    }
}

void Slru::remove_file(std::int64_t number) {
    recent_page_ = -1;
    cache_.erase(cache_.lower_bound(number * pages_per_file),
                 cache_.lower_bound((number + 1) * pages_per_file));
    unsynced_files_.erase(number);
    before_writing_();
    directory_needs_sync_ |= fs_->remove(file_path(number));
}

void Slru::remove_all() {
    for (const std::int64_t number : file_numbers()) {
        remove_file(number);
    }
}

void Slru::flush() {
    for (auto& [page, cached] : cache_) {
        write_out(page, *cached);
    }
    for (const std::int64_t number : unsynced_files_) {
        fs_->open(file_path(number), OpenMode::update)->sync();
    }
    unsynced_files_.clear();
    if (directory_needs_sync_) {
        fs_->sync_directory(directory_);
        directory_needs_sync_ = false;
    }
}

}  // namespace walkit
