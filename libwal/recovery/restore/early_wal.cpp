#include "libwal/recovery/restore/early_wal.h"

#include <algorithm>
#include <mutex>

#include "heapfile/base/resource_limits.h"
#include "libwal/log/scan.h"

namespace walkit {

/// An archive that holds on to the segments that have been opened.
class EarlyWal::Keeper final : public SegmentSource {
public:
    Keeper(std::shared_ptr<SegmentSource> archive, std::uint64_t memory)
        : archive_(std::move(archive)),
          // One that needs no decoding takes an open file instead.
          room_(std::min<std::uint64_t>(memory / archive_->format().segment_size,
                                        affordable_open_files(32))) {}

    const std::string& name() const override { return archive_->name(); }
    const LogFormat& format() const override { return archive_->format(); }
    std::optional<std::vector<SegmentId>> list() override { return archive_->list(); }
    std::optional<std::string> history(TimelineId timeline) override {
        return archive_->history(timeline);
    }

    std::shared_ptr<const Segment> open(SegmentId id) override {
        std::unique_lock lock(mutex_);
        if (const auto found = kept_.find(id); found != kept_.end()) {
            return found->second;
        }
        lock.unlock();
        std::shared_ptr<const Segment> segment = archive_->open(id);
        lock.lock();
        if (segment && kept_.size() < room_) {
            kept_.emplace(id, segment);
        }
        return segment;
    }

    void expect(std::span<const SegmentId> upcoming) override {
        std::vector<SegmentId> others(upcoming.begin(), upcoming.end());
        std::unique_lock lock(mutex_);
        std::erase_if(others, [&](SegmentId id) { return kept_.contains(id); });
        lock.unlock();
        archive_->expect(others);
    }

    bool is_full() {
        const std::lock_guard lock(mutex_);
        return kept_.size() >= room_;
    }

    /// Returns the most memory that it holds.
    std::uint64_t keep_no_more() {
        const std::lock_guard lock(mutex_);
        room_ = 0;
        return std::uint64_t{format().segment_size} * kept_.size();
    }

private:
    std::shared_ptr<SegmentSource> archive_;
    std::mutex mutex_;
    std::size_t room_;
    std::map<SegmentId, std::shared_ptr<const Segment>> kept_;
};

EarlyWal::EarlyWal(FileSystem& fs, BackupInfo backup, const RecoveryOptions& options, Doubt doubt)
    : backup_(std::move(backup)),
      options_(options),
      logs_(fs, options),
      doubt_(std::move(doubt)),
      thread_([this] { read(); }) {}

EarlyWal::~EarlyWal() {
    must_stop_ = true;
}

bool EarlyWal::falls_short() {
    std::shared_ptr<SegmentSource> archive = logs_.archive(backup_);
    if (!archive) {
        return !backup_.own_wal;
    }
    keeper_ = std::make_shared<Keeper>(std::move(archive), affordable_memory(options_.memory) / 2);
    WorkerPool pool(1);
    const auto go_on = [&](std::span<const Record> records, std::size_t /*worker*/) {
        const auto is_target = [&](const Record& record) {
            return options_.target.judge(record) != RecoveryTarget::Verdict::go_on;
        };
        return !must_stop_ && !keeper_->is_full() && std::ranges::none_of(records, is_target);
    };
    const LogEnd end = scan_log(logs_.follow(*keeper_, backup_), {backup_.start, Lsn::max, true},
                                pool, {.consume = go_on});
    return end.kind == LogEnd::Kind::damaged ||
           (end.kind == LogEnd::Kind::clean &&
            (options_.target.kind != RecoveryTarget::Kind::end_of_wal ||
             end.last_end < backup_.end));
}

void EarlyWal::read() {
    if (backup_.start == Lsn::invalid || options_.jobs == 1) {
        return;
    }
    bool is_in_doubt = true;
    try {
        is_in_doubt = falls_short();
    } catch (const std::exception&) {
        keeper_.reset();  // Replay meets the same trouble, and reports it.
    }
    try {
        if (is_in_doubt && !must_stop_) {
            doubt_();
        }
    } catch (const std::exception&) {
        failure_ = std::current_exception();
        has_failed_ = true;
    }
}

void EarlyWal::check() const {
    if (has_failed_) {
        std::rethrow_exception(failure_);
    }
}

void EarlyWal::hand_over(RecoveryOptions& replay) {
    must_stop_ = true;
    thread_.join();
    check();
    if (keeper_) {
        replay.memory =
            std::max(replay.memory - keeper_->keep_no_more(), RecoveryOptions::least_memory);
        replay.wal.opened = keeper_;
    }
}

}  // namespace walkit
