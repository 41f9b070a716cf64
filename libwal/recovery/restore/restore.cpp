#include "libwal/recovery/restore/restore.h"

#include "heapfile/base/interrupt.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/source/backup_view.h"
#include "libwal/recovery/restore/choose_backup.h"
#include "libwal/recovery/restore/early_wal.h"
#include "libwal/recovery/restore/restore_folder.h"

namespace walkit {
namespace {

class UnpackingSink final : public BackupSink {
public:
    UnpackingSink(RestoreFolder& folder, const EarlyWal& wal, const RestoreRequest& request)
        : folder_(folder), wal_(wal), request_(request) {}

    const BackupCoverage& coverage() const { return coverage_; }

    void add_folder(const std::string& path) override { folder_.make_folder(path); }

    FileWriter create(const std::string& path, std::uint64_t size) override {
        // The links that a tablespace_map asks for are there already, and lead where -T says.
        if (path == "tablespace_map" || path == "postmaster.pid") {
            return [](std::uint64_t /*offset*/, Bytes /*bytes*/) {};
        }
        const std::shared_ptr<File> file = folder_.open_file(path, OpenMode::create_new);
        file->resize(size);
        return writer_of(file);
    }

    FileWriter reopen(const std::string& path) override {
        return writer_of(folder_.open_file(path, OpenMode::update));
    }

    void count(std::uint64_t size, bool had_checksum) override {
        const std::lock_guard lock(mutex_);
        ++coverage_.files;
        coverage_.bytes += size;
        coverage_.unchecked += had_checksum ? 0 : 1;
    }

    void damaged(const std::string& /*path*/, const DataError& error) override {
        throw DataError(error);
    }

private:
    FileWriter writer_of(const std::shared_ptr<File>& file) {
        return [this, file](std::uint64_t offset, Bytes bytes) {
            if (interrupted() || wal_.has_failed()) {
                throw Error("interrupted");
            }
            file->write(offset, bytes);
            file->will_sync(offset, bytes.size());
            if (request_.progress) {
                const std::lock_guard lock(mutex_);
                request_.progress(written_ += bytes.size(), folder_.expected_size());
            }
        };
    }

    RestoreFolder& folder_;
    const EarlyWal& wal_;
    const RestoreRequest& request_;
    std::mutex mutex_;
    BackupCoverage coverage_;
    std::uint64_t written_ = 0;
};

/// Throws what the replay would throw on account of the WAL.
void rehearse_on_backup(FileSystem& fs, const BackupInfo& info, const Backup& backup,
                        RecoveryOptions options) {
    options.data_directory = info.path + ':';
    options.dry_run = true;
    options.warn = [](const std::string& /*text*/) {};
    recover(*view_backup(fs, backup, options.data_directory, options.jobs), options);
}

/// A plain directory has no manifest that would show a change made while it is copied.
void require_at_rest(FileSystem& fs, const BackupInfo& info) {
    if (const auto user =
            info.format == "directory" ? describe_directory_user(fs, info.path) : std::nullopt) {
        throw Error("{}", *user);
    }
}

RestoreSummary unpack_and_replay(FileSystem& fs, const BackupInfo& info, const Backup& backup,
                                 RestoreFolder& folder, const RecoveryOptions& options,
                                 const RestoreRequest& request) {
    // The rehearsal needs pg_control, which is at the far end of a compressed tar file.
    EarlyWal wal(fs, info, options, [&] {
        if (!backup.is_sequential()) {
            rehearse_on_backup(fs, info, backup, options);
        }
    });
    folder.begin();
    UnpackingSink sink(folder, wal, request);
    try {
        backup.extract(nullptr, sink, options.jobs);
    } catch (const Error&) {
        wal.check();  // It may be what stopped the unpacking.
        throw;
    }
    require_at_rest(fs, info);
    folder.end_unpacking();
    if (const std::uint64_t unchecked = sink.coverage().unchecked; unchecked != 0) {
        options.warn(fmt::format("the backup records no checksum for {} of its {}", unchecked,
                                 counted(sink.coverage().files, "file")));
    }

    RecoveryOptions replay = options;
    replay.data_directory = request.output;
    wal.hand_over(replay);
    const RestoreSummary summary{sink.coverage(), recover(fs, replay)};
    WorkerPool pool(options.jobs);
    folder.commit(pool);
    return summary;
}

}  // namespace

RestoreSummary restore(FileSystem& fs, const RecoveryOptions& options,
                       const RestoreRequest& request) {
    const FoundBackups found = find_backups(fs, options.data_directory, request.choice.stanza);
    const BackupInfo info = choose_backup(fs, found, request.choice, options);
    require_at_rest(fs, info);
    RecoveryOptions resolved = options;
    resolved.wal = wal_for_backup(info, options.wal);
    // A target in the backup's configuration is left from some recovery of its own server.
    resolved.end_is_chosen = resolved.timeline_is_chosen = true;
    if (request.chosen) {
        request.chosen(info, resolved.wal);
    }
    const std::unique_ptr<Backup> backup = info.open();
    const std::array sources{options.data_directory, info.path};
    RestoreFolder folder(fs, request.output, *backup, options.tablespaces, sources);
    try {
        return unpack_and_replay(fs, info, *backup, folder, resolved, request);
    } catch (const std::exception&) {
        try {
            folder.abandon();
        } catch (const Error& error) {
            options.warn(fmt::format("the unfinished restore is left behind: {}", error.what()));
        }
        throw;
    }
}

}  // namespace walkit
