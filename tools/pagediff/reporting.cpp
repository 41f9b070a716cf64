#include "tools/pagediff/reporting.h"

#include <cerrno>

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/io/console.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"
#include "libwal/blame/blame.h"
#include "libwal/recovery/wal_supply.h"
#include "tools/common/report_output.h"
#include "tools/common/target_options.h"
#include "tools/common/wal_options.h"
#include "tools/pagediff/report_html.h"

namespace walkit {
namespace {

constexpr std::size_t usual_text_limit = 100;
constexpr std::size_t usual_data_limit = 100'000;

}  // namespace

void refuse_options(const CommandLine& line, std::initializer_list<std::string_view> names,
                    std::string_view mode) {
    for (const std::string_view name : names) {
        if (line.has(name)) {
            throw UsageError("--{} does not go with {}", name, mode);
        }
    }
}

std::vector<std::string> operands(const CommandLine& line, std::size_t count,
                                  std::string_view wanted) {
    std::vector<std::string> given = line.operands();
    if (given.size() != count) {
        throw UsageError("expected {}, but got {}", wanted, counted(given.size(), "path"));
    }
    return given;
}

bool is_directory(FileSystem& fs, const std::string& path) {
    const std::optional<FileStatus> status = fs.status(path, Links::follow);
    if (!status) {
        throw IoError("open", path, ENOENT);
    }
    return status->kind == FileKind::directory;
}

void require_stopped(FileSystem& fs, const std::string& root) {
    if (const std::optional<std::string> user = describe_directory_user(fs, root)) {
        throw Error("{}, or use --online", *user);
    }
}

Reporting::Reporting(const CommandLine& line, FileSystem& fs)
    : line_(&line),
      fs_(&fs),
      pool_(line.jobs()),
      location_(read_wal_location(line)),
      text_limit_(usual_text_limit) {
    if (const std::optional<std::uint64_t> limit = line.number("limit", 0, UINT32_MAX)) {
        text_limit_ = options_.limit = *limit == 0 ? SIZE_MAX : *limit;
    } else {
        options_.limit = line.has("json") || line.has("html") ? usual_data_limit : usual_text_limit;
    }
    options_.with_states = line.has("html");
    options_.relations = line.values("relation");
    options_.quick = line.has("quick");
    options_.memory = read_memory(line, options_.memory);
    if (const std::optional<std::string> html = line.value("html")) {
        // Found out now, and not after a repair whose report would then be lost.
        if (!is_directory(fs, parent_path(*html)) ||
            (fs.exists(*html) && is_directory(fs, *html))) {
            throw UsageError(R"(--html needs a file to write, and "{}" cannot be one)", *html);
        }
    }
}

void Reporting::follow_wal_of(const std::optional<DataDirectory>& cluster) {
    if (location_.empty() || !cluster) {
        return;
    }
    if (!source_) {
        source_ = open_wal(*fs_, location_, pool_.size(), {log_format_of(cluster->control())});
    }
    ClusterLog opened = ClusterLog::open(*source_, *cluster, pool_);
    if (!wal_ || opened.end > wal_->end) {
        wal_ = std::move(opened);
    }
}

void Reporting::blame(FindingReport& report) {
    if (wal_) {
        assign_blame(report, wal_->log, wal_->end, pool_);
    }
}

ExitStatus Reporting::finish(FindingReport& report) const {
    TextBuffer out;
    TextBuffer page;
    if (line_->has("html")) {
        write_html(report, page);
    }
    if (line_->has("json")) {
        write_json(report, out);
    } else if (!line_->has("quiet")) {
        report.share_out(text_limit_);
        write_text(report, text_limit_, out);
    }
    // Stdout may be a pipe that closes early, so the file comes first.
    if (const std::optional<std::string> html = line_->value("html")) {
        create_private_file(*fs_, *html)->write(0, as_bytes(page.view()));
    }
    write_stdout(out.view());
    return report.finding_count() > report.repaired ? ExitStatus::finding : ExitStatus::fine;
}

}  // namespace walkit
