#include "heapfile/io/decompress.h"

#include <algorithm>
#include <array>

#include "heapfile/io/decoder.h"
#include "heapfile/io/streams.h"

namespace walkit {
namespace {

using namespace std::string_view_literals;

struct CodecSignature {
    std::string_view start;
    Codec codec;
};

constexpr std::array<CodecSignature, 5> codec_signatures{{
    {"\x1F\x8B\x08"sv, Codec::gzip},
    {"\xFD\x37\x7A\x58\x5A\x00"sv, Codec::xz},
    {"\x28\xB5\x2F\xFD"sv, Codec::zstd},
    {"\x50\x2A\x4D\x18"sv, Codec::zstd},  // pzstd opens with a frame to be skipped.
    {"\x04\x22\x4D\x18"sv, Codec::lz4},
}};

struct UnreadFormat {
    std::string_view start;
    std::string_view name;
};

constexpr std::array<UnreadFormat, 5> unread_formats{{
    {"\xFF\x06\x00\x00sNaPpY"sv, "Snappy"},
    {"\x89LZO\x00"sv, "LZO"},
    {"PK\x03\x04"sv, "zip"},
    {"7z\xBC\xAF\x27\x1C"sv, "7-Zip"},
    {"\x02\x21\x4C\x18"sv, "legacy LZ4"},
}};

/// Text may well begin with "BZh", so the mark of a block, or of an empty stream, must follow.
bool starts_as_bzip2(std::string_view start) {
    return start.size() >= 10 && start.starts_with("BZh") &&
           (start.substr(4, 6) == "1AY&SY" || start.substr(4, 6) == "\x17\x72\x45\x38\x50\x90");
}

class FileStream final : public InputStream {
public:
    explicit FileStream(std::unique_ptr<File> file) : file_(std::move(file)) {}

    const std::string& path() const override { return file_->path(); }
    std::size_t read_next(MutableBytes out) override { return file_->read_next(out); }

private:
    std::unique_ptr<File> file_;
};

class DecodedStream final : public InputStream {
public:
    DecodedStream(std::unique_ptr<InputStream> input, std::optional<Codec> codec)
        : input_(std::move(input)), buffer_(codec_probe_size) {
        buffer_.resize(input_->fill(buffer_));
        unread_ = buffer_;
        input_position_ = buffer_.size();
        decoder_ = make_decoder(codec ? *codec : find_codec(buffer_, path()));
    }

    const std::string& path() const override { return input_->path(); }

    std::size_t read_next(MutableBytes out) override {
        return decoder_ ? decode(out) : pass_through(out);
    }

private:
    static constexpr std::size_t buffer_size = 256 << 10;

    std::size_t pass_through(MutableBytes out) {
        return unread_.empty() ? input_->read_next(out) : take_front(unread_, out);
    }

    void refill() {
        buffer_.resize(buffer_size);
        unread_ = Bytes(buffer_).first(input_->read_next(buffer_));
        input_position_ += unread_.size();
    }

    std::size_t decode(MutableBytes out) {
        MutableBytes room = out;
        while (room.size() == out.size()) {
            if (unread_.empty()) {
                refill();
            }
            const bool input_ended = unread_.empty();
            if (input_ended && may_end_) {
                return 0;
            }
            try {
                may_end_ = decoder_->step(unread_, room);
            } catch (const DataError& error) {
                throw DataError("\"{}\" is damaged near byte {}: {}", path(),
                                input_position_ - unread_.size(), error.what());
            } catch (Error& error) {
                error.add_context(fmt::format("\"{}\"", path()));
                throw;
            }
            if (input_ended && !may_end_ && room.size() == out.size()) {
                throw CutStreamError("\"{}\" is cut short: its compressed data stops at byte {}",
                                     path(), input_position_);
            }
        }
        return out.size() - room.size();
    }

    std::unique_ptr<InputStream> input_;
    std::unique_ptr<Decoder> decoder_;
    ByteVector buffer_;
    Bytes unread_;
    std::uint64_t input_position_ = 0;
    bool may_end_ = false;
};

}  // namespace

Codec find_codec(Bytes start, std::string_view path) {
    const std::string_view text = as_text(start);
    for (const CodecSignature& signature : codec_signatures) {
        if (text.starts_with(signature.start)) {
            return signature.codec;
        }
    }
    if (starts_as_bzip2(text)) {
        return Codec::bzip2;
    }
    for (const UnreadFormat& format : unread_formats) {
        if (text.starts_with(format.start)) {
            throw Error("\"{}\" is compressed with {}, which is not supported; decompress it first",
                        path, format.name);
        }
    }
    if (start.empty()) {
        return Codec::none;
    }
    if (path.ends_with(".br")) {
        return Codec::brotli;
    }
    if (path.ends_with(".lzma")) {
        return Codec::lzma;
    }
    if (path.ends_with(".lz4") && start.size() >= sizeof(std::uint32_t) &&
        load<std::uint32_t>(start.data()) <= max_lz4_block_size) {
        return Codec::lz4_blocks;
    }
    return Codec::none;
}

bool is_compression_suffix(std::string_view suffix) {
    constexpr std::array suffixes{"gz"sv,  "gzip"sv, "bz2"sv,   "xz"sv, "lzma"sv,
                                  "zst"sv, "zstd"sv, "lz4"sv,   "br"sv, "lzo"sv,
                                  "zip"sv, "7z"sv,   "snappy"sv};
    return std::find(suffixes.begin(), suffixes.end(), suffix) != suffixes.end();
}

std::unique_ptr<InputStream> open_decompressed(std::unique_ptr<InputStream> input) {
    return std::make_unique<DecodedStream>(std::move(input), std::nullopt);
}

std::unique_ptr<InputStream> open_decompressed(std::unique_ptr<InputStream> input, Codec codec) {
    return std::make_unique<DecodedStream>(std::move(input), codec);
}

std::unique_ptr<InputStream> open_decompressed(std::unique_ptr<File> file) {
    return open_decompressed(std::make_unique<FileStream>(std::move(file)));
}

}  // namespace walkit
