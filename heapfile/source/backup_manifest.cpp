#include "heapfile/source/backup_manifest.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/source/json_fields.h"

namespace walkit {
namespace {

std::optional<DigestKind> manifest_digest(std::string_view algorithm) {
    constexpr std::array<std::pair<std::string_view, DigestKind>, 4> digests{{
        {"SHA224", DigestKind::sha224},
        {"SHA256", DigestKind::sha256},
        {"SHA384", DigestKind::sha384},
        {"SHA512", DigestKind::sha512},
    }};
    for (const auto& [name, kind] : digests) {
        if (equal_ignoring_case(algorithm, name)) {
            return kind;
        }
    }
    if (!equal_ignoring_case(algorithm, "CRC32C")) {
        throw DataError("the checksum algorithm \"{}\" is not known", algorithm);
    }
    return std::nullopt;
}

/// A name that is not UTF-8 is written in hexadecimal.
std::string manifest_entry_name(const rapidjson::Value& entry) {
    const std::optional<std::string_view> digits = optional_text_field(entry, "Encoded-Path");
    if (!digits) {
        return confined_path(text_field(entry, "Path"));
    }
    if (digits->size() % 2 != 0 ||
        std::ranges::any_of(*digits, [](char digit) { return digit_value(digit) > 15; })) {
        throw DataError("an \"Encoded-Path\" is not hexadecimal");
    }
    std::string name;
    for (std::size_t at = 0; at < digits->size(); at += 2) {
        name += static_cast<char>(digit_value((*digits)[at]) << 4 | digit_value((*digits)[at + 1]));
    }
    return confined_path(name);
}

rapidjson::Value::ConstArray manifest_list(const rapidjson::Value& object, const char* name) {
    const rapidjson::Value* const list = find_json(object, name);
    if (list == nullptr || !list->IsArray()) {
        throw DataError("\"{}\" is missing or not a list", name);
    }
    return list->GetArray();
}

/// It covers every line but the last, which holds it.
void require_manifest_checksum(std::string_view text, std::string_view recorded) {
    text = trim(text);
    Digest digest(DigestKind::sha256);
    digest.add(as_bytes(text.substr(0, text.rfind('\n') + 1)));
    if (digest.finish_hex() != to_lower(recorded)) {
        throw DataError("its own checksum does not match");
    }
}

BackupManifest read_manifest_document(const rapidjson::Value& document) {
    BackupManifest manifest;
    manifest.system_id = optional_number_field(document, "System-Identifier");
    for (const rapidjson::Value& entry : manifest_list(document, "Files")) {
        const std::string name = manifest_entry_name(entry);
        RecordedFile file{limited_size(number_field(entry, "Size"))};
        const auto algorithm = optional_text_field(entry, "Checksum-Algorithm");
        if (algorithm && !equal_ignoring_case(*algorithm, "NONE")) {
            file.digest = manifest_digest(*algorithm);
            file.checksum = to_lower(text_field(entry, "Checksum"));
        }
        if (name.empty() ||
            (!is_outside_manifest(name) && !manifest.files.emplace(name, file).second)) {
            throw DataError("the name \"{}\" is empty or listed twice", name);
        }
    }
    for (const rapidjson::Value& range : manifest_list(document, "WAL-Ranges")) {
        const std::optional<Lsn> end = parse_lsn(text_field(range, "End-LSN"));
        if (!end) {
            throw DataError("an \"End-LSN\" is not an LSN");
        }
        manifest.end = std::max(manifest.end, *end);
    }
    return manifest;
}

}  // namespace

bool is_outside_manifest(std::string_view path) {
    return path == "postgresql.auto.conf" || path == "standby.signal" ||
           path == "recovery.signal" || path.starts_with("pg_wal/");
}

BackupManifest BackupManifest::parse(std::string_view text, std::string_view path) {
    try {
        rapidjson::Document document;
        if (!parse_json(document, text)) {
            throw DataError("it is not JSON at byte {}", document.GetErrorOffset());
        }
        require_manifest_checksum(text, text_field(document, "Manifest-Checksum"));
        const std::uint64_t version = number_field(document, "PostgreSQL-Backup-Manifest-Version");
        if (version != 1 && version != 2) {
            throw DataError("its version, {}, is not known", version);
        }
        return read_manifest_document(document);
    } catch (DataError& error) {
        error.add_context(fmt::format("the manifest \"{}\" is damaged", path));
        throw;
    }
}

}  // namespace walkit
