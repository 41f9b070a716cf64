// Finds the table to load in the catalogs.
#pragma once

#include "heapfile/catalog/catalog.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

struct TableRequest {
    std::string_view database;  ///< Empty for any.
    std::string_view table;
    std::string_view columns;  ///< Empty for all.
    ToastCompression default_compression{};
};

/// Throws Error, naming the reason and the way round, for a table that walload cannot fill.
TargetTable look_up_table(const DataDirectory& directory, const Catalog& catalog,
                          const TableRequest& request);

}  // namespace walkit
