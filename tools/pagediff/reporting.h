// What pagediff's modes share: their operands, their options and their last step.
#pragma once

#include "heapfile/inspect/report.h"
#include "libwal/archive/wal_location.h"
#include "libwal/blame/cluster_log.h"
#include "tools/common/command_line.h"

namespace walkit {

/// These throw UsageError.
void refuse_options(const CommandLine& line, std::initializer_list<std::string_view> names,
                    std::string_view mode);
std::vector<std::string> operands(const CommandLine& line, std::size_t count,
                                  std::string_view wanted);

/// Throws IoError if there is nothing at `path`.
bool is_directory(FileSystem& fs, const std::string& path);
/// A running server's files lag behind its buffers, and change while they are read.
void require_stopped(FileSystem& fs, const std::string& root);

class Reporting {
public:
    Reporting(const CommandLine& line, FileSystem& fs);

    const ReportOptions& options() const { return options_; }
    WorkerPool& pool() { return pool_; }
    const WalLocation& wal_location() const { return location_; }

    /// In place of what the command line names. Call it before follow_wal_of.
    void use_wal(WalLocation location) { location_ = std::move(location); }

    /// With several clusters, the WAL is followed as far as the furthest.
    void follow_wal_of(const std::optional<DataDirectory>& cluster);
    const std::optional<ClusterLog>& wal() const { return wal_; }
    void blame(FindingReport& report);

    /// Prints the report, and writes the web page.
    ExitStatus finish(FindingReport& report) const;

private:
    const CommandLine* line_;
    FileSystem* fs_;
    WorkerPool pool_;
    WalLocation location_;
    ReportOptions options_;
    std::size_t text_limit_;
    std::unique_ptr<SegmentSource> source_;
    std::optional<ClusterLog> wal_;
};

}  // namespace walkit
