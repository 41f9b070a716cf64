// What the loader must know of the table that it fills.
#pragma once

#include "heapfile/catalog/catalog.h"
#include "heapfile/heap/toast.h"
#include "heapfile/types/text_encoding.h"

namespace walkit {

struct TargetColumn {
    std::string name;
    ColumnType type;
    Attribute attribute;
    bool not_null = false;
};

struct ToastTable {
    const Relation* heap = nullptr;
    const Relation* index = nullptr;
};

struct TargetTable {
    std::string name;                    ///< As SQL would name it.
    const Relation* relation = nullptr;  ///< Null in a scratch cluster.
    Locator locator;
    /// All of them. Those that the input lacks, such as dropped ones, become NULL.
    std::vector<TargetColumn> columns;
    /// The column for each field of a row.
    std::vector<std::size_t> input_columns;
    /// Whether the user gave that order.
    bool columns_listed = false;
    std::size_t fillfactor = 100;
    std::size_t toast_target = toast_threshold;
    std::optional<ToastTable> toast;
    /// What pg_class says; the rows are negative if never counted.
    std::uint32_t recorded_pages = 0;
    double recorded_rows = -1;
    bool is_unlogged = false;
    TextEncoding encoding = utf8_encoding;  ///< The database's.
};

}  // namespace walkit
