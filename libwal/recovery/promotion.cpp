// The write of pg_control is the one step that promotes. Before it, the new timeline's files are
// only a proposal, marked as such by a draft of the history file that is made first and removed
// last. A run that finds a draft can so tell these files from a real timeline's.
#include "libwal/recovery/promotion.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "libwal/recovery/end/new_work.h"
#include "libwal/recovery/wal_gap.h"

namespace walkit {
namespace {

constexpr std::string_view history_draft_suffix = ".draft";

std::string wal_file(const DataDirectory& directory, std::string_view name) {
    return join_path(directory.path("pg_wal"), name);
}

std::string archive_status_file(const DataDirectory& directory, const std::string& name,
                                std::string_view suffix) {
    return wal_file(directory, fmt::format("archive_status/{}{}", name, suffix));
}

/// The timeline that a segment or history file is named after.
std::optional<TimelineId> timeline_in_name(std::string_view name) {
    constexpr std::size_t digits = 8;
    std::uint32_t number = 0;
    if (name.size() < digits ||
        std::from_chars(name.data(), name.data() + digits, number, 16).ptr !=
            name.data() + digits) {
        return std::nullopt;
    }
    return TimelineId{number};
}

TimelineId choose_new_timeline(const DataDirectory& directory, const Log& log) {
    TimelineId newest = find_latest_timeline(log.source(), log.history().newest());
    for (const DirectoryEntry& entry : directory.fs().list(directory.path("pg_wal"))) {
        newest = std::max(newest, timeline_in_name(entry.name).value_or(newest));
    }
    if (raw(newest) == UINT32_MAX) {
        throw Error("there is no timeline after {}", newest);
    }
    return TimelineId{raw(newest) + 1};
}

std::string on_one_line(std::string text) {
    std::ranges::replace_if(
        text, [](char letter) { return letter == '\n' || letter == '\r' || letter == '\t'; }, ' ');
    return text;
}

std::string new_history_text(const Log& log, TimelineId parent, const PromotionPoint& point) {
    std::string text;
    if (const std::optional<std::string> inherited = log.source().history(parent)) {
        text = *inherited + "\n";
    } else {
        for (const TimelineHistory::Span& span : log.history().spans()) {
            if (span.timeline < parent) {
                text +=
                    fmt::format("{}\t{}\tno recovery target specified\n", span.timeline, span.end);
            }
        }
    }
    return text + fmt::format("{}\t{}\t{}\n", parent, point.end, on_one_line(point.reason));
}

/// Segments of the old timelines from the switch on may be half full or merely recycled. They
/// stay, being perhaps the only copy of what was not replayed, but must never be archived.
void keep_old_segments_from_archiver(const DataDirectory& directory, const LogFormat& format,
                                     SegmentId first_new) {
    FileSystem& fs = directory.fs();
    for (const DirectoryEntry& entry : fs.list(directory.path("pg_wal"))) {
        const std::optional<SegmentId> segment = format.parse_segment_name(entry.name);
        if (segment && segment->timeline < first_new.timeline &&
            segment->number >= first_new.number &&
            !fs.exists(archive_status_file(directory, entry.name, ".ready"))) {
            fs.open(archive_status_file(directory, entry.name, ".done"), OpenMode::create);
        }
    }
}

/// A standby that joins later asks for the history of each timeline that it crosses.
void keep_ancestors_histories(const DataDirectory& directory, const Log& log, TimelineId parent) {
    for (const TimelineHistory::Span& span : log.history().spans()) {
        const std::string path = wal_file(directory, history_file_name(span.timeline));
        if (span.timeline > TimelineId::first && span.timeline <= parent &&
            !directory.fs().exists(path)) {
            if (const std::optional<std::string> text = log.source().history(span.timeline)) {
                replace_file(directory.fs(), path, as_bytes(*text));
            }
        }
    }
}

Checkpoint write_first_checkpoints(ClusterState& state, const Log& log, const PromotionPoint& point,
                                   TimelineId timeline) {
    const DataDirectory& directory = state.directory();
    const LogFormat& format = log.format();
    std::shared_ptr<const Segment> ancestor;
    if (format.offset_in_segment(point.end) != 0) {
        ancestor = log.open(format.segment_of(point.end)).segment;
        if (!ancestor) {
            throw Error("segment {} is no longer in {}", log.segment_name(point.end),
                        log.source().name());
        }
    }
    LogWriter writer(directory.fs(), {.directory = directory.path("pg_wal"),
                                      .format = format,
                                      .timeline = timeline,
                                      .last_record = point.last_record,
                                      .end = point.end,
                                      .mark_ready = true,
                                      .ancestor = ancestor.get()});
    // Two, as a server leaves that ends recovery and is then stopped. pg_rewind makes the last
    // one's start its target's minRecoveryPoint, which must lie past the timeline's beginning.
    append_shutdown_checkpoint(writer, state, timeline);
    const Checkpoint checkpoint = append_shutdown_checkpoint(writer, state, timeline);
    writer.sync();
    return checkpoint;
}

bool is_newly_promoted(const ControlFile& control) {
    return control.status == ClusterStatus::shut_down &&
           control.checkpoint.timeline != control.checkpoint.previous_timeline;
}

void take_back_timeline(const DataDirectory& directory, TimelineId timeline,
                        const std::string& draft) {
    FileSystem& fs = directory.fs();
    const std::string history_name = history_file_name(timeline);
    const auto history = try_read_file(fs, wal_file(directory, history_name), max_history_size);
    if (history && history != read_file(fs, draft, max_history_size)) {
        return;  // A server has since made or fetched a real timeline of that number.
    }
    const std::string statuses = wal_file(directory, "archive_status");
    for (const DirectoryEntry& entry : fs.list(statuses)) {
        if (timeline_in_name(entry.name) == timeline) {
            fs.remove(join_path(statuses, entry.name));
            fs.sync_directory(statuses);
        }
    }
    for (const DirectoryEntry& entry : fs.list(directory.path("pg_wal"))) {
        if (timeline_in_name(entry.name) == timeline &&
            !entry.name.ends_with(history_draft_suffix)) {
            fs.remove(wal_file(directory, entry.name));
        }
    }
    fs.sync_directory(directory.path("pg_wal"));
}

}  // namespace

void check_promotion(const DataDirectory& directory) {
    directory.writable_link_target(directory.path("pg_wal"));
}

TimelineId promote(ClusterState& state, const Log& log, const PromotionPoint& point) {
    DataDirectory& directory = state.directory();
    FileSystem& fs = directory.fs();
    const std::string wal = directory.path("pg_wal");
    if (const auto target = directory.writable_link_target(wal);
        target && *target != fs.real_path(wal)) {
        make_directories(fs, *target);
        fs.copy_ownership(directory.root(), *target);
        directory.replace_link(wal, *target);
    }
    const std::string statuses = wal_file(directory, "archive_status");
    make_directories(fs, statuses);

    const TimelineId timeline = choose_new_timeline(directory, log);
    const std::string history_name = history_file_name(timeline);
    const std::string history_path = wal_file(directory, history_name);
    const std::string history = new_history_text(log, state.timeline(), point);
    prepare_for_new_work(state);
    keep_ancestors_histories(directory, log, state.timeline());
    keep_ancestors_last_segments(directory, log, point.end);

    write_file(fs, history_path + std::string(history_draft_suffix), as_bytes(history));
    fs.sync_directory(wal);
    const Checkpoint checkpoint = write_first_checkpoints(state, log, point, timeline);
    replace_file(fs, history_path, as_bytes(history));
    // Without the history file in the archive, no later recovery could follow this timeline.
    fs.open(archive_status_file(directory, history_name, ".ready"), OpenMode::create);
    keep_old_segments_from_archiver(directory, log.format(),
                                    {timeline, log.format().segment_of(point.end)});
    fs.sync_directory(statuses);

    shut_down_at(checkpoint, state);
    settle_promotion(directory);
    return timeline;
}

void settle_promotion(const DataDirectory& directory) {
    FileSystem& fs = directory.fs();
    const ControlFile& control = directory.control();
    for (const DirectoryEntry& entry : fs.list(directory.path("pg_wal"))) {
        const std::optional<TimelineId> timeline = timeline_in_name(entry.name);
        if (!timeline ||
            entry.name != history_file_name(*timeline) + std::string(history_draft_suffix)) {
            continue;
        }
        const std::string draft = wal_file(directory, entry.name);
        check_promotion(directory);
        if (*timeline > std::max(control.checkpoint.timeline, control.min_recovery_timeline)) {
            take_back_timeline(directory, *timeline, draft);
        } else if (is_newly_promoted(control)) {
            // The run that wrote it may have been killed before its sync.
            directory.write_control();
            fs.remove(directory.path("recovery.signal"));
            fs.remove(directory.path("standby.signal"));
            fs.sync_directory(directory.root());
        }
        fs.remove(draft);
        fs.sync_directory(directory.path("pg_wal"));
    }
}

std::optional<PromotionPoint> last_promotion(const DataDirectory& directory) {
    if (!is_newly_promoted(directory.control())) {
        return std::nullopt;
    }
    const TimelineId timeline = directory.control().checkpoint.timeline;
    const std::string name = history_file_name(timeline);
    const auto history = try_read_file(directory.fs(), wal_file(directory, name), max_history_size);
    if (!history || !as_text(*history).ends_with('\n')) {
        return std::nullopt;
    }
    const std::string_view text = as_text(*history).substr(0, history->size() - 1);
    return PromotionPoint{.end = TimelineHistory::parse(timeline, text).spans().back().begin,
                          .reason = std::string(text.substr(text.rfind('\t') + 1))};
}

}  // namespace walkit
