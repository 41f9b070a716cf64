#include "libwal/prove/live_cluster.h"

#include <algorithm>

#include "heapfile/io/files.h"
#include "libwal/prove/recovered_check.h"
#include "libwal/prove/relation_families.h"
#include "libwal/recovery/cluster_as_of.h"

namespace walkit {

LiveCluster::LiveCluster(FileSystem& fs, const std::string& root,
                         const std::set<Locator>& with_maps, std::uint64_t memory, WorkerPool& pool)
    : stored_(fs, root),
      memory_(memory),
      pool_(pool),
      overlay_(stored_, {.all = true}, OutsideLinks::follow, memory / 2) {
    if (fs.exists(stored_.path("backup_label"))) {
        throw Error(R"("{}" is a base backup; walreplay --prove checks those)", root);
    }
    require_readable_while_running(stored_);
    const DataDirectory directory(overlay_, root);
    files_ = directory.relation_files();
    // The maps come first, so that they list no page that the table gains after it is measured.
    for (const RelationFile& file : files_) {
        if (file.fork != Fork::main && with_maps.contains(file.locator)) {
            overlay_.pin(file.path);
        }
    }
    for (const RelationFile& file : files_) {
        overlay_.hold(file.path);
    }
    for (const DatabaseDirectory& database : directory.database_directories()) {
        overlay_.pin(join_path(database.path, "pg_filenode.map"));
        overlay_.pin(join_path(database.path, "PG_VERSION"));
    }
    for (const char* folder : {"pg_xact", "pg_multixact", "pg_commit_ts", "pg_twophase"}) {
        overlay_.pin(stored_.path(folder));
    }
    // A catalog that these lagging files do not name yet is all in the WAL.
    for (const Locator& catalog : RelationFamilies(directory).catalogs()) {
        for (const RelationFile& file : files_of(catalog)) {
            overlay_.pin(file.path);
        }
    }
}

std::span<const RelationFile> LiveCluster::files_of(const Locator& locator) const {
    const auto [first, last] = std::equal_range(
        files_.begin(), files_.end(), RelationFile{locator},
        [](const auto& left, const auto& right) { return left.locator < right.locator; });
    return {first, last};
}

bool LiveCluster::has_origin(const Locator& locator) const {
    const auto length = replayed_.lengths.find(locator);
    const std::span<const RelationFile> files = files_of(locator);
    return (!files.empty() && files.front().fork == Fork::main && files.front().segment == 0) ||
           (length != replayed_.lengths.end() && length->second.is_created) ||
           overlay_.was_copied(locator.database);
}

void LiveCluster::pin_pages_if(const Locator& locator,
                               const std::function<bool(PageView)>& is_wanted) {
    ByteVector buffer(32 * page_size);
    for (const RelationFile& part : files_of(locator)) {
        const std::unique_ptr<File> file =
            part.fork == Fork::main ? overlay_.try_open(part.path, OpenMode::update) : nullptr;
        for (std::uint64_t offset = 0; file && offset < file->size(); offset += buffer.size()) {
            const std::size_t size = file->read(offset, buffer);
            for (std::size_t at = 0; at + page_size <= size; at += page_size) {
                if (const PageView page(&buffer[at]); is_wanted(page)) {
                    file->write(offset + at, page.bytes());
                }
            }
        }
    }
}

void LiveCluster::pin_pages(const Locator& locator, std::span<const BlockNumber> blocks) {
    PageBuffer buffer;
    std::unique_ptr<File> file;
    for (const BlockNumber block : blocks) {
        const std::string path =
            stored_.relation_path(locator, Fork::main, raw(block) / blocks_per_segment);
        if (!file || file->path() != path) {
            file = overlay_.try_open(path, OpenMode::update);
        }
        const std::uint64_t offset = std::uint64_t{raw(block) % blocks_per_segment} * page_size;
        if (file && file->read(offset, buffer.page().bytes()) == page_size) {
            file->write(offset, buffer.page().bytes());
        }
    }
}

void LiveCluster::finish_pinning() {
    const ControlFile later = read_control_file(stored_.fs(), stored_.root());
    ControlFile& control = stored_.control();
    if (later.status != control.status) {
        throw Error(R"(the server in "{}" was started, stopped or promoted while it was read)",
                    stored_.root());
    }
    control.min_recovery_point = later.min_recovery_point;
    control.min_recovery_timeline = later.min_recovery_timeline;
}

TimelineId LiveCluster::timeline() const {
    return std::max(stored_.control().checkpoint.timeline, stored_.control().min_recovery_timeline);
}

bool LiveCluster::leads(const LiveCluster& other) const {
    const ControlFile& ours = stored_.control();
    const ControlFile& theirs = other.stored_.control();
    if (ours.system_id != theirs.system_id || (is_primary() && other.is_primary())) {
        throw Error(R"("{}" and "{}" {}, so there is no LSN at which they should be the same)",
                    stored_.root(), other.stored_.root(),
                    ours.system_id != theirs.system_id ? "are not copies of one cluster"
                                                       : "are both primaries");
    }
    if (is_primary() || other.is_primary()) {
        return is_primary();
    }
    return std::max(ours.checkpoint_lsn, ours.min_recovery_point) >=
           std::max(theirs.checkpoint_lsn, theirs.min_recovery_point);
}

void LiveCluster::replay(const WalLocation& archive) {
    replay_to({}, timeline(), archive);
}

void LiveCluster::follow(const LiveCluster& leader, const WalLocation& archive) {
    WalLocation wal = archive;
    wal.paths.push_back(leader.stored_.path("pg_wal"));
    replay_to({.kind = RecoveryTarget::Kind::lsn, .lsn = leader.replayed_.reach.last_record},
              leader.timeline(), wal);
}

void LiveCluster::replay_to(const RecoveryTarget& target, TimelineId on_timeline,
                            const WalLocation& wal) {
    const ControlFile& control = stored_.control();
    bool lacks_images = false;
    const RecoveryOptions recovery{
        .target = target, .jobs = pool_.size(), .memory = memory_, .warn = [&](const auto& text) {
            if (text.starts_with("full_page_writes")) {
                lacks_images = true;
            }
        }};
    try {
        WalSupply supply(stored_, wal, pool_.size());
        const StartingPoint start = find_starting_point(
            stored_, supply, {TimelineChoice::Kind::numbered, on_timeline}, pool_);
        replayed_ = replay_on_overlay(overlay_, stored_, start, recovery,
                                      {.gives_up_pages = true, .tracks_lengths = true}, pool_);
    } catch (const Error& error) {
        if (is_trouble(error)) {
            throw;
        }
        const LogFormat format = log_format_of(control);
        const SegmentNumber first = format.segment_of(control.checkpoint.redo);
        for (const DirectoryEntry& entry : stored_.fs().list(stored_.path("pg_wal"))) {
            if (const auto id = format.parse_segment_name(entry.name); id && id->number == first) {
                throw;
            }
        }
        throw RecycledWalError(
            R"(the server in "{}" has recycled WAL from {} on that was still needed ({}); name its )"
            "archive with -p, or raise wal_keep_size",
            stored_.root(), control.checkpoint.redo, error.what());
    }
    if (lacks_images) {
        throw Error(
            R"(full_page_writes was turned off in "{}", so its files cannot be read while it runs)",
            stored_.root());
    }
}

}  // namespace walkit
