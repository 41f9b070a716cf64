#include "heapfile/source/checked_stream.h"

#include <algorithm>

#include "heapfile/base/crc32c.h"

namespace walkit {

std::string manifest_crc_text(std::uint32_t crc) {
    return fmt::format("{:08x}", __builtin_bswap32(crc));
}

void require_as_recorded(const RecordedFile& found, const RecordedFile& recorded,
                         std::string_view name) {
    if (found.size != recorded.size) {
        throw DataError("\"{}\" is damaged: it has {} bytes, but the backup recorded {}", name,
                        found.size, recorded.size);
    }
    if (!recorded.checksum.empty() && found.checksum != recorded.checksum) {
        throw DataError("\"{}\" is damaged: its checksum is {}, but the manifest has {}", name,
                        found.checksum, recorded.checksum);
    }
}

CheckedStream::CheckedStream(InputStream& input, std::string name, RecordedFile recorded)
    : input_(&input), name_(std::move(name)), recorded_(std::move(recorded)) {
    if (recorded_.digest) {
        digest_.emplace(*recorded_.digest);
    }
}

std::size_t CheckedStream::read_next(MutableBytes out) {
    if (has_ended_) {
        return 0;
    }
    const std::size_t count = input_->read_next(out);
    position_ += count;
    if (position_ > recorded_.size) {
        throw DataError("\"{}\" is damaged: it has more than the {} bytes that the backup recorded",
                        name_, recorded_.size);
    }
    if (count == 0) {
        has_ended_ = true;
        require_as_recorded({position_, digest_ ? digest_->finish_hex() : manifest_crc_text(crc_)},
                            recorded_, name_);
    } else if (digest_) {
        digest_->add(out.first(count));
    } else {
        crc_ = crc32c(out.first(count), crc_);
    }
    return count;
}

void CheckedStream::copy_to(const FileWriter& write) {
    constexpr std::uint64_t step = 256 << 10;  // It stays in the processor's cache.
    ByteVector buffer(std::min(recorded_.size - position_, step - 1) + 1);
    while (!has_ended_) {
        const std::uint64_t offset = position_;
        const std::size_t count = fill(buffer);
        if (write && count != 0) {
            write(offset, Bytes(buffer).first(count));
        }
    }
}

}  // namespace walkit
