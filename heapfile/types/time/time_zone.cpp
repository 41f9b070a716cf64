#include "heapfile/types/time/time_zone.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "heapfile/base/ascii.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

/// The path of the zone's file, spelled as on disk. Going by listings also keeps ".." out.
std::optional<std::string> find_zone_file(std::string_view name) {
    const auto fs = local_file_system();
    std::string path = "/usr/share/zoneinfo";
    for (bool more = true; more;) {
        const std::string_view part = name.substr(0, name.find('/'));
        const std::vector<DirectoryEntry> entries = fs->list(path);
        const auto found = std::find_if(
            entries.begin(), entries.end(),
            [&](const DirectoryEntry& entry) { return equal_ignoring_case(entry.name, part); });
        more = part.size() < name.size();
        if (found == entries.end() || more != (found->kind == FileKind::directory)) {
            return std::nullopt;
        }
        path = join_path(path, found->name);
        name.remove_prefix(std::min(part.size() + 1, name.size()));
    }
    return path;
}

}  // namespace

struct TimeZone::Rules {
    cctz::time_zone zone;
    std::set<std::pair<std::string, std::int64_t>> abbreviations;
};

std::optional<TimeZone> TimeZone::find(std::string_view name) {
    // Every row of a file may name its zone.
    static std::mutex mutex;
    static std::map<std::string, TimeZone> known;
    const std::string key = to_lower(name);
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(key); found != known.end()) {
        return found->second;
    }

    auto rules = std::make_shared<Rules>();
    const std::optional<std::string> path = key == "utc" ? "UTC" : find_zone_file(name);
    if (!path || !cctz::load_time_zone(*path, &rules->zone)) {
        return std::nullopt;
    }
    auto moment = cctz::convert(cctz::civil_second(1800, 1, 1), rules->zone);
    for (cctz::time_zone::civil_transition change;;) {
        const auto state = rules->zone.lookup(moment);
        rules->abbreviations.emplace(to_lower(state.abbr), state.offset);
        if (!rules->zone.next_transition(moment, &change)) {
            break;
        }
        moment = std::max(moment + cctz::seconds(1), rules->zone.lookup(change.to).trans);
    }
    return known.emplace(key, TimeZone(std::move(rules))).first->second;
}

std::int64_t TimeZone::offset_at(std::int64_t local_seconds) const {
    const cctz::civil_second local = cctz::civil_second(2000, 1, 1) + local_seconds;
    const auto reading = rules_->zone.lookup(local);
    const bool repeated = reading.kind == cctz::time_zone::civil_lookup::REPEATED;
    return (local - cctz::civil_second(1970, 1, 1)) -
           (repeated ? reading.post : reading.pre).time_since_epoch().count();
}

std::int64_t TimeZone::offset_at_instant(std::int64_t seconds) const {
    const cctz::civil_second moment = cctz::civil_second(2000, 1, 1) + seconds;
    return rules_->zone.lookup(cctz::convert(moment, cctz::utc_time_zone())).offset;
}

bool TimeZone::contradicts(std::string_view abbreviation, std::int64_t offset) const {
    return std::any_of(
        rules_->abbreviations.begin(), rules_->abbreviations.end(), [&](const auto& used) {
            return equal_ignoring_case(used.first, abbreviation) && used.second != offset;
        });
}

}  // namespace walkit
