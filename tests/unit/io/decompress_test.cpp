#include "heapfile/io/decompress.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zstd.h>

#include <random>

#include "tests/unit/catch.h"

namespace walkit {
namespace {

/// Gives its bytes a few at a time, as a pipe may.
class Trickle final : public InputStream {
public:
    Trickle(Bytes bytes, std::size_t step) : rest_(bytes), step_(step) {}

    const std::string& path() const override { return path_; }
    std::size_t read_next(MutableBytes out) override {
        const Bytes taken = rest_.first(std::min({step_, out.size(), rest_.size()}));
        copy_bytes(out.data(), taken);
        rest_ = rest_.subspan(taken.size());
        return taken.size();
    }

private:
    std::string path_ = "input";
    Bytes rest_;
    std::size_t step_;
};

ByteVector decompressed(Bytes bytes, std::size_t step) {
    const auto stream = open_decompressed(std::make_unique<Trickle>(bytes, step));
    ByteVector all;
    ByteVector buffer(step);
    while (const std::size_t count = stream->read_next(buffer)) {
        append(all, Bytes(buffer).first(count));
    }
    return all;
}

/// With every optional field of the header.
ByteVector gzipped(Bytes plain) {
    using namespace std::string_view_literals;
    ByteVector out;
    append(out, as_bytes("\x1F\x8B\x08\x1E\0\0\0\0\0\x03\x03\0abca long name\0a comment\0"sv));
    append_value(out, static_cast<std::uint16_t>(crc32_gzip_refl(0, out.data(), out.size())));
    const std::size_t header_size = out.size();
    out.resize(2 * plain.size() + 1024);
    const auto stream = std::make_unique<isal_zstream>();
    isal_deflate_stateless_init(stream.get());
    stream->gzip_flag = IGZIP_GZIP_NO_HDR;
    stream->next_in = const_cast<Byte*>(plain.data());
    stream->avail_in = static_cast<std::uint32_t>(plain.size());
    stream->next_out = &out[header_size];
    stream->avail_out = static_cast<std::uint32_t>(out.size() - header_size);
    REQUIRE(isal_deflate_stateless(stream.get()) == COMP_OK);
    out.resize(header_size + stream->total_out);
    return out;
}

ByteVector compressed(Codec codec, Bytes plain) {
    if (codec == Codec::gzip) {
        return gzipped(plain);
    }
    ByteVector out(2 * plain.size() + 1024);
    std::size_t size = 0;
    if (codec == Codec::zstd) {
        size = ZSTD_compress(out.data(), out.size(), plain.data(), plain.size(), 1);
    } else if (codec == Codec::lz4) {
        size = LZ4F_compressFrame(out.data(), out.size(), plain.data(), plain.size(), nullptr);
    } else {
        REQUIRE(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, plain.data(), plain.size(),
                                        out.data(), &size, out.size()) == LZMA_OK);
    }
    out.resize(size);
    return out;
}

ByteVector sample(std::size_t size) {
    std::mt19937 random(1);
    ByteVector bytes(size);
    for (Byte& byte : bytes) {
        byte = static_cast<Byte>('a' + random() % 4);
    }
    return bytes;
}

TEST_CASE("Joined streams read as one, however the bytes arrive") {
    const Codec codec = GENERATE(Codec::gzip, Codec::zstd, Codec::lz4, Codec::xz);
    const std::size_t step = GENERATE(1U, 7U, 4096U, 1U << 20);
    const ByteVector plain = sample(20000);
    ByteVector joined = compressed(codec, Bytes(plain).first(4096));
    append(joined, compressed(codec, Bytes(plain).subspan(4096)));
    CHECK(decompressed(joined, step) == plain);
}

TEST_CASE("A stream that is cut anywhere, or followed by rubbish, is refused") {
    ByteVector whole =
        compressed(GENERATE(Codec::gzip, Codec::zstd, Codec::lz4, Codec::xz), sample(500));
    for (std::size_t size = 6; size < whole.size(); ++size) {
        CHECK_THROWS_AS(decompressed(Bytes(whole).first(size), 64), CutStreamError);
    }
    append(whole, as_bytes("some more lines of text"));
    CHECK_THROWS_AS(decompressed(whole, 64), DataError);
}

TEST_CASE("A wrong checksum or length in gzip's trailer is damage") {
    ByteVector whole = gzipped(sample(500));
    whole[whole.size() - GENERATE(1U, 8U)] ^= 1;
    CHECK_THROWS_AS(decompressed(whole, GENERATE(1U, 4096U)), DataError);
}

TEST_CASE("Text passes through, even if it starts like a signature") {
    const std::string_view text = GENERATE("", "1", "BZh9,a name that is long enough\n");
    CHECK(as_text(decompressed(as_bytes(text), 3)) == text);
}

}  // namespace
}  // namespace walkit
