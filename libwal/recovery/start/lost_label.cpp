#include "libwal/recovery/start/lost_label.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "libwal/archive/file_name.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

/// A server prepares WAL pages ahead, by up to wal_buffers, so what a page says of running backups
/// is that much out of date.
constexpr std::uint64_t page_flag_lag = 256 << 20;

[[noreturn]] void refuse_unlabelled(const DataDirectory& directory, std::string_view evidence) {
    throw Error(
        R"("{}" seems to be a base backup that has lost its backup_label: {}. Recovering it as a )"
        "crashed cluster could leave out changes. Put the label back; the backup's .backup file "
        "in the WAL archive has the same lines, and can serve as one",
        directory.root(), evidence);
}

std::optional<Lsn> lsn_after(std::string_view text, std::string_view lead_in) {
    const std::size_t at = text.find(lead_in);
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + lead_in.size());
    return parse_lsn(text.substr(0, text.find(' ')));
}

class BackupSearch {
public:
    BackupSearch(const DataDirectory& directory, WalSupply& supply, WorkerPool& pool, bool has_run)
        : directory_(directory),
          control_(directory.control()),
          supply_(supply),
          pool_(pool),
          has_run_(has_run) {}

    /// Only the newest history files up to the checkpoint can be of a backup that spans it.
    void search_folder(const std::string& folder, int depth) {
        constexpr std::size_t most_files = 16;
        FileSystem& fs = directory_.fs();
        const std::optional<FileStatus> status = fs.status(folder, Links::follow);
        if (!status || status->kind != FileKind::directory) {
            return;
        }
        const LogFormat& format = supply_.format();
        const std::string here = format.segment_name(
            {control_.checkpoint.timeline, format.segment_of(control_.checkpoint.redo)});
        std::vector<DirectoryEntry> entries = fs.list(folder);
        std::ranges::reverse(entries);
        std::size_t looked_at = 0;
        for (const DirectoryEntry& entry : entries) {
            const std::string path = join_path(folder, entry.name);
            const bool is_earlier = entry.name.starts_with(here.substr(0, 8)) &&
                                    entry.name.substr(0, here.size()) <= here;
            if (is_earlier && entry.name.ends_with(".backup") && ++looked_at <= most_files) {
                read_history_file(path);
            } else if (depth < 2 &&
                       (entry.name == "wals" || (is_earlier && is_segment_group_name(entry.name) &&
                                                 ++looked_at <= most_files))) {
                search_folder(path, depth + 1);
            }
        }
    }

    /// Reads on until no backup can be running that was at the checkpoint.
    void search_log(const Log& log) {
        bool server_stopped = false;
        const auto visit = [&](const Record& record) {
            if (is_xlog_record(record, xlog_opcode::backup_end)) {
                judge(BackupEnd::decode(record).backup_start, record.end_lsn,
                      fmt::format("the BACKUP_END record at {}", record.lsn));
            }
            server_stopped = is_xlog_record(record, xlog_opcode::checkpoint_shutdown) ||
                             is_xlog_record(record, xlog_opcode::end_of_recovery);
            return !server_stopped;
        };
        for (Lsn from = control_.checkpoint_lsn;;) {
            const LogEnd end =
                for_each_record(log, {from, from + page_flag_lag, true}, pool_, visit);
            if (server_stopped || end.kind != LogEnd::Kind::stopped ||
                !says_backup_runs(log, page_start(end.last_record))) {
                return;
            }
            from = end.last_end;
        }
    }

    const std::optional<Lsn>& backup_end() const { return backup_end_; }

private:
    static bool says_backup_runs(const Log& log, Lsn page) {
        WalPageRun run;
        run.load(log, page, page + wal_page_size);
        return run.end() > page && (run.header(page).flags & wal_page_flag::images_removable) == 0;
    }

    void read_history_file(const std::string& path) {
        constexpr std::size_t longest = 1 << 20;
        const ByteVector text =
            try_read_file(directory_.fs(), path, longest).value_or(ByteVector());
        const std::optional<Lsn> start = lsn_after(as_text(text), "START WAL LOCATION: ");
        const std::optional<Lsn> stop = lsn_after(as_text(text), "STOP WAL LOCATION: ");
        if (start && stop) {
            judge(*start, *stop, fmt::format("\"{}\"", path));
        }
    }

    /// The cluster that was backed up wrote the backup's end itself. A copy ends before it.
    bool wrote_up_to(Lsn lsn) {
        if (supply_.local() == nullptr) {
            return false;
        }
        const Log own(*supply_.local(),
                      TimelineHistory::read(*supply_.local(), control_.checkpoint.timeline));
        WorkerPool alone(1);  // The others may be in the middle of search_log.
        return for_each_record(own, {control_.checkpoint_lsn, lsn, true}, alone,
                               [](const Record& /*record*/) { return true; })
                   .last_end >= lsn;
    }

    void judge(Lsn start, Lsn stop, std::string_view evidence) {
        if (start > control_.checkpoint.redo || stop <= control_.checkpoint_lsn ||
            (has_run_ && wrote_up_to(stop))) {
            return;
        }
        if (!has_run_ || start != control_.checkpoint.redo) {
            refuse_unlabelled(
                directory_,
                fmt::format("{} shows a backup that ran from {} to {}, and pg_control's "
                            "checkpoint, at {}, is of that time",
                            evidence, start, stop, control_.checkpoint_lsn));
        }
        backup_end_ = std::max(backup_end_.value_or(stop), stop);
    }

    const DataDirectory& directory_;
    const ControlFile& control_;
    WalSupply& supply_;
    WorkerPool& pool_;
    bool has_run_;
    std::optional<Lsn> backup_end_;
};

}  // namespace

std::optional<Lsn> check_for_lost_label(const DataDirectory& directory, WalSupply& supply,
                                        const Log& log, WorkerPool& pool) {
    const auto has = [&](std::string_view name) {
        return directory.fs().exists(directory.path(name));
    };
    const ClusterStatus status = directory.control().status;
    // A server makes this file at each start, and backup tools leave it out.
    const bool has_run = has("postmaster.opts");
    if ((status == ClusterStatus::in_production || status == ClusterStatus::in_archive_recovery) &&
        !has_run && has("backup_manifest") && !has("backup_label.old")) {
        refuse_unlabelled(directory, "it has a backup_manifest, and no server has run in it");
    }
    if (status != ClusterStatus::in_production || (has_run && supply.is_local())) {
        return std::nullopt;
    }
    BackupSearch search(directory, supply, pool, has_run);
    for (const std::string& path : supply.archive_paths()) {
        search.search_folder(path, 0);
    }
    search.search_log(log);
    return search.backup_end();
}

}  // namespace walkit
