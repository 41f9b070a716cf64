// A cluster with no catalogs and one relation: enough for walkit's tools and pg_waldump, but not
// for a server.
#pragma once

#include "heapfile/base/version.h"
#include "heapfile/io/file_system.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

inline constexpr Locator scratch_relation{default_tablespace, Oid{5}, Oid{16384}};

/// The directory must be empty or missing.
void create_scratch_cluster(FileSystem& fs, const std::string& root, PgVersion version);

/// The scratch relation, with columns as in SQL: "a int not null, b char(10)". Throws UsageError.
TargetTable define_scratch_table(std::string_view columns, PgVersion version);

}  // namespace walkit
