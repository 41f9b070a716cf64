// The report that saves each page image as a file, named as pg_waldump names it.
#pragma once

#include "heapfile/io/file_system.h"
#include "libwal/dump/report.h"
#include "libwal/log/log.h"

namespace walkit {

/// Makes the directory; throws Error if it holds anything. `log` must outlive the report.
std::unique_ptr<DumpReport> make_image_files(FileSystem& fs, const std::string& directory,
                                             const Log& log);

}  // namespace walkit
