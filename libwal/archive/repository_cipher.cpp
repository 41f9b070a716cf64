#include "libwal/archive/repository_cipher.h"

#include <array>

#include "heapfile/io/cipher.h"
#include "heapfile/io/files.h"
#include "heapfile/source/pgbackrest/pgbackrest_info.h"

namespace walkit {
namespace {

/// The largest segment, and what a compressor may add to it.
constexpr std::uint64_t max_decrypted_size = (1 << 30) + (1 << 24);

}  // namespace

std::optional<std::string> RepositoryCipher::find_passphrase(const std::string& file) {
    const std::lock_guard lock(mutex_);
    // STANZA/archive.info, STANZA/15-1/HISTORY and STANZA/15-1/GROUP/SEGMENT.
    std::string folder = passphrase_ ? "" : fs_->real_path(parent_path(file));
    for (int level = 0; level < 2 && !passphrase_; ++level) {
        folder = parent_path(folder);
        const std::string info = join_path(folder, "archive.info");
        if (!fs_->exists(info) && !fs_->exists(info + ".copy")) {
            continue;
        }
        passphrase_ = PgBackRestInfo::read(*fs_, info).inner_passphrase();
    }
    return passphrase_;
}

SegmentPointer RepositoryCipher::decrypt(SegmentPointer stored) {
    std::array<Byte, cipher_signature.size()> start{};
    stream_of(stored)->fill(start);
    const std::optional<std::string> passphrase =
        as_text(start) == cipher_signature ? find_passphrase(stored->path()) : std::nullopt;
    if (!passphrase) {
        return stored;
    }
    return memory_->read(*open_decrypted(stream_of(stored), *passphrase), max_decrypted_size,
                         stored->path(), stored->is_partial());
}

}  // namespace walkit
