#include "tools/walreplay/from_backup.h"

#include "heapfile/base/text_buffer.h"
#include "heapfile/io/files.h"
#include "heapfile/source/find_backups.h"
#include "libwal/recovery/restore/restore.h"
#include "tools/common/source_options.h"

namespace walkit {
namespace {

void report_backup(const BackupInfo& backup, const WalLocation& wal, ReplayReport& report) {
    std::string text = describe_backup(backup);
    if (wal.paths.size() == 1 && wal.paths[0] == backup.wal) {
        text += fmt::format(R"(, with the WAL in "{}")", wal.paths[0]);
    }
    report.add_preface(text,
                       [name = backup.name](JsonWriter& json) { json.field("backup", name); });
}

}  // namespace

OpenedSource open_reported_source(const CommandLine& line, FileSystem& fs, RecoveryOptions& options,
                                  ReplayReport& report) {
    BackupChoice choice = backup_choice_from(line);
    // A dry run of a plain backup must say what a run in place would do.
    choice.checks_plain_backup = !options.dry_run;
    const bool is_plain = is_plain_data_directory(fs, options.data_directory);
    OpenedSource source = open_source(fs, choice, options);
    if (!is_plain) {
        report_backup(*source.backup(), options.wal, report);
    }
    return source;
}

void restore_backup(const CommandLine& line, FileSystem& fs, const RecoveryOptions& options,
                    ReplayReport& report) {
    line.require_at_most_one({"output", "dry-run"});
    RestoreRequest request{line.required("output"), backup_choice_from(line)};
    request.chosen = [&](const BackupInfo& backup, const WalLocation& wal) {
        report_backup(backup, wal, report);
    };
    if (options.progress) {
        request.progress = [&](std::uint64_t unpacked, std::uint64_t total) {
            report.progress_in_unpacking(unpacked, total);
        };
    }
    const RestoreSummary summary = restore(fs, options, request);
    const BackupCoverage& read = summary.unpacked;
    report.add_preface(
        fmt::format(R"(restored into "{}" from {} ({}), {} of them checked against the manifest)",
                    request.output, counted(read.files, "file"), format_size(read.bytes),
                    read.unchecked == 0 ? "all" : std::to_string(read.files - read.unchecked)),
        [read, output = request.output](JsonWriter& json) {
            json.field("output", output);
            json.field("backup_files", read.files);
            json.field("backup_bytes", read.bytes);
            json.field("unchecked_files", read.unchecked);
        });
    report.finish(options, summary.recovery);
}

void require_replay_in_place(const CommandLine& line, FileSystem& fs,
                             const RecoveryOptions& options) {
    const BackupChoice choice = backup_choice_from(line);
    if (fs.exists(join_path(options.data_directory, "global")) && !choice.name && !choice.stanza) {
        return;
    }
    find_backups(fs, options.data_directory, choice.stanza);
    throw UsageError(R"("{}" is not replayed where it lies; add -o DIR to restore it into DIR)",
                     options.data_directory);
}

}  // namespace walkit
