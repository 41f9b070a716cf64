// What walload prints while it works and when it is done.
#pragma once

#include <chrono>

#include "libwal/load/load.h"

namespace walkit {

class LoadReport {
public:
    LoadReport() = default;
    LoadReport(const LoadReport&) = delete;
    LoadReport& operator=(const LoadReport&) = delete;
    ~LoadReport() { clear_progress(); }

    /// One line on standard error, rewritten a few times a second. Only for a terminal.
    void show_progress(const LoadSummary& so_far);
    /// `for_server` is false for a scratch cluster.
    void print_summary(const LoadSummary& summary, bool for_server, bool verbose);

private:
    using Clock = std::chrono::steady_clock;

    double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
    void clear_progress();

    Clock::time_point start_ = Clock::now();
    double progress_shown_at_ = 0;
};

}  // namespace walkit
