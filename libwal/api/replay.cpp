#include <wal/replay.h>

#include "heapfile/base/timestamp.h"
#include "libwal/api/boundary.h"
#include "libwal/api/run_settings.h"
#include "libwal/recovery/recovery.h"

namespace wal {
namespace {

std::string escape_equals_signs(std::string_view path) {
    std::string escaped;
    for (const char character : path) {
        if (character == '=') {
            escaped += '\\';
        }
        escaped += character;
    }
    return escaped;
}

}  // namespace

using TargetKind = walkit::RecoveryTarget::Kind;

struct Replay::Body {
    walkit::RecoveryOptions options;
    RunSettings settings;
    std::vector<std::string> mappings;  ///< In the form of walreplay's -T.
    walkit::RecoverySummary summary;
};

Replay::Replay(const std::string& data_directory) : body_(std::make_unique<Body>()) {
    body_->options.data_directory = data_directory;
}

Replay::Replay(Replay&& other) noexcept = default;
Replay& Replay::operator=(Replay&& other) noexcept = default;
Replay::~Replay() = default;

Replay& Replay::wal_path(const std::string& path) {
    body_->options.wal.paths = {path};
    return *this;
}

Replay& Replay::target_lsn(Lsn lsn) {
    body_->options.target.kind = TargetKind::lsn;
    body_->options.target.lsn = internal(lsn);
    return *this;
}

Replay& Replay::target_xid(Xid xid) {
    body_->options.target.kind = TargetKind::xid;
    body_->options.target.xid = internal(xid);
    return *this;
}

Replay& Replay::target_time(std::chrono::system_clock::time_point time) {
    const auto since_1970 = std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch());
    body_->options.target.kind = TargetKind::time;
    body_->options.target.time =
        walkit::Timestamp{raw(walkit::from_unix_seconds(0)) + since_1970.count()};
    return *this;
}

Replay& Replay::target_name(const std::string& restore_point) {
    body_->options.target.kind = TargetKind::name;
    body_->options.target.name = restore_point;
    return *this;
}

Replay& Replay::exclusive(bool on) {
    body_->options.target.inclusive = !on;
    return *this;
}

Replay& Replay::target_timeline(std::uint32_t timeline) {
    using Kind = walkit::TimelineChoice::Kind;
    body_->options.timeline = {timeline == 0 ? Kind::latest : Kind::numbered,
                               walkit::TimelineId{timeline}};
    body_->options.timeline_is_chosen = true;
    return *this;
}

Replay& Replay::promote(bool on) {
    body_->options.promote = on;
    return *this;
}

Replay& Replay::memory(std::uint64_t bytes) {
    body_->options.memory = bytes;
    return *this;
}

Replay& Replay::map_tablespace(const std::string& from, const std::string& to) {
    body_->mappings.push_back(escape_equals_signs(from) + "=" + escape_equals_signs(to));
    return *this;
}

Replay& Replay::jobs(std::size_t count) {
    body_->settings.jobs = count;
    return *this;
}

Replay& Replay::sync(bool on) {
    body_->settings.sync = on;
    return *this;
}

Replay& Replay::on_warning(std::function<void(std::string_view)> handler) {
    body_->settings.on_warning = std::move(handler);
    return *this;
}

void Replay::run() {
    walkit::RecoveryOptions& options = body_->options;
    const RunSettings& settings = body_->settings;
    body_->summary = {};
    if (options.memory < walkit::RecoveryOptions::least_memory) {
        throw Error("replay needs 16 MB of memory at least");
    }
    if (!options.target.inclusive && (options.target.kind == TargetKind::end_of_wal ||
                                      options.target.kind == TargetKind::name)) {
        throw Error("only an LSN, a transaction or a time can be an exclusive target");
    }
    guarded([&] {
        const std::unique_ptr<walkit::FileSystem> fs = settings.file_system();
        options.tablespaces = walkit::TablespaceMappings::parse(*fs, body_->mappings);
        options.jobs = settings.threads();
        options.warn = [&](const std::string& text) { settings.warn(text); };
        body_->summary = recover(*fs, options);
    });
}

std::uint64_t Replay::records() const noexcept {
    return body_->summary.reach.records;
}

Lsn Replay::last_record() const noexcept {
    return published(body_->summary.reach.last_record);
}

}  // namespace wal
