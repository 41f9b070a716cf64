// What walreplay says while it runs and when it has finished.
#pragma once

#include <chrono>
#include <mutex>

#include "heapfile/base/json_writer.h"
#include "libwal/recovery/image_check.h"
#include "libwal/recovery/relation_rebuild.h"
#include "tools/common/messages.h"

namespace walkit {

class ReplayReport {
public:
    /// `images` is null unless they are checked.
    ReplayReport(bool as_json, const ImageChecker* images) : as_json_(as_json), images_(images) {}

    /// May be called from several threads.
    void warn(const std::string& text);
    void progress(const RecoveryProgress& progress);
    void progress_in_unpacking(std::uint64_t unpacked, std::uint64_t total);
    /// A line, or its fields, to come before the summary or the failure.
    void add_preface(std::string_view text, std::function<void(JsonWriter&)> fields);

    void finish(const RecoveryOptions& options, const RecoverySummary& summary);
    void finish(const RebuildSummary& summary);
    /// The message is for scripts only: people get it on standard error.
    void fail(std::string_view outcome, std::string_view message);

private:
    using Clock = std::chrono::steady_clock;

    double seconds() const {
        return std::chrono::duration<double>(Clock::now() - started_).count();
    }
    void write_fields(const RecoverySummary& summary, JsonWriter& json) const;
    void write_json(const RecoveryOptions& options, const RecoverySummary& summary) const;
    void write_text(const RecoveryOptions& options, const RecoverySummary& summary) const;

    bool as_json_;
    const ImageChecker* images_;
    Clock::time_point started_ = Clock::now();
    ProgressLine progress_;
    std::mutex mutex_;
    std::vector<std::string> warnings_;
    std::vector<std::function<void(JsonWriter&)>> prefaces_;
};

}  // namespace walkit
