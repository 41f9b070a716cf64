#include "heapfile/source/backup_tar.h"

#include <algorithm>
#include <utility>

#include "heapfile/io/files.h"
#include "heapfile/io/streams.h"

namespace walkit {

BackupTar::BackupTar(FileSystem& fs, const std::string& tar, std::string prefix,
                     TarBytes::Pace pace)
    : bytes_(open_stored_file(fs, tar), pace), prefix_(std::move(prefix)) {}

std::string BackupTar::describe(std::string_view name) const {
    return fmt::format("{}:{}", path(), name.substr(prefix_.empty() ? 0 : prefix_.size() + 1));
}

std::optional<TarMember> BackupTar::next() {
    if (!headers_) {
        // Where there is no manifest, the checksum at the end of the stream is the only one.
        headers_.emplace(bytes_, TarHeaders::Trailer::checked);
    }
    while (std::optional<TarMember> member = headers_->next()) {
        try {
            member->name = confined_path(member->name);
        } catch (DataError& error) {
            error.add_context(fmt::format("tar file \"{}\"", path()));
            throw;
        }
        const bool is_first = std::exchange(is_at_start_, false);
        if (member->name.empty()) {
            continue;
        }
        member->name = join_path(prefix_, member->name);
        is_from_server_ = is_from_server_ || (is_first && member->name == "backup_label");
        const bool may_be_link =
            member->name == "pg_wal" || parent_path(member->name) == "pg_tblspc";
        if (member->kind == FileKind::other || (member->kind == FileKind::link && !may_be_link) ||
            member->is_sparse_or_shared) {
            throw Error("\"{}\" is a link, a device or a sparse file; unpack the tar file",
                        describe(member->name));
        }
        if (member->kind == FileKind::regular && !files_seen_.insert(member->name).second) {
            throw Error("\"{}\" is there twice; unpack the tar file", describe(member->name));
        }
        unread_ = member->size;
        return member;
    }
    return std::nullopt;
}

std::size_t BackupTar::read_next(MutableBytes out) {
    if (unread_ == 0) {
        return 0;
    }
    is_broken_ = true;
    const std::size_t count = bytes_.read_next(out.first(std::min(out.size(), unread_)));
    if (count == 0) {
        throw DataError("tar file \"{}\" is cut short: it stops at byte {}", path(),
                        bytes_.position());
    }
    is_broken_ = false;
    unread_ -= count;
    return count;
}

std::string BackupTar::read_text(const TarMember& member, std::size_t limit) {
    if (member.size > limit) {
        throw DataError("\"{}\" has {} bytes; such a file has at most {}", describe(member.name),
                        member.size, limit);
    }
    return read_to_end(*this, limit);
}

}  // namespace walkit
