// Loads the data of a pg_dump archive or script into tables that exist.
#pragma once

#include "libwal/load/load.h"

namespace walkit {

struct DumpChoice {
    std::string path;  ///< "-" is standard input.
    /// As typed; all if empty. A partitioned table brings its partitions, and any its sequences.
    std::vector<std::string> tables;
    bool freezes_empty_tables = true;
};

/// As load_rows. Of `options`, those about a table and its inputs do not count.
LoadSummary load_dump(FileSystem& fs, LoadOptions options, const DumpChoice& choice);

}  // namespace walkit
