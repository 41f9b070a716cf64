#include "libwal/recovery/start/configured_target.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "heapfile/base/ascii.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/io/files.h"
#include "heapfile/types/time/date_input.h"

namespace walkit {
namespace {

struct TargetSetting {
    std::string_view name;
    RecoveryTarget::Kind kind;
};

constexpr std::array<TargetSetting, 5> target_settings{{
    {"recovery_target", RecoveryTarget::Kind::consistency},
    {"recovery_target_lsn", RecoveryTarget::Kind::lsn},
    {"recovery_target_name", RecoveryTarget::Kind::name},
    {"recovery_target_time", RecoveryTarget::Kind::time},
    {"recovery_target_xid", RecoveryTarget::Kind::xid},
}};
constexpr std::string_view inclusive_setting = "recovery_target_inclusive";
constexpr std::string_view timeline_setting = "recovery_target_timeline";
constexpr std::string_view delay_setting = "recovery_min_apply_delay";

std::string quote_setting(const Configuration& configuration, std::string_view name) {
    return fmt::format("{} = '{}'", name, configuration.value(name));
}

[[noreturn]] void refuse_setting(const Configuration& configuration, std::string_view name,
                                 std::string_view cause) {
    throw Error(R"({} in "{}": {}; correct it, or give a target on the command line)",
                quote_setting(configuration, name), configuration.find(name)->file, cause);
}

/// As in the server, a leading 0 means octal and 0x hexadecimal.
std::uint64_t read_configured_number(const Configuration& configuration, std::string_view name,
                                     std::uint64_t least, std::uint64_t most) {
    const std::string text(trim(configuration.value(name)));
    char* end = nullptr;
    errno = 0;
    const std::uint64_t number = std::strtoull(text.c_str(), &end, 0);
    if (errno != 0 || *end != '\0' || text.starts_with('-') || number < least || number > most) {
        refuse_setting(configuration, name, fmt::format("not a number from {} to {}", least, most));
    }
    return number;
}

/// A time without a zone is in the server's zone, which need not be this machine's.
Timestamp read_configured_time(const Configuration& configuration, std::string_view name) {
    const Configuration::Setting* const zone = configuration.find("timezone");
    InputRules rules;
    if (zone != nullptr || configuration.has_main_file()) {
        rules.zone = TimeZone::find(zone != nullptr ? zone->value : "UTC");
    }
    try {
        const Timestamp time{parse_timestamp(configuration.value(name), WithZone::yes, -1, rules)};
        if (time > from_unix_seconds(0) && raw(time) != INT64_MAX) {
            return time;
        }
    } catch (const DataError&) {
        // Its advice is for loading files.
    }
    refuse_setting(configuration, name,
                   rules.zone ? "cannot read the time; write it as in 2024-03-01 14:30:00+01"
                              : "cannot read the time without knowing the server's zone; write it "
                                "as in 2024-03-01 14:30:00+01");
}

bool is_delayed_standby(const DataDirectory& directory, const Configuration& configuration) {
    return directory.fs().exists(directory.path("standby.signal")) &&
           std::strtod(configuration.value(delay_setting).c_str(), nullptr) != 0;
}

bool has_own_target(const RecoveryOptions& options) {
    return options.target.kind != RecoveryTarget::Kind::end_of_wal || options.end_is_chosen;
}

}  // namespace

bool has_signal_file(const DataDirectory& directory) {
    return directory.fs().exists(directory.path("standby.signal")) ||
           directory.fs().exists(directory.path("recovery.signal"));
}

ConfiguredTarget::ConfiguredTarget(const DataDirectory& directory) : directory_(&directory) {
    try {
        configuration_ = Configuration::of_files(directory);
    } catch (const Error&) {
        if (has_signal_file(directory)) {
            throw;
        }
    }
}

/// Those that make a difference.
std::vector<std::string_view> ConfiguredTarget::names_set() const {
    std::vector<std::string_view> names;
    for (const TargetSetting& setting : target_settings) {
        if (!configuration_.value(setting.name).empty()) {
            names.push_back(setting.name);
        }
    }
    if (!names.empty() && configuration_.find(inclusive_setting) != nullptr) {
        names.push_back(inclusive_setting);
    }
    if (const std::string timeline = configuration_.value(timeline_setting);
        !timeline.empty() && timeline != "latest") {
        names.push_back(timeline_setting);
    }
    return names;
}

std::string ConfiguredTarget::describe() const {
    std::string text;
    for (const std::string_view name : names_set()) {
        text += fmt::format("{}{}", text.empty() ? "" : ", ", quote_setting(configuration_, name));
    }
    return text;
}

/// The server does not read a signal file, so it can say which settings it did not ask for.
std::string ConfiguredTarget::signal_file_text() const {
    const std::string settings = describe();
    return settings.empty() ? "" : fmt::format("# Made by walreplay, ignoring {}\n", settings);
}

bool ConfiguredTarget::are_in_force() const {
    FileSystem& fs = directory_->fs();
    if (fs.exists(directory_->path("standby.signal"))) {
        return true;
    }
    constexpr std::size_t longest_signal_file = 16 << 20;
    const auto text = try_read_file(fs, directory_->path("recovery.signal"), longest_signal_file);
    return text && as_text(*text) != signal_file_text();
}

void ConfiguredTarget::leave_signal_file() const {
    if (!has_signal_file(*directory_)) {
        replace_file(directory_->fs(), directory_->path("recovery.signal"),
                     as_bytes(signal_file_text()));
    }
}

std::optional<RecoveryTarget> ConfiguredTarget::read_target() const {
    using Kind = RecoveryTarget::Kind;
    std::optional<RecoveryTarget> target;
    for (const auto& [name, kind] : target_settings) {
        const std::string value = configuration_.value(name);
        if (value.empty()) {
            continue;
        }
        if (target) {
            refuse_setting(configuration_, name, "another recovery target is set as well");
        }
        target = RecoveryTarget{.kind = kind};
        if (kind == Kind::consistency && value != "immediate") {
            refuse_setting(configuration_, name, "the only value is 'immediate'");
        } else if (kind == Kind::lsn) {
            const std::optional<Lsn> lsn = parse_lsn(value);
            if (!lsn) {
                refuse_setting(configuration_, name, "not an LSN");
            }
            target->lsn = *lsn;
        } else if (kind == Kind::name) {
            target->name = value;
        } else if (kind == Kind::time) {
            target->time = read_configured_time(configuration_, name);
        } else if (kind == Kind::xid) {
            target->xid = xid_of(FullXid{
                read_configured_number(configuration_, name, raw(Xid::first_normal), UINT64_MAX)});
        }
    }
    const Configuration::Setting* const inclusive = configuration_.find(inclusive_setting);
    if (target && inclusive != nullptr && target->kind != Kind::name &&
        target->kind != Kind::consistency) {
        const std::optional<bool> on = parse_boolean_setting(inclusive->value);
        if (!on) {
            refuse_setting(configuration_, inclusive_setting, "neither on nor off");
        }
        target->inclusive = *on;
    }
    return target;
}

void ConfiguredTarget::take_settings(RecoveryOptions& options) const {
    options.target = read_target().value_or(options.target);
    const std::string timeline = configuration_.value(timeline_setting);
    if (options.timeline_is_chosen || timeline.empty() || timeline == "latest") {
        return;
    }
    options.timeline = {TimelineChoice::Kind::current};
    if (timeline != "current") {
        options.timeline = {TimelineChoice::Kind::numbered,
                            static_cast<TimelineId>(read_configured_number(
                                configuration_, timeline_setting, 1, UINT32_MAX))};
    }
}

RecoveryOptions ConfiguredTarget::apply_to(RecoveryOptions options) const {
    if (!are_in_force()) {
        return options;
    }
    const std::vector<std::string_view> names = names_set();
    if (!has_own_target(options)) {
        if (const std::optional<std::string>& missing = configuration_.missing_include()) {
            throw Error(
                R"(the configuration includes "{}", which is missing and may set a recovery )"
                "target; give a target, or --target-end to replay all the WAL",
                *missing);
        }
        take_settings(options);
        if (!has_own_target(options) && is_delayed_standby(*directory_, configuration_)) {
            throw Error(
                R"(this standby is kept behind on purpose, by {} in "{}"; give a target, or )"
                "--target-end to replay all the WAL",
                quote_setting(configuration_, delay_setting),
                configuration_.find(delay_setting)->file);
        }
        for (const std::string_view name : names) {
            const bool overridden = name == timeline_setting && options.timeline_is_chosen;
            options.warn(fmt::format(R"({} {} from "{}")", overridden ? "overriding" : "following",
                                     quote_setting(configuration_, name),
                                     configuration_.find(name)->file));
        }
    } else if (!names.empty()) {
        options.warn(fmt::format("the given target overrides the configuration's {}", describe()));
    }
    return options;
}

std::optional<RecoveryOptions> ConfiguredTarget::as_before_promotion(
    RecoveryOptions options) const {
    if (has_own_target(options) || names_set().empty()) {
        return std::nullopt;
    }
    try {
        take_settings(options);
    } catch (const Error&) {
        return std::nullopt;  // No run can have followed them.
    }
    return options;
}

}  // namespace walkit
