#include "heapfile/source/pgbackrest/pgbackrest_info.h"

#include <algorithm>
#include <array>

#include "heapfile/base/rapid_json.h"
#include "heapfile/io/cipher.h"
#include "heapfile/io/digest.h"
#include "heapfile/io/streams.h"
#include "heapfile/source/stored_piece.h"

namespace walkit {
namespace {

constexpr std::size_t max_info_size = 1 << 30;
constexpr std::uint64_t known_repository_format = 5;

std::string info_key_as_json(std::string_view key) {
    rapidjson::StringBuffer buffer;
    rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
    writer.String(key.data(), static_cast<rapidjson::SizeType>(key.size()));
    return {buffer.GetString(), buffer.GetSize()};
}

/// A key is a file's name and may hold equals signs, so the value starts where JSON does.
std::size_t parse_info_line(std::string_view line, rapidjson::Document& value) {
    constexpr int most_signs = 64;
    std::size_t sign = 0;
    for (int tried = 0; tried < most_signs; ++tried) {
        sign = line.find('=', sign + 1);
        if (sign == std::string_view::npos) {
            break;
        }
        if (parse_json(value, line.substr(sign + 1))) {
            return sign;
        }
    }
    throw DataError("it is not a name and a value");
}

PgBackRestInfo read_one_info(FileSystem& fs, const std::string& path,
                             const std::optional<std::string>& passphrase) {
    const std::shared_ptr<const File> file = open_stored_file(fs, path);
    file->will_read(0, file->size());
    std::array<Byte, cipher_signature.size()> start{};
    file->read(0, start);
    std::unique_ptr<InputStream> input = stream_of_extent(file, 0, UINT64_MAX);
    if (as_text(start) != cipher_signature) {
        return {read_to_end(*input, max_info_size), path};
    }
    input =
        open_decrypted(std::move(input), passphrase ? *passphrase : repository_passphrase(path));
    if (!passphrase) {
        // What a wrong passphrase gives is noise from the first byte on.
        std::array<Byte, 10> first{};
        bool is_readable = false;
        try {
            is_readable = as_text(Bytes(first).first(input->fill(first))) == "[backrest]";
        } catch (const DataError&) {
            is_readable = false;
        }
        if (!is_readable) {
            throw Error(
                R"("{}" cannot be decrypted: the passphrase in {} is wrong, or the file is damaged)",
                path, passphrase_variable);
        }
        return {std::string(as_text(first)) + read_to_end(*input, max_info_size), path};
    }
    return {read_to_end(*input, max_info_size), path};
}

}  // namespace

/// A line is never quoted in a message, because it may hold a passphrase.
template <class Visit>
void PgBackRestInfo::for_each_line(Visit visit) const {
    std::string_view section;
    std::size_t number = 0;
    try {
        for (std::string_view rest = text_; !rest.empty();) {
            const std::string_view line = rest.substr(0, rest.find('\n'));
            rest.remove_prefix(std::min(rest.size(), line.size() + 1));
            ++number;
            if (line.starts_with('[') && line.ends_with(']')) {
                section = line.substr(1, line.size() - 2);
            } else if (!line.empty()) {
                alignas(std::max_align_t) std::array<char, 4096> room;
                rapidjson::MemoryPoolAllocator<> allocator(room.data(), room.size());
                rapidjson::Document value(&allocator);
                const std::size_t sign = parse_info_line(line, value);
                visit(section, line.substr(0, sign), value, line.substr(sign + 1));
            }
        }
    } catch (DataError& error) {
        error.add_context(fmt::format("\"{}\" is damaged at line {}", path_, number));
        throw;
    }
}

/// The checksum is that of all other lines, written as one JSON object of sections.
PgBackRestInfo::PgBackRestInfo(std::string text, std::string path)
    : text_(std::move(text)), path_(std::move(path)) {
    Digest digest(DigestKind::sha1);
    std::optional<std::string_view> open_section;
    std::string recorded;
    std::uint64_t format = 0;
    for_each_line([&](std::string_view section, std::string_view key, const rapidjson::Value& value,
                      std::string_view spelling) {
        if (section == "backrest" && key == "backrest-checksum") {
            recorded = json_text(&value, key);
            return;
        }
        if (section == "backrest" && key == "backrest-format") {
            format = json_number(&value, key);
        } else if (section == "cipher" && key == "cipher-pass") {
            inner_passphrase_ = json_text(&value, key);
        }
        const std::string lead_in =
            section == open_section
                ? ","
                : fmt::format("{}\"{}\":{{", open_section ? "}," : "{", section);
        digest.add(as_bytes(fmt::format("{}{}:{}", lead_in, info_key_as_json(key), spelling)));
        open_section = section;
    });
    if (digest.add(as_bytes("}}")).finish_hex() != recorded) {
        throw DataError("\"{}\" is damaged: its own checksum does not match", path_);
    }
    if (format != known_repository_format) {
        throw Error("\"{}\" is in pgBackRest's format {}; walkit reads format {}", path_, format,
                    known_repository_format);
    }
}

PgBackRestInfo PgBackRestInfo::read(FileSystem& fs, const std::string& path,
                                    const std::optional<std::string>& passphrase) {
    std::exception_ptr failure;
    for (const char* suffix : {"", ".copy"}) {
        try {
            return read_one_info(fs, path + suffix, passphrase);
        } catch (const Error&) {
            failure = failure ? failure : std::current_exception();
        }
    }
    std::rethrow_exception(failure);
}

void PgBackRestInfo::for_each_value(const Visitor& visit) const {
    for_each_line([&](std::string_view section, std::string_view key, const rapidjson::Value& value,
                      std::string_view /*spelling*/) { visit(section, key, value); });
}

}  // namespace walkit
