// Outputs that hold users' data. Only their owner may use them, so they are never more open than
// their source or than the umask allows, whatever folder they are made in.
#pragma once

#include "heapfile/io/file_system.h"

namespace walkit {

/// $TMPDIR, or /tmp if that is unset or empty.
std::string temporary_folder();

/// As make_directories. A directory that exists keeps its mode. What is made inside a new one is
/// private too.
void make_private_directory(FileSystem& fs, const std::string& path);

/// A regular file that is overwritten becomes private too.
std::unique_ptr<File> create_private_file(FileSystem& fs, const std::string& path,
                                          OpenMode mode = OpenMode::overwrite);

}  // namespace walkit
