#include "tools/pagediff/mend_command.h"

#include "heapfile/base/json_writer.h"
#include "heapfile/io/console.h"
#include "libwal/prove/mend.h"
#include "tools/common/source_options.h"
#include "tools/pagediff/reporting.h"

namespace walkit {
namespace {

void put_mended_json(const MendResult& result, bool dry_run, TextBuffer& out) {
    JsonWriter json(out);
    json.begin_object();
    json.field("type", "mending");
    json.field("dry_run", dry_run);
    json.field("findings_before", result.findings_before);
    json.field("saved_in", result.saved_in);
    json.end_object();
    for (const Patches::Run& run : result.mended) {
        json.begin_object();
        json.field("type", "mended");
        json.field("relation", run.name);
        json.field("path", run.path);
        json.field("block", run.first);
        json.field("blocks", run.count);
        json.field("cause", run.cause);
        json.end_object();
    }
}

void put_mended_text(const MendResult& result, bool dry_run, TextBuffer& out) {
    for (const Patches::Run& run : result.mended) {
        out.put(dry_run ? "would mend " : "mended ", printable(run.name));
        if (run.count == 1) {
            out.put(", block ", run.first);
        } else if (run.count > 1) {
            out.put(", blocks ", run.first, " to ", run.first + run.count - 1);
        }
        if (run.name != run.path) {
            out.put(" (", printable(run.path), ')');
        }
        out.put(": ", run.cause, '\n');
    }
    if (result.saved_in) {
        out.put("the old bytes are in ", printable(*result.saved_in), '\n');
    }
    if (result.mended.empty()) {
        out.put(result.findings_before == 0 ? "nothing to mend\n" : "nothing could be mended\n");
    } else {
        out.put(dry_run ? "the check would then say:\n"
                        : "this is not in the WAL, so the next backup should be a full one\n");
    }
}

}  // namespace

ExitStatus run_mend(const CommandLine& line, FileSystem& fs) {
    refuse_options(line, {"check", "repair", "show", "online", "exact", "fork", "quick"}, "--mend");
    if (!line.has("from")) {
        refuse_options(line, {"backup", "stanza"}, "--mend without --from");
    }
    Reporting reporting(line, fs);
    MendOptions options{.data_directory = operands(line, 1, "one data directory").front(),
                        .backup = line.value("from").value_or(""),
                        .backup_choice = backup_choice_from(line),
                        .wal = reporting.wal_location(),
                        .check = reporting.options(),
                        .dry_run = line.has("dry-run")};
    for (const std::uint64_t block : line.numbers("block", 0, UINT32_MAX - 1)) {
        options.blocks.insert(static_cast<BlockNumber>(block));
    }
    MendResult result = mend_cluster(fs, options, reporting.pool());
    TextBuffer out;
    if (line.has("json")) {
        put_mended_json(result, options.dry_run, out);
    } else if (!line.has("quiet")) {
        put_mended_text(result, options.dry_run, out);
    }
    write_stdout(out.view());
    const ExitStatus status = reporting.finish(result.report);
    return options.dry_run && !result.mended.empty() ? ExitStatus::finding : status;
}

}  // namespace walkit
