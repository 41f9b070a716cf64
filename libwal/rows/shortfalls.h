// What a result lacks or only assumes. Any of it makes the exit status 1.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

namespace walkit {

/// Any threads may use it at once.
class Shortfalls {
public:
    explicit Shortfalls(std::function<void(const std::string&)> report)
        : report_(std::move(report)) {}

    /// Reports it, unless it was reported already or there have been very many.
    void add(const std::string& text) {
        constexpr std::size_t most_reported = 200;
        const std::scoped_lock lock(mutex_);
        if (reported_.size() >= most_reported) {
            unreported_ += reported_.contains(text) ? 0 : 1;
        } else if (reported_.insert(text).second) {
            report_(text);
        }
    }
    /// For a total, which is reported however many came before.
    void add_total(const std::string& text) {
        const std::scoped_lock lock(mutex_);
        reported_.insert(text);
        report_(text);
    }
    std::set<std::string> reported() {
        const std::scoped_lock lock(mutex_);
        return reported_;
    }
    /// Says how many were left out. Returns whether there was none at all.
    bool finish() {
        if (unreported_ > 0) {
            add_total(std::to_string(unreported_) + " more messages like these were left out");
        }
        return reported_.empty();
    }

private:
    std::function<void(const std::string&)> report_;
    std::mutex mutex_;
    std::set<std::string> reported_;
    std::uint64_t unreported_ = 0;
};

}  // namespace walkit
