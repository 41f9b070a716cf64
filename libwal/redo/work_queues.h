// Shares out work that must keep an order, so that each job runs where its input is cached.
//
// A plan is several times the size of its WAL. Where two cores share no cache, as on two sockets or
// two dies, moving it from one to the other takes as long as making and applying it.
#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <vector>

#include "heapfile/base/worker_pool.h"

namespace walkit {

class WorkQueues {
public:
    using Work = std::function<void(std::size_t queue, std::size_t job, std::size_t worker)>;

    explicit WorkQueues(std::size_t count) : queues_(count) {}

    /// A queue's jobs run one after another, in the order in which they were added.
    void add(std::size_t queue, std::size_t job, std::size_t preferred_worker) {
        queues_[queue].jobs.push_back({job, preferred_worker});
    }

    /// Runs and removes all jobs. A worker takes its own from the first queue on, and then those of
    /// others from the last queue back. A job that throws ends only its queue, so that the
    /// exception that is rethrown is always that of the lowest job.
    void run(WorkerPool& pool, const Work& work);

private:
    struct Job {
        std::size_t number;
        std::size_t preferred_worker;
    };
    static constexpr std::size_t unavailable = SIZE_MAX;
    struct alignas(64) Queue {
        /// The preferred worker of the next job, unless one is running or none is left.
        std::atomic<std::size_t> awaits = unavailable;
        std::size_t next = 0;
        std::vector<Job> jobs;
        std::exception_ptr failure;
    };

    std::optional<std::size_t> claim(std::size_t worker);
    void serve(std::size_t index, std::size_t worker, const Work& work);

    std::vector<Queue> queues_;
};

}  // namespace walkit
