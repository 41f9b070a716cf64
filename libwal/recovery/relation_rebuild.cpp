// Two passes over the log. The first follows the catalogs, to learn which files the name means at
// the target and where those came from; the second replays only them.
#include "libwal/recovery/relation_rebuild.h"

#include <algorithm>

#include "heapfile/base/interrupt.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/cluster/shared_files.h"
#include "heapfile/io/files.h"
#include "libwal/history/name_tracker.h"
#include "libwal/log/scan.h"
#include "libwal/recovery/output_folder.h"
#include "libwal/recovery/relation_replay.h"
#include "libwal/redo/planned_batch.h"
#include "libwal/rmgr/database/database_records.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace walkit {
namespace {

/// The part of the log, from `start` on, in which the relation's files have one place. Copying or
/// moving their database begins a new one.
struct Residence {
    Locator locator;
    Lsn start;
};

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

/// When each database's files were last removed, which is some records before the commit.
using DatabaseDrops = std::map<std::pair<Oid, Oid>, Lsn>;

Error dropped_error(const NamedFile& file, const DatabaseDrops& drops) {
    const auto drop = drops.find({file.locator.tablespace, file.locator.database});
    const Lsn lsn = drop != drops.end() && drop->second > file.from
                        ? std::min(drop->second, file.until)
                        : file.until;
    return Error("{} was dropped at {}; use --target-lsn {} --exclusive to stop just before",
                 file.text, lsn, lsn);
}

/// The relation that has the name at the target, or else one that had it and still exists.
NamedFile choose_relation(const NameHistory& names, const NamePattern& pattern, Lsn end,
                          const DatabaseDrops& drops) {
    std::vector<const NamedFile*> current;
    std::vector<const NamedFile*> renamed;
    const NamedFile* dropped = nullptr;
    for (const NamedFile* file : names.files_of(pattern)) {
        if (file->committed && file->until >= end) {
            (pattern.matches(file->name) ? current : renamed).push_back(file);
        } else if (file->committed && (dropped == nullptr || file->until > dropped->until)) {
            dropped = file;
        }
    }
    const std::vector<const NamedFile*>& matches = current.empty() ? renamed : current;
    if (matches.empty() && dropped != nullptr) {
        throw dropped_error(*dropped, drops);
    }
    std::vector<QualifiedName> matching_names;
    matching_names.reserve(matches.size());
    for (const NamedFile* file : matches) {
        matching_names.push_back(file->name);
    }
    pattern.require_one_match(matching_names, fmt::format("among those with files at {}", end));
    return *matches.front();
}

class Rebuild {
public:
    Rebuild(const DataDirectory& directory, const RecoveryOptions& options,
            const RebuildRequest& request)
        : directory_(directory),
          options_(options),
          request_(request),
          pool_(options.jobs),
          supply_(directory, options.wal, options.jobs),
          start_(find_starting_point(directory, supply_, options.timeline, pool_)) {}

    RebuildSummary run() {
        OutputFolder output(directory_, request_.output);
        require_no_stray_link(directory_);
        const std::optional<Locator> by_number = parse_locator(request_.relation);
        const NamePattern pattern(request_.relation);
        const NameHistory names = survey();
        const NamedFile chosen =
            by_number ? file_by_number(names, *by_number) : file_by_name(names, pattern);
        if (chosen.persistence == Persistence::unlogged) {
            throw Error("{} is unlogged: its contents are not in the WAL", chosen.text);
        }
        try {
            DataDirectory scratch = output.open(start_.control);
            build(scratch, residences_of(chosen.locator));
            require_result(scratch, chosen);
            const std::vector<RelationFileName> files = list_files(
                scratch.fs(), folder_of(scratch, chosen.locator), chosen.locator.relation);
            return {{start_.redo(), reach_, start_.log.history().timeline_at(reach_.last_record)},
                    chosen.text,
                    chosen.locator,
                    output.deliver(parent_path(scratch.relative_path(chosen.locator)), files)};
        } catch (const Error&) {
            output.abandon();
            throw;
        }
    }

private:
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
        const auto silent = [](const std::string& /*text*/) {};
        const Route route = find_route(start_, options_.target, {start_, directory_, silent},
                                       Scrutiny::as_needed, pool_);
        warn_of_passed_time(start_, options_.target, route, options_.warn);
        LogMonitor monitor(start_, directory_, options_.warn);
        NameTracker tracker(directory_, start_.redo());
        read(route.range, [&](std::span<const Record> records) {
            for (const Record& record : records) {
                tracker.follow(record);
                if (record.blocks.empty()) {
                    note_event(record, monitor);
                }
                reach_.last_record = record.lsn;
                reach_.end = record.end_lsn;
            }
            reach_.records += records.size();
        });
        if (!monitor.meets_known_limits(reach_.end)) {
            throw Error("the WAL ends at {}, but {}", reach_.end,
                        monitor.describe_shortfall(reach_.end));
        }
        return std::move(tracker).finish();
    }

    void note_event(const Record& record, LogMonitor& monitor) {
        if (ends_transaction(record)) {
            reach_.last_commit_time = TransactionEnd::decode(record).time;
        } else if (record.rmgr == RmgrId::xlog) {
            monitor.inspect(record);
        } else if (record.rmgr == RmgrId::database &&
                   database_change(record) == DatabaseChange::copy) {
            copies_.emplace_back(record.lsn, DatabaseCopy::decode(record));
        } else if (record.rmgr == RmgrId::database &&
                   database_change(record) == DatabaseChange::drop) {
            const auto drop = DatabaseDrop::decode(record);
            for (const Oid tablespace : drop.tablespaces) {
                drops_[{tablespace, drop.database}] = record.lsn;
            }
        }
    }

    NamedFile file_by_number(const NameHistory& names, const Locator& locator) const {
        const NamedFile* named = names.find(locator, reach_.end);
        return named != nullptr ? *named
                                : NamedFile{.locator = locator, .text = to_string(locator)};
    }

    NamedFile file_by_name(const NameHistory& names, const NamePattern& pattern) const {
        for (const std::string& problem : names.problems()) {
            options_.warn(problem);
        }
        NamedFile file = choose_relation(names, pattern, reach_.end, drops_);
        if (names.find(file.locator, reach_.end) == nullptr) {
            throw Error(
                "the catalogs cannot be followed up to the target; name the relation's "
                "files by number instead, like {}",
                file.locator);
        }
        return file;
    }

    /// Oldest first.
    std::vector<Residence> residences_of(Locator locator) const {
        std::vector<Residence> residences;
        for (std::size_t index = copies_.size(); index-- > 0;) {
            const auto& [lsn, copy] = copies_[index];
            if (copy.database == locator.database && copy.tablespace == locator.tablespace) {
                residences.push_back({locator, lsn});
                locator = {copy.source_tablespace, copy.source_database, locator.relation};
            }
        }
        residences.push_back({locator, start_.redo()});
        std::reverse(residences.begin(), residences.end());
        return residences;
    }

    /// A link that still leads to the primary's tablespace would give pages from the wrong time,
    /// so the rule is that for writing: it lies inside the data directory, or -T names it.
    std::string stored_folder(const Locator& locator) const {
        for (const TablespaceLocation& location : start_.tablespace_map) {
            if (location.tablespace == locator.tablespace) {
                const std::string place = directory_.writable_location(
                    location.path, fmt::format("tablespace {}", location.tablespace));
                return join_path(join_path(place, tablespace_version_name(directory_.version())),
                                 std::to_string(raw(locator.database)));
            }
        }
        directory_.writable_link_target(directory_.tablespace_link(locator.tablespace));
        return folder_of(directory_, locator);
    }

    void copy_stored_files(const DataDirectory& scratch, const Locator& locator) const {
        FileSystem& fs = directory_.fs();
        const std::string from = stored_folder(locator);
        const std::string to = folder_of(scratch, locator);
        make_directories(fs, to);
        if (!request_.block) {
            for (const RelationFileName name : list_files(fs, from, locator.relation)) {
                copy_file(fs, join_path(from, to_string(name)), join_path(to, to_string(name)));
            }
            fs.sync_directory(to);
            return;
        }
        const std::string name = to_string(RelationFileName{locator.relation});
        ForkFile stored(fs, join_path(from, name), false, Access::read_only);
        if (raw(*request_.block) < stored.block_count()) {
            PageBuffer buffer;
            stored.read(*request_.block, buffer.page());
            // Written as if without checksums, so that a wrong one stays wrong.
            ForkFile copy(fs, join_path(to, name), false, Access::read_write);
            copy.write(*request_.block, buffer.page());
            copy.sync();
        }
    }

    static void move_files(const DataDirectory& scratch, const Locator& old,
                           const Locator& locator) {
        FileSystem& fs = scratch.fs();
        const std::string from = folder_of(scratch, old);
        const std::string to = folder_of(scratch, locator);
        make_directories(fs, to);
        for (const RelationFileName name : list_files(fs, from, locator.relation)) {
            fs.rename(join_path(from, to_string(name)), join_path(to, to_string(name)));
        }
        fs.remove(from);
        fs.sync_directory(to);
    }

    void build(DataDirectory& scratch, const std::vector<Residence>& residences) {
        copy_stored_files(scratch, residences.front().locator);
        for (std::size_t index = 0; index < residences.size(); ++index) {
            const Residence& here = residences[index];
            const bool is_last = index + 1 == residences.size();
            RelationReplay replay(scratch, here.locator, request_.block,
                                  {options_.memory, options_.check_image, options_.warn});
            read({here.start, is_last ? reach_.last_record + 1 : residences[index + 1].start, true},
                 [&](std::span<const Record> records) {
                     replay.apply(records);
                     if (options_.progress && !records.empty()) {
                         options_.progress({start_.redo(),
                                            {records.back().lsn, records.back().end_lsn},
                                            reach_.end});
                     }
                 });
            if (const std::optional<MissingPage> missing = replay.finish()) {
                throw missing_page_error(*missing, directory_);
            }
            if (!is_last) {
                move_files(scratch, here.locator, residences[index + 1].locator);
            }
        }
    }

    void require_result(const DataDirectory& scratch, const NamedFile& chosen) const {
        ForkFile built(scratch, chosen.locator, Fork::main, Access::read_only);
        if (request_.block && raw(*request_.block) >= built.block_count()) {
            throw Error("at {}, {} has no block {} with any content", reach_.end, chosen.text,
                        *request_.block);
        }
        if (!built.exists()) {
            throw Error("at {}, {} has no files", reach_.end, chosen.text);
        }
        if (scratch.fs().exists(scratch.relation_path(chosen.locator, Fork::init))) {
            throw Error("{} is unlogged: its contents are not in the WAL", chosen.text);
        }
    }

    const DataDirectory& directory_;
    const RecoveryOptions& options_;
    const RebuildRequest& request_;
    WorkerPool pool_;
    WalSupply supply_;
    StartingPoint start_;
    Reach reach_;
    std::vector<std::pair<Lsn, DatabaseCopy>> copies_;
    DatabaseDrops drops_;
};

}  // namespace

RebuildSummary rebuild_relation(FileSystem& fs, const RecoveryOptions& options,
                                const RebuildRequest& request) {
    const DataDirectory directory(fs, options.data_directory, options.tablespaces);
    if (const std::optional<std::string> user = describe_directory_user(fs, directory.root())) {
        throw Error("{}", *user);
    }
    return Rebuild(directory, options, request).run();
}

}  // namespace walkit
