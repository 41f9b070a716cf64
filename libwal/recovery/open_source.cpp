#include "libwal/recovery/open_source.h"

#include <algorithm>
#include <mutex>

#include "heapfile/base/interrupt.h"
#include "heapfile/io/files.h"
#include "heapfile/source/backup_view.h"
#include "heapfile/source/find_backups.h"
#include "libwal/recovery/restore/choose_backup.h"

namespace walkit {
namespace {

/// The view has no links for -T to move, and cannot tell where an unpacked tablespace was put.
bool can_check_plain_backup(FileSystem& fs, const RecoveryOptions& options) {
    const auto has = [&](std::string_view name) {
        return fs.exists(join_path(options.data_directory, name));
    };
    if (!has("backup_label") || !has("backup_manifest") || has("tablespace_map")) {
        return false;
    }
    const DataDirectory directory(fs, options.data_directory);
    return std::ranges::none_of(directory.tablespaces(), [&](Oid tablespace) {
        const auto target = directory.link_target(directory.tablespace_link(tablespace));
        return target && options.tablespaces.find(fs, *target).value_or(*target) != *target;
    });
}

class CheckingSink final : public BackupSink {
public:
    CheckingSink(SourceCheck& check, const SourceCheck::Filter& wanted)
        : check_(check), wanted_(wanted) {}

    void add_folder(const std::string& /*path*/) override {}
    FileWriter create(const std::string& path, std::uint64_t /*size*/) override {
        return !wanted_ || wanted_(path) ? reopen(path) : nullptr;
    }
    FileWriter reopen(const std::string& /*path*/) override {
        return [](std::uint64_t /*offset*/, Bytes /*bytes*/) {
            if (interrupted()) {
                throw Error("interrupted");
            }
        };
    }
    void count(std::uint64_t size, bool had_checksum) override {
        const std::lock_guard lock(mutex_);
        ++check_.files;
        check_.bytes += size;
        check_.unchecked += had_checksum ? 0 : 1;
    }
    void damaged(const std::string& path, const DataError& error) override {
        const std::lock_guard lock(mutex_);
        if (!wanted_ || wanted_(path)) {
            check_.problems.emplace_back(error.what());
        }
    }

private:
    SourceCheck& check_;
    const SourceCheck::Filter& wanted_;
    std::mutex mutex_;
};

}  // namespace

OpenedSource open_source(FileSystem& fs, const BackupChoice& choice, RecoveryOptions& options) {
    OpenedSource source;
    source.outer_ = &fs;
    source.path_ = options.data_directory;
    source.jobs_ = options.jobs;
    const bool is_plain = is_plain_data_directory(fs, source.path_);
    if (is_plain && !choice.name && !choice.stanza &&
        !(choice.checks_plain_backup && can_check_plain_backup(fs, options))) {
        return source;
    }
    const FoundBackups found = find_backups(fs, source.path_, choice.stanza);
    const BackupInfo& info = source.info_.emplace(choose_backup(fs, found, choice, options));
    source.was_chosen_ = !found.is_single;
    source.files_ = info.open();
    // The stored files keep their own paths, so that -p can name them.
    options.data_directory = is_plain ? info.path : info.path + ':';
    options.wal = wal_for_backup(info, options.wal);
    if (!is_plain) {  // As in a restore, its own recovery settings do not count.
        options.end_is_chosen = options.timeline_is_chosen = true;
    }
    BackupCacheLimits limits;
    if (choice.reads_each_table_once) {
        limits.memory = std::min(limits.memory, options.memory / 4);
        limits.keeps_one_relation = true;
    }
    source.view_ = view_backup(fs, *source.files_, options.data_directory, options.jobs, limits);
    return source;
}

SourceCheck SourceCheck::run(const OpenedSource& source, const Filter& wanted) {
    SourceCheck check;
    CheckingSink sink(check, wanted);
    try {
        std::unique_ptr<Backup> plain;
        if (!source.files_) {
            const FoundBackups found = find_backups(*source.outer_, source.path_, std::nullopt);
            require_usable(found.backups[0], found);
            plain = found.backups[0].open();
        }
        (plain ? plain : source.files_)->extract(nullptr, sink, source.jobs_);
    } catch (const DataError& error) {
        check.problems.emplace_back(error.what());
    }
    std::ranges::sort(check.problems);
    return check;
}

}  // namespace walkit
