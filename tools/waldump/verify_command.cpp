#include "tools/waldump/verify_command.h"

#include <algorithm>

#include "heapfile/base/timestamp.h"
#include "heapfile/io/console.h"
#include "libwal/dump/verify.h"
#include "tools/common/messages.h"
#include "tools/common/shard.h"
#include "tools/waldump/ending.h"
#include "tools/waldump/reports.h"
#include "tools/waldump/selection.h"

namespace walkit {
namespace {

/// The options that confine the check.
constexpr std::array<std::string_view, 6> verify_limits{"timeline", "start", "end",
                                                        "since",    "until", "shard"};

void check_verify_options(const CommandLine& line) {
    constexpr std::array<std::string_view, 6> others{"verify", "path",  "restore-command",
                                                     "json",   "quiet", "jobs"};
    for (const CommandLine::Argument& argument : line.arguments()) {
        const std::string& name = argument.option;
        if (name.empty()) {
            throw UsageError(
                "--verify takes its archive from -p, and a range from --start and --end");
        }
        if (std::ranges::count(verify_limits, name) + std::ranges::count(others, name) == 0) {
            throw UsageError("--verify cannot be used with --{}", name);
        }
    }
    line.require_at_most_one({"shard", "restore-command"});
}

std::optional<std::string> describe_limits(const CommandLine& line) {
    std::string text;
    for (const std::string_view name : verify_limits) {
        if (const std::optional<std::string> value = line.value(name)) {
            text += fmt::format("{}--{} {}", text.empty() ? "" : " ", name, printable(*value));
        }
    }
    return text.empty() ? std::nullopt : std::optional(text);
}

class VerifyCommand {
public:
    VerifyCommand(const CommandLine& line, FileSystem& fs)
        : line_(&line),
          fs_(&fs),
          window_(read_time_window(line)),
          shard_(read_shard(line).value_or(Shard{})),
          pool_(line.jobs()),
          report_(read_output_form(line),
                  line.has("quiet") ? Output([](std::string_view /*text*/) {}) : write_stdout) {}

    ExitStatus run() {
        LogRequest request = read_log_request(*line_);
        const std::unique_ptr<SegmentSource> source = open_requested_source(*fs_, request);
        const std::vector<LogEra> eras = eras_of(*source);
        if (eras.empty()) {
            verify(*source, request);
        }
        for (const LogEra& era : eras) {
            verify_era(era, request, &era == &eras.front());
        }
        if (report_.records() == 0 && report_.faults() == 0 &&
            (!line_->has("shard") || !has_range_)) {
            throw Error("the segments in \"{}\" hold no whole record{}", source->name(),
                        describe_limits(*line_) ? " in that range" : "");
        }
        report_.write_summary(describe_limits(*line_));
        if (request.wal.restore_command && !request.end) {
            tell(line_->program(),
                 "a restore command cannot list its files, so WAL may lie beyond "
                 "a long gap; --end says how far it must go");
        }
        if (report_.faults() > 0) {
            tell(line_->program(), fmt::format("the WAL in \"{}\" is damaged", source->name()));
            return ExitStatus::finding;
        }
        if (report_.extension_records() > 0) {
            throw Error(
                "{} of an extension's resource manager passed only the check of the CRC; "
                "only a server with that extension can replay this WAL",
                counted(report_.extension_records(), "record"));
        }
        return ExitStatus::fine;
    }

private:
    void verify_era(const LogEra& era, LogRequest request, bool is_oldest) {
        if (request.start >= era.end || (request.end && *request.end <= era.start && !is_oldest)) {
            return;
        }
        if (request.start < era.start && !is_oldest) {
            request.start.reset();
        }
        if (request.end > era.end) {
            request.end.reset();
        }
        request.format = era.format;
        verify(*open_requested_source(*fs_, request), request);
    }

    void verify(SegmentSource& source, const LogRequest& request) {
        VerifyScope scope{{request.start.value_or(Lsn::invalid), request.end.value_or(Lsn::max)},
                          request.timeline,
                          shard_.index,
                          shard_.count};
        if (window_.since || window_.until || request.wal.restore_command) {
            LogRequest known = request;
            known.format = source.format();
            const RequestedLog requested(*fs_, known);
            scope.range = narrow_to_window(requested.log(), requested.range(), window_, pool_);
            if (window_.since && scope.range.start == requested.range().start && !has_range_) {
                tell(line_->program(), fmt::format("the WAL has no commit before {}, so it may not "
                                                   "go back that far",
                                                   *window_.since));
            }
            // A time is one of the newest history's, and only that can be asked for by name.
            scope.timeline = requested.log().history().newest();
        }
        if (scope.range.start < scope.range.end) {
            has_range_ = true;
            report_.verify(source, scope, pool_);
        }
    }

    const CommandLine* line_;
    FileSystem* fs_;
    TimeWindow window_;
    Shard shard_;
    WorkerPool pool_;
    VerifyReport report_;
    bool has_range_ = false;
};

}  // namespace

ExitStatus run_verify(const CommandLine& line, FileSystem& fs) {
    check_verify_options(line);
    return VerifyCommand(line, fs).run();
}

}  // namespace walkit
