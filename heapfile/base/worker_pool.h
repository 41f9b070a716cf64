// A fixed set of threads that run numbered tasks.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace walkit {

/// The number of processors that this process may use.
std::size_t available_cores();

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

private:
    struct Shared;
    std::unique_ptr<Shared> shared_;
};

}  // namespace walkit
