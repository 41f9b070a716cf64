// The WAL of an encrypted pgBackRest repository. The user's passphrase opens the stanza's
// archive.info, which holds the one that opens the WAL.
#pragma once

#include "libwal/archive/segments.h"

namespace walkit {

/// Safe on several threads.
class RepositoryCipher {
public:
    explicit RepositoryCipher(FileSystem& fs) : fs_(&fs) {}

    /// A file that is not encrypted, or not in a repository, is returned as it is. Throws Error
    /// if the passphrase is missing or wrong, and DataError if the file is damaged.
    SegmentPointer decrypt(SegmentPointer stored);

private:
    std::optional<std::string> find_passphrase(const std::string& file);

    FileSystem* fs_;
    std::mutex mutex_;
    std::optional<std::string> passphrase_;
    std::shared_ptr<SegmentMemory> memory_ = std::make_shared<SegmentMemory>();
};

}  // namespace walkit
