#include "tools/walreplay/list.h"

#include <algorithm>

#include "heapfile/base/json_writer.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/io/console.h"
#include "heapfile/source/find_backups.h"
#include "libwal/recovery/restore/backup_spans.h"
#include "tools/common/source_options.h"

namespace walkit {
namespace {

template <class Number>
std::optional<Number> unless_invalid(Number number) {
    return number == Number::invalid ? std::nullopt : std::optional(number);
}

void write_span_json(const BackupSpan& span, TextBuffer& text) {
    const BackupInfo& backup = span.backup;
    JsonWriter json(text);
    json.begin_object();
    json.field("name", backup.name);
    json.field("kind", backup.kind);
    json.field("format", backup.format);
    json.field("path", backup.path);
    json.field("parent", backup.parent);
    json.field("timeline", unless_invalid(backup.timeline));
    json.field("start_lsn", unless_invalid(backup.start));
    json.field("consistent_lsn", unless_invalid(backup.end));
    json.field("consistent_time", span.from);
    json.field("end_lsn", unless_invalid(span.last_lsn));
    json.field("end_timeline", unless_invalid(span.last_timeline));
    json.field("last_commit_time", span.last_commit_time);
    json.field("missing_segment", span.gap);
    json.field("problem", backup.problem.empty() ? std::nullopt : std::optional(backup.problem));
    json.end_object();
}

void write_span_text(const BackupSpan& span, TextBuffer& text) {
    const BackupInfo& backup = span.backup;
    text.put(printable(backup.name), ": ", backup.kind);
    if (backup.parent) {
        text.put(", on top of ", printable(*backup.parent));
    }
    if (!backup.problem.empty()) {
        text.put("\n  cannot be recovered: ", printable(backup.problem), '\n');
        return;
    }
    text.format("\n  from {}", span.from ? to_string(*span.from) : "a time that is not known");
    if (backup.end != Lsn::invalid) {
        text.format(" ({}, timeline {})", backup.end, backup.timeline);
    }
    const bool has_later_commit = span.last_commit_time && span.last_commit_time >= span.from;
    text.format("\n  to   {} ({}, timeline {})\n",
                has_later_commit ? to_string(*span.last_commit_time) : "no later commit",
                span.last_lsn, span.last_timeline);
    if (span.gap) {
        text.format("  later WAL is out of reach: segment {} is missing\n", *span.gap);
    }
}

}  // namespace

ExitStatus list_backups(const CommandLine& line, FileSystem& fs, const RecoveryOptions& options) {
    for (const std::string_view other :
         {"output", "relation", "promote", "dry-run", "check-images", "restore-command", "backup",
          "target-lsn", "target-time", "target-xid", "target-name", "finish", "prove"}) {
        line.require_at_most_one({"list", other});
    }
    const FoundBackups found =
        find_backups(fs, options.data_directory, backup_choice_from(line).stanza);
    const std::vector<BackupSpan> spans = find_backup_spans(fs, found.backups, options);
    TextBuffer text;
    for (const BackupSpan& span : spans) {
        (line.has("json") ? write_span_json : write_span_text)(span, text);
    }
    if (!line.has("json")) {
        text.put(counted(spans.size(), "backup"),
                 ". Their files, and the WAL between these ends, have not been read.\n");
    }
    write_stdout(text.view());
    const auto is_broken = [](const BackupSpan& span) {
        return !span.backup.problem.empty() && !span.backup.is_unfinished;
    };
    return std::ranges::any_of(spans, is_broken) ? ExitStatus::finding : ExitStatus::fine;
}

}  // namespace walkit
