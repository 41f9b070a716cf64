#include "libwal/redo/work_queues.h"

namespace walkit {

void WorkQueues::run(WorkerPool& pool, const Work& work) {
    for (Queue& queue : queues_) {
        queue.next = 0;
        queue.awaits.store(queue.jobs.empty() ? unavailable : queue.jobs.front().preferred_worker,
                           std::memory_order_relaxed);
    }
    // A worker that finds nothing may leave: each unfinished queue then has a worker of its own.
    pool.run(pool.size(), [&](std::size_t /*task*/, std::size_t worker) {
        while (const std::optional<std::size_t> index = claim(worker)) {
            serve(*index, worker, work);
        }
    });
    std::exception_ptr failure;
    std::size_t failed_job = SIZE_MAX;
    for (Queue& queue : queues_) {
        if (queue.failure && queue.jobs[queue.next].number < failed_job) {
            failure = queue.failure;
            failed_job = queue.jobs[queue.next].number;
        }
        queue.failure = nullptr;
        queue.jobs.clear();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

std::optional<std::size_t> WorkQueues::claim(std::size_t worker) {
    const auto take = [&](std::size_t index, bool only_own) {
        const std::size_t awaited = queues_[index].awaits.load(std::memory_order_relaxed);
        return (only_own ? awaited == worker : awaited != unavailable) &&
               queues_[index].awaits.exchange(unavailable) != unavailable;
    };
    for (std::size_t index = 0; index < queues_.size(); ++index) {
        if (take(index, true)) {
            return index;
        }
    }
    for (std::size_t index = queues_.size(); index-- > 0;) {
        if (take(index, false)) {
            return index;
        }
    }
    return std::nullopt;
}

void WorkQueues::serve(std::size_t index, std::size_t worker, const Work& work) {
    Queue& queue = queues_[index];
    try {
        do {
            work(index, queue.jobs[queue.next].number, worker);
            if (++queue.next == queue.jobs.size()) {
                return;
            }
        } while (queue.jobs[queue.next].preferred_worker == worker);
        queue.awaits = queue.jobs[queue.next].preferred_worker;
    } catch (...) {
        queue.failure = std::current_exception();
    }
}

}  // namespace walkit
