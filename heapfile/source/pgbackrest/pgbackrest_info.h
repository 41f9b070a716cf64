// pgBackRest's backup.info, archive.info and backup.manifest: sections of lines KEY=JSON, with a
// checksum, and perhaps encrypted.
#pragma once

#include <functional>

#include "heapfile/io/file_system.h"
#include "heapfile/source/json_fields.h"

namespace walkit {

class PgBackRestInfo {
public:
    using Visitor = std::function<void(std::string_view section, std::string_view key,
                                       const rapidjson::Value&)>;

    /// Throws DataError if it breaks the format or its checksum.
    PgBackRestInfo(std::string text, std::string path);
    /// Falls back on the copy that is kept beside it. Without a `passphrase`, an encrypted file is
    /// opened with the repository's.
    static PgBackRestInfo read(FileSystem& fs, const std::string& path,
                               const std::optional<std::string>& passphrase = std::nullopt);

    /// Of the files that this one leads to; nothing if the repository is not encrypted.
    const std::optional<std::string>& inner_passphrase() const { return inner_passphrase_; }
    /// A DataError from `visit` gets the path and the line.
    void for_each_value(const Visitor& visit) const;

private:
    template <class Visit>
    void for_each_line(Visit visit) const;

    std::string text_;
    std::string path_;
    std::optional<std::string> inner_passphrase_;
};

}  // namespace walkit
