// Lets threads that work on numbered chunks do certain steps in the order of those numbers.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>

#include "heapfile/base/worker_pool.h"

namespace walkit {

/// `Step` is an enumeration of at most three steps.
template <class Step>
class Turns {
public:
    /// Waits until all earlier chunks have passed the step. False if one of them has failed.
    [[nodiscard]] bool wait(Step step, std::uint64_t chunk) {
        wait_briefly([&] { return next_[index(step)] == chunk; });
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return next_[index(step)] == chunk || failed_chunk_ < chunk; });
        return failed_chunk_ > chunk;
    }

    void pass(Step step) {
        {
            const std::scoped_lock lock(mutex_);
            ++next_[index(step)];
        }
        changed_.notify_all();
    }

    /// Stops the later chunks. Earlier ones go on, so the first fault in the input is reported.
    void fail(std::uint64_t chunk, const std::exception_ptr& failure) {
        {
            const std::scoped_lock lock(mutex_);
            if (chunk < failed_chunk_) {
                failed_chunk_ = chunk;
                failure_ = failure;
            }
        }
        changed_.notify_all();
    }

    /// For when all threads have ended.
    void rethrow_failure() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

private:
    static std::size_t index(Step step) { return static_cast<std::size_t>(step); }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::array<std::atomic<std::uint64_t>, 3> next_{};
    std::uint64_t failed_chunk_ = UINT64_MAX;
    std::exception_ptr failure_;
};

}  // namespace walkit
