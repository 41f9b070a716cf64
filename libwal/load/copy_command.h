// Runs one input through a table's writer, on all threads of a pool.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "libwal/load/input/input_source.h"
#include "libwal/load/input/reject_file.h"
#include "libwal/load/write/table_writer.h"

namespace walkit {

/// More threads than this would not stay within 128 MB.
inline constexpr std::size_t max_load_jobs = 24;

struct CopyCommand {
    InputSource source;
    CopyFormat format;
    bool freeze = false;
    RejectFile* rejects = nullptr;  ///< Without it, a bad row stops the load.
};

/// Each thread takes a chunk of the input from reading to writing, in buffers of its own.
/// Adds to the summary. Throws DataError for the first bad row.
void run_copy_command(CopyCommand command, const InputRules& rules, TableWriter& writer,
                      WorkerPool& pool, const std::function<void(const LoadSummary&)>& progress,
                      LoadSummary& summary);

}  // namespace walkit
