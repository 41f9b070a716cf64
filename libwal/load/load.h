// Loads rows into a stopped cluster, in one transaction, with the WAL that replays them.
#pragma once

#include <functional>

#include "heapfile/base/types.h"
#include "heapfile/io/file_system.h"
#include "heapfile/types/input_rules.h"
#include "libwal/load/input/copy_format.h"

namespace walkit {

/// One COPY command.
struct LoadInput {
    std::string path;  ///< "-" is standard input. The file may be compressed.
    bool freeze = false;
};

enum class RowLogging : std::uint8_t {
    batched,     ///< A MULTI_INSERT for each page and batch, as COPY logs.
    single_row,  ///< An INSERT for each row.
    none,        ///< Only at wal_level=minimal.
};

struct LoadSummary {
    std::uint64_t rows = 0;
    std::uint64_t rejected_rows = 0;
    std::uint64_t input_bytes = 0;  ///< Decompressed, in the database's encoding.
    std::uint64_t pages = 0;        ///< Of the tables themselves.
    std::uint64_t toast_pages = 0;
    std::uint64_t indexes = 0;  ///< How many were built.
    std::uint64_t index_pages = 0;
    std::uint64_t map_updates = 0;  ///< How often a visibility map was touched.
    Lsn wal_start{};
    Lsn wal_end{};
    std::vector<std::string> tables;    ///< As SQL would name them.
    std::vector<std::string> warnings;  ///< Input that loaded as COPY would, but may be a mistake.
    /// The triggers and constraints that were not applied: `the trigger "audit" of public.t`.
    std::vector<std::string> skipped;
    /// SQL commands that finish the load once the server is up.
    std::vector<std::string> follow_up;
};

struct LoadOptions {
    std::string data_directory;

    std::string database;  ///< May be left out if only one has such a table.
    /// "table" or "schema.table", as in SQL. Without one, the rows go to the
    /// relation of a scratch cluster.
    std::string table;
    /// The columns that the input has, as in SQL: "a, b", or empty for all. For a scratch cluster,
    /// with their types: "a int, b text".
    std::string columns;
    std::vector<LoadInput> inputs;
    /// In place of a table and inputs: fill pgbench's tables at this scale.
    std::optional<std::uint32_t> pgbench_scale;

    CopyOptions copy;
    /// The file in which bad rows are set aside. Without one, the first of them stops the load.
    std::string rejects;
    std::string encoding;   ///< Of the input; empty for the database's.
    std::string time_zone;  ///< For timestamptz values that name none.
    DateOrder date_order = DateOrder::unknown;

    /// Skip triggers, and the constraints that cannot be evaluated, in place of refusing.
    bool trust = false;
    bool skip_foreign_keys = false;
    /// The rows are a server's own. This implies those two, and skips NOT VALID constraints too.
    bool from_dump = false;
    /// Mark the indexes that only the server can build as invalid, in place of refusing.
    bool defer_indexes = false;
    /// For sorting keys and checking foreign keys.
    std::uint64_t memory = 256 << 20;

    RowLogging logging = RowLogging::batched;
    std::size_t jobs = 1;
    /// Called often, from any thread but never from two at once, with the counts so far.
    std::function<void(const LoadSummary&)> progress;
};

/// Throws Error and leaves the cluster as it was, unless the message says that the server must
/// finish the load. After a kill or a power cut the server shows all the rows or none.
LoadSummary load_rows(FileSystem& fs, const LoadOptions& options);

}  // namespace walkit
