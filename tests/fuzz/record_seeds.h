// Makes inputs for fuzz_record out of real WAL.
#pragma once

#include "heapfile/io/file_system.h"

namespace walkit {

/// Redoes `wal` on `data_directory` in memory. For the first record of each shape, writes a file
/// into `folder` with the record and the pages as they were before it.
void write_record_seeds(FileSystem& fs, const std::string& data_directory, const std::string& wal,
                        const std::string& folder);

}  // namespace walkit
