// What verify_archive finds, as text and as JSON.

#include "libwal/dump/verify.h"

namespace walkit {
namespace {

void write_range_text(const WholeRange& range, TextBuffer& out) {
    out.put("timeline ", range.timeline, ": ", range.start, " to ", range.end, ", ", range.records,
            range.records == 1 ? " record, " : " records, ");
    if (range.first_commit && range.last_commit) {
        out.put("commits from ", *range.first_commit, " to ", *range.last_commit, '\n');
    } else {
        out.put("no commits\n");
    }
}

void write_range_json(const WholeRange& range, const LogFormat& format, JsonWriter& json) {
    json.begin_object();
    json.field("kind", "range");
    json.field("timeline", range.timeline);
    json.field("start_lsn", range.start);
    json.field("end_lsn", range.end);
    json.field("first_segment", std::string_view(range.first_segment));
    json.field("last_segment", std::string_view(range.last_segment));
    json.field("records", range.records);
    json.field("first_commit", range.first_commit);
    json.field("last_commit", range.last_commit);
    json.field("pg_version", format_as(format.version));
    json.end_object();
}

void write_fault_text(const ArchiveFault& fault, TextBuffer& out) {
    out.put("timeline ", fault.timeline, ": ", fault.kind, " in ", fault.file);
    if (fault.position != Lsn::invalid) {
        out.put(" at ", fault.position);
    }
    out.put(": ", printable(fault.cause), '\n');
}

void write_fault_json(const ArchiveFault& fault, JsonWriter& json) {
    json.begin_object();
    json.field("kind", "fault");
    json.field("fault", fault.kind);
    json.field("timeline", fault.timeline);
    json.field("file", std::string_view(fault.file));
    json.field("lsn",
               fault.position != Lsn::invalid ? std::optional(fault.position) : std::nullopt);
    json.field("cause", std::string_view(fault.cause));
    json.end_object();
}

}  // namespace

void VerifyReport::verify(SegmentSource& source, const VerifyScope& scope, WorkerPool& pool) {
    const LogFormat& format = formats_.emplace_back(source.format());
    TextBuffer out;
    JsonWriter json(out);
    const auto flush = [&] {
        output_(out.view());
        out.clear();
    };
    if (formats_.size() > 1 && form_ == OutputForm::text) {
        out.format("upgraded from PostgreSQL {} to {}\n", formats_[formats_.size() - 2].version,
                   format.version);
        flush();
    }
    const auto on_range = [&](const WholeRange& range) {
        records_ += range.records;
        extension_records_ += range.extension_records;
        form_ == OutputForm::json ? write_range_json(range, format, json)
                                  : write_range_text(range, out);
        flush();
    };
    const auto on_fault = [&](const ArchiveFault& fault) {
        ++faults_;
        form_ == OutputForm::json ? write_fault_json(fault, json) : write_fault_text(fault, out);
        flush();
    };
    segments_ += verify_archive(source, scope, pool, {on_range, on_fault});
}

void VerifyReport::write_summary(const std::optional<std::string>& limits) const {
    const LogFormat& format = formats_.back();
    TextBuffer out;
    if (form_ == OutputForm::json) {
        JsonWriter json(out);
        json.begin_object();
        json.field("kind", "summary");
        json.field("whole", faults_ == 0);
        json.field("faults", faults_);
        json.field("records", records_);
        json.field("extension_records", extension_records_);
        json.field("segments", segments_);
        json.field("segment_size", format.segment_size);
        json.field("pg_version", format_as(format.version));
        json.field("system_identifier", std::string_view(std::to_string(format.system_id)));
        json.field("limited_to", std::optional<std::string_view>(limits));
        json.end_object();
    } else {
        out.format("{}: {} records in {} segments of PostgreSQL {}{}, system identifier {}{}\n",
                   faults_ == 0 ? "whole" : "damaged, " + counted(faults_, "fault"), records_,
                   segments_, format.version, formats_.size() > 1 ? " and earlier" : "",
                   format.system_id, limits ? "; checked only " + *limits : "");
    }
    output_(out.view());
}

}  // namespace walkit
