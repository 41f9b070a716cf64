#include "libwal/api/call.h"

#include "heapfile/base/resource_limits.h"
#include "heapfile/base/worker_pool.h"
#include "heapfile/io/bucket/bucket_file_system.h"
#include "libwal/api/watched_files.h"
#include "libwal/api/wording.h"

namespace wal {

std::size_t RunSettings::threads() const {
    return walkit::affordable_threads(jobs != 0 ? jobs : walkit::available_cores());
}

Call::Call(const RunSettings& settings, Access access)
    : settings_(&settings),
      local_(walkit::local_file_system()),
      with_buckets_(walkit::with_buckets(*local_)) {
    if (settings.memory < walkit::RecoveryOptions::least_memory) {
        throw UsageError("the work needs 16 MB of memory at least");
    }
    if (!settings.sync) {
        local_->disable_sync();
    }
    if (access == Access::reads && settings.on_progress) {
        watched_ = watch_reads(*with_buckets_, std::bind_front(&Call::note_read, this));
    }
}

void Call::run(const std::function<void()>& work) {
    try {
        guarded(work);
    } catch (...) {
        if (!ending_) {
            throw;
        }
    }
    if (ending_) {
        std::rethrow_exception(ending_);
    }
}

walkit::RecoveryOptions Call::prepare(walkit::RecoveryOptions options,
                                      const std::vector<std::string>& mappings) {
    options.tablespaces = walkit::TablespaceMappings::parse(fs(), mappings);
    options.jobs = settings_->threads();
    options.memory = settings_->memory;
    options.wal.warn = options.warn = std::bind_front(&Call::warn, this);
    return options;
}

void Call::report_replay(walkit::RecoveryOptions& options) {
    options.progress = [this](const walkit::RecoveryProgress& replay) {
        const auto distance = [&](walkit::Lsn lsn) -> std::uint64_t {
            return std::max(lsn, replay.start) - replay.start;
        };
        report({Progress::Step::replaying_wal, distance(replay.reach.end),
                distance(replay.expected_end)});
    };
}

void Call::expect_reads(std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    progress_.total = progress_.done + bytes;
}

void Call::report(const Progress& progress) {
    hand_over([&] {
        counts_reads_ = false;
        progress_ = progress;
        tell_progress();
    });
}

void Call::note_read(std::uint64_t bytes) {
    hand_over([&] {
        progress_.done += counts_reads_ ? bytes : 0;
        if (std::chrono::steady_clock::now() >= next_report_) {
            tell_progress();
        }
    });
}

void Call::tell_progress() {
    constexpr std::chrono::milliseconds pause{100};
    progress_.total = progress_.total == 0 ? 0 : std::max(progress_.total, progress_.done);
    if (settings_->on_progress && !settings_->on_progress(progress_)) {
        throw Cancelled("the call was cancelled");
    }
    next_report_ = std::chrono::steady_clock::now() + pause;
}

void Call::warn(std::string_view text) {
    if (settings_->on_warning) {
        hand_over([&] { settings_->on_warning(without_flags(text)); });
    }
}

void Call::note_shortfall(std::string_view text) {
    hand_over([&] {
        if (!settings_->on_shortfall) {
            throw Error(without_flags(text) + "; on_shortfall() accepts an incomplete result");
        }
        settings_->on_shortfall(without_flags(text));
    });
}

}  // namespace wal
