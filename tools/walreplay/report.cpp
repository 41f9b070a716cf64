#include "tools/walreplay/report.h"

#include <utility>

#include "heapfile/base/timestamp.h"
#include "heapfile/io/console.h"

namespace walkit {
namespace {

constexpr double megabyte = 1 << 20;
constexpr std::size_t max_warnings_kept = 1000;

std::string format_duration(double seconds) {
    const auto whole = static_cast<std::uint64_t>(seconds);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string_view outcome_name(const RecoveryOptions& options, const RecoverySummary& summary) {
    if (summary.already_there) {
        return "already_there";
    }
    return options.dry_run ? "would_replay" : "replayed";
}

}  // namespace

void ReplayReport::warn(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    progress_.say("walreplay", "warning: " + text);
    if (warnings_.size() < max_warnings_kept) {
        warnings_.push_back(text);
    }
}

void ReplayReport::add_preface(std::string_view text, std::function<void(JsonWriter&)> fields) {
    if (!as_json_) {
        progress_.clear();
        write_stdout(printable(text) + '\n');
    }
    prefaces_.push_back(std::move(fields));
}

void ReplayReport::progress_in_unpacking(std::uint64_t unpacked, std::uint64_t total) {
    if (progress_.is_due()) {
        progress_.show(fmt::format("unpacked {}{}", format_size(unpacked),
                                   total >= unpacked ? " of " + format_size(total) : ""));
    }
}

void ReplayReport::progress(const RecoveryProgress& progress) {
    if (!progress_.is_due()) {
        return;
    }
    const Reach& reach = progress.reach;
    const double speed = static_cast<double>(reach.end - progress.start) / seconds();
    TextBuffer line;
    line.put("at ", reach.end);
    if (reach.last_commit_time) {
        line.put(", committed ", local_time_text(*reach.last_commit_time).whole_seconds);
    }
    line.format(", {:.0f} MB/s", speed / megabyte);
    if (progress.expected_end >= reach.end) {
        line.put(", ",
                 format_duration(static_cast<double>(progress.expected_end - reach.end) / speed),
                 " left");
    }
    progress_.show(line.view());
}

void ReplayReport::finish(const RecoveryOptions& options, const RecoverySummary& summary) {
    progress_.clear();
    if (images_ != nullptr && images_->checked() == 0) {
        warn("no page was checked: only WAL written with wal_consistency_checking has the images");
    }
    if (as_json_) {
        write_json(options, summary);
    } else {
        write_text(options, summary);
    }
}

void ReplayReport::finish(const RebuildSummary& summary) {
    progress_.clear();
    const Reach& reach = summary.recovery.reach;
    TextBuffer text;
    if (as_json_) {
        JsonWriter json(text);
        json.begin_object();
        json.field("outcome", "rebuilt");
        const auto write_relation = [&](const RebuiltRelation& relation) {
            json.field("name", relation.name);
            json.field("relation", relation.locator);
            json.array("files", relation.files);
        };
        write_relation(summary.relations.back());
        json.begin_array("relations");
        for (const RebuiltRelation& relation : summary.relations) {
            json.begin_object();
            write_relation(relation);
            json.end_object();
        }
        json.end_array();
        write_fields(summary.recovery, json);
        json.end_object();
    } else {
        for (const RebuiltRelation& relation : summary.relations) {
            text.format("rebuilt {} as of {} in {:.2f} s\n", printable(relation.name), reach.end,
                        seconds());
        }
        if (reach.last_commit_time) {
            text.put("last commit: ", *reach.last_commit_time, '\n');
        }
        for (const RebuiltRelation& relation : summary.relations) {
            for (const std::string& path : relation.files) {
                text.put(printable(path), '\n');
            }
        }
    }
    write_stdout(text.view());
}

void ReplayReport::fail(std::string_view outcome, std::string_view message) {
    progress_.clear();
    // A page that differs is the likely cause of a record that could not be replayed.
    TextBuffer text;
    if (as_json_) {
        JsonWriter json(text);
        json.begin_object();
        json.field("outcome", outcome);
        json.field("error", message);
        for (const auto& preface : prefaces_) {
            preface(json);
        }
        if (images_ != nullptr) {
            images_->write_fields(json);
        }
        json.array("warnings", warnings_);
        json.end_object();
    } else if (images_ != nullptr && images_->differing() > 0) {
        images_->describe(text);
    }
    write_stdout(text.view());
}

void ReplayReport::write_fields(const RecoverySummary& summary, JsonWriter& json) const {
    for (const auto& preface : prefaces_) {
        preface(json);
    }
    json.field("start_lsn", summary.start);
    json.field("last_record_lsn", summary.reach.last_record);
    json.field("end_lsn", summary.reach.end);
    json.field("timeline", summary.timeline);
    json.field("records", summary.reach.records);
    json.field("bytes", summary.reach.end - summary.start);
    json.field("last_commit_time", summary.reach.last_commit_time);
    json.field("promoted_to_timeline", summary.promoted_to);
    json.field("finished", summary.finished);
    json.field("seconds", seconds());
    if (images_ != nullptr) {
        images_->write_fields(json);
    }
    json.array("warnings", warnings_);
}

void ReplayReport::write_json(const RecoveryOptions& options,
                              const RecoverySummary& summary) const {
    TextBuffer text;
    JsonWriter json(text);
    json.begin_object();
    json.field("outcome", outcome_name(options, summary));
    write_fields(summary, json);
    json.end_object();
    write_stdout(text.view());
}

void ReplayReport::write_text(const RecoveryOptions& options,
                              const RecoverySummary& summary) const {
    const Reach& reach = summary.reach;
    const std::uint64_t bytes = reach.end - summary.start;
    TextBuffer text;
    if (images_ != nullptr) {
        images_->describe(text);
    }
    if (summary.already_there) {
        text.format("nothing to replay: the data directory is already at {}\n", reach.end);
    } else {
        text.format("{} {} records ({}) from {} to {}",
                    options.dry_run ? "would replay" : "replayed", reach.records,
                    format_size(bytes), summary.start, reach.end);
        if (options.dry_run && options.wal.restore_command &&
            options.target.kind == RecoveryTarget::Kind::end_of_wal) {
            text.put("; the restore command delivered no more, but cannot show that this is all\n");
        } else if (options.dry_run) {
            text.put("; that WAL is whole\n");
        } else {
            text.format(" in {:.2f} s, {:.0f} MB/s\n", seconds(),
                        static_cast<double>(bytes) / megabyte / seconds());
        }
        text.format("last record: {} on timeline {}\n", reach.last_record, summary.timeline);
    }
    if (reach.last_commit_time) {
        text.put("last commit: ", *reach.last_commit_time, '\n');
    }
    if (summary.promoted_to) {
        text.format("promoted to timeline {}: the server can be started\n", *summary.promoted_to);
    } else if (summary.finished) {
        text.format("shut down cleanly on timeline {}: the server can be started\n",
                    summary.timeline);
    } else if (!options.dry_run && !summary.already_there) {
        text.put(
            "left as a stopped standby: replay more, or add --promote to start a server on it\n");
    }
    write_stdout(text.view());
}

}  // namespace walkit
