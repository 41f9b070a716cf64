// Reads the data in what pg_dump wrote: an archive of any format, or a script with COPY commands.
// It reads from front to back, so a script or a custom archive may come through a pipe. Damage and
// unknown formats throw DataError.
#pragma once

#include "libwal/load/input/input_source.h"

namespace walkit {

struct DumpedName {
    std::string schema;
    std::string name;
};

struct DumpedTable {
    DumpedName name;
    std::vector<std::string> columns;  ///< Empty for all.
};

struct DumpedSequence {
    DumpedName name;
    std::int64_t last_value = 0;
    bool is_called = false;
};

/// The data that is not rows of tables.
struct DumpExtras {
    std::vector<DumpedSequence> sequences;
    std::vector<DumpedName> materialized_views;  ///< In an order in which they can be refreshed.
    bool has_large_objects = false;
};

/// Names and rows come in the encoding that open_pg_dump was given.
class PgDump {
public:
    PgDump() = default;
    PgDump(const PgDump&) = delete;
    PgDump& operator=(const PgDump&) = delete;
    virtual ~PgDump() = default;

    /// What next_table will give, in some order. A script has no such list, and gives none.
    virtual std::vector<DumpedTable> listed_tables() const = 0;
    virtual std::optional<DumpedTable> next_table() = 0;
    /// The rows of that table in COPY's text format, to be read to their end before the next one.
    virtual InputSource open_rows() = 0;
    /// Whole once next_table has given nothing.
    virtual const DumpExtras& extras() const = 0;
    /// A shell command that restores the large objects alone.
    virtual std::string large_object_command(std::string_view database) const = 0;
};

/// "-" is standard input.
std::unique_ptr<PgDump> open_pg_dump(FileSystem& fs, const std::string& path,
                                     const TextEncoding& encoding);

}  // namespace walkit
