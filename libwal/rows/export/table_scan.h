// Reads a table's pages on all workers, and writes its rows in the order of the pages.
#pragma once

#include "heapfile/io/spill_space.h"
#include "libwal/rows/export/export_plan.h"
#include "libwal/rows/shortfalls.h"

namespace walkit {

struct ScanSetting {
    const DataDirectory& directory;
    FileSystem& files;  ///< That of the tables' paths.
    const ExportRequest& request;
    WorkerPool& pool;
    SpillSpace& space;
    Shortfalls& shortfalls;
    /// A logged page with a later LSN is of another time.
    Lsn end = Lsn::max;
    /// Whether the WAL was replayed, so that a transaction without an end did not commit.
    bool knows_outcomes = true;
    /// Why redo gave pages up.
    const std::map<PageId, std::string>* lost_pages = nullptr;
};

/// Writes the header too, if the request asks for one. Returns the number of rows. Unless the
/// request is for salvage, the first thing that cannot be read throws DataError.
std::uint64_t scan_table(const ExportTable& table, const ScanSetting& setting,
                         const std::function<void(std::string_view)>& write);

}  // namespace walkit
