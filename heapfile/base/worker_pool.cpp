#include "heapfile/base/worker_pool.h"

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "heapfile/base/resource_limits.h"

namespace walkit {

std::size_t available_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

struct WorkerPool::Shared {
    Shared() = default;
    Shared(const Shared&) = delete;
    Shared& operator=(const Shared&) = delete;
    ~Shared() {
        {
            const std::lock_guard lock(mutex);
            closing = true;
        }
        changed.notify_all();
        for (std::thread& thread : threads) {
            thread.join();
        }
    }

    /// Runs tasks until none is left to start.
    void work(std::unique_lock<std::mutex>& lock, std::size_t worker) {
        while (next < count) {
            const std::size_t mine = next++;
            ++running;
            lock.unlock();
            std::exception_ptr thrown;
            try {
                (*task)(mine, worker);
            } catch (...) {
                thrown = std::current_exception();
            }
            lock.lock();
            if (thrown && (!failure || mine < failed_task)) {
                failure = thrown;
                failed_task = mine;
                next = count;
            }
            if (--running == 0 && next == count) {
                announce();
            }
        }
    }

    void announce() {
        ++changes;
        changed.notify_all();
    }

    void await_change(std::unique_lock<std::mutex>& lock) {
        const std::uint64_t seen = changes;
        lock.unlock();
        wait_briefly([&] { return changes != seen; });
        lock.lock();
        changed.wait(lock, [&] { return changes != seen || closing; });
    }

    void serve(std::size_t worker) {
        std::unique_lock lock(mutex);
        while (!closing) {
            work(lock, worker);
            await_change(lock);
        }
    }

    std::mutex mutex;
    std::condition_variable changed;
    std::atomic<std::uint64_t> changes = 0;
    const Task* task = nullptr;
    std::size_t count = 0;
    std::size_t next = 0;
    std::size_t running = 0;
    std::exception_ptr failure;
    std::size_t failed_task = 0;
    bool closing = false;
    std::vector<std::thread> threads;
};

WorkerPool::WorkerPool(std::size_t workers) : shared_(std::make_unique<Shared>()) {
    for (std::size_t worker = 1; worker < workers; ++worker) {
        shared_->threads.emplace_back([shared = shared_.get(), worker] { shared->serve(worker); });
    }
}

WorkerPool::~WorkerPool() = default;

std::size_t WorkerPool::size() const {
    return shared_->threads.size() + 1;
}

void WorkerPool::run(std::size_t count, const Task& task) {
    Shared& shared = *shared_;
    std::unique_lock lock(shared.mutex);
    shared.task = &task;
    shared.count = count;
    shared.next = 0;
    if (count > 1) {
        shared.announce();
    }
    shared.work(lock, 0);
    while (shared.running > 0) {
        shared.await_change(lock);
    }
    if (const std::exception_ptr failure = shared.failure) {
        shared.failure = nullptr;
        std::rethrow_exception(failure);
    }
}

void WorkerPool::run_waiting(std::size_t count, const std::function<void(std::size_t)>& task) {
    const std::size_t waiting_threads = affordable_threads(8);
    constexpr std::size_t worth_more_threads = 64;
    const auto call = [&](std::size_t number, std::size_t /*worker*/) { task(number); };
    if (size() > 1 && size() < waiting_threads && count >= worth_more_threads) {
        WorkerPool(waiting_threads).run(count, call);
    } else {
        run(count, call);
    }
}

}  // namespace walkit
