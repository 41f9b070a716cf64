// Whole-file and whole-tree operations, and paths.
#pragma once

#include "heapfile/io/file_system.h"

namespace walkit {

std::string join_path(std::string_view directory, std::string_view name);
/// "." for a bare name.
std::string parent_path(std::string_view path);
std::string_view base_name(std::string_view path);
/// Whether `path` is `directory` or lies below it. Both are real paths.
bool is_within(std::string_view path, std::string_view directory);

/// Nothing if there is no such file; DataError if it is longer than `limit`.
std::optional<ByteVector> try_read_file(FileSystem& fs, const std::string& path, std::size_t limit);
ByteVector read_file(FileSystem& fs, const std::string& path, std::size_t limit);

/// Writes and syncs a file in place. The caller syncs its directory.
void write_file(FileSystem& fs, const std::string& path, Bytes content);
/// Replaces a file durably: after a crash it has the old content or the new.
void replace_file(FileSystem& fs, const std::string& path, Bytes content);
/// `to` is empty. The caller syncs it.
void copy_contents(File& from, File& to);
/// Copies and syncs a file. The caller syncs its directory.
void copy_file(FileSystem& fs, const std::string& from, const std::string& to);

/// Makes the directory and its missing parents, durably.
void make_directories(FileSystem& fs, const std::string& path);
/// Removes a file or a directory with all below it; links are removed, never followed.
void remove_tree(FileSystem& fs, const std::string& path);

}  // namespace walkit
