#include "tools/common/target_options.h"

#include "heapfile/base/error.h"
#include "heapfile/base/resource_limits.h"
#include "libwal/recovery/recovery.h"

namespace walkit {

RecoveryTarget read_target(const CommandLine& line) {
    using Kind = RecoveryTarget::Kind;
    line.require_at_most_one({"target-lsn", "target-time", "target-xid", "target-name"});
    // The server stops at a restore point either way, so the option would do nothing.
    line.require_at_most_one({"target-name", "exclusive"});
    RecoveryTarget target{.inclusive = !line.has("exclusive")};
    if (const auto lsn = line.lsn("target-lsn")) {
        target.kind = Kind::lsn;
        target.lsn = *lsn;
    } else if (const auto time = line.time("target-time")) {
        target.kind = Kind::time;
        target.time = *time;
    } else if (const auto xid = line.number("target-xid", raw(Xid::first_normal), UINT64_MAX)) {
        target.kind = Kind::xid;
        target.xid = xid_of(FullXid{*xid});  // pg_current_xact_id() includes the epoch.
    } else if (const auto name = line.value("target-name")) {
        target.kind = Kind::name;
        target.name = *name;
    } else if (!target.inclusive) {
        throw UsageError("--exclusive needs --target-lsn, --target-time or --target-xid");
    }
    return target;
}

TimelineChoice read_timeline_choice(const CommandLine& line) {
    const std::string choice = line.value("target-timeline").value_or("latest");
    if (choice == "latest" || choice == "current") {
        return {choice == "latest" ? TimelineChoice::Kind::latest : TimelineChoice::Kind::current};
    }
    if (choice.find_first_not_of("0123456789") != std::string::npos) {
        throw UsageError("--target-timeline takes a decimal number, current or latest, not \"{}\"",
                         choice);
    }
    return {TimelineChoice::Kind::numbered,
            static_cast<TimelineId>(line.number("target-timeline", 1, UINT32_MAX).value_or(0))};
}

std::uint64_t read_memory(const CommandLine& line, std::uint64_t usual) {
    const std::uint64_t memory = line.size("memory").value_or(usual);
    if (memory < RecoveryOptions::least_memory) {
        throw UsageError("--memory must be at least 16MB, and needs its unit");
    }
    return affordable_memory(memory);
}

}  // namespace walkit
