// One run of a long job: its files, its handlers, and how it ends.
#pragma once

#include <mutex>

#include "libwal/api/boundary.h"
#include "libwal/recovery/recovery.h"

namespace wal {

struct RunSettings {
    std::size_t jobs = 0;
    std::uint64_t memory = walkit::RecoveryOptions().memory;
    bool sync = true;
    MessageHandler on_warning;
    MessageHandler on_shortfall;
    ProgressHandler on_progress;

    std::size_t threads() const;
};

/// Any threads may use it at once.
class Call {
public:
    /// A job that only reads can be ended at any read. One that writes is ended only where it
    /// reports progress, which is where an interrupt would end it.
    enum class Access : std::uint8_t { reads, writes };

    /// Throws UsageError for settings that cannot be met. It borrows them.
    Call(const RunSettings& settings, Access access);

    walkit::FileSystem& fs() const { return watched_ ? *watched_ : *with_buckets_; }

    /// Once a handler has ended the job, that is what this throws, even if the work took
    /// it for something else or ran on to a result.
    void run(const std::function<void()>& work);

    /// `options` with this call's settings and handlers.
    walkit::RecoveryOptions prepare(walkit::RecoveryOptions options,
                                    const std::vector<std::string>& mappings);
    /// Has a replay with these options report its progress.
    void report_replay(walkit::RecoveryOptions& options);

    /// Until the first report, progress is the count of the bytes read. This gives that a total.
    void expect_reads(std::uint64_t bytes);
    void report(const Progress& progress);
    void warn(std::string_view text);
    void note_shortfall(std::string_view text);

    /// Runs the caller's own code, which must not read through `fs`.
    template <class Handler>
    void hand_over(const Handler& handler) {
        const std::scoped_lock lock(mutex_);
        if (!ending_) {
            try {
                handler();
                return;
            } catch (...) {
                ending_ = std::current_exception();
            }
        }
        // No code below catches this as one of its own errors.
        throw Cancelled("a handler ended the call");
    }

private:
    void note_read(std::uint64_t bytes);
    void tell_progress();

    const RunSettings* settings_;
    std::mutex mutex_;
    std::exception_ptr ending_;
    Progress progress_;
    bool counts_reads_ = true;
    std::chrono::steady_clock::time_point next_report_;
    std::unique_ptr<walkit::FileSystem> local_;
    std::unique_ptr<walkit::FileSystem> with_buckets_;
    std::unique_ptr<walkit::FileSystem> watched_;
};

}  // namespace wal
