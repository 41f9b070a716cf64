// What a comparison or a check found, ready to be printed in any form.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "heapfile/base/types.h"

namespace walkit {

enum class Problem : std::uint8_t {
    differs,
    missing_file,
    damaged_file,
    damaged_page,
    wrong_hint,
    lsn_beyond_wal,
    lost_page,
    damaged_row,
    broken_chain,
    xid_out_of_range,
    broken_toast,
    damaged_index,
    index_mismatch,
    duplicate_key,
    damaged_catalog,
    visible_without_flag,
    frozen_without_visible,
    tuple_not_visible,
    tuple_not_frozen,
    bits_beyond_heap,
};

/// Whether clearing visibility bits puts it right.
constexpr bool is_repairable(Problem problem) {
    return problem >= Problem::visible_without_flag;
}
/// The name in JSON.
std::string_view problem_name(Problem problem);

/// A WAL record that explains a finding.
struct Blame {
    enum class Role : std::uint8_t { should_have_cleared, last_changed };
    enum class Outcome : std::uint8_t { unknown, committed, aborted };

    Role role{};
    std::string type;  ///< "Heap/DELETE".
    Lsn lsn{};
    Xid xid{};
    Outcome outcome = Outcome::unknown;
    Timestamp end_time{};  ///< When the transaction committed or aborted.
};

/// A row that a finding is about: all its columns in a comparison, and its key in a check.
struct ShownRow {
    struct Value {
        std::string column;
        std::optional<std::string> text;  ///< Nothing for NULL.
    };

    std::string label = "row";  ///< "deleted in B".
    std::vector<Value> values;
};

struct Finding {
    Problem problem{};
    Fork fork = Fork::main;
    std::optional<BlockNumber> block;  ///< In `fork`.
    /// For a finding in the visibility map: the block that the bits stand for.
    std::optional<BlockNumber> heap_block;
    OffsetNumber item = 0;
    std::string field;  ///< With `a` and `b`: a difference. Otherwise `detail` says it all.
    std::string a;
    std::string b;
    std::string detail;
    /// The visibility map bits that the finding is about.
    std::uint8_t map_bits = 0;
    bool repaired = false;
    std::optional<Blame> blame;
    /// For a finding about a run of blocks, from `block` on.
    std::optional<BlockNumber> last_block;
    /// The rows that are hit: how many are known to be, and the first few.
    std::uint64_t row_count = 0;
    std::vector<ShownRow> rows;

    /// The block of the main fork that is concerned, if there is one.
    std::optional<BlockNumber> main_block() const {
        return fork == Fork::main ? block : heap_block;
    }
};

/// "block 7, item 3, xmax"; empty for a finding about a whole relation.
std::string place_of(const Finding& finding);
/// "block 7, item 3, xmax: 0 / 741".
std::string to_string(const Finding& finding);
/// "should have been cleared by Heap/DELETE at 0/3000128, xid 741, committed ...".
std::string to_string(const Blame& blame);

/// "deleted in B: id=7, name='Ann', note=NULL".
std::string to_string(const ShownRow& row);

/// In rising order of concern.
enum class BlockState : std::uint8_t {
    plain,
    visible,
    frozen,
    wrong_bits,  ///< All that is wrong with it is repairable.
    differing,
    damaged,
    missing,  ///< With its file.
};

/// The findings in one part of the work: all are counted, and the first few are kept.
struct Findings {
    std::size_t quota = SIZE_MAX;
    std::vector<Finding> listed;
    std::uint64_t count = 0;
    /// Blocks of the main fork that have findings, with repeats and in no order.
    std::vector<std::pair<BlockNumber, BlockState>> blocks;

    void add(Finding finding);
    void absorb(Findings&& later);
    /// How many more would be listed.
    std::size_t room() const { return quota > listed.size() ? quota - listed.size() : 0; }
    /// Sorts `blocks` and leaves each there once, with its worst state.
    void settle_blocks();
};

/// A relation, or a part of the cluster such as pg_xact.
struct Subject {
    std::string name;  ///< "db.public.t", or the path if no catalog names it.
    std::string path;  ///< Relative to the data directory.
    std::optional<Locator> locator;
    std::uint32_t block_count = 0;  ///< Of the main fork.
    Findings findings;
    /// One for each block, if a map was asked for.
    std::vector<BlockState> states;
    bool is_missing = false;  ///< Its main fork, on either side.
};

struct FindingReport {
    enum class Mode : std::uint8_t { compare, check, repair };

    Mode mode{};
    std::vector<std::string> inputs;
    /// What the reader must know before the findings, such as that the positions differ.
    std::vector<std::string> notes;
    std::vector<Subject> subjects;  ///< All that were looked at, with findings or without.
    std::uint64_t pages_read = 0;   ///< For a comparison: pairs of pages.
    std::uint64_t repaired = 0;     ///< How many of the findings have been put right.
    /// What was out of reach, each with its reason.
    std::vector<std::string> unchecked;
    /// Whether a check held catalogs, tables and indexes against each other.
    bool is_complete = false;
    std::uint64_t rows_read = 0;        ///< The live rows that a complete check has read.
    std::uint64_t masked_map_bits = 0;  ///< Those that differ, and that a mask has hidden.

    std::uint64_t finding_count() const;
    /// Drops listed findings, from the longest lists first, until `limit` are left, and lowers
    /// the subjects' quotas to match.
    void share_out(std::size_t limit);
    /// "3 differences in 2 relations; 1290 pages compared".
    std::string verdict() const;
};

/// How much of what is found is kept.
struct ReportOptions {
    std::size_t limit = SIZE_MAX;  ///< On the findings listed, over all subjects.
    bool with_states = false;
    /// Names, paths or relfilenodes of the relations to look at; all if empty.
    std::vector<std::string> relations;

    // These are for checks.
    /// Judges each page by itself, and no relation against another.
    bool quick = false;
    /// The directory is the result of a replay, and its pg_control has the counters of the end.
    bool is_recovered = false;
    std::uint64_t memory = 1 << 30;
    /// If set, only the relations that it takes are read, each with its table and indexes.
    std::function<bool(const Locator&)> takes;

    /// How many rows a finding shows.
    std::size_t row_limit() const { return limit == SIZE_MAX ? SIZE_MAX : 5; }
};

}  // namespace walkit
