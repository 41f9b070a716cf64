// backup_manifest: the list of files and checksums that the server sends with a base backup.
#pragma once

#include "heapfile/source/checked_stream.h"

namespace walkit {

inline constexpr std::string_view manifest_file_name = "backup_manifest";
inline constexpr std::size_t max_manifest_size = 1 << 30;

struct BackupManifest {
    /// Without the files that clients change afterwards, such as postgresql.auto.conf.
    std::map<std::string, RecordedFile, std::less<>> files;
    std::optional<std::uint64_t> system_id;  ///< From 17 on.
    Lsn end{};

    /// Throws DataError, which names `path`, if it breaks the format or its own checksum.
    static BackupManifest parse(std::string_view text, std::string_view path);
};

/// Whether clients may add or change this file after the server has sent it.
bool is_outside_manifest(std::string_view path);

}  // namespace walkit
