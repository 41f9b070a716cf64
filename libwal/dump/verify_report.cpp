// What verify_archive finds, as text and as JSON.

#include "heapfile/base/error.h"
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
    const auto segment_field = [&](std::string_view name, Lsn lsn) {
        json.field(name,
                   std::string_view(format.segment_name({range.timeline, format.segment_of(lsn)})));
    };
    json.begin_object();
    json.field("kind", "range");
    json.field("timeline", range.timeline);
    json.field("start_lsn", range.start);
    json.field("end_lsn", range.end);
    segment_field("first_segment", range.start);
    segment_field("last_segment", range.end - 1);
    json.field("records", range.records);
    json.field("first_commit", range.first_commit);
    json.field("last_commit", range.last_commit);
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

bool report_archive(SegmentSource& source, WorkerPool& pool, OutputForm form,
                    const Output& output) {
    const LogFormat& format = source.format();
    TextBuffer out;
    JsonWriter json(out);
    const auto flush = [&] {
        output(out.view());
        out.clear();
    };
    std::uint64_t records = 0;
    std::uint64_t faults = 0;
    const auto on_range = [&](const WholeRange& range) {
        records += range.records;
        form == OutputForm::json ? write_range_json(range, format, json)
                                 : write_range_text(range, out);
        flush();
    };
    const auto on_fault = [&](const ArchiveFault& fault) {
        ++faults;
        form == OutputForm::json ? write_fault_json(fault, json) : write_fault_text(fault, out);
        flush();
    };
    verify_archive(source, pool, {on_range, on_fault});
    if (records == 0 && faults == 0) {
        throw Error("the segments in \"{}\" hold no whole record", source.name());
    }

    const std::size_t segments = source.list().value_or(std::vector<SegmentId>()).size();
    if (form == OutputForm::json) {
        json.begin_object();
        json.field("kind", "summary");
        json.field("whole", faults == 0);
        json.field("faults", faults);
        json.field("records", records);
        json.field("segments", segments);
        json.field("segment_size", format.segment_size);
        json.field("pg_version", format_as(format.version));
        json.field("system_identifier", std::string_view(std::to_string(format.system_id)));
        json.end_object();
    } else {
        out.format("{}: {} records in {} segments of PostgreSQL {}, system identifier {}\n",
                   faults == 0 ? "whole" : "damaged, " + counted(faults, "fault"), records,
                   segments, format.version, format.system_id);
    }
    flush();
    return faults == 0;
}

}  // namespace walkit
