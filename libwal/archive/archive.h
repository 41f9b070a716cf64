// WAL as it lies on disk: pg_wal, the folders of the usual backup tools, and tar files.
#pragma once

#include "heapfile/base/error.h"
#include "libwal/archive/wal_location.h"

namespace walkit {

/// A path holds no segments, or not the one asked for.
class NoWalError : public Error {
public:
    using Error::Error;
};

/// Two copies of one segment differ, so that neither can be trusted.
class ConflictError : public DataError {
public:
    using DataError::DataError;
};

/// A tar file is cut short or damaged, so that what it holds cannot be listed.
class DamagedTarError : public DataError {
public:
    using DataError::DataError;
};

/// The part of an archive that one cluster wrote, between two runs of pg_upgrade.
struct LogEra {
    LogFormat format;
    Lsn start{};
    Lsn end = Lsn::max;
};

/// Each path is a folder of segments, a data directory, a backup tool's repository, a tar file or
/// a single segment. Up to `jobs` threads decompress ahead of need. The files are listed once.
/// Of a segment that several paths have, the copy that goes furthest is read.
///
/// The format is the wanted one or that of the wanted segment. Otherwise it is that of the
/// majority of a few samples, so that one stray file is the foreign one. Of several eras only one
/// is shown: the wanted one, or else the newest.
std::unique_ptr<SegmentSource> open_archives(FileSystem& fs, const WalLocation& location,
                                             std::size_t jobs, const WantedWal& wanted);

/// Oldest first. Empty unless this is an archive with several.
std::vector<LogEra> eras_of(const SegmentSource& source);

inline std::unique_ptr<SegmentSource> open_archive(FileSystem& fs, const std::string& path,
                                                   std::size_t jobs,
                                                   std::string_view reference = {}) {
    return open_archives(fs, {.paths = {path}}, jobs, {.segment = std::string(reference)});
}

}  // namespace walkit
