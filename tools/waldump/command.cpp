#include "tools/waldump/command.h"

#include "heapfile/base/error.h"
#include "heapfile/base/interrupt.h"
#include "heapfile/io/console.h"
#include "libwal/dump/dump.h"
#include "libwal/dump/image_files.h"
#include "libwal/dump/record_list.h"
#include "libwal/dump/type_statistics.h"
#include "tools/waldump/ending.h"
#include "tools/waldump/selection.h"

namespace walkit {
namespace {

constexpr auto waldump_options = std::to_array<Option>({
    {"path", 'p', "PATH", "read this folder, archive or tar file (default: ., then $PGDATA)"},
    {"timeline", 't', "TLI", "read this timeline and its ancestors (default: the newest)"},
    {"start", 's', "LSN", "start here (default: at the oldest segment)"},
    {"end", 'e', "LSN", "stop here"},
    {"follow", 'f', "", "wait for more at the end of the WAL"},
    {"limit", 'n', "N", "stop after N records or transactions"},
    {"rmgr", 'r', "NAME", "only this resource manager's records; \"list\" names them all"},
    {"xid", 'x', "XID", "only this transaction's records"},
    {"relation", 'R', "REL", "only records with a page of TABLESPACE/DATABASE/FILENODE or a name"},
    {"block", 'B', "N", "with --relation, only records with this block"},
    {"fork", 'F', "FORK", "only records with a page of this fork: main, fsm, vm or init"},
    {"fullpage", 'w', "", "only records with a page image"},
    {"bkp-details", 'b', "", "print each block reference in full"},
    {"stats", 'z', "[BY]", "print sizes by rmgr (the default), record, relation, xid or time"},
    {"json", 0, "", "print one JSON object a line"},
    {"quiet", 'q', "", "print only errors"},
    {"save-fullpage", 0, "DIR", "save page images as files in DIR"},
    jobs_option,
});

ExitStatus run_waldump(const CommandLine& line, FileSystem& fs) {
    if (asks_for_manager_list(line)) {
        for (const ResourceManager& manager : resource_managers()) {
            write_stdout(fmt::format("{}\n", manager.name));
        }
        return ExitStatus::fine;
    }
    const LogRequest request = read_log_request(line);
    RequestedLog log(fs, request);
    const LogFormat format = log.log().format();
    WorkerPool pool(request.jobs);
    const OutputForm form = line.has("json") ? OutputForm::json : OutputForm::text;
    const DumpOptions options{log.range(), read_record_filter(line), read_limit(line),
                              line.has("follow"), [&](Lsn first) {
                                  tell_of_skipped_bytes(line.program(), format, log.range().start,
                                                        first, form == OutputForm::text);
                              }};
    ExitStatus status = ExitStatus::fine;
    std::vector<std::unique_ptr<Report>> reports;
    if (line.has("stats")) {
        reports.push_back(make_type_statistics(
            format, pool.size(),
            line.value("stats") == "record" ? TypeGrouping::record_type : TypeGrouping::manager,
            form, write_stdout));
    } else if (!line.has("quiet")) {
        const auto complain = [&](std::string_view message) {
            tell(line.program(), message);
            status = ExitStatus::finding;
        };
        reports.push_back(make_record_list(
            {format.version, pool.size(), form, line.has("bkp-details"), {}, complain},
            write_stdout));
    }
    if (const auto directory = line.value("save-fullpage")) {
        reports.push_back(make_image_files(fs, *directory, log.log()));
    }
    const LogEnd end = dump_log(log, options, pool, reports);
    return std::max(status, end_as_waldump(end, request, options.range));
}

}  // namespace

const Tool& waldump_tool() {
    static constexpr Tool tool{
        "waldump", "Print, summarise or verify PostgreSQL's write-ahead log.",
        "waldump [OPTION]... [STARTSEG [ENDSEG]]", waldump_options, run_waldump};
    return tool;
}

}  // namespace walkit
