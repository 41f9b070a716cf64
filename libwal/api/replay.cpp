#include <wal/replay.h>

#include "libwal/api/boundary.h"
#include "libwal/api/call.h"
#include "libwal/api/source_bodies.h"

namespace wal {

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
    return archive(Archive().path(path));
}

Replay& Replay::archive(const Archive& wal) {
    body_->options.wal = Bodies::of(wal).location;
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
    body_->options.target.kind = TargetKind::time;
    body_->options.target.time = internal(time);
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
    choose_timeline(body_->options, timeline);
    return *this;
}

Replay& Replay::promote(bool on) {
    body_->options.promote = on;
    return *this;
}

Replay& Replay::memory(std::uint64_t bytes) {
    body_->settings.memory = bytes;
    return *this;
}

Replay& Replay::map_tablespace(const std::string& from, const std::string& to) {
    body_->mappings.push_back(tablespace_mapping(from, to));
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

Replay& Replay::on_progress(ProgressHandler handler) {
    body_->settings.on_progress = std::move(handler);
    return *this;
}

void Replay::run() {
    const walkit::RecoveryOptions& options = body_->options;
    const RunSettings& settings = body_->settings;
    body_->summary = {};
    require_sound(options.target);
    Call call(settings, Call::Access::writes);
    call.run([&] {
        walkit::RecoveryOptions prepared = call.prepare(options, body_->mappings);
        call.report_replay(prepared);
        body_->summary = recover(call.fs(), prepared);
    });
}

std::uint64_t Replay::records() const noexcept {
    return body_->summary.reach.records;
}

Lsn Replay::last_record() const noexcept {
    return published(body_->summary.reach.last_record);
}

}  // namespace wal
