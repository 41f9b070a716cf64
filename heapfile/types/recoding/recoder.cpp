#include "heapfile/types/recoding/recoder.h"

#include <iconv.h>

#include <cerrno>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

iconv_t open_converter(const TextEncoding& from, const TextEncoding& to) {
    iconv_t converter =
        iconv_open(std::string(to.iconv_name).c_str(), std::string(from.iconv_name).c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        throw Error("this system cannot convert {} to {}", from.name, to.name);
    }
    return converter;
}

}  // namespace

Recoder::Recoder(const TextEncoding& from, const TextEncoding& to)
    : disputed_(from, to), converter_(open_converter(from, to), iconv_close) {
    if (from.width == CharacterWidth::one_byte) {
        tabulate_bytes();
    }
}

/// The server converts each byte by itself. Given a run of WIN1255 or WIN1258, iconv would join a
/// letter and the accent after it into another character.
void Recoder::tabulate_bytes() {
    for (unsigned value = 0; value <= UINT8_MAX; ++value) {
        Replacement& replacement = replacements_.emplace_back();
        char byte = static_cast<char>(value);
        char* in = &byte;
        std::size_t left = 1;
        char* out = replacement.bytes.data();
        std::size_t room = replacement.bytes.size();
        iconv(converter_.get(), &in, &left, &out, &room);
        iconv(converter_.get(), nullptr, nullptr, &out, &room);
        replacement.size = static_cast<std::uint8_t>(out - replacement.bytes.data());
    }
}

Recoder::Progress Recoder::convert(Bytes text, MutableBytes out) {
    // iconv takes its input as mutable, but only reads it.
    auto* in = const_cast<char*>(as_text(text).data());
    auto* const start = reinterpret_cast<char*>(out.data());
    char* end = start;
    std::size_t left = text.size();
    Stop stop = Stop::at_end;
    if (replacements_.empty()) {
        std::size_t room = out.size();
        if (iconv(converter_.get(), &in, &left, &end, &room) == SIZE_MAX) {
            stop = errno == EINVAL ? Stop::inside_character : Stop::bad_character;
        }
    } else {
        for (; left != 0 && replacements_[static_cast<Byte>(*in)].size != 0; --left, ++in) {
            const Replacement& replacement = replacements_[static_cast<Byte>(*in)];
            std::memcpy(end, replacement.bytes.data(), replacement.bytes.size());
            end += replacement.size;
        }
        stop = left == 0 ? Stop::at_end : Stop::bad_character;
    }
    const std::size_t read = text.size() - left;
    return {read, static_cast<std::size_t>(end - start), stop, disputed_.find(text.first(read))};
}

}  // namespace walkit
