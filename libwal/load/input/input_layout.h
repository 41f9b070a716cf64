// Matches an input's fields with the table's columns, and explains why they may not match.
#pragma once

#include "libwal/load/input/chunk_reader.h"
#include "libwal/load/input/row_splitter.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

struct InputLayout {
    /// The column for each field to load. A header that names the columns in another order decides.
    std::vector<std::size_t> columns;
    /// Without --header: the first row consists of the columns' names.
    bool starts_with_names = false;
    /// With --header: it has none of the columns' names.
    bool header_names_nothing = false;
    /// With --header: rows above it were skipped.
    bool has_title = false;
    /// Every field of the first row is quoted.
    bool quotes_everything = false;
    /// About options and names that may be mistakes.
    std::vector<std::string> warnings;
};

/// Settles the reader's format: the separator that a header shows, and which fields are loaded.
/// Throws DataError, naming the file and the line, for a header that contradicts the table.
InputLayout read_input_layout(ChunkReader& reader, const TargetTable& table,
                              const TextEncoding& encoding);

}  // namespace walkit
