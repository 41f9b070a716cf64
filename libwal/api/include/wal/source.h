// Says where a cluster and its WAL are, and which moment is wanted. Nothing is opened here, and
// whatever takes one of these copies it. A path may be s3://bucket/prefix.
#pragma once

#include <wal/types.h>

#include <chrono>
#include <memory>

namespace wal {

/// Where WAL is: paths or a restore command, whichever was set last.
class WAL_API Archive {
public:
    Archive();
    Archive(Archive&& other) noexcept;
    Archive& operator=(Archive&& other) noexcept;
    ~Archive();

    /// Adds a pg_wal, a folder, a backup tool's repository or a tar file. Their WAL adds up.
    Archive& path(const std::string& place);
    /// As the server's restore_command, with %f and %p.
    Archive& restore_command(const std::string& command);
    /// For a Reader: hears when a failure of that command is taken for a missing file, and of a
    /// path that holds no WAL. It may be called from another thread. Everything else tells its own
    /// on_warning.
    Archive& on_warning(MessageHandler handler);

private:
    friend struct Bodies;
    struct Body;
    std::unique_ptr<Body> body_;
};

/// A cluster that is only read: a data directory, a backup, or a repository of backups.
class WAL_API Source {
public:
    explicit Source(const std::string& path);
    Source(Source&& other) noexcept;
    Source& operator=(Source&& other) noexcept;
    ~Source();

    /// By default the directory's own pg_wal is read, or the repository's archive.
    Source& archive(const Archive& wal);
    /// These choose in a repository. The default is the newest backup that can reach the target.
    Source& backup(const std::string& name);
    Source& stanza(const std::string& name);
    /// Reads the tablespace that a link places at `from` at `to`. May be repeated.
    Source& map_tablespace(const std::string& from, const std::string& to);
    /// 0, the default, means the latest.
    Source& target_timeline(std::uint32_t timeline);

private:
    friend struct Bodies;
    struct Body;
    std::unique_ptr<Body> body_;
};

/// A moment, with the meaning of the server's recovery targets. The last one set counts, and the
/// default is the end of the WAL.
class WAL_API Target {
public:
    Target();
    Target(Target&& other) noexcept;
    Target& operator=(Target&& other) noexcept;
    ~Target();

    Target& lsn(Lsn position);
    Target& xid(Xid transaction);
    Target& time(std::chrono::system_clock::time_point moment);
    Target& name(const std::string& restore_point);
    /// Just before the LSN, the transaction or the time.
    Target& exclusive(bool on = true);

private:
    friend struct Bodies;
    struct Body;
    std::unique_ptr<Body> body_;
};

}  // namespace wal
