// The files of the relations that replay has named, few of them open at a time. Making and
// removing files is put off, so that it runs in parallel and a short-lived file is never made.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "heapfile/base/worker_pool.h"
#include "heapfile/cluster/fork_file.h"

namespace walkit {

/// `note` and the functions that return a Lease may be called from several threads; the others
/// only between spans of effects, when there is no Lease.
class RelationFiles {
    struct ForkEntry;

public:
    /// A fork in use. Other threads may meanwhile take its place among the open ones, and it then
    /// closes when the lease ends.
    class Lease {
    public:
        Lease(RelationFiles& files, ForkEntry& entry) : files_(files), entry_(entry) {}
        Lease(const Lease&) = delete;
        Lease& operator=(const Lease&) = delete;
        ~Lease();

        ForkFile* operator->() const { return entry_.file.get(); }

    private:
        RelationFiles& files_;
        ForkEntry& entry_;
    };

    explicit RelationFiles(const DataDirectory& directory);

    /// As in the server, naming a fork in a record is enough to make its file exist.
    void note(const Locator& locator, Fork fork);
    /// Notes the fork too.
    Lease use(const Locator& locator, Fork fork);
    /// For a fork that is to stay missing unless it is written.
    Lease inspect(const Locator& locator, Fork fork);

    void drop(const Locator& locator);
    void remove_dropped(WorkerPool& pool);
    /// Makes, replaces and removes all files that are due.
    void settle(WorkerPool& pool);
    /// Settles, then makes every file and directory that was used durable.
    void sync(WorkerPool& pool);
    void close_all();
    /// The relations named so far in a database, in every tablespace or in the one given.
    std::vector<Locator> relations_in(Oid database, std::optional<Oid> tablespace) const;
    /// Forgets what was due for a relation, whose directory the caller is about to remove.
    void forget(const Locator& locator) { relations_.erase(locator); }
    /// Directories must be looked for afresh.
    void forget_directories() { present_directories_.clear(); }

private:
    struct ForkEntry {
        std::unique_ptr<ForkFile> file;
        bool must_exist = false;
        bool known_to_exist = false;
        bool counted_as_open = false;
    };
    struct Relation {
        std::array<ForkEntry, fork_count> forks;
        bool has_dropped_files = false;
    };
    using DatabaseKey = std::pair<Oid, Oid>;

    Relation& revive(const Locator& locator);
    ForkFile& file_of(const Locator& locator, Fork fork, ForkEntry& entry) const;
    void require_directory(const Locator& locator);
    void remove_files(const Locator& locator) const;
    void close_oldest();

    const DataDirectory* directory_;
    std::size_t max_open_forks_;
    std::mutex mutex_;
    std::unordered_map<Locator, Relation, LocatorHash> relations_;
    std::deque<std::pair<Locator, Fork>> open_forks_;
    std::vector<Locator> dropped_;
    std::set<DatabaseKey> present_directories_;
    std::set<DatabaseKey> unsynced_directories_;
};

}  // namespace walkit
