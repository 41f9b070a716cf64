// Keeps the segments in use, and loads the next ones on threads of its own.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <thread>

#include "libwal/archive/segments.h"

namespace walkit {

enum class Need : std::uint8_t { now, soon };

class SegmentCache {
public:
    using Loader = std::function<SegmentPointer(SegmentId, Need)>;

    /// With one job nothing is loaded ahead.
    SegmentCache(Loader loader, std::uint32_t segment_size, std::size_t jobs);
    SegmentCache(const SegmentCache&) = delete;
    SegmentCache& operator=(const SegmentCache&) = delete;
    ~SegmentCache();

    /// A load ahead of need that failed or found nothing is tried again here: only the answer at
    /// the time of need may end the log.
    SegmentPointer open(SegmentId id);
    void expect(std::span<const SegmentId> upcoming);

private:
    enum class State : std::uint8_t { loading, missed_ahead, settled };

    struct Slot {
        State state = State::loading;
        SegmentPointer segment;
        /// Each thread gets an exception of its own, since catchers add context to it.
        std::function<void()> throw_damage;
        std::uint64_t last_use = 0;
    };

    Slot& load(SegmentId id, Need need, std::unique_lock<std::mutex>& lock);
    void make_room();
    void load_ahead();

    Loader loader_;
    std::size_t ahead_;
    std::size_t capacity_;
    std::size_t thread_count_;

    std::mutex mutex_;
    std::condition_variable loaded_;
    std::condition_variable queued_;
    std::map<SegmentId, Slot> slots_;
    std::deque<SegmentId> queue_;
    std::uint64_t clock_ = 0;
    bool closing_ = false;
    std::vector<std::jthread> threads_;
};

}  // namespace walkit
