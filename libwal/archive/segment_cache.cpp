#include "libwal/archive/segment_cache.h"

#include <algorithm>

#include "libwal/archive/archive.h"

namespace walkit {
namespace {

constexpr std::size_t max_bytes_ahead = 256 << 20;
/// How far apart in the log the readers may be, for each of them.
constexpr std::size_t spread_per_job = 2 << 20;

}  // namespace

SegmentCache::SegmentCache(Loader loader, std::uint32_t segment_size, std::size_t jobs)
    : loader_(std::move(loader)),
      ahead_(jobs > 1 ? std::clamp<std::size_t>(max_bytes_ahead / segment_size, 1, jobs + 1) : 0),
      capacity_(ahead_ + 3 + jobs * spread_per_job / segment_size),
      thread_count_(std::min(jobs, ahead_)) {}

SegmentCache::~SegmentCache() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    queued_.notify_all();
    threads_.clear();
}

SegmentPointer SegmentCache::open(SegmentId id) {
    std::unique_lock lock(mutex_);
    auto found = slots_.end();
    loaded_.wait(lock, [&] {
        found = slots_.find(id);
        return found == slots_.end() || found->second.state != State::loading;
    });
    const bool known = found != slots_.end() && found->second.state != State::missed_ahead;
    Slot& slot = known ? found->second : load(id, Need::now, lock);
    slot.last_use = ++clock_;
    if (slot.throw_damage) {
        slot.throw_damage();
    }
    return slot.segment;
}

void SegmentCache::expect(std::span<const SegmentId> upcoming) {
    const std::lock_guard lock(mutex_);
    queue_.clear();
    for (const SegmentId id : upcoming.first(std::min(upcoming.size(), ahead_))) {
        if (const auto found = slots_.find(id); found != slots_.end()) {
            found->second.last_use = ++clock_;
        } else {
            queue_.push_back(id);
        }
    }
    while (threads_.size() < std::min(thread_count_, queue_.size())) {
        threads_.emplace_back([this] { load_ahead(); });
    }
    if (!queue_.empty()) {
        queued_.notify_all();
    }
}

SegmentCache::Slot& SegmentCache::load(SegmentId id, Need need,
                                       std::unique_lock<std::mutex>& lock) {
    Slot& slot = slots_[id] = Slot{};
    make_room();
    lock.unlock();
    Slot result{.state = State::settled};
    std::exception_ptr trouble;
    try {
        result.segment = loader_(id, need);
    } catch (const ConflictError& error) {
        result.throw_damage = [error] { throw ConflictError(error); };
    } catch (const DataError& error) {
        result.throw_damage = [error] { throw DataError(error); };
    } catch (...) {
        trouble = std::current_exception();
    }
    if (trouble || (need == Need::soon && !result.segment)) {
        result.state = State::missed_ahead;
    }
    lock.lock();
    result.last_use = ++clock_;
    slot = std::move(result);
    loaded_.notify_all();
    if (trouble && need == Need::now) {
        std::rethrow_exception(trouble);
    }
    return slot;
}

void SegmentCache::make_room() {
    while (slots_.size() > capacity_) {
        auto oldest = slots_.end();
        for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
            if (slot->second.state != State::loading &&
                (oldest == slots_.end() || slot->second.last_use < oldest->second.last_use)) {
                oldest = slot;
            }
        }
        if (oldest == slots_.end()) {
            return;
        }
        slots_.erase(oldest);
    }
}

void SegmentCache::load_ahead() {
    std::unique_lock lock(mutex_);
    while (true) {
        queued_.wait(lock, [this] { return closing_ || !queue_.empty(); });
        if (closing_) {
            return;
        }
        const SegmentId id = queue_.front();
        queue_.pop_front();
        if (!slots_.contains(id)) {
            load(id, Need::soon, lock);
        }
    }
}

}  // namespace walkit
