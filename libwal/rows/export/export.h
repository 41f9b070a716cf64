// Writes the rows that tables had at a recovery target. The source is only read.
#pragma once

#include "libwal/rows/export/export_request.h"
#include "libwal/rows/shortfalls.h"

namespace walkit {

struct TableOutcome {
    std::string table;
    std::string path;  ///< Of its file, if it went to one.
    std::uint64_t rows = 0;
    /// Only with an output folder, where the other tables go on. Otherwise it is thrown.
    std::optional<std::string> failure;
    bool is_damaged = false;  ///< Whether the failure is damage.
};
using OutcomeSink = std::function<void(const TableOutcome&)>;

/// Returns where replay stopped; nothing if salvage had to do without the WAL. Throws DataError for
/// damage and Error for other trouble.
std::optional<Reach> export_tables(FileSystem& fs, const RecoveryOptions& options,
                                   const ExportRequest& request, Shortfalls& shortfalls,
                                   const OutcomeSink& on_table);

/// The rows of a relation file that has no cluster around it. The request gives their types.
void export_bare_file(FileSystem& fs, const std::string& path,
                      const std::optional<std::string>& toast_path, const RecoveryOptions& options,
                      const ExportRequest& request, Shortfalls& shortfalls);

struct ListedTable {
    QualifiedName name;
    std::string_view kind;  ///< "table", "unlogged table", "partitioned table" and so on.
    /// Of its rows and its TOAST table, partitions included. Nothing for an unlogged table whose
    /// rows are not known.
    std::optional<std::uint64_t> bytes;
    std::optional<std::string> file;  ///< As pg_relation_filepath gives it.
};

/// The tables and materialized views of the request's database, or of all, by name.
std::vector<ListedTable> list_tables(FileSystem& fs, const RecoveryOptions& options,
                                     const ExportRequest& request, Shortfalls& shortfalls);

}  // namespace walkit
