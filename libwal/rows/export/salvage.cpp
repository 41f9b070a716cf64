#include "libwal/rows/export/salvage.h"

#include <charconv>

#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/io/files.h"
#include "heapfile/page/checksum.h"
#include "libwal/archive/requested_log.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

constexpr std::uint32_t usual_segment_size = 16 << 20;

PgVersion read_version_file(FileSystem& fs, const std::string& root) {
    for (const std::string_view name : {"PG_VERSION", "base/1/PG_VERSION"}) {
        if (const std::optional<ByteVector> bytes = try_read_file(fs, join_path(root, name), 64)) {
            for (const Release& release : releases) {
                if (as_text(*bytes) == fmt::format("{}\n", release.version)) {
                    return release.version;
                }
            }
        }
    }
    throw Error(R"("{}" has neither pg_control nor a PG_VERSION of PostgreSQL {} to {})", root,
                PgVersion::oldest, PgVersion::newest);
}

/// Without pg_control, the checksum of some page of a shared catalog tells.
bool seems_to_have_checksums(FileSystem& fs, const std::string& root) {
    for (const DirectoryEntry& entry : fs.list(join_path(root, "global"))) {
        const std::optional<RelationFileName> name = parse_relation_file_name(entry.name);
        PageBuffer buffer;
        if (name && name->segment == 0 &&
            fs.open(join_path(join_path(root, "global"), entry.name), OpenMode::read)
                    ->read(0, buffer.bytes) == page_size &&
            !buffer.page().is_new() &&
            buffer.page().checksum() != compute_checksum(buffer.page(), BlockNumber{0})) {
            return false;
        }
    }
    return true;
}

/// A checkpoint's record is written after its pages, so the last in pg_wal is a safe start.
std::optional<ControlFile> control_from_wal(FileSystem& fs, const RecoveryOptions& options) {
    try {
        const RequestedLog requested(
            fs, {.wal = {{join_path(options.data_directory, "pg_wal")}}, .jobs = options.jobs});
        const Log& log = requested.log();
        ControlFile control = ControlFile::fresh(log.format().version, log.format().system_id,
                                                 log.format().segment_size);
        WorkerPool pool(options.jobs);
        const auto note = [&](const Record& record) {
            control.status = ClusterStatus::in_production;
            if (is_checkpoint(record)) {
                const CheckpointRecord checkpoint = CheckpointRecord::decode(record);
                control.checkpoint_lsn = record.lsn;
                control.checkpoint = checkpoint.content;
                control.status = checkpoint.is_shutdown ? ClusterStatus::shut_down : control.status;
            }
            return true;
        };
        for (Lsn from = requested.range().start; from != Lsn::invalid;) {
            from = for_each_record(log, {from}, pool, note).resumes_at;
        }
        return control.checkpoint_lsn != Lsn::invalid ? std::optional(control) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void patch_control(Overlay& overlay, const RecoveryOptions& options, Shortfalls& shortfalls) {
    const std::string& root = options.data_directory;
    try {
        read_control_file(overlay, root);
    } catch (const Error& error) {
        const PgVersion version = read_version_file(overlay, root);
        const std::optional<ControlFile> logged = control_from_wal(overlay, options);
        ControlFile control = logged.value_or(ControlFile::fresh(version, 0, usual_segment_size));
        make_directories(overlay, join_path(root, "global"));
        control.has_checksums = seems_to_have_checksums(overlay, root);
        overlay.remove(join_path(root, "global/pg_control"));
        write_control_file(overlay, root, control);
        shortfalls.add(fmt::format(
            "{}; assumed PostgreSQL {} {} checksums{}", error.what(), version,
            control.has_checksums ? "with" : "without",
            logged
                ? fmt::format(", and the last checkpoint in pg_wal, at {}", control.checkpoint_lsn)
                : ""));
    }
}

/// Replay would make the file anew, and its earlier transactions would pass for never ended.
void patch_transaction_status(const DataDirectory& directory, const LostStatus& lost) {
    constexpr std::uint32_t xids_per_file = TransactionLog::xids_per_page * Slru::pages_per_file;
    constexpr Byte four_commits = 0x55;
    const std::string_view name = base_name(lost.file);
    std::uint32_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number, 16);
    const std::uint32_t next = raw(xid_of(directory.control().checkpoint.next_xid));
    const std::uint32_t known =
        next / xids_per_file == number ? next % xids_per_file : xids_per_file;

    ByteVector bytes(align_up(known / 4 + (known < xids_per_file ? 1 : 0), page_size));
    std::fill_n(bytes.begin(), known / 4, four_commits);
    if (known % 4 != 0) {
        bytes[known / 4] = static_cast<Byte>(four_commits >> (8 - known % 4 * 2));
    }
    make_directories(directory.fs(), directory.path("pg_xact"));
    const std::unique_ptr<File> file =
        directory.fs().open(directory.path(lost.file), OpenMode::create);
    const std::size_t kept = std::min<std::uint64_t>(file->size(), bytes.size());
    file->write(kept, Bytes(bytes).subspan(kept));
}

}  // namespace

void patch_for_salvage(Overlay& overlay, const RecoveryOptions& options, Shortfalls& shortfalls) {
    patch_control(overlay, options, shortfalls);
    const DataDirectory directory(overlay, options.data_directory);
    for (const LostStatus& lost : find_lost_status_files(directory)) {
        if (lost.file.starts_with("pg_xact/")) {
            patch_transaction_status(directory, lost);
            shortfalls.add(assumed_commit(lost));
        }
    }
}

void make_stand_in_cluster(Overlay& overlay, const std::string& root, PgVersion version) {
    overlay.mount(root, "");
    make_directories(overlay, join_path(root, "global"));
    write_control_file(overlay, root, ControlFile::fresh(version, 0, usual_segment_size));
}

}  // namespace walkit
