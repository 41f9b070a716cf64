#include "libwal/load/input/input_source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "heapfile/io/decompress.h"
#include "heapfile/types/recoding/recoder.h"

namespace walkit {
namespace {

class RecodedStream final : public InputStream {
public:
    RecodedStream(std::unique_ptr<InputStream> input, const TextEncoding& from,
                  const TextEncoding& to)
        : input_(std::move(input)), from_(from), to_(to), recoder_(from, to) {}

    const std::string& path() const override { return input_->path(); }

    std::size_t read_next(MutableBytes out) override {
        while (converted_.empty() && convert_more()) {
        }
        const std::size_t count = std::min(out.size(), converted_.size());
        copy_bytes(out.data(), converted_.first(count));
        converted_ = converted_.subspan(count);
        return count;
    }

private:
    bool convert_more() {
        const std::size_t count = input_->fill(MutableBytes(original_).subspan(unconverted_));
        unconverted_ += count;
        // Most encodings have no character that the mark could be converted to.
        const std::size_t skipped =
            std::exchange(at_start_, false)
                ? byte_order_mark_size(as_text(Bytes(original_).first(count)), from_, path())
                : 0;
        unconverted_ -= skipped;
        const Bytes text = Bytes(original_).subspan(skipped, unconverted_);
        const Recoder::Progress done = recoder_.convert(text, output_);
        if (!done.disputed.empty()) {
            throw DataError(
                "{}, line {}: this system would convert the {} character 0x{:02X} to {} otherwise "
                "than the server does; convert the file first, or load it with COPY",
                path(), line_ + std::count(text.data(), done.disputed.data(), '\n'), from_.name,
                fmt::join(done.disputed, ""), to_.name);
        }
        converted_ = Bytes(output_).first(done.written);
        line_ += std::count(converted_.begin(), converted_.end(), '\n');
        if (done.stop == Recoder::Stop::bad_character ||
            (done.stop == Recoder::Stop::inside_character && count == 0)) {
            throw DataError(
                "{}, line {}: the character that starts with byte 0x{:02X} is not valid in {}, or "
                "has no equivalent in the database's {}; see --encoding",
                path(), line_, text[done.read], from_.name, to_.name);
        }
        unconverted_ -= done.read;
        std::memmove(original_.data(), text.data() + done.read, unconverted_);
        return count != 0;
    }

    std::unique_ptr<InputStream> input_;
    TextEncoding from_;
    TextEncoding to_;
    Recoder recoder_;
    ByteVector original_ = ByteVector(64 << 10);
    std::size_t unconverted_ = 0;
    ByteVector output_ = ByteVector(original_.size() * Recoder::most_growth);
    Bytes converted_;
    std::uint64_t line_ = 1;
    bool at_start_ = true;
};

bool needs_recoding(const TextEncoding& from, const TextEncoding& to) {
    // SQL_ASCII stands for any encoding and converts nothing.
    const bool differ = from.name != to.name && !from.iconv_name.empty() && !to.iconv_name.empty();
    if (!differ && from.width == CharacterWidth::other) {
        throw UsageError("{} cannot be converted to the database's {}", from.name, to.name);
    }
    return differ;
}

bool is_plain_file(FileSystem& fs, const File& file) {
    const std::optional<FileStatus> status = fs.status(file.path(), Links::follow);
    if (!status || status->kind != FileKind::regular) {
        return false;
    }
    std::array<Byte, codec_probe_size> start{};
    return find_codec(Bytes(start).first(file.read(0, start)), file.path()) == Codec::none;
}

}  // namespace

std::size_t byte_order_mark_size(std::string_view start, const TextEncoding& encoding,
                                 std::string_view path) {
    constexpr std::string_view mark = "\xEF\xBB\xBF";
    if (!start.starts_with(mark)) {
        return 0;
    }
    if (encoding.width != CharacterWidth::utf8 && !encoding.iconv_name.empty()) {
        throw DataError(
            "{} starts with the byte order mark of UTF-8, but is read as {}; set --encoding UTF8",
            path, encoding.name);
    }
    return mark.size();
}

std::unique_ptr<InputStream> recode(std::unique_ptr<InputStream> stream, const TextEncoding& from,
                                    const TextEncoding& to) {
    if (needs_recoding(from, to)) {
        return std::make_unique<RecodedStream>(std::move(stream), from, to);
    }
    return stream;
}

InputSource open_input(FileSystem& fs, const std::string& path, const TextEncoding& from,
                       const TextEncoding& to) {
    const bool is_recoded = needs_recoding(from, to);
    std::unique_ptr<File> file = path == "-" ? standard_input() : fs.open(path, OpenMode::read);
    if (!is_recoded && path != "-" && is_plain_file(fs, *file)) {
        return {.file = std::move(file)};
    }
    return {.stream = recode(open_decompressed(std::move(file)), from, to)};
}

}  // namespace walkit
