#include "libwal/api/boundary.h"
#include "libwal/api/source_bodies.h"
#include "libwal/api/wording.h"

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

std::string tablespace_mapping(std::string_view from, std::string_view to) {
    return escape_equals_signs(from) + "=" + escape_equals_signs(to);
}

void choose_timeline(walkit::RecoveryOptions& options, std::uint32_t timeline) {
    using Kind = walkit::TimelineChoice::Kind;
    options.timeline = {timeline == 0 ? Kind::latest : Kind::numbered,
                        walkit::TimelineId{timeline}};
    options.timeline_is_chosen = true;
}

void require_sound(const walkit::RecoveryTarget& target) {
    using Kind = walkit::RecoveryTarget::Kind;
    if (!target.inclusive && (target.kind == Kind::end_of_wal || target.kind == Kind::name)) {
        throw UsageError("only an LSN, a transaction or a time can be an exclusive target");
    }
}

Archive::Archive() : body_(std::make_unique<Body>()) {}
Archive::Archive(Archive&& other) noexcept = default;
Archive& Archive::operator=(Archive&& other) noexcept = default;
Archive::~Archive() = default;

Archive& Archive::path(const std::string& place) {
    body_->location.restore_command.reset();
    body_->location.paths.push_back(place);
    return *this;
}

Archive& Archive::restore_command(const std::string& command) {
    body_->location.paths.clear();
    body_->location.restore_command = command;
    return *this;
}

Archive& Archive::on_warning(MessageHandler handler) {
    body_->location.warn = [tell = std::move(handler)](const std::string& text) {
        if (tell) {
            tell(without_flags(text));
        }
    };
    return *this;
}

Source::Source(const std::string& path) : body_(std::make_unique<Body>()) {
    body_->settings.options.data_directory = path;
}

Source::Source(Source&& other) noexcept = default;
Source& Source::operator=(Source&& other) noexcept = default;
Source::~Source() = default;

Source& Source::archive(const Archive& wal) {
    body_->settings.options.wal = Bodies::of(wal).location;
    return *this;
}

Source& Source::backup(const std::string& name) {
    body_->settings.choice.name = name;
    return *this;
}

Source& Source::stanza(const std::string& name) {
    body_->settings.choice.stanza = name;
    return *this;
}

Source& Source::map_tablespace(const std::string& from, const std::string& to) {
    body_->settings.mappings.push_back(tablespace_mapping(from, to));
    return *this;
}

Source& Source::target_timeline(std::uint32_t timeline) {
    choose_timeline(body_->settings.options, timeline);
    return *this;
}

Target::Target() : body_(std::make_unique<Body>()) {}
Target::Target(Target&& other) noexcept = default;
Target& Target::operator=(Target&& other) noexcept = default;
Target::~Target() = default;

Target& Target::lsn(Lsn position) {
    body_->target.kind = walkit::RecoveryTarget::Kind::lsn;
    body_->target.lsn = internal(position);
    return *this;
}

Target& Target::xid(Xid transaction) {
    body_->target.kind = walkit::RecoveryTarget::Kind::xid;
    body_->target.xid = internal(transaction);
    return *this;
}

Target& Target::time(std::chrono::system_clock::time_point moment) {
    body_->target.kind = walkit::RecoveryTarget::Kind::time;
    body_->target.time = internal(moment);
    return *this;
}

Target& Target::name(const std::string& restore_point) {
    body_->target.kind = walkit::RecoveryTarget::Kind::name;
    body_->target.name = restore_point;
    return *this;
}

Target& Target::exclusive(bool on) {
    body_->target.inclusive = !on;
    return *this;
}

}  // namespace wal
