// Two passes over the log. The first follows the catalogs, to learn which files the name means at
// the target; the second replays only them, on an overlay.
#include "libwal/recovery/relation_rebuild.h"

#include <algorithm>

#include "heapfile/base/interrupt.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/cluster/fork_file.h"
#include "heapfile/cluster/shared_files.h"
#include "heapfile/io/files.h"
#include "libwal/history/catalog_tracker.h"
#include "libwal/history/name_search.h"
#include "libwal/log/scan.h"
#include "libwal/recovery/cluster_as_of.h"
#include "libwal/recovery/output_folder.h"
#include "libwal/recovery/start/configured_target.h"

namespace walkit {
namespace {

constexpr std::array all_forks{Fork::main, Fork::free_space, Fork::visibility, Fork::init};

/// The files of a relation, as pairs of fork and segment.
std::vector<RelationFileName> list_files(FileSystem& fs, const std::string& folder, Oid relation) {
    std::vector<RelationFileName> names;
    for (const Fork fork : all_forks) {
        for (RelationFileName name{relation, fork}; fs.exists(join_path(folder, to_string(name)));
             ++name.segment) {
            names.push_back(name);
        }
    }
    return names;
}

std::string folder_of(const DataDirectory& directory, const Locator& locator) {
    return directory.database_path(locator.tablespace, locator.database);
}

class Rebuild {
public:
    Rebuild(FileSystem& fs, const RecoveryOptions& options, const RebuildRequest& request)
        : options_(options),
          request_(request),
          cluster_(fs, options,
                   {.only_blocks = request.blocks, .links = OutsideLinks::need_mapping}),
          directory_(cluster_.stored()),
          pool_(cluster_.pool()),
          start_(cluster_.start()) {}

    RebuildSummary run() {
        OutputFolder output(directory_, request_.output);
        require_no_stray_link(directory_);
        const std::vector<NamedFile> chosen = choose_files();
        std::vector<Locator> locators;
        std::ranges::transform(chosen, std::back_inserter(locators), &NamedFile::locator);
        try {
            const std::string draft = output.open();
            cluster_.replay(locators);
            RebuildSummary summary{cluster_.summary()};
            for (const NamedFile& file : chosen) {
                require_result(cluster_.directory(), file);
                const std::string folder = parent_path(directory_.relative_path(file.locator));
                RebuiltRelation& built =
                    summary.relations.emplace_back(RebuiltRelation{file.text, file.locator});
                for (const RelationFileName name :
                     copy_out(file.locator, join_path(draft, folder))) {
                    built.files.push_back(
                        join_path(join_path(request_.output, folder), to_string(name)));
                }
            }
            cluster_.require_unchanged();
            output.deliver();
            return summary;
        } catch (const Error&) {
            output.abandon();
            throw;
        }
    }

private:
    std::vector<NamedFile> choose_files() {
        std::vector<RelationSearch> searches;
        searches.reserve(request_.relations.size());
        for (const std::string& typed : request_.relations) {
            searches.emplace_back(typed, Sought::with_files);
        }
        const NameHistory names = survey();
        std::vector<NamedFile> chosen;
        for (const RelationSearch& search : searches) {
            const std::optional<Locator>& by_number = search.file();
            NamedFile file =
                by_number ? file_by_number(names, *by_number) : file_by_name(names, search);
            if (file.persistence == Persistence::unlogged) {
                throw Error("{} is unlogged: its contents are not in the WAL", file.text);
            }
            if (std::ranges::find(chosen, file.locator, &NamedFile::locator) == chosen.end()) {
                chosen.push_back(std::move(file));
            }
        }
        return chosen;
    }

    /// Reads a range to its end, or throws.
    void read(ScanRange range, const std::function<void(std::span<const Record>)>& use) {
        const auto consume = [&](std::span<const Record> records, std::size_t /*worker*/) {
            use(records);
            return !interrupted();
        };
        const LogEnd end = scan_log(start_.log, range, pool_, {.consume = consume});
        if (end.kind == LogEnd::Kind::damaged) {
            throw damage_error(end);
        }
        if (interrupted()) {
            throw Error("interrupted");
        }
        if (range.stop != Lsn::max && start_.log.format().record_start(end.last_end) < range.stop) {
            throw Error("the WAL changed while it was being read");
        }
    }

    NameHistory survey() {
        // The replay gives the warnings.
        const auto silent = [](const std::string& /*text*/) {};
        const Route route = find_route(start_, options_.target, {start_, directory_, silent},
                                       Scrutiny::as_needed, pool_);
        LogMonitor monitor(start_, directory_, silent);
        CatalogTracker tracker(directory_, start_.redo());
        read(route.range, [&](std::span<const Record> records) {
            for (const Record& record : records) {
                tracker.follow(record);
                if (record.blocks.empty() && record.rmgr == RmgrId::xlog) {
                    monitor.inspect(record);
                }
                end_ = record.end_lsn;
            }
        });
        if (!monitor.meets_known_limits(end_)) {
            throw Error("the WAL ends at {}, but {}", end_, monitor.describe_shortfall(end_));
        }
        return tracker.names();
    }

    NamedFile file_by_number(const NameHistory& names, const Locator& locator) const {
        const NamedFile* named = names.find(locator, end_);
        return named != nullptr ? *named
                                : NamedFile{.locator = locator, .text = to_string(locator)};
    }

    NamedFile file_by_name(const NameHistory& names, const RelationSearch& search) const {
        for (const std::string& problem : names.problems()) {
            options_.warn(problem);
        }
        const NamedFile& file = find_relation_at(names, search, end_);
        if (file.locator == Locator{}) {
            throw Error(
                "{} is a {}, which has no files{}", file.text, kind_name(file.kind),
                file.kind == RelationKind::partitioned_table ? "; name its partitions" : "");
        }
        if (names.find(file.locator, end_) == nullptr) {
            throw Error(
                "the catalogs cannot be followed up to the target; name the relation's "
                "files by number instead, like {}",
                file.locator);
        }
        return file;
    }

    std::vector<RelationFileName> copy_out(const Locator& locator, const std::string& to) const {
        const DataDirectory& built = cluster_.directory();
        FileSystem& fs = directory_.fs();
        make_directories(fs, to);
        const std::string from = folder_of(built, locator);
        if (!request_.blocks.empty()) {
            ForkFile source(built, locator, Fork::main, Access::read_only);
            // Written as if without checksums, so that a wrong one stays wrong.
            ForkFile copy(fs, join_path(to, to_string(RelationFileName{locator.relation})), false,
                          Access::read_write);
            PageBuffer buffer;
            for (const BlockNumber block : request_.blocks) {
                source.read(block, buffer.page());
                copy.write(block, buffer.page());
            }
            copy.sync();
        } else {
            for (const RelationFileName name : list_files(built.fs(), from, locator.relation)) {
                const auto copy = fs.open(join_path(to, to_string(name)), OpenMode::overwrite);
                copy_contents(*built.fs().open(join_path(from, to_string(name)), OpenMode::read),
                              *copy);
                copy->sync();
            }
            fs.sync_directory(to);
        }
        return list_files(fs, to, locator.relation);
    }

    void require_result(const DataDirectory& replayed, const NamedFile& chosen) const {
        ForkFile built(replayed, chosen.locator, Fork::main, Access::read_only);
        for (const BlockNumber block : request_.blocks) {
            if (raw(block) >= built.block_count()) {
                throw Error("at {}, {} has no block {} with any content", end_, chosen.text, block);
            }
        }
        if (!built.exists()) {
            throw Error("at {}, {} has no files", end_, chosen.text);
        }
        if (replayed.fs().exists(replayed.relation_path(chosen.locator, Fork::init))) {
            throw Error("{} is unlogged: its contents are not in the WAL", chosen.text);
        }
    }

    const RecoveryOptions& options_;
    const RebuildRequest& request_;
    ClusterAsOf cluster_;
    const DataDirectory& directory_;
    WorkerPool& pool_;
    const StartingPoint& start_;
    Lsn end_{};
};

}  // namespace

RebuildSummary rebuild_relation(FileSystem& fs, const RecoveryOptions& options,
                                const RebuildRequest& request) {
    if (const std::optional<std::string> user =
            describe_directory_user(fs, options.data_directory)) {
        throw Error("{}", *user);
    }
    const DataDirectory directory(fs, options.data_directory, options.tablespaces);
    const RecoveryOptions followed = ConfiguredTarget(directory).apply_to(options);
    if (followed.target.kind == RecoveryTarget::Kind::consistency) {
        throw Error("--relation cannot stop at recovery_target = 'immediate'; give a target");
    }
    return Rebuild(fs, followed, request).run();
}

}  // namespace walkit
