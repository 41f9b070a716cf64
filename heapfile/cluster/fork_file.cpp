#include "heapfile/cluster/fork_file.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

constexpr std::uint64_t full_part_size = std::uint64_t{blocks_per_segment} * page_size;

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

ForkFile::ForkFile(FileSystem& fs, std::string path, bool has_checksums, Access access)
    : fs_(&fs), path_(std::move(path)), has_checksums_(has_checksums), access_(access) {}

ForkFile::ForkFile(const DataDirectory& directory, const Locator& locator, Fork fork, Access access)
    : ForkFile(directory.fs(), directory.relation_path(locator, fork),
               directory.control().has_checksums, access) {}

std::string ForkFile::part_path(std::uint32_t segment) const {
    return segment == 0 ? path_ : fmt::format("{}.{}", path_, segment);
}

File* ForkFile::find_part(std::uint32_t segment) {
    const std::scoped_lock lock(mutex_);
    if (segment >= parts_.size()) {
        parts_.resize(segment + 1);
    }
    std::unique_ptr<File>& file = parts_[segment].file;
    if (!file) {
        file = fs_->try_open(part_path(segment),
                             access_ == Access::read_only ? OpenMode::read : OpenMode::update);
    }
    return file.get();
}

File& ForkFile::part_to_write(std::uint32_t segment) {
    if (access_ == Access::read_only) {
        throw Error(R"("{}" was opened only for reading)", path_);
    }
    const std::scoped_lock lock(mutex_);
    if (segment >= parts_.size()) {
        parts_.resize(segment + 1);
    }
    // The server takes the first short file for the last.
    for (std::uint32_t number = std::min(full_parts_, segment); number <= segment; ++number) {
        Part& part = parts_[number];
        if (!part.file) {
            part.file = fs_->open(part_path(number), OpenMode::create);
            directory_needs_sync_ = true;
        }
        if (number < segment && part.file->size() < full_part_size) {
            part.file->resize(full_part_size);
        }
        part.needs_sync = true;
    }
    full_parts_ = std::max(full_parts_, segment);
    return *parts_[segment].file;
}

bool ForkFile::exists() {
    return find_part(0) != nullptr;
}

std::uint32_t ForkFile::block_count() {
    std::uint32_t blocks = 0;
    for (std::uint32_t segment = 0; const File* file = find_part(segment); ++segment) {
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

void ForkFile::read_pages(BlockNumber first, MutableBytes out) {
    split_by_part(first, out, [&](std::uint32_t segment, std::uint64_t offset, MutableBytes piece) {
        const File* file = find_part(segment);
        const std::size_t found = file == nullptr ? 0 : file->read(offset, piece);
        std::ranges::fill(piece.subspan(found - found % page_size), Byte{0});
    });
}

void ForkFile::write_pages(BlockNumber first, MutableBytes pages) {
    if (has_checksums_) {
        for (std::uint32_t index = 0; index < pages.size() / page_size; ++index) {
            set_checksum(Page(&pages[index * page_size]), first + index);
        }
    }
    split_by_part(first, pages, [&](std::uint32_t segment, std::uint64_t offset, Bytes piece) {
        constexpr std::size_t worth_early_writeback = 256 << 10;
        File& file = part_to_write(segment);
        file.write(offset, piece);
        if (piece.size() >= worth_early_writeback) {
            file.will_sync(offset, piece.size());
        }
    });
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
        part_to_write(segment).resize(0);
    }
    part_to_write(kept_part).resize(std::uint64_t{blocks % blocks_per_segment} * page_size);
    full_parts_ = kept_part;
}

void ForkFile::create() {
    part_to_write(0);
}

void ForkFile::remove() {
    std::uint32_t count = 0;
    while (fs_->exists(part_path(count))) {
        ++count;
    }
    parts_.clear();
    full_parts_ = 0;
    while (count > 0) {
        fs_->remove(part_path(--count));
        directory_needs_sync_ = true;
    }
}

void ForkFile::sync() {
    const std::scoped_lock lock(mutex_);
    for (Part& part : parts_) {
        if (part.needs_sync) {
            part.file->sync();
            part.needs_sync = false;
        }
    }
    if (directory_needs_sync_) {
        fs_->sync_directory(parent_path(path_));
        directory_needs_sync_ = false;
    }
}

}  // namespace walkit
