// Reads one relation's files, and finds what each page shows by itself and against its map.
#pragma once

#include <set>

#include "heapfile/catalog/catalog.h"
#include "heapfile/check/online/passes.h"
#include "heapfile/check/page_check.h"
#include "heapfile/inspect/survey.h"

namespace walkit {

/// What holds for a whole check.
struct CheckSetting {
    const DataDirectory* cluster;
    const ReportOptions* options;
    std::optional<Lsn> wal_end;
    /// Where recovery would start, if the cluster needs it. Later pages may be torn.
    std::optional<Lsn> redo;
    bool is_consistent = false;   ///< All its files stand at one LSN.
    bool knows_counters = false;  ///< pg_control has the next xid and multixact of that LSN.
    bool is_complete = false;
    OnlinePasses* passes = nullptr;  ///< Null unless a server is running.

    /// After anything but a primary's clean stop, the server throws their pages away.
    bool keeps_unlogged() const { return cluster->control().status == ClusterStatus::shut_down; }
};

struct CheckWorker {
    explicit CheckWorker(const CheckSetting& setting)
        : claims(*setting.cluster, setting.is_consistent, setting.knows_counters) {}

    TupleClaims claims;
    BlockSpanReader reader;
    PageBuffer map;
    std::optional<BlockNumber> map_block;  ///< Which page of the visibility map that is.
};

/// The threads that work on one relation: all there are, or the one that has it as a task.
struct CheckCrew {
    WorkerPool* pool;
    std::span<const std::unique_ptr<CheckWorker>> workers;
};

/// The pages of a relation that findings point at. Where a table and its only index disagree, both
/// have some.
struct Harm {
    std::array<bool, fork_count> whole_forks{};
    std::set<BlockNumber> main_blocks;

    bool empty() const { return main_blocks.empty() && whole_forks == decltype(whole_forks){}; }
};

/// The pages of a relation that raise one kind of doubt about one status file.
struct DoubtingPages {
    std::uint64_t count = 0;
    BlockNumber first = BlockNumber::invalid;
    StatusDoubt doubt{};  ///< Of the first.
};

struct LatePage {
    Fork fork;
    BlockNumber block;
    Lsn lsn;

    Finding finding(Lsn wal_end) const;
    friend auto operator<=>(const LatePage&, const LatePage&) = default;
};

/// What a check has learnt of one relation.
struct CheckedRelation {
    CheckedRelation(const Locator& where, const StoredRelation& files, const Relation* described);

    const StoredRelation* stored;
    const Relation* relation;  ///< Null if the catalogs were not asked, or do not name it.
    Subject subject;
    RelationPasses* passes = nullptr;  ///< Null unless a server is running.
    /// Only checksums and headers count, as for a file that nothing uses.
    bool is_abandoned = false;

    std::uint64_t pages_read = 0;
    std::uint64_t rows_read = 0;
    std::uint64_t torn_pages = 0;
    Harm harm;
    std::map<BlockNumber, WrongBits> wrong_bits;
    std::map<std::pair<StatusDoubt::Kind, std::uint32_t>, DoubtingPages> doubts;
    std::vector<std::string> unchecked;

    // A complete check judges these once it has seen more.
    std::vector<LatePage> late_pages;
    /// Of a heap, each with its bits in the map.
    std::map<BlockNumber, std::uint8_t> zero_pages;
    bool is_cut_off = false;
    /// Nothing would show if this table had lost its last pages.
    bool has_unproved_end = false;

    const StoredFork& fork(Fork which) const { return (*stored)[which]; }
    /// Adds a finding that makes the whole fork suspect.
    void add_fork_finding(Finding finding);
    /// After the last finding: puts them in the order of the pages, and completes `harm`.
    void settle();
};

/// Gets each sound page of a table, and returns false if it has found it wrong.
using HeapPageVisitor =
    std::function<bool(PageView, const PageFindings&, bool is_late, std::size_t worker)>;

void scan_fork(const CheckSetting& setting, const CheckCrew& crew, CheckedRelation& checked,
               Fork fork, const HeapPageVisitor& visit = {});
/// Leaves out those whose pages recovery throws away.
void scan_all_forks(const CheckSetting& setting, const CheckCrew& crew, CheckedRelation& checked);

/// The blocks that a server can reach.
std::uint32_t reachable_blocks(const StoredFork& fork);

}  // namespace walkit
