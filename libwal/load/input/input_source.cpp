#include "libwal/load/input/input_source.h"

#include <fmt/ranges.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "heapfile/io/decompress.h"
#include "libwal/load/input/disputed_characters.h"

namespace walkit {
namespace {

class RecodedStream final : public InputStream {
public:
    RecodedStream(std::unique_ptr<InputStream> input, const TextEncoding& from,
                  const TextEncoding& to)
        : input_(std::move(input)),
          from_(from),
          to_(to),
          disputed_(from, to),
          converter_(iconv_open(std::string(to.iconv_name).c_str(),
                                std::string(from.iconv_name).c_str())) {
        if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
            throw Error("this system cannot convert {} to {}", from.name, to.name);
        }
        if (from.width == CharacterWidth::one_byte) {
            tabulate_bytes();
        }
    }
    ~RecodedStream() override { iconv_close(converter_); }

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
    /// What one byte becomes. A size of 0 says that it cannot be converted.
    struct Replacement {
        std::array<char, 4> bytes;
        std::uint8_t size;
    };

    /// The server converts each byte by itself. Given a run of WIN1255 or WIN1258, iconv would
    /// join a letter and the accent after it into another character.
    void tabulate_bytes() {
        for (unsigned value = 0; value <= UINT8_MAX; ++value) {
            Replacement& replacement = replacements_.emplace_back();
            char byte = static_cast<char>(value);
            char* in = &byte;
            std::size_t left = 1;
            char* out = replacement.bytes.data();
            std::size_t room = replacement.bytes.size();
            iconv(converter_, &in, &left, &out, &room);
            iconv(converter_, nullptr, nullptr, &out, &room);
            replacement.size = static_cast<std::uint8_t>(out - replacement.bytes.data());
        }
    }

    /// Both of these move `in` and `out` on, and are false if they stop at a bad character.
    bool convert_by_table(char*& in, char*& out) {
        for (; unconverted_ != 0; --unconverted_, ++in) {
            const Replacement& replacement = replacements_[static_cast<Byte>(*in)];
            if (replacement.size == 0) {
                return false;
            }
            std::memcpy(out, replacement.bytes.data(), replacement.bytes.size());
            out += replacement.size;
        }
        return true;
    }

    bool convert_by_iconv(char*& in, char*& out, bool has_more) {
        std::size_t room = output_.size();
        return iconv(converter_, &in, &unconverted_, &out, &room) != SIZE_MAX ||
               (errno == EINVAL && has_more);
    }

    void refuse_disputed(Bytes text) const {
        if (const Bytes found = disputed_.find(text); !found.empty()) {
            throw DataError(
                "{}, line {}: this system would convert the {} character 0x{:02X} to {} otherwise "
                "than the server does; convert the file first, or load it with COPY",
                path(), line_ + std::count(text.data(), found.data(), '\n'), from_.name,
                fmt::join(found, ""), to_.name);
        }
    }

    bool convert_more() {
        const std::size_t count = input_->fill(MutableBytes(original_).subspan(unconverted_));
        unconverted_ += count;
        // Most encodings have no character that the mark could be converted to.
        const std::size_t skipped =
            std::exchange(at_start_, false)
                ? byte_order_mark_size(as_text(Bytes(original_).first(count)), from_, path())
                : 0;
        unconverted_ -= skipped;
        auto* in = reinterpret_cast<char*>(original_.data() + skipped);
        auto* out = reinterpret_cast<char*>(output_.data());
        const bool is_valid = replacements_.empty() ? convert_by_iconv(in, out, count != 0)
                                                    : convert_by_table(in, out);
        refuse_disputed({original_.data() + skipped, reinterpret_cast<Byte*>(in)});
        converted_ = Bytes(output_.data(), reinterpret_cast<Byte*>(out));
        line_ += std::count(converted_.begin(), converted_.end(), '\n');
        if (!is_valid) {
            throw DataError(
                "{}, line {}: the character that starts with byte 0x{:02X} is not valid in {}, or "
                "has no equivalent in the database's {}; see --encoding",
                path(), line_, static_cast<Byte>(*in), from_.name, to_.name);
        }
        std::memmove(original_.data(), in, unconverted_);
        return count != 0;
    }

    std::unique_ptr<InputStream> input_;
    TextEncoding from_;
    TextEncoding to_;
    DisputedCharacters disputed_;
    iconv_t converter_;
    std::vector<Replacement> replacements_;  ///< By byte; empty if a character may have several.
    ByteVector original_ = ByteVector(64 << 10);
    std::size_t unconverted_ = 0;
    ByteVector output_ = ByteVector(original_.size() * 8);  ///< No character grows more.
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
