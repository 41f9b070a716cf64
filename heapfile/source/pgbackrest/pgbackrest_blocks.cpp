#include "heapfile/source/pgbackrest/pgbackrest_blocks.h"

#include <algorithm>
#include <map>

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"
#include "heapfile/io/streams.h"

namespace walkit {
namespace {

/// Far above what pgBackRest writes, and low enough that products of two cannot overflow.
constexpr std::uint64_t max_super_block_size = std::uint64_t{1} << 31;
constexpr std::uint64_t max_stored_offset = std::uint64_t{1} << 48;

std::uint64_t within_map_limit(std::uint64_t value, std::uint64_t limit) {
    if (value > limit) {
        throw DataError("the number {} is out of range", value);
    }
    return value;
}

/// The map is a list of groups, one for each part of the file that comes from one backup. A
/// group is a list of super blocks, each with the blocks that are taken from it. Numbers have
/// seven bits to a byte, and carry flags in their lowest bits.
class BlockMapParser {
public:
    BlockMapParser(Bytes bytes, std::uint64_t block_size, std::uint64_t checksum_size)
        : in_(bytes), checksum_size_(checksum_size), map_{block_size} {}

    BlockIncrementMap parse() {
        if (map_.block_size == 0 || map_.block_size > max_super_block_size || checksum_size_ == 0 ||
            checksum_size_ > 16) {
            throw DataError("its block size or checksum size is out of range");
        }
        if ((number() & 1) != 0) {
            throw DataError("its version is not known");
        }
        while (!read_group()) {
        }
        in_.expect_end();
        return std::move(map_);
    }

private:
    /// Where the last group of a backup left off.
    struct Place {
        SuperBlock next;  ///< All but its stored size.
        std::size_t last = 0;
        std::uint64_t next_block = 0;
    };

    std::uint64_t number() {
        std::uint64_t value = 0;
        for (int shift = 0; shift < 56; shift += 7) {
            const auto part = in_.read<Byte>();
            value |= std::uint64_t{part & 0x7FU} << shift;
            if (part < 0x80) {
                return value;
            }
        }
        throw DataError("a number at byte {} is too long", in_.position());
    }

    /// Returns whether it was the last.
    bool read_group() {
        const std::uint64_t head = number();
        const auto backup = static_cast<std::uint32_t>(within_map_limit(head >> 3, UINT32_MAX));
        const bool is_new = !places_.contains(backup);
        Place& place = places_[backup];
        bool is_done = false;
        if (is_new) {
            place.next = {.backup = backup,
                          .bundle = (head & 2) != 0 ? number() : 0,
                          .plain_size = map_.block_size};
        }
        if (!is_new && (head & 2) != 0) {
            // It goes on inside the super block that a newer backup's blocks interrupted.
            previous_size_ = map_.super_blocks[place.last].stored_size;
            read_blocks(place, true);
            is_done = (head & 4) != 0;
        } else if ((head & 4) != 0) {
            place.next.offset += number();
        }
        while (!is_done) {
            is_done = read_super_block(place);
        }
        return (head & 1) != 0;
    }

    /// Returns whether it was the last of its group.
    bool read_super_block(Place& place) {
        const std::uint64_t head = number();
        std::uint64_t size = head >> 3;
        if (previous_size_ != 0) {
            // A difference, with the sign in its lowest bit.
            size = (size & 1) != 0 ? previous_size_ - size / 2 - 1 : previous_size_ + size / 2;
        }
        if ((head & 2) != 0) {
            const std::uint64_t blocks = number();
            const std::uint64_t rest = (blocks & 1) != 0 ? number() : 0;
            place.next.plain_size = within_map_limit(
                within_map_limit(blocks >> 1, max_super_block_size) * map_.block_size + rest,
                max_super_block_size);
        }
        previous_size_ = within_map_limit(size, max_super_block_size);
        place.next.stored_size = size;
        place.last = map_.super_blocks.size();
        place.next_block = 0;
        map_.super_blocks.push_back(place.next);
        place.next.offset = within_map_limit(place.next.offset + size, max_stored_offset);
        read_blocks(place, (head & 4) != 0);
        return (head & 1) != 0;
    }

    void read_blocks(Place& place, bool is_part) {
        const std::uint64_t all = (place.next.plain_size + map_.block_size - 1) / map_.block_size;
        std::uint64_t count = all;
        if (is_part) {
            const std::uint64_t head = number();
            count = (head >> 1) + 1;
            place.next_block += (head & 1) != 0 ? number() : 0;
        }
        if (count == 0 || place.next_block + count > all) {
            throw DataError("it takes blocks from beyond the end of a super block");
        }
        in_.skip(count * checksum_size_);  // They find changes. The file's SHA-1 finds damage.
        map_.runs.push_back({place.last, place.next_block, count});
        place.next_block += count;
    }

    Cursor in_;
    std::uint64_t checksum_size_;
    BlockIncrementMap map_;
    std::map<std::uint32_t, Place> places_;
    std::uint64_t previous_size_ = 0;
};

class BlockIncrementStream final : public InputStream {
public:
    BlockIncrementStream(BlockIncrementMap map, SuperBlockAccess access, std::string name)
        : map_(std::move(map)), access_(std::move(access)), path_(std::move(name)) {}

    const std::string& path() const override { return path_; }

    std::size_t read_next(MutableBytes out) override {
        if (unread_ == 0) {
            if (next_run_ == map_.runs.size()) {
                return 0;
            }
            start(map_.runs[next_run_++], out);
        }
        const std::size_t count = take(out, unread_);
        unread_ -= count;
        return count;
    }

private:
    /// The super block of one backup that is being read.
    struct Reader {
        std::shared_ptr<const File> file;
        std::size_t super_block = SIZE_MAX;
        std::unique_ptr<InputStream> plain;
        std::uint64_t position = 0;
    };

    std::size_t take(MutableBytes out, std::uint64_t most) {
        const std::size_t count = reader_->plain->read_next(out.first(std::min(out.size(), most)));
        if (count == 0) {
            throw DataError(R"("{}" is damaged: the blocks at byte {} end early)",
                            reader_->file->path(), map_.super_blocks[reader_->super_block].offset);
        }
        reader_->position += count;
        return count;
    }

    /// Neighbours are announced together, so that one request fetches them.
    void announce(const File& file, std::uint32_t backup) const {
        std::uint64_t begin = 0;
        std::uint64_t end = 0;
        for (const SuperBlock& block : map_.super_blocks) {
            if (block.backup != backup) {
                continue;
            }
            if (block.offset != end) {
                if (end != begin) {
                    file.will_read(begin, end - begin);
                }
                begin = block.offset;
            }
            end = block.offset + block.stored_size;
        }
        file.will_read(begin, end - begin);
    }

    void start(const BlockIncrementMap::Run& run, MutableBytes scratch) {
        const SuperBlock& block = map_.super_blocks[run.super_block];
        reader_ = &readers_[block.backup];
        if (!reader_->file) {
            reader_->file = access_.open(block);
            announce(*reader_->file, block.backup);
        }
        if (reader_->super_block != run.super_block) {
            reader_->plain =
                access_.decode(stream_of_extent(reader_->file, block.offset, block.stored_size));
            reader_->super_block = run.super_block;
            reader_->position = 0;
        }
        const std::uint64_t begin = run.first * map_.block_size;
        while (reader_->position < begin) {
            take(scratch, begin - reader_->position);
        }
        unread_ = std::min(run.count * map_.block_size, block.plain_size - begin);
    }

    BlockIncrementMap map_;
    SuperBlockAccess access_;
    std::string path_;
    std::map<std::uint32_t, Reader> readers_;
    Reader* reader_ = nullptr;
    std::size_t next_run_ = 0;
    std::uint64_t unread_ = 0;
};

}  // namespace

BlockIncrementMap BlockIncrementMap::parse(Bytes bytes, std::uint64_t bytes_per_block,
                                           std::uint64_t checksum_size) {
    return BlockMapParser(bytes, bytes_per_block, checksum_size).parse();
}

std::unique_ptr<InputStream> open_block_increments(BlockIncrementMap map, SuperBlockAccess access,
                                                   std::string path) {
    return std::make_unique<BlockIncrementStream>(std::move(map), std::move(access),
                                                  std::move(path));
}

}  // namespace walkit
