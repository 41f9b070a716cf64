#include "heapfile/io/decoder.h"

#include <brotli/decode.h>
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>

#include "heapfile/io/streams.h"

namespace walkit {
namespace {

/// Twice what xz -9 needs, and what zstd allows unless told otherwise.
constexpr std::uint64_t max_decoder_memory = 128 << 20;

unsigned length_for_library(std::size_t size) {
    return static_cast<unsigned>(std::min<std::size_t>(size, 1 << 30));
}

void require_allocated(bool allocated) {
    if (!allocated) {
        throw std::bad_alloc();
    }
}

/// Both gzip's framing and zlib's.
class DeflateDecoder final : public Decoder {
public:
    explicit DeflateDecoder(Codec codec) : is_gzip_(codec == Codec::gzip) { start(); }

    bool step(Bytes& in, MutableBytes& out) override {
        state_.next_in = const_cast<Byte*>(in.data());  // The library only reads it.
        state_.avail_in = length_for_library(in.size());
        state_.next_out = out.data();
        state_.avail_out = length_for_library(out.size());
        // Left to itself, isal_inflate forgets a gzip header's flags between two calls.
        const int status =
            awaits_header_ ? isal_read_gzip_header(&state_, &header_) : isal_inflate(&state_);
        in = in.subspan(state_.next_in - in.data());
        out = out.subspan(state_.next_out - out.data());
        if (status != ISAL_DECOMP_OK && status != ISAL_END_INPUT) {
            throw DataError("{}: {}", is_gzip_ ? "gzip" : "zlib", cause_of(status));
        }
        awaits_header_ = awaits_header_ && status == ISAL_END_INPUT;
        if (state_.block_state != ISAL_BLOCK_FINISH) {
            return false;
        }
        start();
        return true;
    }

private:
    static std::string_view cause_of(int status) {
        if (status == ISAL_INCORRECT_CHECKSUM) {
            return "incorrect data check";
        }
        return status == ISAL_INVALID_WRAPPER ? "incorrect header" : "invalid data";
    }

    void start() {
        isal_inflate_init(&state_);
        state_.crc_flag = is_gzip_ ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB;
        header_ = {};
        awaits_header_ = is_gzip_;
    }

    bool is_gzip_;
    bool awaits_header_ = false;
    isal_gzip_header header_{};
    inflate_state state_{};
};

class Bzip2Decoder final : public Decoder {
public:
    Bzip2Decoder() { start(); }
    ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&stream_); }

    bool step(Bytes& in, MutableBytes& out) override {
        const unsigned offered = length_for_library(in.size());
        const unsigned room = length_for_library(out.size());
        // The library only reads its input, but predates const.
        stream_.next_in = const_cast<char*>(as_text(in).data());
        stream_.avail_in = offered;
        stream_.next_out = reinterpret_cast<char*>(out.data());
        stream_.avail_out = room;
        const int status = BZ2_bzDecompress(&stream_);
        in = in.subspan(offered - stream_.avail_in);
        out = out.subspan(room - stream_.avail_out);
        if (status == BZ_STREAM_END) {
            BZ2_bzDecompressEnd(&stream_);
            start();
        } else if (status != BZ_OK) {
            throw DataError("bzip2: invalid data");
        }
        return status == BZ_STREAM_END;
    }

private:
    void start() { require_allocated(BZ2_bzDecompressInit(&stream_, 0, 0) == BZ_OK); }

    bz_stream stream_{};
};

/// Both xz and its predecessor.
class LzmaDecoder final : public Decoder {
public:
    LzmaDecoder() { start(); }
    ~LzmaDecoder() override { lzma_end(&stream_); }

    bool step(Bytes& in, MutableBytes& out) override {
        stream_.next_in = in.data();
        stream_.avail_in = in.size();
        stream_.next_out = out.data();
        stream_.avail_out = out.size();
        const lzma_ret status = lzma_code(&stream_, LZMA_RUN);
        in = in.last(stream_.avail_in);
        out = out.last(stream_.avail_out);
        if (status == LZMA_STREAM_END) {
            start();
        } else if (status == LZMA_MEMLIMIT_ERROR) {
            throw Error("lzma: the dictionary needs more than {} MB", max_decoder_memory >> 20);
        } else if (status != LZMA_OK && status != LZMA_BUF_ERROR) {
            throw DataError("lzma: invalid data");
        }
        return status == LZMA_STREAM_END;
    }

private:
    void start() {
        require_allocated(lzma_auto_decoder(&stream_, max_decoder_memory, 0) == LZMA_OK);
    }

    lzma_stream stream_{};
};

class ZstdDecoder final : public Decoder {
public:
    ZstdDecoder() : context_(ZSTD_createDCtx()) { require_allocated(context_ != nullptr); }
    ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

    bool step(Bytes& in, MutableBytes& out) override {
        ZSTD_inBuffer from{in.data(), in.size(), 0};
        ZSTD_outBuffer to{out.data(), out.size(), 0};
        const std::size_t status = ZSTD_decompressStream(context_, &to, &from);
        if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
            throw Error("zstd: the window needs more than {} MB", max_decoder_memory >> 20);
        }
        if (ZSTD_isError(status) != 0) {
            throw DataError("zstd: {}", ZSTD_getErrorName(status));
        }
        in = in.subspan(from.pos);
        out = out.subspan(to.pos);
        return status == 0;
    }

private:
    ZSTD_DCtx* context_;
};

class Lz4FrameDecoder final : public Decoder {
public:
    Lz4FrameDecoder() {
        const std::size_t status = LZ4F_createDecompressionContext(&context_, LZ4F_VERSION);
        require_allocated(LZ4F_isError(status) == 0);
    }
    ~Lz4FrameDecoder() override { LZ4F_freeDecompressionContext(context_); }

    bool step(Bytes& in, MutableBytes& out) override {
        std::size_t read = in.size();
        std::size_t written = out.size();
        const std::size_t status =
            LZ4F_decompress(context_, out.data(), &written, in.data(), &read, nullptr);
        if (LZ4F_isError(status) != 0) {
            throw DataError("lz4: {}", LZ4F_getErrorName(status));
        }
        in = in.subspan(read);
        out = out.subspan(written);
        return status == 0;
    }

private:
    LZ4F_dctx* context_ = nullptr;
};

/// pgmoneta's format: each block follows its 4-byte length and may refer to those before it.
class Lz4BlockDecoder final : public Decoder {
public:
    bool step(Bytes& in, MutableBytes& out) override {
        if (decoded_.empty() && gather(in, length_size) && gather(in, length_size + block_size())) {
            decode_block();
        }
        out = out.subspan(take_front(decoded_, out));
        return decoded_.empty() && block_.empty();
    }

private:
    static constexpr std::size_t length_size = sizeof(std::uint32_t);

    bool gather(Bytes& in, std::size_t size) {
        const std::size_t count = std::min(in.size(), size - std::min(size, block_.size()));
        append(block_, in.first(count));
        in = in.subspan(count);
        return block_.size() >= size;
    }

    std::uint32_t block_size() const {
        const auto size = load<std::uint32_t>(block_.data());
        if (size == 0 || size > max_lz4_block_size) {
            throw DataError("lz4: impossible block length {}", size);
        }
        return size;
    }

    void decode_block() {
        if (ring_.size() - ring_position_ < max_lz4_block_size) {
            ring_position_ = 0;
        }
        Byte* target = ring_.data() + ring_position_;
        const int size = LZ4_decompress_safe_continue(
            &history_, as_text(block_).data() + length_size, reinterpret_cast<char*>(target),
            static_cast<int>(block_size()), max_lz4_block_size);
        if (size < 0) {
            throw DataError("lz4: invalid block");
        }
        decoded_ = Bytes(target, size);
        ring_position_ += size;
        block_.clear();
    }

    LZ4_streamDecode_t history_{};
    ByteVector ring_ = ByteVector(LZ4_DECODER_RING_BUFFER_SIZE(max_lz4_block_size));
    std::size_t ring_position_ = 0;
    ByteVector block_;
    Bytes decoded_;
};

class BrotliDecoder final : public Decoder {
public:
    BrotliDecoder() : state_(BrotliDecoderCreateInstance(nullptr, nullptr, nullptr)) {
        require_allocated(state_ != nullptr);
    }
    ~BrotliDecoder() override { BrotliDecoderDestroyInstance(state_); }

    bool step(Bytes& in, MutableBytes& out) override {
        if (BrotliDecoderIsFinished(state_) != 0 && !in.empty()) {
            throw DataError("Brotli: data after the end of the stream");
        }
        std::size_t unread = in.size();
        const Byte* from = in.data();
        std::size_t room = out.size();
        Byte* to = out.data();
        const auto status =
            BrotliDecoderDecompressStream(state_, &unread, &from, &room, &to, nullptr);
        if (status == BROTLI_DECODER_RESULT_ERROR) {
            throw DataError("Brotli: invalid data");
        }
        in = in.last(unread);
        out = out.last(room);
        return status == BROTLI_DECODER_RESULT_SUCCESS;
    }

private:
    BrotliDecoderState* state_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(Codec codec) {
    switch (codec) {
        case Codec::gzip:
        case Codec::zlib:
            return std::make_unique<DeflateDecoder>(codec);
        case Codec::bzip2:
            return std::make_unique<Bzip2Decoder>();
        case Codec::xz:
        case Codec::lzma:
            return std::make_unique<LzmaDecoder>();
        case Codec::zstd:
            return std::make_unique<ZstdDecoder>();
        case Codec::lz4:
            return std::make_unique<Lz4FrameDecoder>();
        case Codec::lz4_blocks:
            return std::make_unique<Lz4BlockDecoder>();
        case Codec::brotli:
            return std::make_unique<BrotliDecoder>();
        case Codec::none:
            break;
    }
    return nullptr;
}

}  // namespace walkit
