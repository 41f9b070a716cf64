// The SQL around a table's rows: a script for psql that creates the table and fills it.
#pragma once

#include "libwal/rows/export/export_plan.h"

namespace walkit {

struct TableScript {
    std::string head;  ///< Up to the COPY command.
    std::string tail;  ///< From the end of its data.
};

/// `moment` says of when the rows are: "as of 0/3000128".
TableScript make_table_script(const ExportTable& table, const ExportRequest& request,
                              PgVersion version, std::string_view moment);

}  // namespace walkit
