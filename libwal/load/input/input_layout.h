// Matches an input's fields with the table's columns, and explains why they may not match.
#pragma once

#include "libwal/load/input/chunk_reader.h"
#include "libwal/load/input/row_splitter.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

struct InputLayout {
    /// The column for each field. A header that names the columns in another order decides it.
    std::vector<std::size_t> columns;
    /// Without --header: the first row consists of the columns' names.
    bool starts_with_names = false;
    /// With --header: it has none of the columns' names.
    bool header_names_nothing = false;
    /// With --header: rows above it were skipped.
    bool has_title = false;
    /// Every field of the first row is quoted.
    bool quotes_everything = false;
};

/// Throws DataError, naming the file and the line, for a header that contradicts the table.
InputLayout read_input_layout(ChunkReader& reader, const TargetTable& table,
                              const TextEncoding& encoding);

/// Why a row has not `expected` fields, with the option to set if the row suggests one.
std::string explain_field_count(std::span<const Field> fields, std::size_t expected,
                                const CopyFormat& format);

/// In double quotes and, if long, cut short.
std::string quote_value(std::string_view value);

}  // namespace walkit
