#include "libwal/log/scan.h"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace walkit {
namespace {

/// Each worker takes a stretch and a ticket, reads and prepares, then waits for its turn.
class Scan {
public:
    Scan(const Log& log, ScanRange range, const ScanHandlers& handlers)
        : log_(log), handlers_(handlers), chain_(log, range) {}

    void work(std::size_t worker) {
        RecordBatch batch;
        std::uint32_t ticket = 0;
        while (const std::optional<LogStretch> stretch = take_stretch(ticket)) {
            batch.read(log_, *stretch);
            const std::exception_ptr failure = prepare(batch, worker);
            wait_briefly([&] { return turn_ == ticket; });
            for (std::uint32_t seen = turn_; seen != ticket; seen = turn_) {
                turn_.wait(seen);
            }
            try {
                if (!stopped_ && !deliver(batch, failure, worker)) {
                    stopped_ = true;
                }
            } catch (...) {
                stopped_ = true;
                pass_turn();
                throw;
            }
            pass_turn();
        }
    }

    std::optional<LogEnd> finish() { return stopped_ ? stop_ : chain_.finish(); }

private:
    std::optional<LogStretch> take_stretch(std::uint32_t& ticket) {
        const std::lock_guard lock(chain_mutex_);
        const std::optional<LogStretch> stretch = stopped_ ? std::nullopt : chain_.next_stretch();
        if (stretch) {
            ticket = tickets_++;
        }
        return stretch;
    }

    std::exception_ptr prepare(const RecordBatch& batch, std::size_t worker) const {
        try {
            if (handlers_.prepare && !batch.records().empty()) {
                handlers_.prepare(batch.records(), worker);
            }
        } catch (...) {
            return std::current_exception();
        }
        return nullptr;
    }

    bool deliver(RecordBatch& batch, std::exception_ptr failure, std::size_t worker) {
        std::unique_lock lock(chain_mutex_);
        const bool changed = chain_.join(batch);
        lock.unlock();
        if (batch.records().empty()) {
            return true;
        }
        if (changed) {
            failure = prepare(batch, worker);
        }
        if (failure) {
            std::rethrow_exception(failure);
        }
        stop_.last_record = batch.records().back().lsn;
        stop_.last_end = batch.records().back().end_lsn;
        return handlers_.consume(batch.records(), worker);
    }

    void pass_turn() {
        ++turn_;
        turn_.notify_all();
    }

    const Log& log_;
    const ScanHandlers& handlers_;
    std::mutex chain_mutex_;
    BatchChain chain_;
    std::uint32_t tickets_ = 0;
    std::atomic<std::uint32_t> turn_ = 0;
    std::atomic<bool> stopped_ = false;
    LogEnd stop_;
};

}  // namespace

LogEnd scan_log(const Log& log, ScanRange range, WorkerPool& pool, const ScanHandlers& handlers) {
    Scan scan(log, range, handlers);
    while (true) {
        pool.run(pool.size(), [&](std::size_t /*task*/, std::size_t worker) { scan.work(worker); });
        if (const std::optional<LogEnd> end = scan.finish()) {
            return *end;
        }
    }
}

LogEnd for_each_record(const Log& log, ScanRange range, WorkerPool& pool,
                       const std::function<bool(const Record&)>& visit) {
    std::optional<LogEnd> stop;
    const auto consume = [&](std::span<const Record> records, std::size_t /*worker*/) {
        const auto last = std::find_if_not(records.begin(), records.end(), std::cref(visit));
        if (last != records.end()) {
            stop = LogEnd{.last_record = last->lsn, .last_end = last->end_lsn};
        }
        return !stop;
    };
    const LogEnd end = scan_log(log, range, pool, {.consume = consume});
    return stop.value_or(end);
}

}  // namespace walkit
