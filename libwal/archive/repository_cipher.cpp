#include "libwal/archive/repository_cipher.h"

#include <array>

#include "heapfile/base/error.h"
#include "heapfile/io/cipher.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

/// The largest segment, and what a compressor may add to it.
constexpr std::uint64_t max_decrypted_size = (1 << 30) + (1 << 24);

std::optional<std::string> read_wal_passphrase(FileSystem& fs, const std::string& info_path) {
    constexpr std::size_t longest_info = 1 << 20;
    constexpr std::string_view key = "\ncipher-pass=\"";
    std::shared_ptr<const File> file = fs.try_open(info_path, OpenMode::read);
    if (!file) {
        return std::nullopt;
    }
    ByteVector plain(longest_info);
    try {
        plain.resize(
            open_decrypted(stream_of(segment_in_file(std::move(file), {}, info_path, false)),
                           repository_passphrase(info_path))
                ->fill(plain));
    } catch (const DataError&) {
        return std::nullopt;
    }
    const std::string_view text = as_text(plain);
    const std::size_t found = text.find(key);
    if (found == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string_view value = text.substr(found + key.size());
    return std::string(value.substr(0, value.find('"')));
}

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
        passphrase_ = read_wal_passphrase(*fs_, info);
        passphrase_ = passphrase_ ? passphrase_ : read_wal_passphrase(*fs_, info + ".copy");
        if (!passphrase_) {
            throw Error("the passphrase in {} does not open the archive.info of \"{}\"",
                        passphrase_variable, folder);
        }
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
