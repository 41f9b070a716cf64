// A path that pagediff only reads, which may be a backup in any form that walkit knows.
#pragma once

#include "libwal/recovery/open_source.h"
#include "tools/common/command_line.h"

namespace walkit {

class ReadOperand {
public:
    /// Files, data directories and folders of relations stay as they are.
    ReadOperand(const CommandLine& line, FileSystem& outer, std::string typed);

    bool is_backup() const { return source_.has_value(); }
    /// It shows the operand at `path`, and all that `outer` shows.
    FileSystem& fs() const { return source_ ? source_->fs() : *outer_; }
    const std::string& path() const { return path_; }
    /// What -p names, or else the repository's archive.
    const WalLocation& wal() const { return wal_; }

private:
    FileSystem* outer_;
    std::string path_;
    WalLocation wal_;
    std::optional<OpenedSource> source_;
};

/// Throws UsageError if --backup or --stanza is given.
void refuse_backup_options(const CommandLine& line);

}  // namespace walkit
