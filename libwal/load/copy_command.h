// Runs one input through its tables' writers, on all threads of a pool.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "libwal/load/input/input_source.h"
#include "libwal/load/input/reject_file.h"
#include "libwal/load/table_load.h"
#include "libwal/load/target/destination.h"
#include "libwal/load/write/sequence_counter.h"

namespace walkit {

/// More threads than this would not stay within 128 MB.
inline constexpr std::size_t max_load_jobs = 24;

struct CopyCommand {
    InputSource source;
    CopyFormat format;
    bool freeze = false;
    RejectFile* rejects = nullptr;  ///< Without it, a bad row stops the load.
};

/// Where a command's rows go.
struct CopyTarget {
    const Destination& destination;
    std::span<TableLoad* const> leaves;  ///< In the destination's order.
    const InputRules& rules;
    LoadTransaction& transaction;
    /// Both are null in a scratch cluster.
    KeyStores* stores;
    SequenceCounters* sequences;
};

/// Each thread takes a chunk of the input from reading to writing, in buffers of its own.
/// Adds to the summary. Throws DataError for the first bad row.
void run_copy_command(CopyCommand command, const CopyTarget& target, WorkerPool& pool,
                      const std::function<void(const LoadSummary&)>& progress,
                      LoadSummary& summary);

}  // namespace walkit
