// What walload prints while it works and when it is done.
#pragma once

#include <chrono>

#include "libwal/load/load.h"
#include "tools/common/messages.h"

namespace walkit {

class LoadReport {
public:
    void show_progress(const LoadSummary& so_far);
    /// `for_server` is false for a scratch cluster.
    void print_summary(const LoadSummary& summary, bool for_server, bool verbose);

private:
    using Clock = std::chrono::steady_clock;

    double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

    Clock::time_point start_ = Clock::now();
    ProgressLine progress_;
};

}  // namespace walkit
