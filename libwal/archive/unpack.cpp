#include "libwal/archive/unpack.h"

#include <array>

#include "heapfile/io/decompress.h"
#include "heapfile/io/digest.h"
#include "heapfile/io/streams.h"
#include "libwal/log/timeline.h"

namespace walkit {
namespace {

/// Not enough to call it a segment: a compressor may copy these bytes to the same place.
bool has_segment_sizes(Bytes start) {
    if (start.size() < long_page_header_size) {
        return false;
    }
    const auto header = load<WalPageHeader>(start.data());
    return header.page_size == wal_page_size && is_valid_segment_size(header.segment_size);
}

bool starts_as_segment(Bytes start) {
    return has_segment_sizes(start) &&
           find_version(&Release::wal_magic, load<std::uint16_t>(start.data()));
}

bool starts_as_encrypted(std::string_view start) {
    // OpenPGP messages open with the packet that holds the session key.
    constexpr std::string_view openpgp_tags = "\x84\x85\x8C\xC1\xC3";
    return start.starts_with("Salted__") || start.starts_with("-----BEGIN ") ||
           start.starts_with("age-encryption.org") ||
           (!start.empty() && openpgp_tags.find(start.front()) != std::string_view::npos);
}

bool needs_decoding(const SegmentPointer& stored, const WalFileName& name) {
    std::array<Byte, long_page_header_size> buffer{};
    const Bytes start = Bytes(buffer).first(stream_of(stored)->fill(buffer));
    if (starts_as_segment(start) || all_zero(start)) {
        return false;
    }
    const Codec codec = name.says_encrypted ? Codec::none : find_codec(start, stored->path());
    if (codec == Codec::none && has_segment_sizes(start)) {
        return false;  // The reader will name the bad magic number.
    }
    // These two may begin with any byte.
    const bool any_start = codec == Codec::brotli || codec == Codec::lz4_blocks;
    if (name.says_encrypted || (!any_start && starts_as_encrypted(as_text(start)))) {
        throw Error("\"{}\" is encrypted; decrypt it with the tool that archived it",
                    stored->path());
    }
    // A history file that merely has a compressor's suffix is text; a torn partial may be anything.
    const bool is_text = name.is_history && start.front() >= '0' && start.front() <= '9';
    if (codec == Codec::none && name.says_compressed && !is_text &&
        !(name.is_partial && start.size() < codec_probe_size)) {
        throw DataError("\"{}\" is not compressed as its name says: it is encrypted or damaged",
                        stored->path());
    }
    return codec != Codec::none;
}

std::unique_ptr<InputStream> plain_stream(const SegmentPointer& stored, const WalFileName& name) {
    return needs_decoding(stored, name) ? open_decompressed(stream_of(stored)) : stream_of(stored);
}

void check_sha1(const SegmentPointer& plain, const WalFileName& name) {
    if (name.sha1.empty()) {
        return;
    }
    Digest digest(DigestKind::sha1);
    ByteVector buffer(64 << 10);
    const std::unique_ptr<InputStream> input = stream_of(plain);
    while (const std::size_t count = input->read_next(buffer)) {
        digest.add(Bytes(buffer).first(count));
    }
    if (const std::string found = digest.finish_hex(); found != name.sha1) {
        throw DataError("\"{}\" is damaged: its content has the SHA-1 {}, not the one in its name",
                        plain->path(), found);
    }
}

}  // namespace

SegmentPointer unpack_segment(const SegmentPointer& stored, const WalFileName& name,
                              std::uint32_t segment_size, SegmentMemory& memory) {
    if (!needs_decoding(stored, name)) {
        check_sha1(stored, name);
        return stored;
    }
    // Asking for one byte too many also takes the decoder through the stream's checksum.
    SegmentPointer segment = memory.read(*open_decompressed(stream_of(stored)), segment_size + 1,
                                         stored->path(), name.is_partial);
    Byte excess = 0;
    const MutableBytes piece(&excess, 1);
    if (segment->read_pieces(segment_size, {&piece, 1}) != 0) {
        throw DataError("\"{}\" holds more than the {} bytes of a segment", stored->path(),
                        segment_size);
    }
    check_sha1(segment, name);
    return segment;
}

std::optional<LogFormat> unpack_format(const SegmentPointer& stored, const WalFileName& name) {
    std::array<Byte, long_page_header_size> buffer{};
    const Bytes start = Bytes(buffer).first(plain_stream(stored, name)->fill(buffer));
    if (all_zero(start)) {
        return std::nullopt;
    }
    try {
        return read_log_format(start);
    } catch (Error& error) {
        error.add_context(fmt::format("\"{}\"", stored->path()));
        throw;
    }
}

void require_unwritten(const SegmentPointer& stored, const WalFileName& name) {
    constexpr std::size_t most_pages = (1 << 30) / wal_page_size;
    const std::unique_ptr<InputStream> input = plain_stream(stored, name);
    ByteVector page(wal_page_size);
    for (std::size_t number = 0; number < most_pages && input->fill(page) == page.size();
         ++number) {
        const auto header = load<WalPageHeader>(page.data());
        if (const std::optional<PgVersion> version =
                find_version(&Release::wal_magic, header.magic)) {
            throw DataError(
                "the first page of \"{}\" is blank, but WAL of PostgreSQL {} follows from {}; only "
                "a first page tells the cluster and the segment size, so add a whole segment of "
                "this cluster with another -p, and give --start",
                stored->path(), *version, header.address);
        }
    }
}

std::string unpack_history(const SegmentPointer& stored, const WalFileName& name) {
    return read_to_end(*plain_stream(stored, name), max_history_size);
}

}  // namespace walkit
