#include "tools/waldump/selection.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>

#include "heapfile/base/error.h"
#include "heapfile/catalog/qualified_name.h"
#include "libwal/archive/file_store.h"
#include "libwal/rmgr/registry.h"
#include "tools/common/messages.h"
#include "tools/common/wal_options.h"

namespace walkit {
namespace {

/// Takes C's prefixes, since "0x1A" is how a timeline is copied from a segment's name.
TimelineId parse_timeline(const std::string& text) {
    char* end = nullptr;
    const std::uint64_t number = std::strtoull(text.c_str(), &end, 0);
    if (*end != '\0' || number < 1 || number > UINT32_MAX) {
        throw UsageError(
            R"(--timeline must be a number from 1 to {}, not "{}"; -R selects a table)", UINT32_MAX,
            text);
    }
    return static_cast<TimelineId>(number);
}

std::size_t parse_manager(const std::string& name) {
    for (std::size_t id = 0; id <= UINT8_MAX; ++id) {
        const bool exists = id < builtin_rmgr_count || id >= raw(RmgrId::first_custom);
        if (exists && strcasecmp(rmgr_name(static_cast<RmgrId>(id)).c_str(), name.c_str()) == 0) {
            return id;
        }
    }
    throw UsageError("resource manager \"{}\" does not exist; see --rmgr=list", name);
}

}  // namespace

LogRequest read_log_request(const CommandLine& line) {
    LogRequest request{.wal = read_wal_location(line),
                       .start = line.lsn("start"),
                       .end = line.lsn("end"),
                       .jobs = line.jobs()};
    // To pg_waldump 0/0 means no position.
    for (std::optional<Lsn>* position : {&request.start, &request.end}) {
        if (*position == Lsn::invalid) {
            position->reset();
        }
    }
    if (request.start && request.end && *request.end < *request.start) {
        throw UsageError("--end {} is before --start {}", *request.end, *request.start);
    }
    const std::vector<std::string> operands = line.operands();
    if (operands.size() > 2) {
        throw UsageError("too many command-line arguments (first is \"{}\")", operands[2]);
    }
    if (!operands.empty()) {
        request.first_segment = operands.front();
        request.last_segment = operands.back();
    }
    if (const std::optional<std::string> timeline = line.value("timeline")) {
        request.timeline = parse_timeline(*timeline);
    }
    return request;
}

void look_as_pg_waldump(LogRequest& request, FileSystem& fs) {
    request.follow_history = false;
    request.timeline = request.timeline.value_or(TimelineId::first);
    const char* data_directory = secure_getenv("PGDATA");
    const bool names_folder =
        !request.wal.empty() || request.first_segment.value_or("").find('/') != std::string::npos;
    if (!names_folder && data_directory != nullptr && !holds_wal_itself(fs, ".")) {
        request.wal.paths = {data_directory};
    }
}

void choose_default_wal(LogRequest& request, FileSystem& fs, const std::string& data_directory,
                        std::string_view program) {
    if (!request.wal.empty()) {
        return;
    }
    try {
        open_requested_source(fs, request);
    } catch (const NoWalError&) {
        request.wal.paths = {data_directory};
        return;
    }
    const std::string& found = request.wal.paths.front();
    if (fs.real_path(found) != fs.real_path(data_directory)) {
        tell(program, fmt::format(R"(reading the WAL found under "{}"; for that of the cluster )"
                                  R"(itself, add --path="{}")",
                                  fs.real_path(found), data_directory));
    }
}

CommandLine without_repeats(const CommandLine& line) {
    std::vector<CommandLine::Argument> kept;
    for (const CommandLine::Argument& argument : line.arguments()) {
        if (!argument.option.empty() && argument.option != "rmgr") {
            std::erase_if(kept,
                          [&](const auto& earlier) { return earlier.option == argument.option; });
        }
        kept.push_back(argument);
    }
    return {line.program(), std::move(kept)};
}

TimeWindow read_time_window(const CommandLine& line) {
    const TimeWindow window{line.time("since"), line.time("until")};
    if (window.until && window.since > window.until) {
        throw UsageError("--until is before --since");
    }
    return window;
}

void add_relation(RecordFilter& filter, decltype(RecordFilter::relation) owns_file) {
    if (!filter.relation) {
        filter.relation = std::move(owns_file);
        return;
    }
    filter.relation = [earlier = filter.relation, added = std::move(owns_file)](
                          const Locator& locator, Lsn lsn) {
        return earlier(locator, lsn) || added(locator, lsn);
    };
}

RecordFilter read_record_filter(const CommandLine& line) {
    RecordFilter filter;
    for (const std::string& name : line.values("rmgr")) {
        filter.managers.set(parse_manager(name));
    }
    for (const std::uint64_t xid : line.numbers("xid", 0, UINT64_MAX)) {
        filter.xids.push_back(xid_of(FullXid{xid}));  // pg_current_xact_id() includes the epoch.
    }
    filter.needs_image = line.has("fullpage");
    for (const std::string& text : line.values("relation")) {
        if (const std::optional<Locator> wanted = parse_locator(text)) {
            add_relation(filter, [file = *wanted](const Locator& locator, Lsn /*lsn*/) {
                return locator == file;
            });
        } else if (!line.has("pgdata")) {
            throw UsageError(
                "--relation \"{}\" is neither TABLESPACE/DATABASE/FILENODE nor a path such as "
                "base/5/16384, and a name needs -D",
                text);
        }
    }
    for (const std::uint64_t block : line.numbers("block", 0, raw(BlockNumber::invalid) - 1)) {
        if (!line.has("relation")) {
            throw UsageError("option -B/--block requires option -R/--relation to be specified");
        }
        filter.block_numbers.push_back(static_cast<BlockNumber>(block));
    }
    for (const std::string& name : line.values("fork")) {
        const std::optional<Fork> fork = parse_fork(name);
        if (!fork) {
            throw UsageError("--fork must be main, fsm, vm or init, not \"{}\"", name);
        }
        filter.forks.set(raw(*fork));
    }
    return filter;
}

std::uint64_t read_limit(const CommandLine& line) {
    // pg_waldump takes zero and negative numbers for no limit.
    if (line.value("limit").value_or("").starts_with('-')) {
        return UINT64_MAX;
    }
    const std::uint64_t limit = line.number("limit", 0, UINT64_MAX).value_or(0);
    return limit == 0 ? UINT64_MAX : limit;
}

bool asks_for_manager_list(const CommandLine& line) {
    const std::vector<std::string> names = line.values("rmgr");
    return std::any_of(names.begin(), names.end(), [](const std::string& name) {
        return strcasecmp(name.c_str(), "list") == 0;
    });
}

}  // namespace walkit
