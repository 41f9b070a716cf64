// pg_dump's custom, directory and tar formats. All begin with a header and a table of contents. The
// rows follow in numbered blocks of the same file, or lie in a file for each table.
#pragma once

#include "libwal/load/input/dump/dump_bytes.h"
#include "libwal/load/input/dump/pg_dump.h"

namespace walkit {

/// `bytes` are those of the file `path`, or of toc.dat if that is a directory.
std::unique_ptr<PgDump> open_dump_archive(FileSystem& fs, const std::string& path, DumpBytes bytes,
                                          const TextEncoding& encoding);
std::unique_ptr<PgDump> open_tar_dump(FileSystem& fs, const std::string& path,
                                      const TextEncoding& encoding);

}  // namespace walkit
