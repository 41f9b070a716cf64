// One tar file of a backup, with its members named as they are in the data directory.
#pragma once

#include "heapfile/io/tar_reader.h"
#include "heapfile/source/backup.h"

namespace walkit {

/// As a stream, it is the content of the last member returned.
class BackupTar final : public InputStream {
public:
    /// `prefix` is the folder that it is unpacked in.
    BackupTar(FileSystem& fs, const std::string& tar, std::string prefix, TarBytes::Pace pace);

    bool is_compressed() const { return bytes_.is_compressed(); }
    /// Whether backup_label came first, as it does when pg_basebackup made the file.
    bool is_from_server() const { return is_from_server_; }
    /// Whether reading has met damage, after which nothing more can be read.
    bool is_broken() const { return is_broken_; }

    /// A file, a folder, or a link in place of pg_wal or a tablespace. Throws for anything else,
    /// for a name that leads outside, and for a file that comes twice.
    std::optional<TarMember> next();
    const BackupPaths& files_seen() const { return files_seen_; }

    const std::string& path() const override { return bytes_.path(); }
    std::size_t read_next(MutableBytes out) override;
    std::string read_text(const TarMember& member, std::size_t limit);
    /// For messages.
    std::string describe(std::string_view name) const;

private:
    TarBytes bytes_;
    std::optional<TarHeaders> headers_;
    std::string prefix_;
    BackupPaths files_seen_;
    std::uint64_t unread_ = 0;
    bool is_at_start_ = true;
    bool is_from_server_ = false;
    bool is_broken_ = false;
};

}  // namespace walkit
