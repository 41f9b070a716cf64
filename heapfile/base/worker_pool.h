// A fixed set of threads that run numbered tasks.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <thread>

namespace walkit {

/// The number of processors that this process may use.
std::size_t available_cores();

/// Waking a sleeping core takes longer than most waits last, so look a few times before sleeping.
template <class Condition>
void wait_briefly(Condition is_met) {
    constexpr int looks = 200;
    for (int look = 0; look < looks && !is_met(); ++look) {
        std::this_thread::yield();
    }
}

class WorkerPool {
public:
    using Task = std::function<void(std::size_t task, std::size_t worker)>;

    /// The caller of run is worker 0, so a pool of one starts no thread.
    explicit WorkerPool(std::size_t workers);
    WorkerPool(const WorkerPool&) = delete;
    WorkerPool& operator=(const WorkerPool&) = delete;
    ~WorkerPool();

    std::size_t size() const;

    /// Starts tasks 0 to count - 1 in that order and waits for them. Once a task throws, no more
    /// start, and the exception of the lowest-numbered one is rethrown. Not reentrant.
    void run(std::size_t count, const Task& task);
    /// The same for tasks that mostly wait for the disk. If there are many, and this is not a pool
    /// of one, they get more threads than it has.
    void run_waiting(std::size_t count, const std::function<void(std::size_t task)>& task);

private:
    struct Shared;
    std::unique_ptr<Shared> shared_;
};

}  // namespace walkit
