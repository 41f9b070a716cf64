// What walload prints while it works and when it is done.
#pragma once

#include <chrono>

#include "heapfile/io/console.h"
#include "libwal/load/load.h"

namespace walkit {

class LoadReport {
public:
    LoadReport() = default;
    LoadReport(const LoadReport&) = delete;
    LoadReport& operator=(const LoadReport&) = delete;
    ~LoadReport() { clear_progress(); }

    /// On a terminal, one line is rewritten. Anywhere else, a line is added every few seconds.
    void show_progress(const LoadSummary& so_far);
    /// `for_server` is false for a scratch cluster.
    void print_summary(const LoadSummary& summary, bool for_server, bool verbose);

private:
    using Clock = std::chrono::steady_clock;

    double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
    void clear_progress();

    Clock::time_point start_ = Clock::now();
    bool is_on_terminal_ = stderr_is_terminal();
    std::optional<double> progress_shown_at_;
};

}  // namespace walkit
