#include "heapfile/cluster/fork_file.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

constexpr std::uint64_t full_part_size = std::uint64_t{blocks_per_segment} * page_size;
/// That of a temporary relation, which the server clears away, of a backend that cannot exist.
constexpr std::string_view draft_prefix = "t999999_";

/// Calls visit(segment, offset, bytes) for each file that a run of pages lies in.
template <class Visit>
void split_by_part(BlockNumber first, MutableBytes pages, Visit visit) {
    std::uint64_t position = std::uint64_t{raw(first)} * page_size;
    while (!pages.empty()) {
        const std::uint64_t offset = position % full_part_size;
        const std::size_t length = std::min(pages.size(), full_part_size - offset);
        visit(static_cast<std::uint32_t>(position / full_part_size), offset, pages.first(length));
        pages = pages.subspan(length);
        position += length;
    }
}

}  // namespace

void remove_fork_drafts(const DataDirectory& directory) {
    FileSystem& fs = directory.fs();
    for (const DatabaseDirectory& database : directory.database_directories()) {
        bool has_changed = false;
        for (const DirectoryEntry& entry : fs.list(database.path)) {
            if (entry.name.starts_with(draft_prefix)) {
                has_changed |= fs.remove(join_path(database.path, entry.name));
            }
        }
        if (has_changed) {
            fs.sync_directory(database.path);
        }
    }
}

ForkFile::ForkFile(FileSystem& fs, std::string path, bool has_checksums, Access access)
    : fs_(&fs), path_(std::move(path)), has_checksums_(has_checksums), access_(access) {}

ForkFile::ForkFile(const DataDirectory& directory, const Locator& locator, Fork fork, Access access)
    : ForkFile(directory.fs(), directory.relation_path(locator, fork),
               directory.control().has_checksums, access) {}

ForkFile::~ForkFile() {
    try {
        for (std::uint32_t segment = 0; segment < parts_.size(); ++segment) {
            if (parts_[segment].has_draft) {
                fs_->remove(draft_path(segment));
            }
        }
    } catch (const Error&) {
        // Nothing reads a draft, and the next run removes it.
    }
}

std::string ForkFile::part_path(std::uint32_t segment) const {
    return segment == 0 ? path_ : fmt::format("{}.{}", path_, segment);
}

std::string ForkFile::draft_path(std::uint32_t segment) const {
    const std::string path = part_path(segment);
    return join_path(parent_path(path), fmt::format("{}{}", draft_prefix, base_name(path)));
}

/// The caller holds the mutex.
std::shared_ptr<File> ForkFile::open_part(std::uint32_t segment, OpenMode mode) {
    if (segment >= parts_.size()) {
        parts_.resize(segment + 1);
    }
    Part& part = parts_[segment];
    if (!part.file) {
        const std::string name = part.has_draft ? draft_path(segment) : part_path(segment);
        part.file = mode == OpenMode::create ? fs_->open(name, mode) : fs_->try_open(name, mode);
        if (!part.file) {
            return nullptr;
        }
        directory_needs_sync_ |= mode == OpenMode::create;
        open_parts_.push_back(segment);
        if (open_parts_.size() > max_open_parts) {
            parts_[open_parts_.front()].file.reset();
            open_parts_.erase(open_parts_.begin());
        }
    }
    // Even what a writer only reads may be the unsynced work of a run that was killed.
    part.needs_sync = access_ != Access::read_only;
    return part.file;
}

/// The caller holds the mutex.
void ForkFile::start_draft(std::uint32_t segment) {
    const std::shared_ptr<File> original = open_part(segment, OpenMode::update);
    Part& part = parts_[segment];
    if (part.has_draft) {
        return;
    }
    const std::shared_ptr<File> draft = fs_->open(draft_path(segment), OpenMode::overwrite);
    if (original) {
        copy_contents(*original, *draft);
        part.file = draft;
    }
    part.has_draft = true;
}

/// The caller holds the mutex.
std::shared_ptr<File> ForkFile::open_part_to_change(std::uint32_t segment) {
    if (access_ == Access::through_drafts) {
        start_draft(segment);
    }
    return open_part(segment, OpenMode::create);
}

std::shared_ptr<File> ForkFile::find_part(std::uint32_t segment) {
    const std::scoped_lock lock(mutex_);
    return open_part(segment, access_ == Access::read_only ? OpenMode::read : OpenMode::update);
}

std::shared_ptr<File> ForkFile::part_to_write(std::uint32_t segment) {
    if (access_ == Access::read_only) {
        throw Error(R"("{}" was opened only for reading)", path_);
    }
    const std::scoped_lock lock(mutex_);
    // The server takes the first short file for the last.
    for (; full_parts_ < segment; ++full_parts_) {
        if (open_part(full_parts_, OpenMode::create)->size() < full_part_size) {
            open_part_to_change(full_parts_)->resize(full_part_size);
        }
    }
    return open_part_to_change(segment);
}

void ForkFile::write_in_part(std::uint32_t segment, std::uint64_t offset,
                             std::span<const Bytes> pieces) {
    constexpr std::size_t worth_early_writeback = 256 << 10;
    const std::shared_ptr<File> file = part_to_write(segment);
    file->write_pieces(offset, pieces);
    const std::size_t length = pieces.size() * pieces.front().size();
    if (length >= worth_early_writeback) {
        file->will_sync(offset, length);
    }
}

bool ForkFile::exists() {
    return find_part(0) != nullptr;
}

std::uint32_t ForkFile::block_count() {
    std::uint32_t blocks = 0;
    for (std::uint32_t segment = 0; const auto file = find_part(segment); ++segment) {
        const std::uint64_t size = file->size();
        if (size > full_part_size) {
            throw DataError(R"("{}" has {} bytes, more than the 1 GB of a relation file)",
                            file->path(), size);
        }
        blocks += static_cast<std::uint32_t>(size / page_size);
        if (size < full_part_size) {
            break;
        }
    }
    return blocks;
}

void ForkFile::read(BlockNumber block, Page out) {
    read_pages(block, out.bytes());
}

void ForkFile::write(BlockNumber block, PageView content) {
    PageBuffer copy;
    copy.page().copy_from(content);
    write_pages(block, copy.bytes);
}

std::size_t ForkFile::read_pages(BlockNumber first, MutableBytes out) {
    std::size_t pages_found = 0;
    split_by_part(first, out, [&](std::uint32_t segment, std::uint64_t offset, MutableBytes piece) {
        const std::shared_ptr<File> file = find_part(segment);
        const std::size_t found = file == nullptr ? 0 : file->read(offset, piece);
        std::ranges::fill(piece.subspan(found - found % page_size), Byte{0});
        pages_found += found / page_size;
    });
    return pages_found;
}

std::size_t ForkFile::read_scattered(BlockNumber first, std::span<const MutableBytes> pages) {
    const std::shared_ptr<File> file = find_part(raw(first) / blocks_per_segment);
    const std::uint64_t offset = std::uint64_t{raw(first) % blocks_per_segment} * page_size;
    return file == nullptr ? 0 : file->read_pieces(offset, pages) / page_size;
}

void ForkFile::write_pages(BlockNumber first, MutableBytes pages) {
    if (has_checksums_) {
        for (std::uint32_t index = 0; index < pages.size() / page_size; ++index) {
            set_checksum(Page(&pages[index * page_size]), first + index);
        }
    }
    split_by_part(first, pages, [&](std::uint32_t segment, std::uint64_t offset, Bytes piece) {
        write_in_part(segment, offset, {&piece, 1});
    });
}

void ForkFile::write_scattered(BlockNumber first, std::span<const Page> pages) {
    std::array<Bytes, 64> pieces;
    while (!pages.empty()) {
        const std::uint32_t in_part = raw(first) % blocks_per_segment;
        const auto count = static_cast<std::uint32_t>(
            std::min<std::size_t>({pages.size(), pieces.size(), blocks_per_segment - in_part}));
        for (std::uint32_t index = 0; index < count; ++index) {
            if (has_checksums_) {
                set_checksum(pages[index], first + index);
            }
            pieces[index] = pages[index].bytes();
        }
        write_in_part(raw(first) / blocks_per_segment, std::uint64_t{in_part} * page_size,
                      std::span(pieces).first(count));
        first = first + count;
        pages = pages.subspan(count);
    }
}

void ForkFile::will_read(BlockNumber block) {
    if (const std::shared_ptr<File> file = find_part(raw(block) / blocks_per_segment)) {
        file->will_read(std::uint64_t{raw(block) % blocks_per_segment} * page_size, page_size);
    }
}

void ForkFile::truncate(std::uint32_t blocks) {
    const std::uint32_t present = block_count();
    if (blocks >= present) {
        return;
    }
    // From the end, so that a crash leaves no gap.
    const std::uint32_t kept_part = blocks / blocks_per_segment;
    for (std::uint32_t segment = (present - 1) / blocks_per_segment; segment > kept_part;
         --segment) {
        part_to_write(segment)->resize(0);
    }
    part_to_write(kept_part)->resize(std::uint64_t{blocks % blocks_per_segment} * page_size);
    full_parts_ = kept_part;
}

void ForkFile::create() {
    if (!exists()) {
        part_to_write(0);
    }
}

void ForkFile::remove() {
    std::uint32_t count = 0;
    while (fs_->exists(part_path(count))) {
        ++count;
    }
    parts_.clear();
    open_parts_.clear();
    full_parts_ = 0;
    while (count > 0) {
        fs_->remove(part_path(--count));
        directory_needs_sync_ = true;
    }
}

void ForkFile::publish() {
    close();
    const std::scoped_lock lock(mutex_);
    for (std::uint32_t segment = 0; segment < parts_.size(); ++segment) {
        Part& part = parts_[segment];
        if (part.has_draft) {
            fs_->open(draft_path(segment), OpenMode::update)->sync();
            fs_->rename(draft_path(segment), part_path(segment));
            part.has_draft = part.needs_sync = false;
        }
    }
}

void ForkFile::sync_contents() {
    const std::scoped_lock lock(mutex_);
    for (std::uint32_t segment = 0; segment < parts_.size(); ++segment) {
        if (parts_[segment].needs_sync) {
            if (const std::shared_ptr<File> file = open_part(segment, OpenMode::update)) {
                file->sync();
            }
            parts_[segment].needs_sync = false;
        }
    }
}

void ForkFile::close() {
    const std::scoped_lock lock(mutex_);
    for (const std::uint32_t segment : open_parts_) {
        parts_[segment].file.reset();
    }
    open_parts_.clear();
}

void ForkFile::sync() {
    sync_contents();
    const std::scoped_lock lock(mutex_);
    if (directory_needs_sync_) {
        fs_->sync_directory(parent_path(path_));
        directory_needs_sync_ = false;
    }
}

}  // namespace walkit
