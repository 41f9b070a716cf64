// walreplay --prove: its options, and its verdict as text, JSON and metrics.
#pragma once

#include "libwal/recovery/recovery.h"
#include "tools/common/command_line.h"

namespace walkit {

inline constexpr Option prove_option{"prove", 0, "",
                                     "write nothing; verify, replay and check, for one verdict"};
inline constexpr Option max_age_option{"max-age", 0, "AGE",
                                       "with --prove, fail if the last commit is older, as 1h"};
inline constexpr Option metrics_option{"metrics", 0, "FILE",
                                       "with --prove, write the verdict there for Prometheus"};

/// Throws UsageError for an option that needs --prove, without it.
void refuse_proof_options(const CommandLine& line);

ExitStatus run_proof(const CommandLine& line, FileSystem& fs, RecoveryOptions recovery);

}  // namespace walkit
